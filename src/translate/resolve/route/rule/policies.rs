//! What policies make of a rule that is otherwise complete.

use std::collections::BTreeMap;

use super::RuleResolver;
use crate::{
    api::{Key, Kind, Name, finding::Problem, route::RouteRule},
    routing::Rule,
    translate::resolve::{
        Binding,
        context::Context,
        policy::{foreign, login::Claim, targets::Place, traffic::Applied},
    },
};

fn place<'p>(cx: &Context<'_>, binding: &'p Binding) -> Place<'p> {
    let is_needed = !cx.logins.is_empty() || !cx.traffic.is_empty();
    let attachments = binding.attachments.iter();
    let serving = attachments.filter(|it| is_needed && it.is_served());
    let listeners = serving.map(|it| (&it.listener.owner, it.listener.name.as_str()));
    Place {
        gateway: &binding.gateway,
        listeners: listeners.collect(),
    }
}

impl RuleResolver<'_, '_> {
    /// Adds the filters of TrafficPolicies, notes the claims of AccessPolicies, and closes a rule that has only
    /// someone else's login.
    pub(super) fn apply_policies(&mut self, rule: &mut Rule, written: &RouteRule) {
        let (cx, binding) = (self.cx, &*self.binding);
        let place = place(cx, binding);
        let claims = cx
            .logins
            .claims(&binding.route, &place, binding.rules.len(), written);
        let traffic = cx.traffic.of_rule(&binding.route, &place, written);
        let needs_no_login = rule.is_guarded()
            || rule.is_https_redirect()
            || claims.iter().any(Claim::is_about_its_rule)
            || traffic.values().any(Applied::guards_its_rule);
        if !needs_no_login && let Some(problem) = foreign::login(cx.snapshot, binding, written) {
            self.close(problem);
        }
        self.binding.claims.extend(claims);
        self.add_traffic_filters(rule, traffic);
    }

    fn add_traffic_filters(&mut self, rule: &mut Rule, policies: BTreeMap<Name, Applied<'_>>) {
        let mut staged = Vec::new();
        for (name, applied) in policies {
            let from = Key::new(Kind::TrafficPolicy, &name);
            let granted = applied.asks.and_then(|asks| {
                if rule.stream().is_some() {
                    let problem = Problem::unsupported("the proxy does not carry SSH or TCP");
                    return Err(problem.cure("use an AccessPolicy"));
                }
                // A redirect to HTTPS reaches no backend.
                for (stage, ask) in asks.iter().filter(|_| !rule.is_https_redirect()) {
                    let filters = self.grant(&from, ask, rule, &[])?;
                    staged.extend(filters.into_iter().map(|filter| (*stage, filter)));
                }
                Ok(())
            });
            if let Err(problem) = &granted {
                let outcome = format!("it answers 503 because of {from}");
                self.close(problem.clone().within(outcome));
            }
            self.binding.traffic_policies.push((name, granted.err()));
        }
        staged.sort_by_key(|(stage, _)| *stage);
        rule.filters
            .splice(..0, staged.into_iter().map(|(_, filter)| filter));
    }
}
