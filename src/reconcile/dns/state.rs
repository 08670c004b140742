//! What is known of one account's zones and records, and how each event changes that.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use foldhash::HashSet;
use prometheus_client::metrics::counter::Counter;
use tokio::time::Instant;

use super::{
    failover::{Evidence, Switch},
    goal::{Goal, Readiness},
    records::Records,
    zone_plan::Edit,
};
use crate::{
    api::{finding::Problem, identity::TunnelId},
    cloudflare::{BATCH_LIMIT, Record, Zone, ZoneIndex, networks::Health},
    reconcile::{
        owner_tag::OwnerTag,
        task::{Conflicts, Freshness},
    },
    routing::Hostname,
};

#[derive(Default)]
pub struct State {
    /// All of the account's, also those that we may not touch.
    pub(super) zones: Vec<Zone>,
    pub(super) freshness: Freshness,
    /// The wanted names that had no zone at that listing.
    pub(super) without_zone: BTreeSet<Hostname>,
    /// By zone id.
    pub(super) listings: BTreeMap<String, Listing>,
    pub(super) conflicts: Conflicts<Hostname>,
    pub(super) evidence: Evidence,
    /// When the tunnels' health is to be read next, while some name has failover.
    pub(super) health_due_at: Option<Instant>,
    /// The names with failover that are no longer wanted, until their zone has been listed again.
    pub(super) given_up: BTreeSet<Hostname>,
    /// The last few, for their Events.
    pub(super) switches: Vec<Switch>,
    pub(super) failovers: Counter,
}

pub(super) struct Listing {
    /// Those that exclude a CNAME, as last listed, with our changes since.
    pub records: Option<Records>,
    pub freshness: Freshness,
    /// It says nothing reliable of a name that is not among `checked`.
    pub is_old: bool,
    /// The names that have been wanted, for the same tunnel, ever since that listing.
    pub checked: HashSet<Hostname>,
    /// A batch is one transaction. This halves when one is refused, to single out the name at fault.
    pub batch_size: usize,
    /// These names are tried apart, and block no other.
    pub refused: BTreeMap<Hostname, Problem>,
    /// The next try starts after it, so that each gets its turn.
    pub last_refused: Option<Hostname>,
    /// How often in a row the token has been forbidden to list the zone.
    pub times_forbidden: u32,
}

impl Default for Listing {
    fn default() -> Self {
        Self {
            records: None,
            freshness: Freshness::Stale,
            is_old: false,
            checked: HashSet::default(),
            batch_size: BATCH_LIMIT,
            refused: BTreeMap::new(),
            last_refused: None,
            times_forbidden: 0,
        }
    }
}

pub enum Event {
    /// The goal has replaced this one.
    GoalChanged(Arc<Goal>),
    ZonesListed(Vec<Zone>),
    RecordsListed(Zone, Vec<Record>),
    ListingForbidden(Zone),
    ZoneGone(Zone),
    /// Someone may have set these names free.
    ConflictsDue(BTreeSet<Hostname>),
    /// With when it was asked for.
    HealthRead(BTreeMap<TunnelId, Health>, Instant),
    Changed(Zone, Vec<Edit>),
    /// A batch of this many edits was refused.
    BatchRefused(Zone, usize),
    NamesRefused(Zone, Vec<(Hostname, Problem)>),
    ChangeFailed {
        zone: Zone,
        may_have_landed: bool,
    },
    /// Someone else may have written since the last listings.
    Aged,
    /// It is time to read the zones in use back. The others are searched only once.
    ReadBackDue,
}

impl State {
    pub fn counting(failovers: Counter) -> Self {
        Self {
            failovers,
            ..Self::default()
        }
    }

    pub fn observe(&mut self, event: Event, goal: &Goal) {
        match event {
            Event::GoalChanged(earlier) => self.change_goal(&earlier, goal),
            Event::ZonesListed(zones) => self.zones_listed(zones, goal),
            Event::RecordsListed(zone, records) => self.records_listed(&zone, records, goal),
            Event::ListingForbidden(zone) => self.listing(&zone).times_forbidden += 1,
            Event::ZoneGone(zone) => {
                self.zones.retain(|other| other.id != zone.id);
                self.listings.remove(&zone.id);
            }
            Event::ConflictsDue(names) => self.list_again(names.iter()),
            Event::HealthRead(all, asked_at) => self.health_read(all, asked_at, goal),
            Event::Changed(zone, edits) => self.listing(&zone).apply(&edits),
            Event::BatchRefused(zone, size) => self.listing(&zone).batch_size = (size / 2).max(1),
            Event::NamesRefused(zone, names) => {
                let listing = self.listing(&zone);
                listing.last_refused = names.first().map(|(name, _)| name.clone());
                listing.refused.extend(names);
            }
            Event::ChangeFailed {
                zone,
                may_have_landed,
            } => match may_have_landed {
                true => self.listing(&zone).freshness = Freshness::Stale,
                false => self.listing(&zone).freshness.age(),
            },
            Event::Aged => self.listings.values_mut().for_each(|it| it.freshness.age()),
            Event::ReadBackDue => {
                self.freshness = Freshness::Stale;
                self.listings.values_mut().for_each(|it| it.is_old = true);
                self.list_again(goal.wanted.keys());
            }
        }
    }

    fn zones_listed(&mut self, mut zones: Vec<Zone>, goal: &Goal) {
        // A list is cut down to the token's rights, so only the zone itself can say that it is gone.
        let mut ids: HashSet<String> = zones.iter().map(|zone| zone.id.clone()).collect();
        let is_empty = zones.is_empty();
        for old in &self.zones {
            if is_empty || (!ids.contains(&old.id) && self.has_our_records(old)) {
                ids.insert(old.id.clone());
                zones.push(old.clone());
            }
        }
        let index = ZoneIndex::new(&zones);
        let homeless = goal.wanted.keys().filter(|it| index.home_of(it).is_none());
        self.without_zone = homeless.cloned().collect();
        self.listings.retain(|id, _| ids.contains(id));
        self.zones = zones;
        self.freshness = Freshness::Aging;
    }

