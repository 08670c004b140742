//! What only the tunnels can tell.

use std::collections::BTreeSet;

use super::claim::pending;
use crate::{
    api::Name,
    finding::{Condition, ConditionType, Problem},
    lifecycle::{Observed, TunnelView},
};

/// What is known of one tunnel.
pub struct Facts<'a> {
    pub view: &'a TunnelView<'a>,
    /// Whether its connector is up, where it has one and that is known.
    pub connector: Option<Result<(), Problem>>,
    /// The Gateways whose address stays on their old tunnel for now.
    pub moving: &'a BTreeSet<&'a Name>,
    pub observed: &'a Observed<'a>,
}

/// Names what holds the tunnel up, if that is known.
pub fn not_yet(kind: ConditionType, view: &TunnelView<'_>) -> Condition {
    view.obstacle()
        .or_else(|| view.proxy_obstacle())
        .map_or_else(|| pending(kind), |cause| Condition::reports(kind, &cause))
}
