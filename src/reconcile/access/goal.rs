//! What is wanted of one account's Access applications.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::draft::Label;
use crate::{
    api::identity::TunnelId,
    cloudflare::access::Application,
    reconcile::owner_tag::OwnerTag,
    translate::logins::{Applications, Domain, PolicySpec},
};

#[derive(Clone, Default, PartialEq)]
pub struct Goal {
    pub wanted: BTreeMap<Domain, Want>,
    /// The tunnels whose applications go once nobody wants them.
    pub tunnels: BTreeSet<TunnelId>,
    /// The uids of the deleted Gateways that wait for theirs to go.
    pub leaving: Vec<Arc<str>>,
    pub peers: Arc<Peers>,
}

#[derive(Clone, PartialEq)]
pub struct Want {
    pub terms: Arc<PolicySpec>,
    /// One for each Gateway that serves the domain. Any will do, so an application keeps the one that it has.
    pub marks: Vec<String>,
}

impl Want {
    /// Whether an application still has the mark of a Gateway that no longer serves it.
    pub(super) fn is_move_of(&self, application: &Application) -> bool {
        Label::of(application.name.as_deref())
            .is_some_and(|label| self.marks.iter().all(|mark| mark != label.word))
    }
}

/// What is known of the whole installation, since several sets of credentials can reach one account.
#[derive(Default, PartialEq)]
pub struct Peers {
    /// Each domain that some policy has, with the policy's namespace.
    pub claimed: BTreeMap<Domain, String>,
    pub known: Arc<Applications>,
    /// Those that have a Gateway.
    pub tunnels: BTreeSet<TunnelId>,
    pub held: BTreeSet<TunnelId>,
    /// Those whose rules are not known yet.
    pub unread: BTreeSet<TunnelId>,
    /// The uids of our Gateways.
    pub gateways: Vec<Arc<str>>,
    /// Those that a published rule or a delivered table checks.
    pub audiences: BTreeSet<String>,
}

impl Peers {
    pub fn made(&self, mark: &OwnerTag<'_>) -> bool {
        self.tunnels.contains(&mark.tunnel)
            || self.gateways.iter().any(|uid| mark.is_of_gateway(uid))
    }
}

impl Goal {
    /// Whether it is for us to delete what has this mark. Another tunnel's is left to that tunnel's credentials.
    pub fn may_delete(&self, mark: &OwnerTag<'_>) -> bool {
        let peers = &self.peers;
        let is_left_behind = || !peers.tunnels.contains(&mark.tunnel) && peers.made(mark);
        !peers.held.contains(&mark.tunnel)
            && (self.tunnels.contains(&mark.tunnel) || is_left_behind())
    }
}
