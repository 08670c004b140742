//! From what is known of a tunnel and what is wanted of it, to the next steps.

use std::{borrow::Cow, ops::ControlFlow, sync::Arc};

use super::{
    adoption,
    goal::{Goal, Wanted},
    kept,
    plane::{self, Connectors},
    published::Published,
    refusals,
    state::{Adoption, Event, Existence, State},
    unmanaged,
};
use crate::{
    api::identity::TunnelId,
    cloudflare::{
        Config,
        cloudflared::{Rules, Size},
    },
    reconcile::task::Freshness,
    translate::Plane,
};

/// A call to Cloudflare.
#[derive(Debug, PartialEq)]
pub enum Call {
    Search(String),
    /// Only ever after a search, so that a crash at any step is mended by starting over.
    Create(String),
    /// `is_for_adoption`: also ask whether the tunnel is locally managed.
    Read {
        id: TunnelId,
        is_for_adoption: bool,
    },
    Write(TunnelId, Rules),
    /// A write that only tests whether Cloudflare takes some rules.
    Try(TunnelId, Rules),
    FetchToken(TunnelId),
    /// Someone else's connector has no proxy.
    CountConnectors {
        id: TunnelId,
        ours: u32,
    },
    /// The same before an adoption, since they may be another cluster's.
    LookForRival {
        id: TunnelId,
        ours: u32,
    },
    /// Those that lead to the tunnel.
    ListRecords(TunnelId),
    /// A read that is part of the deletion, and backs off with it.
    ReadBeforeDeletion(TunnelId),
    ListPrivateRoutes(TunnelId),
    Delete(TunnelId),
}

#[derive(Default)]
pub struct Steps {
    /// To be observed at once.
    pub conclusions: Vec<Event>,
    /// The most urgent first. Only one is made before the next decision.
    pub calls: Vec<Call>,
}

pub fn decide(state: &State, goal: &Arc<Goal>) -> Steps {
    let mut decision = Decision {
        state,
        goal,
        is_adopted: state.is_adopted(),
        steps: Steps::default(),
    };
    decision.run();
    decision.steps
}

/// What is to become of the rules.
enum Plan {
    /// Ours, with those of the tunnel's that must stay.
    Write(Rules),
    /// The desired ones rest on something that has turned out otherwise, so a resync is about to change them.
    AwaitsTranslation,
    /// They would hand requests that are served, and perhaps guarded, to a proxy whose table is behind.
    AwaitsTable,
}

struct Decision<'a> {
    state: &'a State,
    goal: &'a Arc<Goal>,
    /// With the conclusions so far.
    is_adopted: bool,
    steps: Steps,
}

impl<'a> Decision<'a> {
    fn run(&mut self) {
        let (state, goal) = (self.state, self.goal);
        if goal.is_adopted {
            self.judge(Adoption::Adopted);
        }
        if state.existence.was_due_for_deletion() && goal.wanted != Wanted::Deleted {
            self.conclude(Event::Exists(Existence::Presumed));
        }
        match (goal.wanted, state.key.id()) {
            (Wanted::Untouched, _) => {}
            (Wanted::Vacated, Some(id)) if state.existence == Existence::Presumed => {
                self.vacate(id)
            }
            (Wanted::Vacated, _) => {}
            _ => match &goal.name {
                Some(name) => self.run_provisioned(name),
                None => self.run_named_by_id(),
            },
        }
    }

    fn run_provisioned(&mut self, name: &str) {
        match &self.state.existence {
            // The next translation gives it that id, and a task of its own.
            Existence::Found(_) => {}
            Existence::Missing | Existence::Deleted => self.call(Call::Search(name.to_owned())),
            Existence::Absent if self.goal.wanted == Wanted::Serving => {
                self.call(Call::Create(name.to_owned()))
            }
            Existence::Absent | Existence::DryRun => self.settle(),
            Existence::Presumed | Existence::Dispensable | Existence::Retained(_) => self.keep(),
        }
    }

    fn run_named_by_id(&mut self) {
        let goal = self.goal;
        let is_gone = self.state.existence.is_gone();
        let was_never_ours = !self.is_adopted && goal.footprint.is_empty();
        match goal.wanted {
            Wanted::Emptied if is_gone || was_never_ours => self.settle(),
            Wanted::Deleted if is_gone => self.settle(),
            _ => self.keep(),
        }
    }

