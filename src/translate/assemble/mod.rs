//! Makes each tunnel's table and rules: from its own bindings, those that are moving off it, and the guards of all.

mod draft;
mod fit;

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use foldhash::{HashMap, HashSet};

use self::draft::Inputs;
use super::{
    cloudflared::{Restriction, restrict},
    desired::Desired,
    guards::Guard,
    limits::Budget,
    memory::{Memory, TunnelMemory},
    moves::Whereabouts,
    options::{Options, ProxyUse},
    plane::{NoProxy, Plane},
    rank::{Owners, Placement, Scope},
    resolve::{Binding, Listener, Resolved, TunnelGroup},
};
use crate::{
    api::{Name, finding::Problem, identity::TunnelId},
    routing::{Hostname, Scheme},
};

/// What all tunnels are made from.
struct Assembler<'a> {
    options: &'a Options,
    bindings: &'a [Binding],
    /// The bindings that their own tunnel cannot serve for now, as they are written.
    waiting: &'a [Binding],
    guards: &'a [Guard<'a>],
    memory: &'a Memory,
    /// Absent where there is nowhere to move to.
    whereabouts: Option<Whereabouts<'a>>,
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
    memory: Option<&'a TunnelMemory>,
    blank: Desired,
}

impl Frame<'_> {
    fn has(&self, binding: &Binding) -> bool {
        self.index.is_some() && binding.tunnel == self.index
    }
}

/// Those that are in use, in order, and those that have lost their Gateways.
pub fn tunnels(
    resolved: &Resolved,
    bindings: &[Binding],
    waiting: &[Binding],
    guards: &[Guard<'_>],
    owners: &Owners,
    options: &Options,
    memory: &Memory,
) -> (Vec<Assembly>, BTreeMap<TunnelId, Arc<Desired>>) {
    let groups = &resolved.tunnels;
    let ids: HashSet<_> = groups.iter().filter_map(|it| it.tunnel.key.id()).collect();
    let mut vacated = Vec::from_iter(&memory.tunnels);
    vacated.retain(|(id, _)| !ids.contains(id) && !resolved.held.contains(id));
    let is_alone = groups.len() + vacated.len() < 2 && waiting.iter().all(|it| it.tunnel.is_some());
    let current = bindings.iter().filter(|it| !it.awaits_proxy).chain(waiting);
    let assembler = Assembler {
        options,
        bindings,
        waiting,
        guards,
        memory,
        whereabouts: (!is_alone).then(|| Whereabouts::new(current, &memory.holders.records)),
    };
    let in_use = groups
        .iter()
        .enumerate()
        .map(|(index, group)| assembler.in_use(index, group, owners));
    let vacated = vacated
        .into_iter()
        .map(|(id, known)| (id.clone(), Arc::new(assembler.vacated(known))));
    (in_use.collect(), vacated.collect())
}

/// Tells each binding what became of it in its tunnel. Both are in order of age.
pub fn note_placements(bindings: &mut [Binding], assemblies: &mut [Assembly]) {
    let mut by_tunnel = Vec::from_iter(assemblies.iter_mut().map(|it| it.placements.drain(..)));
    for binding in bindings {
        let placed = binding.tunnel.and_then(|index| by_tunnel[index].next());
        let (placement, lack_of_room) = placed.unwrap_or_default();
        binding.refusal = binding.refusal.take().or(lack_of_room);
        binding.degraded.append(placement.losses);
        binding.placed_under = placement.hostnames;
        binding.shadowed_by = placement.shadowed_by;
    }
}

impl Assembler<'_> {
    fn in_use(&self, index: usize, group: &TunnelGroup, owners: &Owners) -> Assembly {
        let mut frame = Frame {
            index: Some(index),
            listeners: &group.listeners,
            owners: owners.by_target.get(&group.settings.target),
            memory: self.memory.of_tunnel(&group.tunnel.key),
            blank: Desired::clone(&group.tunnel.desired),
        };
        let moving = self.moving_off(&mut frame);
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
    fn vacated(&self, memory: &TunnelMemory) -> Desired {
        let mut frame = Frame {
            index: None,
            listeners: &[],
            owners: None,
            memory: Some(memory),
            blank: memory.blank(Plane::Proxy),
        };
        let moving = self.moving_off(&mut frame);
        self.assemble(frame, moving).desired
    }

    fn moving_off(&self, frame: &mut Frame<'_>) -> Vec<Binding> {
        let Some(whereabouts) = &self.whereabouts else {
            return Vec::new();
        };
        let Some((past, memory)) = frame.memory.and_then(|it| Some((it.past.as_ref()?, it))) else {
            frame.blank.awaits_reading = true;
            return Vec::new();
        };
        let mut moving = whereabouts.moving_off(frame.index, past, &memory.drained);
        frame.blank.leaving = moving.leaving;
        for binding in &mut moving.bindings {
            if restrict(binding, frame.blank.plane) == Restriction::Lossy {
                frame.blank.kept.extend(binding.served_hostnames().cloned());
            }
        }
        moving.bindings
    }

    fn assemble(&self, frame: Frame<'_>, moving: Vec<Binding>) -> Assembly {
        let own = self.bindings.iter().filter(|it| frame.has(it));
        let mut members: Vec<&Binding> = own.chain(&moving).collect();
        members.sort_by_key(|binding| binding.age);
        let listeners = listeners(frame.listeners, &moving);
        let moving_guards: Vec<_> = moving
            .iter()
            .filter_map(|it| Guard::of(it, &self.memory.admissions))
            .collect();
        let guards = self.guards.iter().map(|it| (it, frame.has(it.binding)));
        let guards = guards.chain(moving_guards.iter().map(|it| (it, true)));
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
            revision: self.memory.next_revision,
            last: frame.memory.and_then(TunnelMemory::packed_table),
            members,
            guards: guards.collect(),
        };
        let (draft, refusals) = fit::fit(&inputs);

        let verdicts = draft.outcomes.into_iter().zip(refusals);
        let (mut carries_grpc, mut placements) = (false, Vec::new());
        for (binding, (outcome, refusal)) in inputs.members.iter().zip(verdicts) {
            carries_grpc |= refusal.is_none() && binding.carries_grpc();
            if frame.has(binding) {
                placements.push((outcome.placement, refusal));
            }
        }
        let awaiting_proxy = self.awaiting_proxy(&frame);
        let mut kept = &frame.blank.kept | &awaiting_proxy;
        for hostname in self.guards.iter().flat_map(|guard| &guard.hostnames) {
            kept.remove(*hostname);
        }
        let hostnames = placements.iter().flat_map(|(it, _)| &it.hostnames);
        let desired = Desired {
            table: draft.table,
            packed: draft.packed,
            rules: draft.rules,
            hostnames: hostnames.cloned().collect(),
            kept,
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
        for binding in self.waiting.iter().filter(|it| frame.has(it)) {
            for hostname in binding.served_hostnames() {
                let owner = frame.owners.and_then(|owners| owners.get(hostname));
                if owner.is_none_or(|owner| owner.namespace() == binding.tenant()) {
                    hostnames.insert(hostname.clone());
                }
            }
        }
        hostnames
    }
}

/// A binding that is moving off brings its listeners, which decide what it serves.
fn listeners(own: &[Rc<Listener>], moving: &[Binding]) -> Vec<Rc<Listener>> {
    let attachments = moving.iter().flat_map(|binding| &binding.attachments);
    let all = own.iter().chain(attachments.map(|it| &it.listener));
    let mut seen = HashSet::default();
    all.filter(|it| seen.insert(it.id)).cloned().collect()
}