    fn health_read(&mut self, all: BTreeMap<TunnelId, Health>, asked_at: Instant, goal: &Goal) {
        let before = self.health_of_clusters(goal);
        self.evidence.watch.note(all, asked_at, Instant::now());
        // Another cluster may have acted on the same news.
        if before.iter().any(Option::is_some) && before != self.health_of_clusters(goal) {
            self.list_again(goal.with_failover().map(|(name, _)| name));
        } else if self.evidence.watch.ends_a_minute() {
            // A holder may have given a name up, or changed its priority.
            let theirs = self.held_by_others(goal);
            self.list_again(theirs.iter().filter(|name| goal.wanted.contains_key(*name)));
        }
    }

    /// The zones that we may touch.
    pub(super) fn zones_within(&self, goal: &Goal) -> impl Iterator<Item = &Zone> {
        self.zones.iter().filter(|zone| goal.may_touch(&zone.name))
    }

    /// Those of each zone that has been listed.
    pub(super) fn records(&self) -> impl Iterator<Item = &Records> {
        self.listings.values().flat_map(|it| &it.records)
    }

    pub fn refusal(&self, zone: &Zone, name: &Hostname) -> Option<&Problem> {
        self.listings.get(&zone.id)?.refused.get(name)
    }

    /// Another account's task may take the record of a name that is no longer wanted here.
    fn change_goal(&mut self, earlier: &Goal, goal: &Goal) {
        let names = earlier.with_failover().map(|(name, _)| name);
        let given_up = Vec::from_iter(names.filter(|name| !goal.wanted.contains_key(*name)));
        self.list_again(given_up.iter().copied());
        self.given_up.extend(given_up.into_iter().cloned());
        let index = ZoneIndex::new(&self.zones);
        for (name, old) in &earlier.wanted {
            let want = goal.wanted.get(name);
            if want.is_none_or(|want| want.tunnel != old.tunnel)
                && let Some(zone) = index.home_of(name)
                && let Some(listing) = self.listings.get_mut(&zone.id)
            {
                listing.checked.remove(name);
                listing.is_old = true;
            }
        }
    }

    fn list_again<'n>(&mut self, names: impl Iterator<Item = &'n Hostname>) {
        let index = ZoneIndex::new(&self.zones);
        for zone in names.filter_map(|name| index.home_of(name)) {
            if let Some(listing) = self.listings.get_mut(&zone.id) {
                listing.freshness = Freshness::Stale;
            }
        }
    }

    pub(super) fn held_by_others(&self, goal: &Goal) -> BTreeSet<Hostname> {
        let theirs = self
            .ranked_records()
            .filter(|(_, mark)| !goal.peers.may_take(mark));
        theirs.map(|(name, _)| name.clone()).collect()
    }

    fn ranked_records(&self) -> impl Iterator<Item = (&Hostname, OwnerTag<'_>)> {
        let all = self.records().flat_map(Records::iter);
        let ranked = all.filter(|(_, listed)| listed.rank.is_some());
        ranked.filter_map(|(name, listed)| Some((name, OwnerTag::of(&listed.record)?)))
    }

    /// Of our tunnel and of the holder's, for each name with failover.
    fn health_of_clusters(&self, goal: &Goal) -> Vec<Option<(Health, bool)>> {
        let mut all = Vec::new();
        for (name, mark) in self.ranked_records() {
            if let Some(want) = goal.wanted.get(name)
                && let Some(candidacy) = want.failover
            {
                let last_known = |it| self.evidence.watch.last_known(it, candidacy.terms.after);
                all.extend([&want.tunnel, &mark.tunnel].map(last_known));
            }
        }
        all
    }

    fn has_our_records(&self, zone: &Zone) -> bool {
        let listing = self.listings.get(&zone.id);
        let records = listing.and_then(|it| it.records.as_ref());
        records.is_some_and(|all| all.iter().any(|(_, it)| it.owner.is_some()))
    }

    fn listing(&mut self, zone: &Zone) -> &mut Listing {
        self.listings.entry(zone.id.clone()).or_default()
    }

    fn records_listed(&mut self, zone: &Zone, mut records: Vec<Record>, goal: &Goal) {
        let index = ZoneIndex::new(&self.zones);
        let due = goal.wanted.iter().filter(|(name, want)| {
            want.readiness > Readiness::NoRule && index.home_of(name) == Some(zone)
        });
        let checked: Vec<_> = due.map(|(name, _)| name.clone()).collect();
        self.given_up
            .retain(|name| index.home_of(name).is_some_and(|home| home != zone));
        records.retain(|record| record.excludes_cname(zone));
        let records = Records::from(records);
        self.evidence
            .note_listing(&zone.id, &records, Instant::now());
        let listing = self.listing(zone);
        listing.records = Some(records);
        listing.checked.extend(checked);
        listing.freshness = Freshness::JustRead;
        listing.is_old = false;
        listing.times_forbidden = 0;
    }
}

impl Listing {
    fn apply(&mut self, edits: &[Edit]) {
        let records = self.records.get_or_insert_default();
        for edit in edits {
            self.refused.remove(&edit.name);
            edit.delete.iter().for_each(|record| records.remove(record));
            if let Some(record) = &edit.create {
                records.add(record.into());
            }
        }
        self.batch_size = (self.batch_size * 2).min(BATCH_LIMIT);
    }
}
