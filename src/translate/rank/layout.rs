//! Which candidates stand under which hostname pattern, and which of them apply there.
//!
//! A block holds candidates and not their matches, so that its memory does not grow with matches that
//! will lose.

use std::{collections::BTreeSet, rc::Rc};

use foldhash::HashMap;

use super::candidate::Candidate;
use crate::{
    api::Name,
    routing::{Hostname, Scheme},
    translate::resolve::{Attachment, Listener, ListenerId, PlainHttp},
};

/// What a tunnel's table depends on, beside the candidates.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// A redirect to HTTPS has entries only under `Http`.
    pub scheme: Scheme,
    pub listeners: &'a [Rc<Listener>],
    /// These hostnames are someone else's, and get no entry.
    pub unmanaged: &'a BTreeSet<Hostname>,
    /// The object whose namespace has a hostname to itself.
    pub owners: Option<&'a HashMap<Hostname, Name>>,
}

/// A candidate under one of its hostnames.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub index: usize,
    pub candidate: &'a Candidate<'a>,
    /// Those that have this hostname.
    attachments: &'a [Attachment],
}

pub struct Block<'a> {
    pub hostname: &'a Hostname,
    owner: Option<&'a str>,
    /// In the order of the candidates.
    pub members: Vec<Member<'a>>,
}

#[derive(Default)]
pub struct Layout<'a> {
    /// By [`Hostname::key`].
    blocks: HashMap<&'a str, Block<'a>>,
    /// For a hostname's key, the wider listeners that cede it.
    ceding: HashMap<&'a str, Vec<ListenerId>>,
    /// The members on those listeners, by the key of their block.
    by_listener: HashMap<(ListenerId, &'a str), Vec<Member<'a>>>,
    /// Each candidate that names an unmanaged hostname, and which.
    pub unmanaged: Vec<(usize, &'a Hostname)>,
}

impl<'a> Layout<'a> {
    pub fn new(scope: Scope<'a>, candidates: &'a [Candidate<'a>]) -> Self {
        let mut layout = Self::default();
        for listener in scope.listeners {
            for hostname in &listener.ceded {
                let ceding = layout.ceding.entry(hostname.key()).or_default();
                ceding.push(listener.id);
                if !scope.unmanaged.contains(hostname) {
                    layout.block(scope, hostname);
                }
            }
        }
        for (index, candidate) in candidates.iter().enumerate() {
            for (hostname, attachments) in Attachment::by_hostname(candidate.attachments) {
                let member = Member {
                    index,
                    candidate,
                    attachments,
                };
                layout.add(scope, hostname, member);
            }
        }
        if let Some(owners) = scope.owners {
            // An owner may have no route on these listeners, and must not lose its hostname by that.
            if scope.scheme == Scheme::Http {
                for hostname in owners.keys() {
                    layout.block(scope, hostname);
                }
            }
            layout.inherit_owners();
        }
        layout
    }

    fn block(&mut self, scope: Scope<'a>, hostname: &'a Hostname) -> &mut Block<'a> {
        let owner = scope.owners.and_then(|owners| owners.get(hostname));
        self.blocks.entry(hostname.key()).or_insert_with(|| Block {
            hostname,
            owner: owner.map(Name::namespace),
            members: Vec::with_capacity(1),
        })
    }

    fn add(&mut self, scope: Scope<'a>, hostname: &'a Hostname, member: Member<'a>) {
        if !member.listeners().any(Listener::is_accepted) {
            return;
        }
        if scope.unmanaged.contains(hostname) {
            self.unmanaged.push((member.index, hostname));
            return;
        }
        for listener in member.listeners().filter(|listener| listener.is_accepted()) {
            if listener.ceded.iter().any(|ceded| hostname.covers(ceded)) {
                let key = (listener.id, hostname.key());
                self.by_listener.entry(key).or_default().push(member);
            }
        }
        self.block(scope, hostname).members.push(member);
    }

    /// A block that only a listener calls for must not open its part of an owned wildcard to other
    /// namespaces.
    fn inherit_owners(&mut self) {
        let mut heirs = Vec::new();
        for (key, block) in &self.blocks {
            if block.owner.is_none() {
                heirs.push((*key, self.wider(block).find_map(|wider| wider.owner)));
            }
        }
        for (key, owner) in heirs {
            self.blocks
                .entry(key)
                .and_modify(|block| block.owner = owner);
        }
    }

    /// A pattern comes before every pattern that covers it.
    pub fn narrowest_first(&self) -> Vec<&Block<'a>> {
        let mut blocks: Vec<&Block<'a>> = self.blocks.values().collect();
        blocks.sort_by_cached_key(|block| block.hostname.order());
        blocks
    }

    /// The blocks that a request would fall through to, in order.
    pub fn wider(&self, block: &Block<'a>) -> impl Iterator<Item = &Block<'a>> {
        let keys = block.hostname.covering_keys().skip(1);
        keys.filter_map(|key| self.blocks.get(key))
    }

    /// Whether the next wider block serves just what this one should. `has_open_match` says whether a
    /// candidate could take a request that this block has left.
    pub fn may_fall_through(
        &self,
        block: &Block<'a>,
        has_open_match: impl Fn(&Candidate<'_>) -> bool,
    ) -> bool {
        let Some(next) = self.wider(block).next() else {
            return true;
        };
        let differs = |member: &Member<'_>| {
            member.applies_in(block) != member.applies_in(next) && has_open_match(member.candidate)
        };
        if block.owner != next.owner {
            let mut members = self.wider(block).flat_map(|wider| &wider.members);
            return !members.any(differs);
        }
        // Only a listener that cedes a hostname between the two blocks can make them differ.
        let keys = block.hostname.covering_keys();
        let between = keys.take_while(|key| *key != next.hostname.key());
        for listener in between.filter_map(|key| self.ceding.get(key)).flatten() {
            let on_listener =
                |wider: &Block<'a>| self.by_listener.get(&(*listener, wider.hostname.key()));
            let mut members = self.wider(block).filter_map(on_listener).flatten();
            if members.any(differs) {
                return false;
            }
        }
        true
    }
}

impl Block<'_> {
    /// Whether the two belong to different namespaces.
    pub fn is_rival_of(&self, other: &Self) -> bool {
        self.owner
            .zip(other.owner)
            .is_some_and(|(ours, theirs)| ours != theirs)
    }
}

impl<'a> Member<'a> {
    fn listeners(&self) -> impl Iterator<Item = &'a Listener> + use<'a> {
        self.attachments.iter().map(|it| &*it.listener)
    }

    /// Whether plain HTTP for a block's hostname is redirected.
    pub fn is_https_only(&self, block: &Block<'_>) -> bool {
        let mut serving = self.listeners().filter(|it| it.serves(block.hostname));
        match self.candidate.plain_http {
            PlainHttp::AsListenersSay => !serving.any(|listener| listener.is_cleartext),
            PlainHttp::Redirected => true,
            PlainHttp::Served => false,
        }
    }

    /// Whether neither a narrower listener nor another namespace shuts it out of a block's hostname.
    pub fn applies_in(&self, block: &Block<'_>) -> bool {
        let is_welcome = block.owner.is_none_or(|it| it == self.candidate.tenant)
            || self.candidate.is_https_redirect();
        is_welcome && self.listeners().any(|it| it.serves(block.hostname))
    }
}
