//! The next call, for each thing that may be wanted and known.

use std::sync::Arc;

use serde_json::json;

use super::{UNMANAGED, desired, ending_in_404, goal, id, next_call, rule};
use crate::{
    cloudflare::Config,
    reconcile::tunnel::{
        Adoption, Call, Event, Existence, State,
        Wanted::{self, Deleted, Emptied, Idle, Serving, Untouched, Vacated},
        adoption::rule_digest,
        refusals,
    },
    routing::Hostname,
    translate::TunnelKey,
};

/// An existing tunnel that nothing is known of, except where the words of `case` say otherwise.
/// `remote` has the hostnames that it was just read to forward. A route wants a.com while it serves.
fn outcome(wanted: Wanted, existence: Existence, remote: Option<&str>, case: &str) -> String {
    let is = |word| case.split(' ').any(|it| it == word);
    let forward = |hostname| rule(hostname, "http://web");
    let claimed = Vec::from_iter((wanted == Serving).then(|| forward("a.com")));
    let mut ours = desired(claimed, is("unmanaged"), is("adopt"));
    if is("moving") {
        let service = if is("changed") {
            "http://other"
        } else {
            "http://web"
        };
        ours = desired(vec![rule("b.com", service)], false, false);
        ours.leaving
            .insert(Hostname::lenient("b.com"), String::new());
    }
    if is("kept") {
        ours.kept.insert(Hostname::lenient("b.com"));
    }
    let mut goal = goal(wanted, is("provisioned"), ours);
    goal.is_adopted = is("adopted");
    goal.needs_token = is("tokenless");
    if is("footprint") {
        goal.footprint = Arc::new([rule_digest(&forward("b.com"))].into());
    }

    let mut state = State::new(TunnelKey::Id(id(1)));
    if let Some(hostnames) = remote {
        let mut config = Config {
            rules: ending_in_404(hostnames.split_whitespace().map(forward)),
            is_local: is("local"),
            ..Config::default()
        };
        let routing = json!({"enabled": is("private")});
        config.others.insert("warp-routing".into(), routing);
        state.observe(Event::Read(config));
    }
    state.observe(Event::Exists(existence));
    if is("aged") {
        state.observe(Event::Aged);
    }
    if is("feared") {
        state.observe(Event::LateWriteFeared);
    }
    let call = next_call(&mut state, &mut goal);
    describe(call, &state)
}

fn describe(call: Option<Call>, state: &State) -> String {
    let word = match call {
        Some(Call::Write(_, rules)) => {
            let hostnames: Vec<_> = rules.iter().map(|it| it.hostname.to_string()).collect();
            return format!("write {}", hostnames.join(" "));
        }
        Some(Call::Search(_)) => "search",
        Some(Call::Create(_)) => "create",
        Some(Call::Read {
            is_for_adoption: true,
            ..
        }) => "inspect",
        Some(Call::Read { .. } | Call::ReadBeforeDeletion(_)) => "read",
        Some(Call::Try(..)) => "try",
        Some(Call::FetchToken(_)) => "fetch token",
        Some(Call::CountConnectors { .. } | Call::LookForRival { .. }) => "count connectors",
        Some(Call::ListRecords(_)) => "list records",
        Some(Call::ListPrivateRoutes(_)) => "list routes",
        Some(Call::Delete(_)) => "delete",
        None if matches!(state.adoption, Adoption::Refused(_)) => "refused",
        None if matches!(state.existence, Existence::Retained(_)) => "retained",
        None if state.settled.is_some() => "settled",
        None => "nothing",
    };
    word.to_owned()
}

fn check(cases: &[(Wanted, &str, &str, &str)]) {
    for &(wanted, remote, case, expected) in cases {
        let outcome = outcome(wanted, Existence::Presumed, Some(remote), case);
        assert_eq!(outcome, expected, "{wanted:?} | {remote} | {case}");
    }
}

