//! How far each move has come. A hostname *arrives* when its new tunnel serves it and its record has left
//! the old one. It has *drained* `CF_DRAIN_TIME` later, and only then does the old tunnel stop serving it.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Policy,
    history::{History, Known, Timer},
    observed::{Observed, TunnelView},
};
use crate::{
    api::{Name, finding::Reason, identity::TunnelId},
    reconcile::dns::{Lead, Readiness, RecordState},
    routing::Hostname,
    translate::{GatewayReport, GatewayState, Leaving},
};

/// How much a tunnel is still needed for what has left it. Later sorts higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Departure {
    Underway,
    Draining,
    Done,
}

#[derive(Default)]
pub struct Moves {
    /// The hostnames that have arrived elsewhere, by the tunnel that they have left.
    arrived: BTreeMap<TunnelId, BTreeMap<Hostname, Departure>>,
    /// Of each tunnel whose Gateways have all gone or are being deleted.
    departures: BTreeMap<TunnelId, Departure>,
}

impl Moves {
    /// Also forgets the vacated tunnels that have drained and lost their connector.
    pub fn assess(observed: &Observed<'_>, history: &mut History, policy: Policy) -> Self {
        let mut moves = Self::default();
        let timers = &mut history.timers;
        let mut drain = |timer| {
            if timers.has_run(timer, policy.drain_time, observed.now) {
                Departure::Done
            } else {
                Departure::Draining
            }
        };
        for (id, tunnel) in &history.known {
            let arrived = moves.arrived.entry(id.clone()).or_default();
            for (name, paths) in leaving(observed, id) {
                if has_arrived(observed, id, name) {
                    let timer = Timer::HostnameDrain(id.clone(), name.clone(), paths.clone());
                    arrived.insert(name.clone(), drain(timer));
                }
            }

            if observed.tunnel(id).is_some_and(|view| !view.is_ending()) {
                continue;
            }
            let departure = if observed.translation.held.contains(id) {
                Departure::Underway
            } else if history.deleted.contains(id) {
                Departure::Done
            } else {
                let of_gateways = match of_gateways(observed, tunnel) {
                    Departure::Draining => drain(Timer::AddressDrain(id.clone())),
                    departure => departure,
                };
                of_gateways.min(moves.of_hostnames(observed, id, tunnel))
            };
            moves.departures.insert(id.clone(), departure);
        }
        history.known.retain(|id, _| {
            observed.tunnel(id).is_some() || observed.has_connector(id) || !moves.is_over(id)
        });
        moves
    }

    /// What each tunnel that is in use can stop serving. A vacated one loses its connector instead.
    pub fn drained(&self, observed: &Observed<'_>) -> BTreeMap<TunnelId, Leaving> {
        let mut drained: BTreeMap<TunnelId, Leaving> = BTreeMap::new();
        for (id, arrived) in &self.arrived {
            for (name, paths) in leaving(observed, id) {
                if arrived.get(name) == Some(&Departure::Done) {
                    let hostnames = drained.entry(id.clone()).or_default();
                    hostnames.insert(name.clone(), paths.clone());
                }
            }
        }
        drained.retain(|id, _| observed.tunnel(id).is_some());
        drained
    }

    /// For a tunnel that no Gateway stays on.
    pub fn departure(&self, id: &TunnelId) -> Departure {
        self.departures.get(id).copied().unwrap_or(Departure::Done)
    }

    pub fn is_over(&self, id: &TunnelId) -> bool {
        self.departure(id) == Departure::Done
    }

    fn of_hostnames(&self, observed: &Observed<'_>, id: &TunnelId, known: &Known) -> Departure {
        let desired = observed.translation.desired_of(id);
        if desired.is_none_or(|it| it.awaits_reading) && may_still_serve(observed, id, known) {
            return Departure::Underway;
        }
        let departure = |name| self.arrived.get(id)?.get(name).copied();
        let departures =
            leaving(observed, id).map(|(name, _)| departure(name).unwrap_or(Departure::Underway));
        departures.min().unwrap_or(Departure::Done)
    }
}

fn leaving<'a>(
    observed: &Observed<'a>,
    id: &TunnelId,
) -> impl Iterator<Item = (&'a Hostname, &'a String)> + use<'a> {
    let desired = observed.translation.desired_of(id);
    desired.into_iter().flat_map(|desired| &desired.leaving)
}

