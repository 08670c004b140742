//! What becomes of one name, given its records.

use std::sync::Arc;

use super::{cname, goal, marked, tunnel, zone};
use crate::{
    cloudflare::{Record, Zone},
    reconcile::dns::{
        Goal, Neighbours, Peers,
        Readiness::{AllRules, NoRule, Serving, SomeRules},
        records::Records,
        zone_plan::Planner,
    },
    routing::Hostname,
    translate::{Desired, TunnelKey},
};

const NAME: &str = "www.a.com";

fn outcome_in(zone: &Zone, goal: &Goal, records: &[Record]) -> String {
    let records = &Records::from(records.to_vec());
    let planner = Planner {
        goal,
        zone,
        records,
        all_records: &[records],
        evidence: &Default::default(),
        now: tokio::time::Instant::now(),
    };
    let plan = planner.plan(&Vec::from_iter(&goal.wanted));
    let verdict = plan
        .states
        .iter()
        .flatten()
        .next()
        .map(|state| &state.verdict);
    let word = match (plan.edits.as_slice(), verdict) {
        ([edit], None) if edit.delete.is_empty() => "create",
        ([edit], None) if edit.create.is_none() => "delete",
        ([_], None) => "replace",
        ([], None) => "leave",
        ([], Some(Ok(None))) => "ready",
        ([], Some(Ok(Some(_)))) => "ready, with a note",
        ([], Some(Err(problem))) => return problem.reason.to_string(),
        other => panic!("{other:?}"),
    };
    word.to_owned()
}

fn outcome(goal: &Goal, records: &[Record]) -> String {
    outcome_in(&zone("a.com"), goal, records)
}

fn peers(goal: &mut Goal) -> &mut Peers {
    Arc::get_mut(&mut goal.peers).unwrap()
}

/// Gives tunnel 2 a Gateway, with routes for these hostnames.
fn add_neighbour(goal: &mut Goal, hostnames: &[&str]) {
    let desired = Desired {
        hostnames: hostnames
            .iter()
            .map(|name| Hostname::lenient(name))
            .collect(),
        ..Desired::default()
    };
    peers(goal).neighbours = Neighbours {
        tunnels: vec![(TunnelKey::Id(tunnel(2)), Arc::new(desired))],
        waiting: Arc::default(),
    };
}

#[test]
fn a_wanted_name_changes_only_a_record_of_ours() {
    let unmarked = |number| cname(NAME, &tunnel(number).address());
    let unproxied = |record| Record {
        proxied: Some(false),
        ..record
    };
    for (record, expected) in [
        (None, "create"),
        (Some(marked(NAME, 1, "uid")), "ready"),
        (Some(unmarked(1)), "ready"),
        (Some(unmarked(2)), "RecordConflict"),
        (Some(unproxied(marked(NAME, 1, "uid"))), "replace"),
        (Some(unproxied(unmarked(1))), "RecordConflict"),
        (Some(marked(NAME, 2, "gone")), "replace"),
        (Some(marked(NAME, 3, "uid")), "RecordConflict"),
        (Some(marked(NAME, 4, "uid")), "replace"),
        (Some(marked(NAME, 4, "theirs")), "RecordConflict"),
    ] {
        let outcome = outcome(&goal(&[NAME], Serving), record.as_slice());
        assert_eq!(outcome, expected, "{record:?}");
    }
}

#[test]
fn an_unwanted_record_goes_only_if_it_is_ours() {
    for (record, expected) in [
        (marked(NAME, 1, "gone"), "delete"),
        (cname(NAME, &tunnel(1).address()), "leave"),
        (marked(NAME, 2, "uid"), "leave"),
        (marked(NAME, 3, "uid"), "leave"),
        (marked(NAME, 4, "uid"), "delete"),
        (marked(NAME, 4, "theirs"), "leave"),
    ] {
        let mut goal = goal(&[], Serving);
        add_neighbour(&mut goal, &[]);
        let records = [record];
        assert_eq!(outcome(&goal, &records), expected, "{records:?}");
    }
}

