//! From what is known of an account's records and what is wanted of them, to the next calls.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use foldhash::HashMap;
use tokio::time::Instant;

use super::{
    failover::Switch,
    goal::{Goal, Readiness, Want},
    records::Records,
    state::{Listing, State},
    zone_plan::{Edit, Lead, Plan, Planner, RecordState},
};
use crate::{
    api::finding::{Problem, Reason},
    cloudflare::{BATCH_LIMIT, Zone, ZoneIndex},
    reconcile::task::Freshness,
    routing::{Hostname, HostnameMap},
};

/// A token may see zones whose records it may not touch. One refusal could be a passing fault.
const TIMES_FORBIDDEN: u32 = 3;

/// A call to Cloudflare.
#[derive(Debug, PartialEq)]
pub enum Call {
    ListZones,
    ReadHealth,
    /// `is_in_use`: it has a wanted name, and is not just searched for records that went stale.
    ListRecords {
        zone: Zone,
        is_in_use: bool,
    },
    /// `later` are the names that would be created after this batch.
    Change {
        zone: Zone,
        edits: Vec<Edit>,
        later: Vec<Hostname>,
    },
}

/// What fails, and backs off, by itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RetryKey {
    Zones,
    Health,
    /// By zone id.
    Zone(String),
    RefusedNames(String),
}

/// What an account's task tells the rest of the daemon.
#[derive(Clone, Default, PartialEq)]
pub struct Report {
    /// A name is absent while nothing is known of it.
    pub records: Arc<HostnameMap<RecordState>>,
    /// The names of the zones that the token can see.
    pub zones: Arc<BTreeSet<String>>,
    /// The uids of the deleted Gateways whose records are gone.
    pub cleaned_up: BTreeSet<Arc<str>>,
    /// Why a record that should go cannot.
    pub failure: Option<Problem>,
    pub switches: Vec<Switch>,
    /// The names whose records another cluster has under failover.
    pub held_by_others: Arc<BTreeSet<Hostname>>,
    /// Those that are wanted with failover, or were until after the last listing. Absent until each zone has had one.
    pub failing_over: Option<Arc<BTreeSet<Hostname>>>,
}

pub struct Steps {
    /// The most urgent first. Only one is made before the next decision.
    pub calls: Vec<(RetryKey, Call)>,
    pub report: Report,
}

/// `failures` says why each concern's last call failed.
pub fn decide(state: &State, goal: &Goal, failures: &BTreeMap<RetryKey, Problem>) -> Steps {
    let mut decision = Decision {
        now: Instant::now(),
        state,
        goal,
        failures,
        all_records: state.records().collect(),
        calls: Vec::new(),
        records: HostnameMap::with_capacity_and_hasher(goal.wanted.len(), Default::default()),
        unswept: Vec::new(),
    };
    let health_due_at = state.evidence.watch.due_at();
    if health_due_at.is_none_or(|at| at <= decision.now) && goal.with_failover().next().is_some() {
        decision.calls.push((RetryKey::Health, Call::ReadHealth));
    }
    let mut wanted = decision.sort_into_zones();
    let mut zones = Vec::from_iter(state.zones_within(goal));
    // Zones in use go first, and first of all those that someone waits for.
    zones.sort_by_cached_key(|zone| {
        let names = wanted.get(zone.id.as_str());
        Reverse(names.map(|names| names.iter().any(|(_, want)| want.was_edited)))
    });
    for zone in zones {
        decision.sync_zone(zone, &wanted.remove(zone.id.as_str()).unwrap_or_default());
    }
    decision.finish()
}

struct Decision<'a> {
    now: Instant,
    state: &'a State,
    goal: &'a Goal,
    failures: &'a BTreeMap<RetryKey, Problem>,
    all_records: Vec<&'a Records>,
    calls: Vec<(RetryKey, Call)>,
    records: HostnameMap<RecordState>,
    /// The zones that may hold a record which should go, each with what stands in the way.
    unswept: Vec<(&'a Zone, Option<Problem>)>,
}

