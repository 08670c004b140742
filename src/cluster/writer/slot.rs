//! One object's intent, with what the writer has learned from trying it.

use std::time::Duration;

use tokio::time::Instant;

use crate::{
    api::{AnyObject, Key, snapshot::Snapshot},
    cluster::{
        intent::{Intent, Verb},
        request::Error,
    },
    process::retry::Retry,
    status::Status,
};

/// How long a route's status waits for Cloudflare, so that it is written once.
const PATIENCE: Duration = Duration::from_secs(3);
/// An intent that keeps needing writes, each within [`FIGHT_WINDOW`] of the last, is being undone by someone. After
/// this many it backs off.
const FAIR_WRITES: u8 = 5;
const FIGHT_WINDOW: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Slot {
    pub intent: Intent,
    /// Absent if there was no object.
    basis: Option<Basis>,
    /// The object has not changed since its basis was compared, which spares each plan a look-up.
    is_basis_current: bool,
    /// The rounds of planning that last named this object, and that last changed its intent.
    pub named_in: u64,
    pub changed_in: u64,
    /// The version that our last write left. If that still differs from the intent, the API server or a webhook wants
    /// it so, and writing again would change nothing.
    pub settled: Option<Version>,
    pub retry: Retry,
    pub failure: Option<Error>,
    patient_until: Option<Instant>,
    recent_writes: u8,
    last_write: Option<Instant>,
}

/// What an intent was decided for. It is void for any other uid or generation, until a resync decides again.
struct Basis {
    uid: Box<str>,
    generation: i64,
}

/// An object's version, as far as one kind of write is concerned.
#[derive(PartialEq)]
pub struct Version(Verb, String);

impl Version {
    /// Others keep writing a Deployment's status, so an applied object goes by its generation where it has one.
    pub fn new(verb: Verb, resource_version: &str, generation: i64) -> Self {
        match verb {
            Verb::Apply if generation > 0 => Self(verb, generation.to_string()),
            _ => Self(verb, resource_version.to_owned()),
        }
    }
}

impl Slot {
    /// Returns whether the intent is news.
    pub fn intend(&mut self, key: &Key, intent: Intent, snapshot: &Snapshot, round: u64) -> bool {
        self.named_in = round;
        if self.intent == intent && (self.is_basis_current || self.is_based_on(snapshot.get(key))) {
            self.is_basis_current = true;
            return false;
        }
        let is_provisional = intent.status.as_ref().is_some_and(Status::is_provisional);
        let patient_until = is_provisional.then(|| {
            self.patient_until
                .unwrap_or_else(|| Instant::now() + PATIENCE)
        });
        let failure = self.failure.take();
        *self = Self {
            intent,
            basis: snapshot.get(key).map(|live| Basis {
                uid: live.meta.uid.as_str().into(),
                generation: live.meta.generation,
            }),
            is_basis_current: true,
            named_in: round,
            changed_in: round,
            patient_until,
            failure,
            ..Self::default()
        };
        true
    }

    pub fn note_object_changed(&mut self) {
        self.is_basis_current = false;
    }

    pub fn is_based_on(&self, live: Option<&AnyObject>) -> bool {
        let basis = self.basis.as_ref().map(|it| (&*it.uid, it.generation));
        basis == live.map(|it| (it.meta.uid.as_str(), it.meta.generation))
    }

    pub fn patient_until(&self) -> Option<Instant> {
        self.patient_until
            .filter(|until| self.intent.action.is_none() && *until > Instant::now())
    }

    pub fn count_write(&mut self) {
        let now = Instant::now();
        let last = self.last_write.replace(now);
        if last.is_none_or(|last| now - last > FIGHT_WINDOW) {
            self.recent_writes = 0;
            self.retry.reset();
        }
        self.recent_writes = self.recent_writes.saturating_add(1);
        if self.recent_writes > FAIR_WRITES {
            self.retry.fail();
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use testbed::objects::{With, service};

    use super::*;
    use crate::{
        api::{Kind, Name},
        cluster::Finalizer,
    };

    #[test]
    fn the_same_intent_is_news_for_another_uid_or_generation() {
        let key = Key::new(Kind::Service, &Name::new("shop", "api"));
        let (mut slot, mut snapshot) = (Slot::default(), Snapshot::default());
        for (uid, generation, is_news) in [
            ("a", 1, true),
            ("a", 1, false),
            ("a", 2, true),
            ("b", 2, true),
        ] {
            let object = service("shop/api")
                .with(json!({"metadata": {"uid": uid, "generation": generation}}));
            snapshot.insert(key.kind, serde_json::from_str(&object.to_string()).unwrap());
            slot.note_object_changed();
            assert_eq!(slot.is_based_on(snapshot.get(&key)), !is_news);
            let intent = || Intent {
                finalizer: Some(Finalizer::Present("ours")),
                ..Intent::default()
            };
            assert_eq!(slot.intend(&key, intent(), &snapshot, 1), is_news);
            assert!(slot.is_based_on(snapshot.get(&key)));
            assert!(!slot.intend(&key, intent(), &snapshot, 2));
        }
    }
}
