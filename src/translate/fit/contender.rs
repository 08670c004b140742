//! A route that competes for room in one tunnel, and the 503s that stand in for its guarded rules where
//! they are not served.

use std::sync::Arc;

use super::open_hosts::OpenHosts;
use crate::{
    api::Key,
    finding::Problem,
    routing::{Match, Rule},
    translate::{
        rank::Candidate,
        resolve::{Attachment, Binding},
    },
};

/// A route is kept or refused with all of its bindings to the tunnel.
pub struct Contender<'a> {
    /// Never empty.
    pub bindings: &'a [&'a Binding],
    pub standing: Standing,
}

/// It only ever goes down this list.
#[derive(Clone)]
pub enum Standing {
    Served,
    /// Refused. Each match of its guarded rules answers 503.
    ClosedInPlace(Problem),
    /// Refused. Where an open rule could take its guarded requests, the whole hostname answers 503.
    Out(Problem),
}

/// Rules that answer 503, under some of a binding's hostnames.
pub struct StandIn {
    attachments: Vec<Attachment>,
    rules: Vec<Arc<Rule>>,
}

impl StandIn {
    fn new(attachments: Vec<Attachment>, rules: impl Iterator<Item = Rule>) -> Option<Self> {
        (!attachments.is_empty()).then(|| Self {
            attachments,
            rules: rules.map(Arc::new).collect(),
        })
    }

    pub fn candidate<'a>(&'a self, binding: &'a Binding) -> Candidate<'a> {
        Candidate {
            attachments: &self.attachments,
            rules: &self.rules,
            ..Candidate::from(binding)
        }
    }
}

impl<'a> Contender<'a> {
    pub fn first(&self) -> &'a Binding {
        self.bindings[0]
    }

    pub fn is_served(&self) -> bool {
        matches!(self.standing, Standing::Served)
    }

    pub fn demote(&mut self, problem: Problem) {
        let is_guarded = self
            .bindings
            .iter()
            .any(|binding| guarded(binding).next().is_some());
        self.standing = match &self.standing {
            Standing::Served if is_guarded => Standing::ClosedInPlace(problem),
            Standing::Served => Standing::Out(problem),
            Standing::ClosedInPlace(first) | Standing::Out(first) => Standing::Out(first.clone()),
        };
    }

    /// What takes the places of a binding's guarded matches, if they are not served.
    pub fn in_place(&self, binding: &Binding, open: &OpenHosts<'_>) -> Option<StandIn> {
        let attachments = match self.standing {
            Standing::Served if binding.is_accepted() => return None,
            Standing::Served => exposed(binding, guarded(binding), open, None),
            Standing::ClosedInPlace(_) => binding.attachments.clone(),
            Standing::Out(_) => return None,
        };
        StandIn::new(
            attachments,
            guarded(binding).map(|rule| rule.closed(rule.matches.clone())),
        )
    }

    /// What closes the matches whose login is not in force, each under its hostname.
    pub fn awaiting_login(&self, binding: &Binding) -> Vec<StandIn> {
        let closed = binding.closed.iter().filter(|_| self.is_served());
        let stand_ins = closed.map(|(hostname, rule)| StandIn {
            attachments: binding
                .attachments
                .iter()
                .filter(|it| it.hostname == *hostname)
                .cloned()
                .collect(),
            rules: vec![rule.clone()],
        });
        stand_ins.collect()
    }

    /// What closes more than the guarded matches that it stands for, and so must win every tie.
    pub fn widened(&self, binding: &Binding, open: &OpenHosts<'_>) -> Option<StandIn> {
        if let Standing::Out(_) = self.standing {
            let closed = guarded(binding)
                .take(1)
                .map(|rule| rule.closed(vec![Match::whole_host()]));
            return StandIn::new(exposed(binding, guarded(binding), open, None), closed);
        }
        let lost = binding.lost_matches.iter().filter_map(|(index, cover)| {
            let mut rules = binding.rules.iter().filter(|rule| rule.id.index == *index);
            Some((rules.find(|rule| rule.is_guarded())?, cover))
        });
        let attachments = exposed(binding, lost.clone().map(|(rule, _)| rule), open, None);
        StandIn::new(
            attachments,
            lost.map(|(rule, cover)| rule.closed(vec![cover.clone()])),
        )
    }

    /// The attachments whose hostnames would be closed if it were [`Standing::Out`].
    pub fn closed_when_out(&self, open: &OpenHosts<'_>) -> Vec<Attachment> {
        let closed =
            |binding: &&Binding| exposed(binding, guarded(binding), open, Some(&binding.route));
        let mut attachments: Vec<Attachment> = self.bindings.iter().flat_map(closed).collect();
        attachments.sort_by(|one, other| one.hostname.cmp(&other.hostname));
        attachments.dedup_by(|one, other| one.hostname == other.hostname);
        attachments
    }

    /// The routes that could take its guarded requests.
    pub fn rivals<'o>(&self, open: &OpenHosts<'o>) -> Vec<&'o Key> {
        let mut rivals = Vec::new();
        for binding in self.bindings {
            for (hostname, _) in Attachment::by_hostname(&binding.attachments) {
                rivals.extend(
                    guarded(binding)
                        .flat_map(|rule| open.rivals(rule, hostname))
                        .map(|rival| &rival.route),
                );
            }
        }
        rivals
    }
}

fn guarded(binding: &Binding) -> impl Iterator<Item = &Arc<Rule>> + Clone {
    binding
        .rules
        .iter()
        .filter(|rule| rule.is_guarded() && !rule.is_https_redirect())
}

/// The attachments under which an open rule could take the requests of one of these rules.
fn exposed<'r>(
    binding: &Binding,
    rules: impl Iterator<Item = &'r Arc<Rule>> + Clone,
    open: &OpenHosts<'_>,
    gone: Option<&Key>,
) -> Vec<Attachment> {
    let is_exposed = |attachment: &&Attachment| {
        rules
            .clone()
            .any(|rule| open.exposes(rule, &attachment.hostname, gone))
    };
    binding
        .attachments
        .iter()
        .filter(is_exposed)
        .cloned()
        .collect()
}
