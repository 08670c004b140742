//! Who can reach a name or an address through a PrivateRoute.

use serde::Serialize;

use crate::{
    cli::output::{GOOD, PLAIN, Report},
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
    let routed = translation
        .private_routes
        .iter()
        .filter_map(|route| match &route.state {
            PrivateState::Routed { tunnel, targets } => {
                Some((route, *tunnel, targets.iter().find(|it| it.covers(&asked))?))
            }
            _ => None,
        });
    let (route, tunnel, target) =
        routed.reduce(|wide, other| if wide.2.covers(other.2) { other } else { wide })?;
    let who = match Domain::deciding_privately(&asked, &translation.applications).map(|(_, it)| it)
    {
        Some(application) => format!(
            "{}, by AccessPolicy {}",
            application.terms, application.terms.policy
        ),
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
        report.line(
            GOOD.bold(),
            format_args!("{host} is reached privately, on every port"),
        );
        let route = format!("{} ({})", self.route, self.target);
        let facts = [
            ("route", route),
            ("who", self.who.clone()),
            ("tunnel", self.tunnel.clone()),
        ];
        report.table(
            2,
            facts.map(|(label, text)| (PLAIN, [label.to_owned(), text])),
        );
    }
}
