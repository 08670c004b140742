//! When zones are listed and changed, and what is reported meanwhile.

use std::{collections::BTreeMap, sync::Arc};

use super::{goal, marked, zone};
use crate::{
    api::finding::{Problem, Reason},
    cloudflare::{BATCH_LIMIT, Record},
    reconcile::dns::{Call, Event, Goal, Readiness, Report, RetryKey, State, decide},
    routing::Hostname,
    translate::Zones,
};

/// It has the zones a.com and b.com.
struct Account {
    state: State,
    goal: Goal,
    failures: BTreeMap<RetryKey, Problem>,
}

impl Account {
    fn wanting(names: &[&str]) -> Self {
        Self {
            state: State::default(),
            goal: goal(names, Readiness::Serving),
            failures: BTreeMap::new(),
        }
    }

    /// With everything just listed. `records` are those of a.com.
    fn listed(names: &[&str], records: Vec<Record>) -> Self {
        let mut account = Self::wanting(names);
        account.list_zones();
        account.observe(Event::RecordsListed(zone("a.com"), records));
        account.observe(Event::RecordsListed(zone("b.com"), Vec::new()));
        account
    }

    fn list_zones(&mut self) {
        self.observe(Event::ZonesListed(vec![zone("a.com"), zone("b.com")]));
    }

    fn observe(&mut self, event: Event) {
        self.state.observe(event, &self.goal);
    }

    fn want(&mut self, names: &[&str]) {
        let earlier = std::mem::replace(&mut self.goal, goal(names, Readiness::Serving));
        self.observe(Event::GoalChanged(earlier.into()));
    }

    fn make_first_change(&mut self) {
        let mut steps = decide(&self.state, &self.goal, &self.failures);
        let (_, Call::Change { zone, edits, .. }) = steps.calls.remove(0) else {
            panic!("the first call is no change");
        };
        self.observe(Event::Changed(zone, edits));
    }

    fn calls(&self) -> Vec<String> {
        let describe = |(_, call)| match call {
            Call::ListZones => "list zones".to_owned(),
            Call::ReadHealth => "read health".to_owned(),
            Call::ListRecords { zone, .. } => format!("list {}", zone.name),
            Call::Change { zone, edits, .. } => format!("change {} in {}", edits.len(), zone.name),
        };
        let steps = decide(&self.state, &self.goal, &self.failures);
        steps.calls.into_iter().map(describe).collect()
    }

    fn report(&self) -> Report {
        decide(&self.state, &self.goal, &self.failures).report
    }

    fn verdict(&self, name: &str) -> Option<Result<(), Reason>> {
        let state = self.report().records.get(&Hostname::lenient(name))?.clone();
        Some(state.verdict.map(drop).map_err(|problem| problem.reason))
    }
}

const NONE: [&str; 0] = [];

#[test]
fn zones_in_use_are_listed_first_and_alone_are_read_back() {
    let mut account = Account::wanting(&["x.b.com"]);
    assert_eq!(account.calls(), ["list zones"]);
    account.list_zones();
    assert_eq!(account.calls(), ["list b.com", "list a.com"]);
    for name in ["a.com", "b.com"] {
        account.observe(Event::RecordsListed(zone(name), Vec::new()));
    }
    assert_eq!(account.calls(), ["change 1 in b.com"]);
    assert_eq!(account.verdict("x.b.com"), None);
    account.make_first_change();
    assert_eq!(account.calls(), NONE);
    assert_eq!(account.verdict("x.b.com"), Some(Ok(())));
    account.observe(Event::ReadBackDue);
    assert_eq!(account.calls(), ["list zones", "list b.com"]);
}

#[test]
fn a_change_rests_on_a_fresh_listing() {
    let failed = |may_have_landed| Event::ChangeFailed {
        zone: zone("a.com"),
        may_have_landed,
    };
    for event in [Event::Aged, failed(true), failed(false)] {
        let mut account = Account::listed(&["x.a.com"], Vec::new());
        account.observe(event);
        assert_eq!(account.calls(), ["list a.com"]);
    }
}

#[test]
fn a_new_goal_costs_a_call_only_where_a_record_must_change() {
    for (names, expected) in [
        (&["x.a.com"][..], &NONE[..]),
        (&[], &["list a.com"]),
        (&["x.a.com", "x.b.com"], &["list b.com"]),
        (&["x.a.com", "x.c.com"], &["list zones"]),
    ] {
        let mut account = Account::listed(&["x.a.com"], vec![marked("x.a.com", 1, "uid")]);
        account.observe(Event::Aged);
        account.want(names);
        assert_eq!(account.calls(), expected, "{names:?}");
    }
}

