//! What waits for a Gateway's finalizer, and what the finalizer waits for.

use super::{Installation, OLD, TIMEOUT, has};
use crate::{
    api::finding::{Problem, Reason},
    reconcile::tunnel::{Existence, Wanted},
};

/// The last Gateway of a provisioned tunnel is deleted, except where `case` says otherwise.
fn deleting(case: &str) -> Installation {
    let is = |word| has(case, word);
    let target = if is("existing") {
        format!("tunnelID: {OLD}")
    } else {
        let policy = if is("retain") { "Retain" } else { "Delete" };
        format!("provision: {{namePrefix: t, deletionPolicy: {policy}}}")
    };
    let (dns, paused) = (is("dns"), is("paused"));
    let settings = format!("{target}, dns: {{enabled: {dns}}}, paused: {paused}");
    let mut installation = Installation::new(&settings, case);
    installation.apply(&settings, &format!("{case} deleting"));
    if is("connected") {
        installation.deploy(OLD, 2);
    }
    if is("cleaned_up") {
        installation.account().cleaned_up.insert("uid".into());
    }
    let report = installation.tunnel(OLD);
    report
        .withdrawn
        .extend(is("withdrawn").then(|| "uid".into()));
    report.failure = is("failing").then(|| Problem::new(Reason::Refused, "why"));
    if is("deleted") {
        report.existence = Existence::Absent;
    }
    if is("private") {
        report.existence = Existence::with_private_routes(&super::id(OLD));
    }
    installation
}

/// What the Gateway is let go without when its time is up. `None` if it need not wait.
fn left(case: &str) -> Option<String> {
    let mut installation = deleting(case);
    let first = installation.decide_at(0);
    if first.releases {
        return None;
    }
    assert_eq!(first.wake_at, Some(TIMEOUT), "{case}");
    assert!(!installation.decide_at(TIMEOUT - 1).releases, "{case}");
    let last = installation.decide_at(TIMEOUT);
    assert!(last.releases, "{case}");
    let mut warnings = last.warnings.iter();
    let warning = warnings.find(|it| it.reason == Reason::CleanupTimedOut);
    let message = warning.unwrap().to_string().replace(OLD, "t");
    Some(message.split_once("by hand: ").unwrap().1.to_owned())
}

#[test]
fn nothing_is_made_for_a_gateway_before_it_has_the_finalizer() {
    for (case, wanted, runs_connector) in [
        ("new", Wanted::Untouched, false),
        ("", Wanted::Serving, true),
    ] {
        let mut installation = Installation::new(&format!("tunnelID: {OLD}"), case);
        installation.publish();
        let decided = installation.decide_at(0);
        assert!(decided.holds && !decided.releases, "{case}");
        assert_eq!(decided.goal.unwrap().wanted, wanted, "{case}");
        assert_eq!(decided.runs_connector, runs_connector, "{case}");
    }
}

#[test]
fn a_gateway_waits_for_what_is_ours_to_remove() {
    for (case, expected) in [
        (
            "connected",
            "the Gateway's rules, the connector, the tunnel itself, of tunnel t",
        ),
        ("withdrawn failing", "the tunnel itself, of tunnel t (why)"),
        ("withdrawn existing connected", "the connector, of tunnel t"),
        (
            "existing dns",
            "the Gateway's rules and DNS records, of tunnel t",
        ),
        (
            "withdrawn existing dns",
            "the Gateway's DNS records, of tunnel t",
        ),
        (
            "existing tokenless",
            "the Gateway's rules, of tunnel t (no credentials are known)",
        ),
    ] {
        assert_eq!(left(case).as_deref(), Some(expected), "{case}");
    }
}

#[test]
fn a_gateway_goes_at_once_when_nothing_is_ours_to_remove() {
    for case in [
        "withdrawn deleted",
        "withdrawn retain",
        "withdrawn private",
        "withdrawn existing dns cleaned_up",
        "withdrawn existing shared connected",
        "withdrawn unadopted",
        "existing tokenless unadopted",
        "paused connected",
    ] {
        assert_eq!(left(case), None, "{case}");
    }
}

#[test]
fn a_tunnel_is_deleted_last_and_only_if_it_was_provisioned_to_be() {
    for (case, expected) in [
        ("withdrawn", Some(Wanted::Deleted)),
        ("withdrawn dns cleaned_up", Some(Wanted::Deleted)),
        ("", Some(Wanted::Emptied)),
        ("withdrawn dns", Some(Wanted::Emptied)),
        ("withdrawn connected", Some(Wanted::Emptied)),
        ("withdrawn retain", Some(Wanted::Emptied)),
        ("withdrawn existing", Some(Wanted::Emptied)),
        ("withdrawn unadopted", Some(Wanted::Emptied)),
        ("withdrawn paused", None),
    ] {
        let goal = deleting(case).decide_at(0).goal;
        assert_eq!(goal.map(|goal| goal.wanted), expected, "{case}");
    }
}

#[test]
fn a_tunnel_that_outlives_its_gateway_against_the_policy_is_reported() {
    for (case, expected) in [
        ("withdrawn private", Some(Reason::TunnelLeft)),
        ("withdrawn unadopted", Some(Reason::TunnelLeft)),
        ("withdrawn retain", None),
        ("withdrawn deleted", None),
    ] {
        let warnings = deleting(case).decide_at(0).warnings;
        assert_eq!(warnings.first().map(|it| it.reason), expected, "{case}");
    }
}
