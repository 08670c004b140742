//! Which of our applications and policies nobody wants, and which of those may go now.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    goal::Goal,
    label::{Label, TAG},
    state::State,
};
use crate::{
    cloudflare::access::{Application, Collection},
    translate::logins::Domain,
};

#[derive(Debug, PartialEq)]
pub struct Deletion {
    pub collection: Collection,
    pub id: String,
    pub name: String,
}

impl Deletion {
    pub fn of(application: &Application) -> Self {
        Self {
            collection: Collection::Apps,
            id: application.id.clone(),
            name: application.name.clone().unwrap_or_default(),
        }
    }
}

/// An application goes after its rules, and a policy after its applications. `kept` has the ids of what is wanted.
pub fn due(state: &State, goal: &Goal, kept: &BTreeSet<&str>) -> Vec<Deletion> {
    let applications = state
        .applications
        .iter()
        .filter(|it| !kept.contains(it.id.as_str()) && is_due(it, goal));
    let linked: BTreeSet<&str> = state
        .applications
        .iter()
        .flat_map(Application::policy_ids)
        .collect();
    let policies = state
        .policies
        .iter()
        .filter(|it| !kept.contains(it.id.as_str()) && !linked.contains(it.id.as_str()))
        .filter(|it| {
            Label::of(it.name.as_deref()).is_some_and(|label| goal.may_delete(&label.mark))
        });
    let policies = policies.map(|policy| Deletion {
        collection: Collection::Policies,
        id: policy.id.clone(),
        name: policy.name.clone().unwrap_or_default(),
    });
    applications.map(Deletion::of).chain(policies).collect()
}

fn is_due(application: &Application, goal: &Goal) -> bool {
    let Some(label) = Label::of(application.name.as_deref()).filter(|_| application.has_tag(TAG))
    else {
        return false;
    };
    let peers = &goal.peers;
    let uris = application.uris();
    let is_claimed = || {
        uris.iter().any(|uri| {
            peers
                .claimed
                .get(&Domain::of(uri))
                .is_some_and(|it| it == label.scope)
        })
    };
    let is_checked = application
        .aud
        .as_ref()
        .is_some_and(|audience| peers.audiences.contains(audience));
    goal.may_delete(&label.mark)
        && !is_checked
        && !peers.may_share(application)
        && !peers.unread.contains(&label.mark.tunnel)
        && !is_claimed()
}

/// The deleted Gateways that have left nothing behind. A policy that someone else's application uses has to stay.
pub fn cleaned_up(state: &State, goal: &Goal) -> BTreeSet<Arc<str>> {
    let (ours, theirs): (Vec<_>, Vec<_>) = state
        .applications
        .iter()
        .partition(|it| it.has_tag(TAG) && !goal.peers.share(it));
    let borrowed: BTreeSet<&str> = theirs
        .into_iter()
        .flat_map(Application::policy_ids)
        .collect();
    let policies = state
        .policies
        .iter()
        .filter(|it| !borrowed.contains(it.id.as_str()));
    let names = ours
        .iter()
        .map(|it| &it.name)
        .chain(policies.map(|it| &it.name));
    let labels: Vec<Label<'_>> = names
        .filter_map(|name| Label::of(name.as_deref()))
        .collect();
    let is_cleaned_up = |uid: &&Arc<str>| !labels.iter().any(|label| label.mark.is_of_gateway(uid));
    goal.leaving.iter().filter(is_cleaned_up).cloned().collect()
}
