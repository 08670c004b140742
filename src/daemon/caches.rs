//! Keeps the snapshot in step with the watches. A failing watch leaves its objects as they were.

use std::collections::{BTreeMap, HashSet};

use crate::{
    api::{Key, Kind, Name},
    cluster::watch::{self, Event},
    snapshot::{Change, Snapshot},
    telemetry::Counters,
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
        let are_routes_current = self.is_current(Kind::HttpRoute);
        let state = self.states.entry(kind).or_default();
        let mut gone = Vec::new();
        match event {
            Event::Put(raw) => {
                let key = Key {
                    kind,
                    name: raw.metadata.qualified_name(kind),
                };
                state.unseen.remove(&key.name);
                let change = self.snapshot.insert(kind, *raw);
                return vec![(key, change)];
            }
            Event::Deleted(raw) => gone.push(raw.metadata.qualified_name(kind)),
            Event::ListBegan => {
                state.unseen = self
                    .snapshot
                    .all(kind)
                    .map(|object| object.meta.name.clone())
                    .collect()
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
            Event::Failed(error) => {
                let is_unserved = kind.is_optional() && error.code == 404;
                let is_withheld = kind.may_be_withheld() && error.code == 403;
                // Other objects that were listed once are served on. A new policy that we cannot see would leave its route open.
                let fails_alone = !is_unserved && state.trouble.is_some() && are_routes_current;
                let hides_policies = kind == Kind::AccessPolicy && (is_withheld || fails_alone);
                if hides_policies || (is_withheld && !state.is_filled) {
                    self.snapshot.withheld.insert(kind);
                } else if is_unserved {
                    self.snapshot.withheld.remove(&kind);
                }
                let is_optional = is_unserved || is_withheld;
                let trouble = watch::explain(kind, &error);
                if state.trouble.as_ref() != Some(&trouble) {
                    if is_unserved {
                        tracing::info!(%kind, "the cluster does not serve {}", kind.crd_name())
                    } else {
                        tracing::warn!(%kind, "{trouble}")
                    }
                }
                self.errors
                    .get_or_create(&[("kind", kind.name().to_owned())])
                    .inc_by(u64::from(!is_optional));
                state.is_filled |= is_optional;
                state.is_current = is_optional;
                state.trouble = Some(trouble);
            }
        }
        let keys = gone.into_iter().map(|name| Key { kind, name });
        keys.map(|key| (key.clone(), self.snapshot.remove(&key)))
            .collect()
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
        unfilled
            .map(|(kind, state)| {
                state
                    .trouble
                    .clone()
                    .unwrap_or_else(|| format!("listing {}", kind.plural()))
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{cluster::request::Error, telemetry::Counters};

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