    fn keep(&mut self) {
        let (state, goal) = (self.state, self.goal);
        let Some(id) = state.key.id() else {
            return self.settle();
        };
        match self.known_config() {
            Some((remote, published)) => self.sync_rules(id, remote, published),
            None => self.read(id),
        }
        if self.is_adopted && goal.needs_token && state.token_freshness == Freshness::Stale {
            self.call(Call::FetchToken(id.clone()));
        }
    }

    fn sync_rules(&mut self, id: &TunnelId, remote: &Config, published: &Published) {
        let rules = match self.plan_rules(id, remote, published) {
            Plan::Write(rules) => rules,
            Plan::AwaitsTranslation => return,
            // Only an adopted tunnel gets a connector, and with it a table.
            Plan::AwaitsTable if self.is_adopted => return,
            Plan::AwaitsTable => {
                let _ = self.adopt(id, remote, true);
                return;
            }
        };
        let (state, goal) = (self.state, self.goal);
        let is_same = !state.has_trial && unmanaged::is_same(remote, &rules);
        if !self.is_adopted && self.adopt(id, remote, is_same).is_break() {
            return;
        }
        let trial = state.refusals.next_trial();
        if is_same && trial.is_none() {
            self.settle();
            let is_due = matches!(
                state.existence,
                Existence::Presumed | Existence::Dispensable
            );
            if goal.wanted == Wanted::Deleted && is_due {
                self.prepare_deletion(id, remote);
            }
        } else if state.freshness != Freshness::JustRead
            && !(goal.desired.unmanaged.is_empty() && goal.desired.kept.is_empty())
        {
            self.read(id);
        } else if let Some(suspects) = trial {
            let rules = refusals::trial(&remote.rules, suspects);
            self.call(Call::Try(id.clone(), rules));
        } else {
            self.call(Call::Write(id.clone(), rules));
        }
    }

    fn plan_rules(&mut self, id: &TunnelId, remote: &Config, published: &Published) -> Plan {
        let (state, goal, desired) = (self.state, self.goal, &self.goal.desired);
        let mut theirs = kept::hostnames(&remote.rules, goal);
        let kept = remote
            .rules
            .iter()
            .filter(|rule| rule.is_among(&theirs) && !rule.is_catch_all());
        let foreign = unmanaged::size(remote, desired) + kept.map(|rule| Size::of(rule)).sum();
        self.conclude(Event::Measured(foreign));

        let is_proxy = desired.plane == Plane::Proxy;
        let has_its_plane = self
            .judge_plane(id, published)
            .map_or(!is_proxy, |plane| (plane == Plane::Proxy) == is_proxy);
        let was_translated_otherwise = !has_its_plane
            || foreign != desired.foreign
            || (is_proxy && published.origin_defaults != desired.origin_defaults)
            || (desired.awaits_reading && published.forwards_anything());
        if was_translated_otherwise {
            return Plan::AwaitsTranslation;
        }
        let is_switching = is_proxy
            && published.forwards_anything()
            && !published.is_proxy_plane(&desired.unmanaged);
        if is_switching && !goal.has_table {
            return Plan::AwaitsTable;
        }
        let ours = kept::leave_out(state.refusals.avoid(&desired.rules, &remote.rules), &theirs);
        theirs.extend(desired.unmanaged.iter().cloned());
        Plan::Write(unmanaged::merge(&remote.rules, &ours, &theirs))
    }

    fn judge_plane(&mut self, id: &TunnelId, published: &Published) -> Option<Plane> {
        let plane::Verdict { plane, count } =
            plane::judge(published, self.state.connectors, self.goal);
        let is_counting = count.is_some();
        self.conclude(Event::PlaneJudged { plane, is_counting });
        if let Some(ours) = count {
            self.call(Call::CountConnectors {
                id: id.clone(),
                ours,
            });
        }
        plane
    }

