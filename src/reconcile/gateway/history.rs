//! What one decision leaves for the next. It lasts for one term as leader.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use tokio::time::Instant;

use super::observed::{Observed, TunnelView};
use crate::{
    api::{
        Key, Name,
        finding::Reason,
        identity::{Credentials, TunnelId},
    },
    reconcile::{
        connector::Deployed,
        ledger::{Ledger, TakenOver, WrittenRules},
    },
    routing::Hostname,
    translate::{Leaving, Zones},
};

/// For this long, the calls that an edit needs go before checks for drift.
const AWAITED_FOR: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct History {
    /// The tunnels that are ours, and those that were and have not drained yet.
    pub(super) known: BTreeMap<TunnelId, Known>,
    /// Every tunnel that has been ours.
    pub(super) adopted: BTreeSet<TunnelId>,
    /// Those that Cloudflare has called deleted.
    pub(super) deleted: BTreeSet<TunnelId>,
    /// The uids of the Gateways that have had our mark.
    pub(super) marked: BTreeSet<Arc<str>>,
    pub(super) timers: Timers,
    pub(super) has_restored_connectors: bool,
    /// By tunnel id. The ledger keeps these beyond the term.
    pub footprints: BTreeMap<String, WrittenRules>,
    /// The records that were someone else's before `dns.takeOver`, as the ledger should keep them, and as it does.
    pub taken_over: TakenOver,
    pub(super) saved_takeovers: TakenOver,
    /// The routes that have just changed, with the time.
    pub(super) edited: BTreeMap<Key, Instant>,
    /// What has left each tunnel that is in use, and needs it no more.
    pub(super) drained: BTreeMap<TunnelId, Leaving>,
}

/// A tunnel as it was when it last had a Gateway.
pub(super) struct Known {
    pub class: Name,
    /// Absent where it was paused, since it may be another cluster's by now.
    pub credentials: Option<Credentials>,
    pub gateways: Vec<Name>,
    /// The uids of those that are known to have had it. Another Gateway can have the same name.
    pub uids: BTreeSet<Arc<str>>,
    pub unmanaged: BTreeSet<Hostname>,
    /// Absent where its class left DNS alone, or is not known to have managed it.
    pub zones: Option<Zones>,
}

impl History {
    pub fn new(ledger: &Ledger) -> Self {
        Self {
            footprints: ledger.footprints.clone(),
            taken_over: ledger.taken_over.clone(),
            saved_takeovers: ledger.taken_over.clone(),
            ..Self::default()
        }
    }

    /// Returns whether that could change a decision.
    pub fn note_saved(&mut self, ledger: &Ledger) -> bool {
        let is_news = self.saved_takeovers != ledger.taken_over;
        self.saved_takeovers.clone_from(&ledger.taken_over);
        is_news
    }

    pub fn note_edit(&mut self, route: Key, now: Instant) {
        self.edited.insert(route, now);
    }

    pub(super) fn learn(&mut self, observed: &Observed<'_>) {
        self.timers.begin_round();
        self.edited.retain(|_, at| observed.now < *at + AWAITED_FOR);
        for (name, state) in observed.accounts().flat_map(|it| it.records.iter()) {
            if let Some(records) = &state.to_take_over {
                self.taken_over.insert(name.clone(), records.clone());
            }
        }
        let gateways = observed.translation.gateways.iter();
        let marked =
            gateways.filter(|gateway| gateway.is_marked || self.marked.contains(&gateway.uid));
        self.marked = marked.map(|gateway| gateway.uid.clone()).collect();
        for view in observed.tunnels.iter().filter(|view| view.is_adopted()) {
            if let Some(id) = view.tunnel.key.id() {
                self.adopted.insert(id.clone());
                self.known.insert(id.clone(), Known::in_use(view));
            }
        }
        // A connector that a backup has brought says nothing of whose its tunnel is.
        let is_restored = observed.translation.memory.is_restored;
        let (own, restored): (Vec<_>, Vec<_>) = observed
            .connectors
            .iter()
            .partition(|it| !is_restored || self.adopted.contains(&it.tunnel));
        self.has_restored_connectors = !restored.is_empty();
        for connector in own {
            self.adopted.insert(connector.tunnel.clone());
            let known = self.known.entry(connector.tunnel.clone());
            known.or_insert_with(|| Known::by_its_connector(connector, observed));
        }
        for (id, known) in &mut self.known {
            let report = observed.report(id);
            let is_revoked =
                matches!(&report.failure, Some(it) if it.reason == Reason::Unauthorized);
            let class = observed.translation.memory.settings.get(&known.class);
            if let Some(class) = class.filter(|_| is_revoked && known.credentials.is_some()) {
                known.credentials = class.credentials.clone();
            }
            if report.is_deleted {
                self.deleted.insert(id.clone());
            }
        }
    }