#[test]
fn a_record_stays_for_whoever_serves_its_name_next() {
    let records = [marked(NAME, 1, "uid")];
    let mut unmanaged = goal(&[], Serving);
    unmanaged.scopes[0].unmanaged = [Hostname::lenient(NAME)].into();
    assert_eq!(outcome(&unmanaged, &records), "leave");

    let mut moving = goal(&[], Serving);
    add_neighbour(&mut moving, &[NAME]);
    peers(&mut moving).live.insert(tunnel(1), None);
    assert_eq!(outcome(&moving, &records), "leave");

    peers(&mut moving)
        .live
        .insert(tunnel(1), Some(Arc::default()));
    assert_eq!(outcome(&moving, &records), "delete", "its rule has gone");
}

#[test]
fn a_record_follows_its_rule_and_leaves_a_serving_tunnel_only_for_another() {
    for (readiness, without_record, while_old_serves, once_old_does_not) in [
        (NoRule, "leave", "Pending", "Pending"),
        (SomeRules, "create", "Pending", "Pending"),
        (AllRules, "create", "Pending", "replace"),
        (Serving, "create", "replace", "replace"),
    ] {
        let (mut goal, old) = (goal(&[NAME], readiness), [marked(NAME, 2, "uid")]);
        add_neighbour(&mut goal, &[]);
        assert_eq!(outcome(&goal, &[]), without_record, "{readiness:?}");
        assert_eq!(outcome(&goal, &old), while_old_serves, "{readiness:?}");
        peers(&mut goal)
            .live
            .insert(tunnel(2), Some(Arc::default()));
        assert_eq!(outcome(&goal, &old), once_old_does_not, "{readiness:?}");
    }
}

#[test]
fn a_chain_of_cnames_counts_where_it_ends() {
    for (end, expected) in [
        (tunnel(1).address(), "ready"),
        (tunnel(2).address(), "RecordConflict"),
        ("elsewhere.com".to_owned(), "RecordConflict"),
        (NAME.to_owned(), "RecordConflict"),
    ] {
        let records = [cname(NAME, "hop.a.com"), cname("hop.a.com", &end)];
        assert_eq!(
            outcome(&goal(&[NAME], Serving), &records),
            expected,
            "{end}"
        );
    }
}

#[test]
fn a_name_below_a_delegation_gets_no_record() {
    let records = [Record {
        r#type: "NS".to_owned(),
        ..cname("sub.a.com", "ns.elsewhere.com")
    }];
    for (name, expected) in [
        ("x.sub.a.com", "Delegated"),
        ("x.y.sub.a.com", "Delegated"),
        ("sub.a.com", "RecordConflict"),
        ("notsub.a.com", "create"),
    ] {
        assert_eq!(
            outcome(&goal(&[name], Serving), &records),
            expected,
            "{name}"
        );
    }
}

#[test]
fn a_record_is_made_in_any_zone_and_ready_only_where_visitors_reach_it() {
    for (name, status, paused, kind, expected) in [
        ("a.com", "active", false, "full", "ready"),
        (NAME, "pending", false, "full", "ZoneNotActive"),
        (NAME, "active", true, "full", "ZoneNotActive"),
        ("x.y.a.com", "active", false, "full", "ready, with a note"),
        ("x.y.a.com", "active", false, "partial", "ready"),
    ] {
        let zone = Zone {
            status: Some(status.to_owned()),
            paused,
            r#type: Some(kind.to_owned()),
            ..zone("a.com")
        };
        let (goal, records) = (goal(&[name], Serving), [marked(name, 1, "uid")]);
        assert_eq!(outcome_in(&zone, &goal, &[]), "create", "{zone:?}");
        assert_eq!(outcome_in(&zone, &goal, &records), expected, "{zone:?}");
    }
}
