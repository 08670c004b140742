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
    let (mut deletions, mut linked) = (Vec::new(), BTreeSet::new());
    for application in &state.applications {
        linked.extend(application.policy_ids());
        if !kept.contains(application.id.as_str()) && is_due(application, goal) {
            deletions.push(Deletion::of(application));
        }
    }
    for policy in &state.policies {
        let is_used = kept.contains(policy.id.as_str()) || linked.contains(policy.id.as_str());
        if !is_used && Label::of(policy.name.as_deref()).is_some_and(|it| goal.may_delete(&it.mark))
        {
            deletions.push(Deletion {
                collection: Collection::Policies,
                id: policy.id.clone(),
                name: policy.name.clone().unwrap_or_default(),
            });
        }
    }
    deletions
}

fn is_due(application: &Application, goal: &Goal) -> bool {
    let Some(label) = Label::of(application.name.as_deref()).filter(|_| application.has_tag(TAG))
    else {
        return false;
    };
    let peers = &goal.peers;
    let is_claimed = |uri: &str| {
        let namespace = peers.claimed.get(&Domain::of(uri));
        namespace.is_some_and(|it| it == label.scope)
    };
    let audience = application.aud.as_ref();
    let is_checked = audience.is_some_and(|it| peers.audiences.contains(it));
    goal.may_delete(&label.mark)
        && !is_checked
        && !peers.may_share(application)
        && !peers.unread.contains(&label.mark.tunnel)
        && !application.uris().into_iter().any(is_claimed)
}

/// The deleted Gateways that have left nothing behind. A policy that someone else's application uses has to stay.
pub fn cleaned_up(state: &State, goal: &Goal) -> BTreeSet<Arc<str>> {
    let (mut labels, mut borrowed) = (Vec::new(), BTreeSet::new());
    for application in &state.applications {
        if application.has_tag(TAG) && !goal.peers.share(application) {
            labels.extend(Label::of(application.name.as_deref()));
        } else {
            borrowed.extend(application.policy_ids());
        }
    }
    for policy in &state.policies {
        if !borrowed.contains(policy.id.as_str()) {
            labels.extend(Label::of(policy.name.as_deref()));
        }
    }
    let is_cleaned_up = |uid: &&Arc<str>| !labels.iter().any(|label| label.mark.is_of_gateway(uid));
    goal.leaving.iter().filter(is_cleaned_up).cloned().collect()
}
