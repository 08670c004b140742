//! What only the tunnels can tell.

use std::collections::BTreeSet;

use super::claim::pending;
use crate::{
    api::{
        Name,
        finding::{Condition, ConditionType, Problem, Reason},
    },
    reconcile::gateway::{Observed, TunnelView},
    routing::Hostname,
};

/// What is known of one tunnel.
pub struct Facts<'a> {
    pub view: &'a TunnelView<'a>,
    /// Whether its connector is up, where it has one and that is known.
    pub connector: Option<Result<(), Problem>>,
    /// The Gateways whose address stays on their old tunnel for now.
    pub moving: &'a BTreeSet<&'a Name>,
    pub observed: &'a Observed<'a>,
    /// Why its proxy's table cannot be stored.
    pub table_failure: Option<Problem>,
    /// Why the ledger cannot be, with the hostnames that would be anyone's after a restart.
    pub ledger_failure: Option<&'a (Problem, BTreeSet<Hostname>)>,
}

/// Names what holds the tunnel up, if that is known.
pub fn not_yet(kind: ConditionType, facts: &Facts<'_>) -> Condition {
    let view = facts.view;
    let old_pods = || {
        let cause = "Waiting until every connector pod has the new image";
        Problem::new(Reason::Pending, cause).cure("see the Gateway's ConnectorReady")
    };
    let cause = view.obstacle().or_else(|| facts.table_failure.clone());
    let cause = cause.or_else(|| view.awaits_new_image().then(old_pods));
    cause.map_or_else(|| pending(kind), |cause| Condition::reports(kind, &cause))
}