#[test]
fn a_tunnel_is_created_only_to_serve_and_only_after_a_search() {
    use Existence::{Absent, DryRun, Found, Missing, Presumed};
    for (wanted, existence, case, expected) in [
        (Untouched, Missing, "provisioned", "nothing"),
        (Untouched, Presumed, "adopted", "nothing"),
        (Serving, Missing, "provisioned", "search"),
        (Serving, Existence::Deleted, "provisioned", "search"),
        (Serving, Absent, "provisioned", "create"),
        (Serving, Found(id(2)), "provisioned", "nothing"),
        (Serving, DryRun, "provisioned", "settled"),
        (Idle, Absent, "provisioned", "settled"),
        (Emptied, Missing, "provisioned", "search"),
        (Deleted, Absent, "provisioned", "settled"),
        (Vacated, Missing, "provisioned", "nothing"),
        (Vacated, Presumed, "", "read"),
        (Serving, Presumed, "", "inspect"),
        (Serving, Presumed, "adopt", "read"),
        (Serving, Presumed, "adopt unmanaged", "inspect"),
        (Serving, Presumed, "adopted", "read"),
        (Serving, Missing, "adopted", "read"),
        (Emptied, Presumed, "", "settled"),
        (Emptied, Presumed, "footprint", "inspect"),
        (Emptied, Existence::Deleted, "adopted", "settled"),
    ] {
        let outcome = outcome(wanted, existence.clone(), None, case);
        assert_eq!(outcome, expected, "{wanted:?} | {existence:?} | {case}");
    }
}

#[test]
fn a_first_write_takes_nothing_from_anyone_unless_told_to() {
    check(&[
        (Serving, "", "", "write a.com *"),
        (Serving, "", "aged", "inspect"),
        (Serving, "a.com", "", "settled"),
        (Serving, "b.com", "", "refused"),
        (Serving, "b.com", "tokenless", "refused"),
        (Serving, "b.com", "adopt", "write a.com *"),
        (Serving, "b.com", "adopted", "write a.com *"),
        (Serving, "b.com", "footprint", "write a.com *"),
        (Serving, "b.com c.com", "footprint", "refused"),
        (Serving, UNMANAGED, "unmanaged", "write ssh.com a.com *"),
        (Serving, "", "local", "refused"),
        (Serving, "", "local adopt", "write a.com *"),
        (Serving, "", "local adopt unmanaged", "refused"),
        (Emptied, "b.com", "provisioned", "refused"),
    ]);
}

#[test]
fn an_adopted_tunnel_is_read_only_when_a_write_must_rest_on_it() {
    check(&[
        (Serving, "a.com", "adopted aged", "settled"),
        (Serving, "a.com", "adopted tokenless", "fetch token"),
        (Serving, "a.com", "adopted feared", "read"),
        (Serving, "", "adopted aged", "write a.com *"),
        (Serving, "", "adopted aged unmanaged", "read"),
        (Idle, "a.com", "adopted", "write *"),
        (Emptied, "a.com", "adopted", "write *"),
        (Emptied, "", "adopted provisioned", "settled"),
    ]);
}

#[test]
fn a_hostname_that_is_moving_stays_current_and_a_vacated_tunnel_keeps_the_rest() {
    check(&[
        (Serving, "b.com", "adopted kept", "write b.com a.com *"),
        (Serving, "b.com", "adopted kept aged", "read"),
        (Emptied, "b.com", "adopted moving", "settled"),
        (Vacated, "a.com b.com", "", "nothing"),
        (Vacated, "a.com b.com", "moving", "nothing"),
        (
            Vacated,
            "a.com b.com",
            "moving changed",
            "write a.com b.com *",
        ),
        (Vacated, "a.com b.com", "moving changed aged", "read"),
    ]);
}

#[test]
fn a_tunnel_is_deleted_only_when_it_carries_nothing() {
    check(&[
        (Deleted, "a.com", "adopted", "write *"),
        (Deleted, "", "adopted", "list routes"),
        (Deleted, "", "adopted private", "retained"),
        (Deleted, UNMANAGED, "adopted unmanaged", "retained"),
        (Deleted, "", "adopted unmanaged aged", "read"),
    ]);
    for (wanted, expected) in [(Deleted, "delete"), (Emptied, "settled")] {
        let case = "adopted provisioned";
        let outcome = outcome(wanted, Existence::Dispensable, Some(""), case);
        assert_eq!(outcome, expected, "{wanted:?}");
    }
}

#[test]
fn a_write_whose_answer_was_lost_adopts_the_tunnel_and_a_trial_does_not() {
    let theirs = ending_in_404([rule("a.com", "http://theirs")]);
    let ours = rule("a.com", "http://ours");
    for (rules, is_adopted) in [
        (ending_in_404([ours.clone()]), true),
        (refusals::trial(&theirs, &[ours]), false),
    ] {
        let mut state = State::new(TunnelKey::Id(id(1)));
        state.observe(Event::WriteFailed {
            rules: rules.clone(),
            needs_read: true,
        });
        state.observe(Event::Read(Config {
            rules,
            ..Config::default()
        }));
        assert_eq!(state.is_adopted(), is_adopted);
    }
}
