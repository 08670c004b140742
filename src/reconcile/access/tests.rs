//! Decisions on an account in which every call passes.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::Timestamp;

use super::{
    Goal, Peers, Record, State, Want, calls::Call, plan::decide, state::Event, step::Write,
};
use crate::{
    api::{Name, identity::TunnelId},
    cloudflare::access::Collection,
    reconcile::{owner_tag, task::Machine},
    translate::logins::{Admits, AllowList, Domain, PolicySpec, USUAL_SESSION},
};

/// A hostname with a policy of its own for each email.
fn goal(emails: &[&str], record: Record) -> Goal {
    let tunnel = TunnelId::parse("11111111-1111-4111-8111-111111111111").unwrap();
    let want = |(number, email): (usize, &&str)| {
        let allowed = AllowList {
            emails: [email.to_string()].into(),
            ..AllowList::default()
        };
        let terms = PolicySpec {
            policy: Name::new("default", &format!("app{number}")),
            created: Timestamp::UNIX_EPOCH,
            admits: Admits::Listed(allowed),
            require: AllowList::default(),
            identity_providers: [].into(),
            session: USUAL_SESSION,
        };
        let want = Want {
            terms: terms.into(),
            marks: vec![owner_tag::comment(&tunnel, "gateway")],
            answers_preflights: false,
            checked: [].into(),
            record: record.clone(),
        };
        (Domain::of(&format!("app{number}.example.com")), want)
    };
    Goal {
        wanted: emails.iter().enumerate().map(want).collect(),
        tunnels: [tunnel.clone()].into(),
        leaving: Vec::new(),
        peers: Arc::new(Peers {
            tunnels: [tunnel].into(),
            unsettled: Some([].into()),
            ..Peers::default()
        }),
    }
}

fn empty_account(goal: &Goal) -> State {
    let mut state = State::default();
    for event in [
        Event::GotTeam("team".into()),
        Event::GotApplications(Vec::new()),
        Event::GotPolicies(Vec::new()),
        Event::GotNamed(Collection::Tags, Vec::new(), Timestamp::UNIX_EPOCH),
    ] {
        state.observe(event, goal);
    }
    state
}

/// Makes the calls of one decision, and names them.
fn round(state: &mut State, goal: &Goal) -> Vec<&'static str> {
    let mut names = Vec::new();
    for (_, call) in decide(state, goal, &BTreeMap::new()).calls {
        names.push(match &call {
            Call::Read(_) => "read",
            Call::Delete(deletion) if deletion.collection == Collection::Apps => "-application",
            Call::Delete(_) => "-policy",
            Call::Write(_, write) => match **write {
                Write::Tag(_) => "tag",
                Write::Policy { .. } => "policy",
                Write::Application { .. } => "application",
                Write::Revocation(_) => "revocation",
            },
        });
        state.pretend(goal, call);
    }
    names
}

#[test]
fn any_number_of_logins_take_the_same_few_decisions_and_share_what_is_equal() {
    let wanted = goal(&["a@a.com", "b@a.com", "a@a.com"], Record::Ours);
    let mut state = empty_account(&wanted);
    assert_eq!(round(&mut state, &wanted), ["policy"; 2]);
    assert_eq!(round(&mut state, &wanted), ["tag"]);
    assert_eq!(round(&mut state, &wanted), ["application"; 3]);
    assert_eq!(round(&mut state, &wanted), [""; 0]);

    let nothing = goal(&[], Record::Ours);
    assert_eq!(round(&mut state, &nothing), ["-application"; 3]);
    assert_eq!(round(&mut state, &nothing), ["-policy"; 2]);
}

#[test]
fn a_policy_stays_while_its_application_waits_for_the_record() {
    let wanted = goal(&["a@a.com"], Record::Ours);
    let mut state = empty_account(&wanted);
    assert_eq!(round(&mut state, &wanted), ["policy"]);
    assert_eq!(
        round(&mut state, &goal(&["a@a.com"], Record::Unread(None))),
        [""; 0]
    );
}

#[test]
fn a_policy_stays_while_its_application_waits_for_a_listing() {
    let (wanted, nothing) = (goal(&["a@a.com"], Record::Ours), goal(&[], Record::Ours));
    let mut state = empty_account(&wanted);
    assert_eq!(round(&mut state, &wanted), ["policy"]);
    state.observe(Event::GoalChanged, &nothing);
    assert_eq!(round(&mut state, &wanted), ["read"]);
}