    /// Judges whether the tunnel's rules may be replaced.
    fn adopt(&mut self, id: &TunnelId, remote: &Config, is_same: bool) -> ControlFlow<()> {
        let (state, goal) = (self.state, self.goal);
        self.await_rival(id, remote)?;
        let served = if !adoption::needs_records(remote, &goal.desired, &goal.footprint) {
            Cow::Borrowed(remote)
        } else if let Some(names) = &state.record_names {
            Cow::Owned(adoption::by_its_records(remote, names))
        } else {
            self.call(Call::ListRecords(id.clone()));
            return ControlFlow::Break(());
        };
        if let Some(obstacle) = adoption::obstacle(&served, &goal.desired, &goal.footprint) {
            self.judge(Adoption::Refused(obstacle));
            self.settle();
            return ControlFlow::Break(());
        }
        if state.freshness != Freshness::JustRead {
            self.read(id);
            return ControlFlow::Break(());
        }
        // A tunnel in use is its users' until our write has landed, so each try is judged afresh.
        let is_in_use = remote.is_local || remote.rules.iter().any(|rule| rule.forwards());
        let must_write_first = is_in_use && !is_same && !goal.desired.adopt;
        self.judge(if must_write_first {
            Adoption::Undecided
        } else {
            Adoption::Adopted
        });
        ControlFlow::Continue(())
    }

    /// A cluster with the same `namePrefix` may be serving the tunnel. One that has never had rules is nobody's.
    fn await_rival(&mut self, id: &TunnelId, remote: &Config) -> ControlFlow<()> {
        let may_have_rival = remote.version > 0
            && !self.goal.desired.adopt
            && self.state.rival != Connectors::OnlyOurs;
        let Some(ours) = self.goal.own_connectors.filter(|_| may_have_rival) else {
            return ControlFlow::Continue(());
        };
        self.call(Call::LookForRival {
            id: id.clone(),
            ours,
        });
        if self.state.rival == Connectors::Others {
            self.judge(Adoption::Refused(adoption::rival()));
            self.settle();
        }
        ControlFlow::Break(())
    }

    /// Only what we created is deleted, so a tunnel that carries anything else stays.
    fn prepare_deletion(&mut self, id: &TunnelId, remote: &Config) {
        if remote.rules.iter().any(|rule| rule.forwards()) {
            let cause = format!(
                "Tunnel {id} still serves unmanaged hostnames, so it is emptied of ours and kept"
            );
            let existence = Existence::retained(cause, "delete it when they are unused");
            self.conclude(Event::Exists(existence));
        } else if self.state.freshness != Freshness::JustRead {
            self.call(Call::ReadBeforeDeletion(id.clone()));
        } else if remote.has_private_routes() {
            self.conclude(Event::Exists(Existence::with_private_routes(id)));
        } else if self.state.existence == Existence::Dispensable {
            self.call(Call::Delete(id.clone()));
        } else {
            self.call(Call::ListPrivateRoutes(id.clone()));
        }
    }

    /// Whoever comes back to it must adopt it anew.
    fn vacate(&mut self, id: &TunnelId) {
        self.judge(Adoption::Undecided);
        let read = Call::Read {
            id: id.clone(),
            is_for_adoption: false,
        };
        let Some((remote, published)) = self.known_config() else {
            return self.call(read);
        };
        let Plan::Write(rules) = self.plan_rules(id, remote, published) else {
            return;
        };
        if self.goal.desired.leaving.is_empty() || kept::serve_alike(&remote.rules, &rules) {
            return;
        }
        match self.state.freshness {
            Freshness::JustRead => self.call(Call::Write(id.clone(), rules)),
            Freshness::Aging | Freshness::Stale => self.call(read),
        }
    }

    fn known_config(&self) -> Option<(&'a Config, &'a Published)> {
        let state = self.state;
        let known = state.remote.as_ref().zip(state.published.as_deref());
        known.filter(|_| state.freshness != Freshness::Stale)
    }

    fn read(&mut self, id: &TunnelId) {
        let desired = &self.goal.desired;
        let may_be_refused = !desired.adopt || !desired.unmanaged.is_empty();
        self.call(Call::Read {
            id: id.clone(),
            is_for_adoption: !self.is_adopted && may_be_refused,
        });
    }

    fn judge(&mut self, adoption: Adoption) {
        self.is_adopted = adoption == Adoption::Adopted;
        if adoption != self.state.adoption {
            self.conclude(Event::Judged(adoption));
        }
    }

    /// Nothing more is to be done about the rules: they are there, or the tunnel is not ours to write.
    fn settle(&mut self) {
        self.conclude(Event::Settled(self.goal.clone()));
    }

    fn conclude(&mut self, event: Event) {
        self.steps.conclusions.push(event);
    }

    fn call(&mut self, call: Call) {
        self.steps.calls.push(call);
    }
}
