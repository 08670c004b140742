//! Who can get in through a rule, in words.

use super::filters;
use crate::{
    routing::{Action, Hostname, Rule, check::Check, filter::Filter},
    translate::{
        Translation,
        logins::{Admits, Domain},
    },
};

/// In the order that a request meets them. The edge goes by the most specific application, whichever route then serves.
pub fn on_the_way(
    translation: &Translation,
    host: &Hostname,
    path: &str,
    rule: Option<&Rule>,
) -> Vec<String> {
    let application = Domain::new(host, path).deciding(&translation.applications);
    let login = application
        .map(|(_, it)| &it.terms)
        .filter(|it| it.admits != Admits::Everyone);
    let mut guards = Vec::from_iter(
        login.map(|terms| format!("a login for {terms} (AccessPolicy {})", terms.policy)),
    );
    let Some(rule) = rule else {
        return guards;
    };
    if let Some(access) = rule.guard.as_ref().filter(|_| login.is_none()) {
        guards.push(format!("an Access token of the team {}", access.team));
    }
    guards.extend(rule.all_filters().filter(|it| it.is_guard()).map(describe));
    guards.extend((rule.action == Action::Closed).then(|| "closed to all, with 503".to_owned()));
    guards
}

fn describe(guard: &Filter) -> String {
    match guard {
        // A command may not have read its users.
        Filter::Check(check) if matches!(**check, Check::Basic(_)) => "a password".to_owned(),
        Filter::Check(check) => filters::check(check),
        other => filters::filter(other),
    }
}