impl<'a> Decision<'a> {
    /// The wanted names, by zone id.
    fn sort_into_zones(&mut self) -> HashMap<&'a str, Vec<(&'a Hostname, &'a Want)>> {
        let index = ZoneIndex::new(&self.state.zones);
        let mut by_zone: HashMap<&str, Vec<_>> = HashMap::default();
        let mut needs_zones = self.state.freshness == Freshness::Stale;
        for (name, want) in &self.goal.wanted {
            match index.home_of(name) {
                Some(zone) if want.zones.include(&zone.name) => {
                    by_zone.entry(&zone.id).or_default().push((name, want))
                }
                // Its zone is not among those that the class lists.
                Some(_) => self.note(name, want, Lead::Elsewhere, Ok(None)),
                None if self.state.without_zone.contains(name) => {
                    let cause =
                        format!("{name} is in no zone of the account that the token can see");
                    let problem = Problem::new(Reason::ZoneNotFound, cause).cure("add the zone");
                    self.note(name, want, Lead::NoZone, Err(problem));
                }
                None => {
                    needs_zones = true;
                    self.note_failure(name, want, self.failures.get(&RetryKey::Zones));
                }
            }
        }
        if needs_zones {
            self.calls.push((RetryKey::Zones, Call::ListZones));
        }
        by_zone
    }

    fn sync_zone(&mut self, zone: &'a Zone, wanted: &[(&Hostname, &Want)]) {
        let unknown = Listing::default();
        let listing = self.state.listings.get(&zone.id).unwrap_or(&unknown);
        if wanted.is_empty() && self.is_foreign(listing) {
            return;
        }
        let plan = match &listing.records {
            Some(records) => Planner {
                goal: self.goal,
                zone,
                records,
                all_records: &self.all_records,
                evidence: &self.state.evidence,
                now: self.now,
            }
            .plan(wanted),
            None => Plan {
                edits: Vec::new(),
                states: vec![None; wanted.len()],
            },
        };

        let failure = self.failures.get(&RetryKey::Zone(zone.id.clone()));
        let mut needs_listing = listing.freshness == Freshness::Stale;
        for (&(name, want), state) in wanted.iter().zip(plan.states) {
            // What is in order needs no second look before the next read-back.
            let is_in_order =
                !listing.is_old && state.as_ref().is_some_and(|it| it.verdict.is_ok());
            let is_checked = is_in_order || listing.checked.contains(name);
            needs_listing |= !is_checked && want.readiness > Readiness::NoRule;
            if is_checked && let Some(state) = state {
                self.records.insert(name.clone(), state);
            } else {
                self.note_failure(name, want, listing.refused.get(name).or(failure));
            }
        }
        let mut deletions = plan.edits.iter().filter(|edit| edit.create.is_none());
        if listing.freshness == Freshness::Stale || deletions.clone().next().is_some() {
            let refusal = deletions.find_map(|edit| listing.refused.get(&edit.name));
            self.unswept.push((zone, failure.or(refusal).cloned()));
        }

        let is_in_use = !wanted.is_empty();
        if needs_listing {
            self.list(RetryKey::Zone(zone.id.clone()), zone, is_in_use);
        } else {
            self.make_edits(zone, listing, plan.edits, is_in_use);
        }
    }

    /// Names that Cloudflare has refused go apart, and take turns, so that they hold up no other.
    fn make_edits(&mut self, zone: &Zone, listing: &Listing, edits: Vec<Edit>, is_in_use: bool) {
        let (mut refused, others): (Vec<_>, Vec<_>) = edits
            .into_iter()
            .partition(|edit| listing.refused.contains_key(&edit.name));
        let last = refused
            .iter()
            .position(|edit| Some(&edit.name) == listing.last_refused.as_ref());
        refused.rotate_left(last.map_or(0, |last| last + 1));
        for (concern, edits) in [
            (RetryKey::Zone(zone.id.clone()), others),
            (RetryKey::RefusedNames(zone.id.clone()), refused),
        ] {
            // A record that we have just created has no id until it is listed.
            let mut deleted = edits.iter().flat_map(|edit| &edit.delete);
            let lacks_id = deleted.any(|record| record.id.is_empty());
            match listing.freshness {
                _ if edits.is_empty() => {}
                Freshness::JustRead if !lacks_id => self
                    .calls
                    .push((concern, batch(zone, edits, listing.batch_size))),
                _ => self.list(concern, zone, is_in_use),
            }
        }
    }

    fn list(&mut self, concern: RetryKey, zone: &Zone, is_in_use: bool) {
        let zone = zone.clone();
        self.calls
            .push((concern, Call::ListRecords { zone, is_in_use }));
    }

    /// A right that was lost would show in every zone, and must not pass for a clean one.
    fn is_foreign(&self, listing: &Listing) -> bool {
        let (mut listings, mut scopes) = (self.state.listings.values(), self.goal.scopes.iter());
        listing.records.is_none()
            && listing.times_forbidden >= TIMES_FORBIDDEN
            && (scopes.all(|scope| scope.leaving.is_empty())
                || listings.any(|other| other.records.is_some()))
    }

    fn note(
        &mut self,
        name: &Hostname,
        want: &Want,
        lead: Lead,
        verdict: Result<Option<String>, Problem>,
    ) {
        self.records
            .insert(name.clone(), RecordState::new(want, lead, verdict));
    }

    fn note_failure(&mut self, name: &Hostname, want: &Want, failure: Option<&Problem>) {
        if let Some(failure) = failure {
            self.note(name, want, Lead::Unknown, Err(failure.clone()));
        }
    }

    fn failing_over(&self) -> Option<Arc<BTreeSet<Hostname>>> {
        let is_listed = |zone: &Zone| {
            let listing = self.state.listings.get(&zone.id);
            listing.is_some_and(|it| it.records.is_some() || self.is_foreign(it))
        };
        let is_known =
            !self.state.zones.is_empty() && self.state.zones_within(self.goal).all(is_listed);
        let wanted = self.goal.with_failover().map(|(name, _)| name);
        is_known.then(|| Arc::new(wanted.chain(&self.state.given_up).cloned().collect()))
    }

    /// The deleted Gateways whose records are gone, and why the others' are not.
    fn clean_up(&self) -> (BTreeSet<Arc<str>>, Option<Problem>) {
        // A token that lacks the right gets an empty list.
        let sees_no_zone = self.state.zones.is_empty();
        let has_zones = self.state.freshness != Freshness::Stale && !sees_no_zone;
        let (mut cleaned_up, mut failure) = (BTreeSet::new(), None);
        for scope in self.goal.scopes.iter().filter(|it| !it.leaving.is_empty()) {
            let mut unswept = Vec::from_iter(&self.unswept);
            unswept.retain(|(zone, _)| scope.zones.include(&zone.name));
            if has_zones && unswept.is_empty() {
                cleaned_up.extend(scope.leaving.iter().cloned());
                continue;
            }
            let of_zone = unswept.iter().find_map(|(_, failure)| failure.as_ref());
            let unseen = || Problem::new(Reason::ZoneNotFound, "the token sees no zone");
            let known = self.failures.get(&RetryKey::Zones).or(of_zone);
            failure = known.cloned().or_else(|| sees_no_zone.then(unseen));
        }
        (cleaned_up, failure)
    }

    fn finish(self) -> Steps {
        let state = self.state;
        let (cleaned_up, failure) = self.clean_up();
        let report = Report {
            failing_over: self.failing_over(),
            records: Arc::new(self.records),
            zones: Arc::new(state.zones.iter().map(|zone| zone.name.clone()).collect()),
            cleaned_up,
            failure,
            switches: state.switches.clone(),
            held_by_others: Arc::new(state.held_by_others(self.goal)),
        };
        Steps {
            calls: self.calls,
            report,
        }
    }
}

/// As many of the edits as one call takes.
fn batch(zone: &Zone, mut edits: Vec<Edit>, size: usize) -> Call {
    let mut changes = 0;
    let fits = |edit: &&Edit| {
        changes += edit.delete.len() + usize::from(edit.create.is_some());
        changes <= BATCH_LIMIT
    };
    let count = edits.iter().take(size).take_while(fits).count();
    let mut later = edits.split_off(count);
    later.retain(|edit| edit.delete.is_empty());
    Call::Change {
        zone: zone.clone(),
        later: later.into_iter().map(|edit| edit.name).collect(),
        edits,
    }
}
