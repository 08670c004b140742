//! Keeps the snapshot in step with the watches. A failing watch leaves its objects as they were.

use std::collections::{BTreeMap, HashSet};

use crate::{
    api::{
        Key, Kind, Name,
        snapshot::{Change, Snapshot},
    },
    cluster::{
        request::Error,
        watch::{self, Event},
    },
    process::telemetry::Counters,
};

pub struct Caches {
    pub snapshot: Snapshot,
    states: BTreeMap<Kind, State>,
    errors: Counters<1>,
}

#[derive(Default)]
struct State {
    is_filled: bool,
    /// The watch runs, or the kind is one that we can do without.
    is_current: bool,
    /// During a list: the cached objects that it has not shown yet.
    unseen: HashSet<Name>,
    trouble: Option<String>,
}

/// Why a kind cannot be watched. We can do without it, unless that is a fault.
#[derive(Clone, Copy, PartialEq)]
enum Cause {
    NotServed,
    Forbidden,
    Fault,
}

impl Caches {
    pub fn new(errors: Counters<1>) -> Self {
        Self {
            snapshot: Snapshot::default(),
            states: Kind::ALL.map(|kind| (kind, State::default())).into(),
            errors,
        }
    }

    /// Applies an event, and returns the objects that it changed.
    pub fn apply(&mut self, kind: Kind, event: Event) -> Vec<(Key, Change)> {
        let state = self.states.entry(kind).or_default();
        let mut gone = Vec::new();
        match event {
            Event::Put(raw) => {
                let name = raw.metadata.qualified_name(kind);
                state.unseen.remove(&name);
                return vec![(Key { kind, name }, self.snapshot.insert(kind, *raw))];
            }
            Event::Deleted(raw) => gone.push(raw.metadata.qualified_name(kind)),
            Event::ListBegan => {
                let cached = self.snapshot.all(kind);
                state.unseen = cached.map(|object| object.meta.name.clone()).collect();
            }
            Event::ListEnded(_) => {
                gone.extend(std::mem::take(&mut state.unseen));
                self.snapshot.withheld.remove(&kind);
                state.is_filled = true;
                state.is_current = false;
            }
            Event::Expired => state.is_current = false,
            Event::Running => {
                self.snapshot.withheld.remove(&kind);
                state.is_current = true;
                if state.trouble.take().is_some() {
                    tracing::info!(%kind, "the watch is running");
                }
            }
            Event::Failed(error) => self.fail(kind, &error),
        }
        let keys = gone.into_iter().map(|name| Key { kind, name });
        keys.map(|key| (key.clone(), self.snapshot.remove(&key)))
            .collect()
    }

    fn fail(&mut self, kind: Kind, error: &Error) {
        let cause = match error.code {
            404 if kind.is_optional() => Cause::NotServed,
            403 if kind.may_be_withheld() => Cause::Forbidden,
            _ => Cause::Fault,
        };
        let are_routes_current = self.is_current(Kind::HttpRoute);
        let state = self.states.entry(kind).or_default();

        // Other objects that were listed once are served on. A new policy that we cannot see would leave its route open.
        let is_policy = kind.is_guard();
        let keeps_failing_alone = state.trouble.is_some() && are_routes_current;
        let withheld = &mut self.snapshot.withheld;
        match cause {
            // Its CRD can come long before the next try.
            Cause::NotServed if kind.guards_any_class() => withheld.insert(kind),
            Cause::NotServed => withheld.remove(&kind),
            Cause::Forbidden if is_policy || !state.is_filled => withheld.insert(kind),
            Cause::Fault if is_policy && keeps_failing_alone => withheld.insert(kind),
            Cause::Forbidden | Cause::Fault => false,
        };

        let trouble = watch::explain(kind, error);
        if state.trouble.as_ref() != Some(&trouble) {
            if cause == Cause::NotServed {
                tracing::info!(%kind, "the cluster does not serve {}", kind.crd_name());
            } else {
                tracing::warn!(%kind, "{trouble}");
            }
        }
        let is_fault = cause == Cause::Fault;
        let labels = [("kind", kind.name().to_owned())];
        self.errors.get_or_create(&labels).inc_by(is_fault.into());
        state.is_filled |= !is_fault;
        state.is_current = !is_fault;
        state.trouble = Some(trouble);
    }

    pub fn is_current(&self, kind: Kind) -> bool {
        self.states.get(&kind).is_some_and(|state| state.is_current)
    }

    /// Whether no cache is behind the cluster.
    pub fn are_current(&self) -> bool {
        self.states.values().all(|state| state.is_current)
    }

    /// One line for each cache that has never been filled.
    pub fn missing(&self) -> Vec<String> {
        let unfilled = self.states.iter().filter(|(_, state)| !state.is_filled);
        let line = |(kind, state): (&Kind, &State)| match &state.trouble {
            Some(trouble) => trouble.clone(),
            None => format!("listing {}", kind.plural()),
        };
        unfilled.map(line).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn policies_are_withheld_once_their_watch_alone_keeps_failing() {
        let mut caches = Caches::new(Counters::default());
        let is_withheld_after_failure = |caches: &mut Caches| {
            caches.apply(Kind::AccessPolicy, Event::Failed(Error::timed_out()));
            caches.snapshot.withheld.contains(&Kind::AccessPolicy)
        };
        caches.apply(Kind::HttpRoute, Event::Running);
        assert!(!is_withheld_after_failure(&mut caches));
        caches.apply(Kind::HttpRoute, Event::Expired);
        assert!(!is_withheld_after_failure(&mut caches));
        caches.apply(Kind::HttpRoute, Event::Running);
        assert!(is_withheld_after_failure(&mut caches));
        caches.apply(Kind::AccessPolicy, Event::Running);
        assert!(caches.snapshot.withheld.is_empty());
    }
}
