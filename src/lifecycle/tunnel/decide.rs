//! From what is known of a tunnel and what is wanted of it, to the next steps.

use std::{borrow::Cow, ops::ControlFlow, sync::Arc};

use super::{
    adoption,
    goal::{Goal, Wanted},
    moving::{self, Moving},
    refusals,
    state::{Adoption, Event, Existence, Freshness, State},
    unmanaged,
};
use crate::{
    cloudflare::Config,
    cloudflared::{Rules, Size, json_length},
    finding::{Problem, Reason},
    identity::TunnelId,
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

struct Decision<'a> {
    state: &'a State,
    goal: &'a Arc<Goal>,
    /// With the conclusions so far.
    is_adopted: bool,
    steps: Steps,
}

impl Decision<'_> {
    fn run(&mut self) {
        use Existence::{
            Absent, Deleted, Dispensable, Found, Missing, Presumed, Pretended, Retained,
        };
        let (state, goal) = (self.state, self.goal);
        if goal.is_adopted {
            self.judge(Adoption::Adopted);
        }
        if goal.wanted != Wanted::Deleted && matches!(state.existence, Dispensable | Retained(_)) {
            self.steps.conclusions.push(Event::Exists(Presumed));
        }
        match (goal.wanted, &state.existence, state.key.id(), &goal.name) {
            (Wanted::Untouched, ..) | (_, Found(_), _, Some(_)) => {}
            (Wanted::Vacated, Presumed, Some(id), _) => self.vacate(id),
            (Wanted::Vacated, ..) => {}
            (_, Missing | Deleted, _, Some(name)) => self.call(Call::Search(name.clone())),
            (Wanted::Serving, Absent, _, Some(name)) => self.call(Call::Create(name.clone())),
            (_, Absent | Pretended, _, Some(_)) | (_, _, None, _) => self.settle(),
            (Wanted::Emptied | Wanted::Deleted, Missing | Deleted, ..) => self.settle(),
            // It was never ours, so there is nothing to take back.
            (Wanted::Emptied, _, _, None) if !self.is_adopted && goal.footprint.is_empty() => {
                self.settle()
            }
            (_, _, Some(id), _) => self.keep(id),
        }
    }

    fn keep(&mut self, id: &TunnelId) {
        let (state, goal) = (self.state, self.goal);
        match self.known_config() {
            Some(remote) => self.sync_rules(id, remote),
            None => self.read(id),
        }
        if self.is_adopted && goal.needs_token && state.token_freshness == Freshness::Stale {
            self.call(Call::FetchToken(id.clone()));
        }
        if let Some(ours) = goal
            .proxy
            .pods
            .filter(|_| self.is_adopted && !state.has_only_our_connectors)
        {
            self.call(Call::CountConnectors {
                id: id.clone(),
                ours,
            });
        }
    }

    fn sync_rules(&mut self, id: &TunnelId, remote: &Config) {
        let Some(rules) = self.plan_rules(id, remote) else {
            return;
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
        } else if state.freshness != Freshness::JustRead && !goal.desired.unmanaged.is_empty() {
            self.read(id);
        } else if let Some(suspects) = trial {
            self.call(Call::Try(
                id.clone(),
                refusals::trial(&remote.rules, suspects),
            ));
        } else {
            self.call(Call::Write(id.clone(), rules));
        }
    }

    /// Our rules, with those of the tunnel's that must stay. `None` while a resync is about to change ours.
    fn plan_rules(&mut self, id: &TunnelId, remote: &Config) -> Option<Rules> {
        let (state, desired) = (self.state, &self.goal.desired);
        let Moving {
            hostnames,
            mut kept,
        } = moving::find(id, &remote.rules, self.goal);
        let mut waiting = moving::awaiting_proxy(&remote.rules, desired);
        waiting.retain(|rule| !kept.contains(rule));
        kept.extend(waiting);
        let foreign = unmanaged::size(remote, desired) + size(&kept);
        self.steps.conclusions.push(Event::Planned {
            moving: hostnames,
            foreign,
        });

        let was_fitted_otherwise = foreign != desired.foreign;
        // No restart withdraws rules that point at the proxy.
        let uses_proxy = state
            .published
            .as_ref()
            .is_some_and(|published| published.uses_proxy);
        if was_fitted_otherwise || (desired.awaits_proxy && uses_proxy) {
            return None;
        }
        let acceptable = state.refusals.avoid(&desired.rules, &remote.rules);
        let ours = moving::insert(acceptable, &kept, &remote.rules);
        Some(unmanaged::merge(&remote.rules, &ours, &desired.unmanaged))
    }

    /// Judges whether the tunnel's rules may be replaced.
    fn adopt(&mut self, id: &TunnelId, remote: &Config, is_same: bool) -> ControlFlow<()> {
        let (state, goal) = (self.state, self.goal);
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

    /// Only what we created is deleted, so a tunnel that carries anything else stays.
    fn prepare_deletion(&mut self, id: &TunnelId, remote: &Config) {
        if remote.rules.iter().any(|rule| rule.forwards()) {
            let cause = format!(
                "Tunnel {id} still serves unmanaged hostnames, so it is emptied of ours and kept"
            );
            let problem =
                Problem::new(Reason::TunnelLeft, cause).cure("delete it when they are unused");
            self.steps
                .conclusions
                .push(Event::Exists(Existence::Retained(problem)));
        } else if remote.has_private_routes() {
            self.steps
                .conclusions
                .push(Event::Exists(Existence::with_private_routes(id)));
        } else if self.state.freshness != Freshness::JustRead {
            self.call(Call::ReadBeforeDeletion(id.clone()));
        } else if self.state.existence == Existence::Dispensable {
            self.call(Call::Delete(id.clone()));
        } else {
            self.call(Call::ListPrivateRoutes(id.clone()));
        }
    }

    /// It keeps all its rules, but for those of a hostname that gains a guard in the move. Whoever comes
    /// back to it must adopt it anew.
    fn vacate(&mut self, id: &TunnelId) {
        self.judge(Adoption::Undecided);
        let Some(remote) = self.known_config() else {
            return self.call(Call::Read {
                id: id.clone(),
                is_for_adoption: false,
            });
        };
        let Moving { hostnames, .. } = moving::find(id, &remote.rules, self.goal);
        let guarded = moving::gaining_a_guard(id, &remote.rules, &hostnames, self.goal);
        let implied = self
            .goal
            .proxy
            .leaving
            .iter()
            .filter(|rule| guarded.contains(&rule.hostname));
        let rules = moving::withdraw(
            &moving::spelled_out(&remote.rules, implied),
            &guarded,
            remote.rules.iter(),
        );
        self.steps.conclusions.push(Event::Planned {
            moving: hostnames.clone(),
            foreign: Size::default(),
        });
        match self.state.freshness {
            _ if rules == remote.rules => {}
            Freshness::JustRead => self.call(Call::Write(id.clone(), rules)),
            Freshness::Aging | Freshness::Stale => self.call(Call::Read {
                id: id.clone(),
                is_for_adoption: false,
            }),
        }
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
            self.steps.conclusions.push(Event::Judged(adoption));
        }
    }

    /// Nothing more is to be done about the rules: they are there, or the tunnel is not ours to write.
    fn settle(&mut self) {
        self.steps
            .conclusions
            .push(Event::Settled(self.goal.clone()));
    }

    fn call(&mut self, call: Call) {
        self.steps.calls.push(call);
    }
}

impl<'a> Decision<'a> {
    fn known_config(&self) -> Option<&'a Config> {
        self.state
            .remote
            .as_ref()
            .filter(|_| self.state.freshness != Freshness::Stale)
    }
}

fn size(rules: &Rules) -> Size {
    Size {
        rules: rules.len(),
        bytes: rules.iter().map(|rule| json_length(rule) + ",".len()).sum(),
        expressions: 0,
    }
}
