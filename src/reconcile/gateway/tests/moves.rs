//! A Gateway's connector and address, when its class's settings change.

use std::sync::Arc;

use super::{DRAIN, Installation, NEW, OLD, has, id};
use crate::{
    api::finding::{Problem, Reason},
    reconcile::{
        dns::{Lead, RecordState},
        tunnel::Wanted,
    },
    routing::Hostname,
    translate::TunnelKey,
};

/// [`OLD`] has served a.com, and now the class has these settings. `case` says how far [`NEW`] is.
fn changed_to(settings: &str, case: &str) -> Installation {
    let mut installation = Installation::new(&format!("tunnelID: {OLD}"), "");
    installation.publish();
    installation.deploy(OLD, 2);
    installation.decide_at(0);

    installation.apply(settings, "");
    let name = Hostname::lenient("a.com");
    installation.tunnel(OLD).is_deleted = has(case, "old-deleted");
    if has(case, "published") {
        installation.publish();
    }
    if has(case, "connected") {
        installation.deploy(NEW, 1);
    }
    for (word, lead) in [
        ("record-unknown", Lead::Unknown),
        ("record-old", Lead::Tunnel(id(OLD))),
        ("record-new", Lead::Tunnel(id(NEW))),
        ("record-elsewhere", Lead::Elsewhere),
        ("record-no-zone", Lead::NoZone),
    ] {
        if has(case, word) {
            let state = RecordState {
                wanted: id(NEW),
                lead,
                verdict: Ok(None),
                to_take_over: None,
            };
            installation.account().records =
                Arc::new([(name.clone(), state)].into_iter().collect());
        }
    }
    installation
}

#[test]
fn a_connector_goes_only_when_nothing_depends_on_it() {
    let (old, new) = (format!("tunnelID: {OLD}"), format!("tunnelID: {NEW}"));
    let off = "cloudflared: {enabled: false}";
    let dns = format!("{new}, dns: {{enabled: true}}");
    let rehomed = format!("{old}, cloudflared: {{namespace: not-there-yet}}");
    for (settings, case, expected) in [
        (&old, "", "stays"),
        (&format!("{old}, {off}"), "", "goes"),
        (&format!("{old}, {off}, paused: true"), "", "stays"),
        (&rehomed, "", "stays"),
        (&"tunnelID: mistyped".to_owned(), "", "stays"),
        (&new, "", "stays"),
        (&new, "published", "stays"),
        (&new, "connected", "stays"),
        (&new, "published connected", "drains"),
        (&new, "old-deleted", "goes"),
        (&format!("{new}, {off}"), "published", "drains"),
        (
            &format!("{new}, paused: true"),
            "published connected",
            "stays",
        ),
        (&dns, "published connected", "stays"),
        (&dns, "published connected record-unknown", "stays"),
        (&dns, "published connected record-old", "stays"),
        (&dns, "published connected record-elsewhere", "drains"),
        (&dns, "published connected record-new", "drains"),
    ] {
        let mut installation = changed_to(settings, case);
        let removals = [0, DRAIN - 1, DRAIN].map(|at| installation.decide_at(at).removes_connector);
        let outcome = match removals {
            [false, false, false] => "stays",
            [false, false, true] => "drains",
            [true, true, true] => "goes",
            _ => "wavers",
        };
        assert_eq!(outcome, expected, "{settings} | {case}");
    }
}

#[test]
fn the_address_changes_once_the_new_tunnel_serves_or_the_old_one_cannot() {
    for (case, keeps_address) in [
        ("", true),
        ("published", true),
        ("connected", true),
        ("published connected", false),
        ("old-deleted", false),
    ] {
        let decided = changed_to(&format!("tunnelID: {NEW}"), case).decide_at(0);
        assert_eq!(decided.keeps_address, keeps_address, "{case}");
    }
}

#[test]
fn the_drain_starts_over_when_the_new_tunnel_loses_its_connector() {
    let mut installation = changed_to(&format!("tunnelID: {NEW}"), "published");
    for (now, ready_pods, wake_at, has_drained) in [
        (0, 1, Some(DRAIN), false),
        (10, 0, None, false),
        (20, 1, Some(20 + DRAIN), false),
        (DRAIN, 1, Some(20 + DRAIN), false),
        (20 + DRAIN, 1, None, true),
    ] {
        installation.deploy(NEW, ready_pods);
        let decided = installation.decide_at(now);
        let goal = decided.goal.unwrap();
        assert_eq!(goal.wanted, Wanted::Vacated, "at {now}");
        assert_eq!(decided.removes_connector, has_drained, "at {now}");
        assert_eq!(decided.wake_at, wake_at, "at {now}");
    }
}

#[test]
fn a_gateway_that_moves_back_in_time_keeps_its_connector() {
    let mut installation = changed_to(&format!("tunnelID: {NEW}"), "published");
    installation.decide_at(0);
    installation.apply(&format!("tunnelID: {OLD}"), "");
    let decided = installation.decide_at(DRAIN);
    assert!(decided.runs_connector && !decided.removes_connector);
    assert_eq!(decided.goal.unwrap().wanted, Wanted::Serving);
}

#[test]
fn a_name_has_not_arrived_while_only_another_token_sees_its_zone() {
    for (is_seen, has_drained) in [(true, false), (false, true)] {
        let settings = format!("tunnelID: {NEW}, dns: {{enabled: true}}");
        let mut installation = changed_to(&settings, "published connected record-no-zone");
        let other = installation.reports.accounts.entry("other".to_owned());
        other.or_default().zones =
            Arc::new(is_seen.then(|| "a.com".to_owned()).into_iter().collect());
        installation.decide_at(0);
        assert_eq!(installation.decide_at(DRAIN).removes_connector, has_drained);
    }
}

#[test]
fn a_read_that_fails_for_now_does_not_cost_the_old_connector() {
    for (reason, goes) in [(Reason::ServerError, false), (Reason::Forbidden, true)] {
        let mut installation = changed_to(&format!("tunnelID: {NEW}"), "published connected");
        installation.translation.memory.tunnels.clear();
        installation.tunnel(OLD).published = None;
        installation.tunnel(OLD).failure = Some(Problem::new(reason, "why"));
        installation.decide_at(0);
        assert_eq!(
            installation.decide_at(DRAIN).removes_connector,
            goes,
            "{reason}"
        );
    }
}

#[test]
fn a_tunnel_whose_task_has_stopped_still_drains() {
    let mut installation = changed_to(&format!("tunnelID: {NEW}"), "published connected");
    installation.reports.tunnels.remove(&TunnelKey::Id(id(OLD)));
    assert!(!installation.decide_at(0).removes_connector);
    assert!(installation.decide_at(DRAIN).removes_connector);
}