    /// The tunnels that were ours and have lost their last Gateway.
    pub(super) fn vacated(
        &self,
        observed: &Observed<'_>,
    ) -> impl Iterator<Item = (&TunnelId, &Known)> {
        self.known
            .iter()
            .filter(|(id, _)| observed.tunnel(id).is_none())
    }
}

impl Known {
    fn in_use(TunnelView { tunnel, .. }: &TunnelView<'_>) -> Self {
        Self {
            class: tunnel.class.clone(),
            credentials: tunnel.credentials.clone().filter(|_| !tunnel.is_paused()),
            gateways: tunnel.members.iter().map(|it| it.name.clone()).collect(),
            uids: tunnel.members.iter().map(|it| it.uid.clone()).collect(),
            unmanaged: tunnel.desired.unmanaged.clone(),
            zones: tunnel.dns.as_ref().map(|dns| dns.zones.clone()),
        }
    }

    /// After a restart, its class's settings of today are all there is to go by.
    fn by_its_connector(connector: &Deployed, observed: &Observed<'_>) -> Self {
        let settings = observed.translation.memory.settings.get(&connector.class);
        let gateways = observed.translation.gateways.iter();
        let former = gateways.filter(|gateway| {
            gateway.stored.adopted && gateway.stored.tunnel.as_ref() == Some(&connector.tunnel)
        });
        Self {
            class: connector.class.clone(),
            credentials: settings
                .filter(|settings| !settings.safeguards.is_paused)
                .and_then(|settings| settings.credentials.clone()),
            gateways: connector.gateways.clone(),
            uids: former.map(|gateway| gateway.uid.clone()).collect(),
            unmanaged: BTreeSet::new(),
            zones: None,
        }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    /// Requests for a hostname may still reach the tunnel that it has left. With the digest of its paths.
    HostnameDrain(TunnelId, Hostname, String),
    /// The same, for the address of its former Gateways.
    AddressDrain(TunnelId),
    /// Of the Gateway with this uid.
    Cleanup(Arc<str>),
}

/// A timer runs for as long as each decision asks about it, so only an unbroken wait counts.
#[derive(Default)]
pub(super) struct Timers {
    ends: BTreeMap<Timer, Instant>,
    earlier: BTreeMap<Timer, Instant>,
}

impl Timers {
    fn begin_round(&mut self) {
        self.earlier = std::mem::take(&mut self.ends);
    }

    pub fn has_run(&mut self, timer: Timer, length: Duration, now: Instant) -> bool {
        let end = self.earlier.get(&timer).copied().unwrap_or(now + length);
        self.ends.insert(timer, end);
        end <= now
    }

    pub fn next_after(&self, now: Instant) -> Option<Instant> {
        self.ends.values().copied().filter(|end| *end > now).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timer_counts_from_the_start_of_an_unbroken_wait() {
        let (start, mut timers) = (Instant::now(), Timers::default());
        let at = |seconds| start + Duration::from_secs(seconds);
        for (now, is_waiting, has_run, next) in [
            (0, true, false, Some(10)),
            (9, true, false, Some(10)),
            (10, true, true, None),
            (11, false, false, None),
            (12, true, false, Some(22)),
        ] {
            timers.begin_round();
            let timer = Timer::Cleanup("uid".into());
            assert_eq!(
                is_waiting && timers.has_run(timer, Duration::from_secs(10), at(now)),
                has_run,
                "at {now}"
            );
            assert_eq!(timers.next_after(at(now)), next.map(at), "at {now}");
        }
    }
}
