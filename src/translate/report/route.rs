//! The reports of routes: one entry for each parent.

use std::sync::Arc;

use super::listener::resolved_refs;
use crate::{
    api::{
        Key, Name, Reference,
        finding::{Condition, ConditionType, Findings, Problem, Reason},
    },
    routing::{Hostname, Rule, RuleId},
    translate::resolve::{Binding, Parent, Route, expose::Exposure},
};

/// A route that names a Gateway of ours, or once did. An Ingress has a parent for each of its rules.
pub struct RouteReport {
    pub key: Key,
    pub parents: Vec<ParentReport>,
}

pub struct ParentReport {
    pub reference: Arc<Reference>,
    pub state: ParentState,
}

pub enum ParentState {
    Judged {
        conditions: Vec<Condition>,
        publication: Result<Publication, Problem>,
    },
    Frozen(Problem),
    /// The Gateway is served by an instance that has our controller name and another class.
    Sibling,
}

/// What a route has in a tunnel.
pub struct Publication {
    /// The index among the translation's tunnels.
    pub tunnel: usize,
    pub route: Name,
    /// Those of its own under which it has an entry.
    pub hostnames: Vec<Hostname>,
    /// Its rules as they were ranked, whether or not they won anything.
    pub ranked: Vec<Arc<Rule>>,
    pub dropped: Findings,
    /// The rules of other routes that take all the requests of one of its matches.
    pub shadowed_by: Vec<RuleId>,
}

impl RouteReport {
    pub fn has_rule(&self, id: &RuleId) -> bool {
        self.key.kind.name() == <&str>::from(id.kind) && self.key.name.as_str() == &*id.route
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.parents.iter().flat_map(|parent| match &parent.state {
            ParentState::Judged { conditions, .. } => conditions.as_slice(),
            ParentState::Frozen(_) | ParentState::Sibling => &[],
        })
    }
}

/// One for each of `routes`, in order, as policies find theirs by index.
///
/// `bindings` has one item for each bound parent of `routes`, in the same order.
pub fn routes(routes: Vec<Route>, bindings: Vec<Binding>) -> Vec<RouteReport> {
    let mut bindings = bindings.into_iter();
    let mut reports = Vec::with_capacity(routes.len());
    for route in routes {
        let mut parents = Vec::with_capacity(route.parents.len());
        for (reference, parent) in route.parents {
            let state = match parent {
                Parent::Bound => bindings.next().map(judge),
                Parent::Frozen(cause) => Some(ParentState::Frozen(cause)),
                Parent::Sibling => Some(ParentState::Sibling),
                Parent::Missing(why) => Some(refused(vec![Condition::reports(
                    ConditionType::Accepted,
                    &why,
                )])),
            };
            parents.extend(state.map(|state| ParentReport { reference, state }));
        }
        reports.push(RouteReport {
            key: route.key,
            parents,
        });
    }
    reports
}

fn judge(binding: Binding) -> ParentState {
    let mut conditions = vec![
        Condition::unless(
            ConditionType::Accepted,
            binding.refusal.as_ref(),
            "The route is accepted",
        ),
        resolved_refs(binding.unresolved.merge().as_ref()),
    ];
    if !binding.is_accepted() {
        return refused(conditions);
    }
    if !binding.dropped.is_empty() {
        // The Gateway API prescribes the first two words.
        let dropped = Problem::unsupported(format!("Dropped Rule {}", binding.dropped));
        conditions.push(Condition::reports(
            ConditionType::PartiallyInvalid,
            &dropped,
        ));
    }
    if let Some(degraded) = binding.degraded.merge() {
        conditions.push(Condition::reports(ConditionType::Degraded, &degraded));
    }
    let mut attachments = binding.attachments.iter();
    let has_listener = attachments.any(|it| it.listener.is_accepted());
    let publication = match binding.tunnel {
        Some(tunnel) if has_listener => Ok(Publication {
            tunnel,
            route: binding.route.name,
            hostnames: binding.placed_under,
            ranked: binding.rules,
            dropped: binding.dropped,
            shadowed_by: binding.shadowed_by,
        }),
        _ => Err(
            Problem::new(Reason::Invalid, "None of the route's listeners is accepted")
                .cure("see its parent's status"),
        ),
    };
    ParentState::Judged {
        conditions,
        publication,
    }
}

fn refused(conditions: Vec<Condition>) -> ParentState {
    let publication = Err(Problem::new(Reason::Invalid, "The route is not accepted"));
    ParentState::Judged {
        conditions,
        publication,
    }
}

/// A Service's owner may not be able to see its route.
pub fn repeat_refusals_on_services(routes: &[RouteReport], exposure: &mut Exposure) {
    for route in routes {
        let Some(service) = exposure.service_of(&route.key).cloned() else {
            continue;
        };
        let accepted = route
            .conditions()
            .filter(|condition| condition.kind == ConditionType::Accepted);
        for refusal in accepted.filter(|condition| condition.is_problem()) {
            let problem = Problem::new(refusal.reason, refusal.message.clone());
            exposure.warn(
                &service,
                problem.within(format_args!("{} is not accepted", route.key)),
            );
        }
    }
}
