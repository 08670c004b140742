//! What an Ingress is told: an address, and warnings in place of conditions.

use super::{
    address::Address,
    claim::WantedCondition,
    facts::Facts,
    gateway::address,
    route::{parent, programmed},
};
use crate::{
    api::{
        Kind, Name,
        finding::{Condition, ConditionType, Reason},
    },
    translate::{ParentState, RouteReport, Translation},
};

/// It is that of the Ingress's Gateway, once Cloudflare has the rules of one of its hosts.
pub fn ingress_address(
    report: &RouteReport,
    translation: &Translation,
    facts: &[Facts<'_>],
) -> Address {
    let mut decided = Address::Withdrawn;
    for parent in &report.parents {
        let own = match &parent.state {
            ParentState::Judged {
                publication: Ok(own),
                ..
            } => own,
            ParentState::Judged { .. } => continue,
            ParentState::Frozen(_) | ParentState::Sibling => return Address::Kept,
        };
        decided = Address::Kept;
        let name = parent.reference.target("");
        let gateways = &translation.gateways;
        let index = gateways.binary_search_by(|it| it.name.cmp(&name));
        let gateway = index.ok().and_then(|index| gateways.get(index));
        if let Some((gateway, facts)) = gateway.zip(facts.get(own.tunnel))
            && programmed(own, facts).is_healthy()
            && let Some(tunnel) = address(gateway, Some(facts)).cloned()
        {
            let has_no_pod =
                facts.view.tunnel.connector.is_some() && facts.view.ready_pods.unwrap_or(0) == 0;
            return if has_no_pod {
                Address::Starting(tunnel)
            } else {
                Address::Serving(tunnel)
            };
        }
    }
    decided
}

/// What is wrong with each Ingress itself. The troubles of a whole tunnel are on its Gateway.
pub fn ingress_warnings<'a>(
    translation: &'a Translation,
    facts: &[Facts<'_>],
) -> Vec<(&'a Name, Condition)> {
    let mut warnings = Vec::new();
    let routes = translation.routes.iter();
    for report in routes.filter(|it| it.key.kind == Kind::Ingress) {
        let parents = report.parents.iter();
        for claims in parents.filter_map(|it| parent(&it.state, facts)) {
            let mut is_accepted = true;
            for claim in claims {
                let WantedCondition::Is(condition) = claim else {
                    continue;
                };
                let is_own = match condition.kind {
                    ConditionType::Programmed => {
                        is_accepted
                            && matches!(condition.reason, Reason::Invalid | Reason::ConfigRefused)
                    }
                    _ => condition.reason != Reason::Pending,
                };
                if is_own && condition.is_problem() {
                    is_accepted &= condition.kind != ConditionType::Accepted;
                    warnings.push((&report.key.name, condition));
                }
            }
        }
    }
    warnings
}
