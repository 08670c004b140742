//! Who can get in through a rule, in words.

use super::filters;
use crate::{
    routing::{Action, Hostname, Rule, check::Check, filter::Filter},
    translate::{
        Application, Translation,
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
    let deciding = Domain::new(host, path).deciding(&translation.applications);
    let application = deciding.filter(|(_, it)| it.terms.admits != Admits::Everyone);
    let mut guards = Vec::from_iter(application.map(|(_, it)| login(it)));
    let Some(rule) = rule else {
        return guards;
    };
    if let Some(access) = rule.guard.as_ref().filter(|_| guards.is_empty()) {
        guards.push(format!("an Access token of the team {}", access.team));
    }
    guards.extend(rule.all_filters().filter(|it| it.is_guard()).map(describe));
    guards.extend((rule.action == Action::Closed).then(|| "closed to all, with 503".to_owned()));
    guards
}

pub fn login(Application { terms, .. }: &Application) -> String {
    format!("a login for {terms} (AccessPolicy {})", terms.policy)
}

pub fn who_enters(Application { terms, .. }: &Application) -> String {
    format!("{terms}, by AccessPolicy {}", terms.policy)
}

fn describe(guard: &Filter) -> String {
    match guard {
        // A command may not have read its users.
        Filter::Check(check) if matches!(**check, Check::Basic(_)) => "a password".to_owned(),
        Filter::Check(check) => filters::check(check),
        other => filters::filter(other),
    }
}
