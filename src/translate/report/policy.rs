//! The reports of BackendTLSPolicies.

use super::listener::resolved_refs;
use crate::{
    api::Name,
    finding::{Condition, ConditionType, Problem, Reason},
    translate::{
        cloudflared,
        resolve::{Ancestor, Demand, PolicyUse},
    },
};

pub struct PolicyReport {
    pub name: Name,
    /// Each Gateway with its conditions, or with `None` where its entry is to stay as it is.
    pub ancestors: Vec<(Name, Option<Vec<Condition>>)>,
}

pub fn policies(uses: Vec<PolicyUse>) -> Vec<PolicyReport> {
    uses.into_iter().map(report).collect()
}

fn report(policy: PolicyUse) -> PolicyReport {
    let judge = |ancestor| match ancestor {
        Ancestor::Judged {
            bad_target,
            has_proxy,
        } => Some(conditions(&policy.demand, bad_target, has_proxy)),
        Ancestor::Unjudged => None,
    };
    let ancestors = policy.ancestors.into_iter();
    PolicyReport {
        name: policy.name,
        ancestors: ancestors
            .map(|(gateway, ancestor)| (gateway, judge(ancestor)))
            .collect(),
    }
}

fn conditions(demand: &Demand, bad_target: Option<Problem>, has_proxy: bool) -> Vec<Condition> {
    let (fault, unresolved) = if has_proxy {
        (demand.for_proxy().err(), demand.unresolved.clone())
    } else {
        faults_without_proxy(demand)
    };
    vec![
        Condition::unless(
            ConditionType::Accepted,
            bad_target.or(fault).as_ref(),
            "The policy is in force",
        ),
        resolved_refs(unresolved.as_ref()),
    ]
}

/// Why the policy is not accepted, and why its references are not resolved.
fn faults_without_proxy(demand: &Demand) -> (Option<Problem>, Option<Problem>) {
    let fault = match &demand.verification {
        Ok(verification) => cloudflared::unverifiable(verification),
        Err(problem) => Some(problem.clone()),
    };
    let own_ca = fault
        .clone()
        .filter(|fault| fault.reason == Reason::NoValidCaCertificate)
        .map(|fault| fault.with_reason(Reason::InvalidKind));
    (fault, demand.unresolved.clone().or(own_ca))
}
