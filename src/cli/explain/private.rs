//! Who can reach a name or an address through a PrivateRoute.

use serde::Serialize;

use crate::{
    cli::{
        guards,
        output::{GOOD, Report, fact},
    },
    cloudflare::networks::Target,
    routing::Hostname,
    translate::{PrivateState, Translation, logins::Domain},
};

#[derive(Serialize)]
pub struct PrivateAnswer {
    route: String,
    target: Target,
    tunnel: String,
    /// Who may enter.
    who: String,
}

/// The edge takes the narrowest.
pub fn find(host: &Hostname, translation: &Translation) -> Option<PrivateAnswer> {
    let asked = Target::of(host.as_str().trim_matches(['[', ']']));
    let mut narrowest: Option<(_, _, &Target)> = None;
    for route in &translation.private_routes {
        if let PrivateState::Routed { tunnel, targets } = &route.state
            && let Some(target) = targets.iter().find(|it| it.covers(&asked))
            && narrowest.is_none_or(|(.., so_far)| so_far.covers(target))
        {
            narrowest = Some((route, *tunnel, target));
        }
    }
    let (route, tunnel, target) = narrowest?;
    let who = match Domain::deciding_privately(&asked, &translation.applications) {
        Some((_, application)) => guards::who_enters(application),
        None => "every enrolled device that the account's own policies admit".to_owned(),
    };
    Some(PrivateAnswer {
        route: route.key.to_string(),
        target: target.clone(),
        tunnel: translation.tunnels.get(tunnel)?.key.to_string(),
        who,
    })
}

impl PrivateAnswer {
    pub fn show(&self, host: &str, report: &mut Report) {
        let headline = format!("{host} is reached privately, on every port");
        report.line(GOOD.bold(), headline);
        let route = format!("{} ({})", self.route, self.target);
        let facts = [
            ("route", route),
            ("who", self.who.clone()),
            ("tunnel", self.tunnel.clone()),
        ];
        report.table(2, facts.map(fact));
    }
}