/// For a tunnel whose rules are not known.
fn may_still_serve(observed: &Observed<'_>, id: &TunnelId, known: &Known) -> bool {
    const LASTING: [Reason; 3] = [
        Reason::Unauthorized,
        Reason::Forbidden,
        Reason::AccountUnknown,
    ];
    let failure = observed.report(id).failure.as_ref();
    let will_be_read = known.credentials.is_some()
        && failure.is_none_or(|failure| !LASTING.contains(&failure.reason));
    let mut tunnels = observed.translation.tunnels.iter();
    let may_have_moved = !observed.translation.waiting.is_empty()
        || tunnels.any(|it| !it.desired.hostnames.is_empty());
    let mut records = observed.accounts().flat_map(|it| it.records.values());
    (will_be_read && may_have_moved)
        || records.any(|state| state.wanted != *id && state.lead == Lead::Tunnel(id.clone()))
}

/// Goes by the tunnel that is to have the name's record, and else by any that serves it.
fn has_arrived(observed: &Observed<'_>, old: &TunnelId, name: &Hostname) -> bool {
    let has_left = |state: &RecordState| match &state.lead {
        Lead::Unknown => false,
        Lead::Tunnel(id) => id != old,
        Lead::Elsewhere => true,
        // The record may be in a zone that only another token sees.
        Lead::NoZone => !observed
            .accounts()
            .any(|account| name.domains().any(|domain| account.zones.contains(domain))),
    };
    let serves = |view: &TunnelView<'_>| view.readiness(name) == Readiness::Serving;
    let has_its_record = |view: &&TunnelView<'_>| {
        let dns = view.tunnel.dns.as_ref();
        dns.is_some_and(|dns| dns.names.contains_key(name))
    };
    let mut others = observed.tunnels.iter().filter(|view| {
        view.tunnel.key.id() != Some(old) && view.tunnel.desired.hostnames.contains(name)
    });
    match others.clone().find(has_its_record) {
        Some(new) => serves(new) && new.record(name).is_some_and(has_left),
        // No other tunnel has room for it, so there is nothing to wait for.
        None if others.clone().next().is_none() => !observed.translation.waiting.contains(name),
        None => others.any(serves),
    }
}

/// [`Departure::Draining`] once every Gateway that has moved is served by its new tunnel.
fn of_gateways(observed: &Observed<'_>, known: &Known) -> Departure {
    let class = observed.translation.memory.settings.get(&known.class);
    if class.is_some_and(|class| class.safeguards.is_paused) {
        return Departure::Underway;
    }
    let gateways = observed.translation.gateways.iter();
    let former = gateways.filter(|gateway| known.gateways.contains(&gateway.name));
    let departures = former.map(
        |gateway| match (&gateway.state, observed.tunnel_of(gateway)) {
            (GatewayState::Frozen(_), _) => Departure::Underway,
            (GatewayState::Judged { .. }, Some(new)) if new.serves(gateway) => Departure::Draining,
            (GatewayState::Judged { .. }, Some(_)) => Departure::Underway,
            (GatewayState::Judged { .. }, None) | (GatewayState::Leaving, _) => Departure::Done,
        },
    );
    departures.min().unwrap_or(Departure::Done)
}

/// The tunnel that a Gateway's status names as ours, where it now has another.
pub fn former_tunnel<'a>(
    observed: &Observed<'_>,
    gateway: &'a GatewayReport,
) -> Option<&'a TunnelId> {
    let new = observed.tunnel_of(gateway)?.tunnel.key.id();
    let old = gateway.stored.tunnel.as_ref();
    old.filter(|old| gateway.stored.adopted && new != Some(old))
}

/// Whoever makes records from a Gateway's address must not see the new one before it serves.
pub fn gateways_on_their_way<'a>(observed: &Observed<'a>, history: &History) -> BTreeSet<&'a Name> {
    let mut moving = BTreeSet::new();
    for gateway in &observed.translation.gateways {
        if let Some(old) = former_tunnel(observed, gateway)
            && !history.deleted.contains(old)
            && let Some(new) = observed.tunnel_of(gateway)
            && !new.serves(gateway)
        {
            moving.insert(&gateway.name);
        }
    }
    moving
}
