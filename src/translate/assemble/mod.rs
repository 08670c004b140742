//! Makes each tunnel's table and rules: from its own bindings, those that are moving off it, and the guards of all.

mod draft;
mod fit;

use std::{collections::BTreeSet, rc::Rc};

use foldhash::{HashMap, HashSet};

use self::draft::Inputs;
use super::{
    cloudflared::{Restriction, restrict},
    desired::Desired,
    guards::{Admissions, Guard},
    limits::Budget,
    memory::TunnelMemory,
    moves::{Moving, Whereabouts},
    options::{Options, ProxyUse},
    plane::{NoProxy, Plane},
    rank::{Owners, Placement, Scope},
    resolve::{Binding, Listener, TunnelGroup},
};
use crate::{
    api::Name,
    finding::Problem,
    routing::{Hostname, Scheme},
};

/// What all tunnels are made from.
pub struct Assembler<'a> {
    pub options: &'a Options,
    pub owners: &'a Owners,
    pub bindings: &'a [Binding],
    /// The bindings that their own tunnel cannot serve for now, as they are written.
    pub waiting: &'a [Binding],
    pub guards: &'a [Guard<'a>],
    pub admissions: &'a Admissions,
    /// Absent where there is nowhere to move to.
    pub whereabouts: Option<Whereabouts<'a>>,
}

pub struct Assembly {
    pub desired: Desired,
    pub carries_grpc: bool,
    /// For each of the tunnel's own bindings, in order: its place, and why it has none if it is left out.
    pub placements: Vec<(Placement, Option<Problem>)>,
}

/// What a tunnel has beside its routes.
struct Frame<'a> {
    /// Absent for one that has no Gateway any more.
    index: Option<usize>,
    listeners: &'a [Rc<Listener>],
    owners: Option<&'a HashMap<Hostname, Name>>,
    blank: Desired,
}

impl Assembler<'_> {
    pub fn in_use(
        &self,
        index: usize,
        group: &TunnelGroup,
        memory: Option<&TunnelMemory>,
    ) -> Assembly {
        let mut frame = Frame {
            index: Some(index),
            listeners: &group.listeners,
            owners: self.owners.by_target.get(&group.settings.target),
            blank: Desired::clone(&group.tunnel.desired),
        };
        let moving = self.moving_off(&mut frame, memory);
        // The connector goes with the last Gateway, and the proxy with it.
        if group.tunnel.gateways().next().is_none()
            && moving.is_empty()
            && !frame.blank.awaits_reading
        {
            frame.blank.plane = Plane::Direct(NoProxy::NoConnector);
        }
        self.assemble(frame, moving)
    }

    /// For a tunnel that has no Gateway any more.
    pub fn vacated(&self, memory: &TunnelMemory) -> Desired {
        let mut frame = Frame {
            index: None,
            listeners: &[],
            owners: None,
            blank: memory.blank(Plane::Proxy),
        };
        let moving = self.moving_off(&mut frame, Some(memory));
        self.assemble(frame, moving).desired
    }

    fn moving_off(&self, frame: &mut Frame<'_>, memory: Option<&TunnelMemory>) -> Vec<Binding> {
        let Some(whereabouts) = &self.whereabouts else {
            return Vec::new();
        };
        let Some((past, memory)) = memory.and_then(|it| Some((it.past.as_ref()?, it))) else {
            frame.blank.awaits_reading = true;
            return Vec::new();
        };
        let Moving {
            mut bindings,
            leaving,
        } = whereabouts.moving_off(frame.index, past, &memory.drained);
        frame.blank.leaving = leaving;
        for binding in &mut bindings {
            if restrict(binding, frame.blank.plane) == Restriction::Lossy {
                frame.blank.kept.extend(binding.served_hostnames().cloned());
            }
        }
        bindings
    }

    fn assemble(&self, frame: Frame<'_>, moving: Vec<Binding>) -> Assembly {
        let is_own = |binding: &Binding| frame.index.is_some() && binding.tunnel == frame.index;
        let mut members: Vec<&Binding> = self
            .bindings
            .iter()
            .filter(|it| is_own(it))
            .chain(&moving)
            .collect();
        members.sort_by_key(|binding| binding.age);
        let listeners = listeners(frame.listeners, &moving);
        let moving_guards: Vec<_> = moving
            .iter()
            .filter_map(|it| Guard::of(it, self.admissions))
            .collect();
        let guards = self
            .guards
            .iter()
            .map(|guard| (guard, is_own(guard.binding)));
        let inputs = Inputs {
            scope: Scope {
                scheme: Scheme::Https,
                listeners: &listeners,
                unmanaged: &frame.blank.unmanaged,
                owners: frame.owners,
            },
            blank: &frame.blank,
            budget: match self.options.proxy {
                ProxyUse::Alone => Budget::unlimited(),
                ProxyUse::Deployed | ProxyUse::Assumed => {
                    Budget::new(self.options.max_rules, frame.blank.foreign)
                }
            },
            members,
            guards: guards
                .chain(moving_guards.iter().map(|guard| (guard, true)))
                .collect(),
        };
        let (draft, refusals) = fit::fit(&inputs);

        let verdicts = inputs
            .members
            .iter()
            .zip(draft.outcomes.into_iter().zip(refusals));
        let (mut carries_grpc, mut placements) = (false, Vec::new());
        for (binding, (outcome, refusal)) in verdicts {
            carries_grpc |= refusal.is_none() && binding.carries_grpc();
            if is_own(binding) {
                placements.push((outcome.placement, refusal));
            }
        }
        let awaiting_proxy = self.awaiting_proxy(&frame);
        let kept = frame.blank.kept.iter().chain(&awaiting_proxy);
        let desired = Desired {
            table: draft.table,
            rules: draft.rules,
            hostnames: placements
                .iter()
                .flat_map(|(it, _)| &it.hostnames)
                .cloned()
                .collect(),
            kept: kept
                .filter(|hostname| !self.has_guard(hostname))
                .cloned()
                .collect(),
            awaiting_proxy,
            ..frame.blank.clone()
        };
        Assembly {
            desired,
            carries_grpc,
            placements,
        }
    }

    fn awaiting_proxy(&self, frame: &Frame<'_>) -> BTreeSet<Hostname> {
        let mut hostnames = BTreeSet::new();
        for binding in self
            .waiting
            .iter()
            .filter(|it| frame.index.is_some() && it.tunnel == frame.index)
        {
            let is_anothers = |hostname: &Hostname| {
                let owner = frame.owners.and_then(|owners| owners.get(hostname));
                owner.is_some_and(|owner| owner.namespace() != binding.tenant())
            };
            hostnames.extend(
                binding
                    .served_hostnames()
                    .filter(|it| !is_anothers(it))
                    .cloned(),
            );
        }
        hostnames
    }

    fn has_guard(&self, hostname: &Hostname) -> bool {
        let mut guarded = self.guards.iter().flat_map(|guard| &guard.hostnames);
        guarded.any(|guarded| guarded == &hostname)
    }
}

/// A binding that is moving off brings its listeners, which decide what it serves.
fn listeners(own: &[Rc<Listener>], moving: &[Binding]) -> Vec<Rc<Listener>> {
    let theirs = moving
        .iter()
        .flat_map(|binding| &binding.attachments)
        .map(|it| &it.listener);
    let mut seen = HashSet::default();
    own.iter()
        .chain(theirs)
        .filter(|listener| seen.insert(listener.id))
        .cloned()
        .collect()
}