#[test]
fn a_record_that_was_just_made_is_listed_before_it_is_deleted() {
    let mut account = Account::listed(&["x.a.com"], Vec::new());
    account.make_first_change();
    account.want(&[]);
    assert_eq!(account.calls(), ["list a.com"]);
}

#[test]
fn a_name_without_a_zone_is_reported_and_not_asked_about_again() {
    let account = Account::listed(&["x.c.com"], Vec::new());
    assert_eq!(account.calls(), NONE);
    assert_eq!(account.verdict("x.c.com"), Some(Err(Reason::ZoneNotFound)));
}

#[test]
fn a_zone_that_the_class_does_not_list_is_left_alone() {
    let mut account = Account::wanting(&["x.b.com"]);
    let zones = Zones(Arc::new(["a.com".to_owned()].into()));
    for want in account.goal.wanted.values_mut() {
        want.zones = zones.clone();
    }
    account.goal.scopes[0].zones = zones;
    account.list_zones();
    assert_eq!(account.calls(), ["list a.com"]);
}

#[test]
fn a_refused_batch_is_halved_and_a_refused_name_blocks_no_other() {
    let mut account = Account::listed(&["w.a.com", "x.a.com", "y.a.com", "z.a.com"], Vec::new());
    assert_eq!(account.calls(), ["change 4 in a.com"]);
    account.observe(Event::BatchRefused(zone("a.com"), 4));
    assert_eq!(account.calls(), ["change 2 in a.com"]);
    let problem = Problem::new(Reason::Refused, "why");
    let refusal = (Hostname::lenient("w.a.com"), problem);
    account.observe(Event::NamesRefused(zone("a.com"), vec![refusal]));
    account.make_first_change();
    account.make_first_change();
    assert_eq!(account.verdict("w.a.com"), Some(Err(Reason::Refused)));
    assert_eq!(account.verdict("z.a.com"), Some(Ok(())));
    assert_eq!(account.calls(), ["change 1 in a.com"]);
}

#[test]
fn a_replacement_counts_twice_towards_the_size_of_a_batch() {
    let names: Vec<_> = (0..BATCH_LIMIT).map(|n| format!("n{n}.a.com")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let old = names.iter().map(|name| marked(name, 2, "uid")).collect();
    let expected = format!("change {} in a.com", BATCH_LIMIT / 2);
    assert_eq!(Account::listed(&names, old).calls(), [expected]);
}

#[test]
fn a_deleted_gateway_is_swept_once_its_records_are_gone() {
    let mut account = Account::listed(&[], vec![marked("x.a.com", 1, "uid")]);
    account.goal.scopes[0].leaving = vec!["uid".into()];
    let failure = Problem::new(Reason::ServerError, "why");
    let concern = RetryKey::Zone("a.com".to_owned());
    account.failures.insert(concern, failure.clone());
    assert!(account.report().cleaned_up.is_empty());
    assert_eq!(account.report().failure, Some(failure));
    account.make_first_change();
    assert!(account.report().cleaned_up.contains("uid"));
}

#[test]
fn a_forbidden_zone_holds_up_a_clean_up_unless_it_is_plainly_not_ours() {
    for (times, can_read_another, is_cleaned_up) in
        [(2, true, false), (3, true, true), (3, false, false)]
    {
        let mut account = Account::wanting(&[]);
        account.goal.scopes[0].leaving = vec!["uid".into()];
        account.list_zones();
        for _ in 0..times {
            account.observe(Event::ListingForbidden(zone("b.com")));
            account.observe(if can_read_another {
                Event::RecordsListed(zone("a.com"), Vec::new())
            } else {
                Event::ListingForbidden(zone("a.com"))
            });
        }
        let cleaned_up = account.report().cleaned_up;
        assert_eq!(
            cleaned_up.contains("uid"),
            is_cleaned_up,
            "{times} {can_read_another}"
        );
    }
}

#[test]
fn a_name_that_comes_back_is_looked_up_again() {
    let mut account = Account::listed(&["x.a.com"], vec![marked("x.a.com", 1, "uid")]);
    account.want(&[]);
    account.want(&["x.a.com"]);
    assert_eq!(account.calls(), ["list a.com"]);
    assert_eq!(account.verdict("x.a.com"), None);
}

#[test]
fn each_refused_name_gets_its_turn() {
    let mut account = Account::listed(&["x.a.com", "y.a.com"], Vec::new());
    account.observe(Event::BatchRefused(zone("a.com"), 2));
    for name in ["y.a.com", "x.a.com"] {
        let refusal = (
            Hostname::lenient(name),
            Problem::new(Reason::Refused, "why"),
        );
        account.observe(Event::NamesRefused(zone("a.com"), vec![refusal]));
    }
    account.make_first_change();
    assert_eq!(account.verdict("y.a.com"), Some(Ok(())));
}
