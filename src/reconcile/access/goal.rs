//! What is wanted of one account's Access applications.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    api::{finding::Problem, identity::TunnelId},
    cloudflare::access::Application,
    reconcile::owner_tag::OwnerTag,
    routing::Hostname,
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
    /// One for each Gateway that serves the domain.
    pub marks: Vec<String>,
    pub answers_preflights: bool,
    /// The audiences that its rules are known to take.
    pub checked: BTreeSet<String>,
    pub record: Record,
}

/// An application covers its hostname wherever that leads, so it must not be made for someone else's site.
#[derive(Clone, PartialEq)]
pub enum Record {
    /// Or not known to be anyone's, as where DNS is not ours to keep.
    Ours,
    /// With why, if the zone cannot be read.
    Unread(Option<Problem>),
    Foreign(Problem),
    /// Ours under failover, so the application is too, whichever cluster made it.
    Held,
    /// Another cluster's, or perhaps so. Its application is used as it is. With why, if the zone cannot be read.
    Standby(Option<Problem>),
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
    /// The hostnames whose records another cluster has under failover.
    pub held_by_others: BTreeSet<Hostname>,
    /// Those that may be. `None` while that could be any.
    pub unsettled: Option<BTreeSet<Hostname>>,
    /// Those whose rules are not known yet.
    pub unread: BTreeSet<TunnelId>,
    /// The uids of our Gateways.
    pub gateways: Vec<Arc<str>>,
    /// Those that a published rule or a delivered table checks.
    pub audiences: BTreeSet<String>,
}

impl Peers {
    /// Whether another cluster's visitors log in through it.
    pub fn share(&self, application: &Application) -> bool {
        let is_theirs = |uri: &&str| self.held_by_others.contains(&Domain::of(uri).hostname());
        !self.held_by_others.is_empty() && application.uris().iter().any(is_theirs)
    }

    pub fn may_share(&self, application: &Application) -> bool {
        let is_settled = |uri: &&str| {
            self.unsettled
                .as_ref()
                .is_some_and(|all| !all.contains(&Domain::of(uri).hostname()))
        };
        self.share(application) || !application.uris().iter().all(is_settled)
    }

    pub fn made(&self, mark: &OwnerTag<'_>) -> bool {
        mark.is_of_any(&self.tunnels, &self.gateways)
    }
}

impl Goal {
    /// Whether a rule that we do not serve now may need this destination.
    pub fn is_dormant(&self, domain: &Domain) -> bool {
        let peers = &self.peers;
        let may_be_frozen = !peers.held.is_empty() && peers.known.contains_key(domain);
        !self.wanted.contains_key(domain) && (peers.claimed.contains_key(domain) || may_be_frozen)
    }

    /// Whether it is for us to delete what has this mark. Another tunnel's is left to that tunnel's credentials.
    pub fn may_delete(&self, mark: &OwnerTag<'_>) -> bool {
        let peers = &self.peers;
        let is_left_behind = || !peers.tunnels.contains(&mark.tunnel) && peers.made(mark);
        !peers.held.contains(&mark.tunnel)
            && (self.tunnels.contains(&mark.tunnel) || is_left_behind())
    }
}
