//! Lays claims over a stored list of conditions. Those of other types stay as they are, and where they are.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::claim::WantedCondition;
use crate::api::finding::{Condition, ConditionType, Reason};

/// The CRDs' limit on a list of conditions.
const MOST_CONDITIONS: usize = 8;
const LONGEST_MESSAGE: usize = 8000;

/// What a condition is dated with.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub generation: i64,
    pub now: Option<Timestamp>,
}

impl Stamp {
    /// For an object from a file.
    pub const NONE: Self = Self {
        generation: 0,
        now: None,
    };
}

/// A condition that has turned bad, or has recovered.
pub type Transition = Condition;

pub fn merge(
    claims: &[WantedCondition],
    stored: &Value,
    stamp: Stamp,
    transitions: &mut Vec<Transition>,
) -> Value {
    let is_kept = |old: &&Value| {
        let ours = old["type"]
            .as_str()
            .and_then(|kind| kind.parse::<ConditionType>().ok());
        ours.is_none_or(|kind| claims.iter().any(|claim| claim.kind() == kind))
    };
    let stored = stored.as_array().into_iter().flatten();
    let mut list: Vec<Value> = stored.filter(is_kept).cloned().collect();
    for claim in claims {
        let position = list
            .iter()
            .position(|old| old["type"] == claim.kind().as_str());
        let old = position.and_then(|at| list.get(at)).unwrap_or(&Value::Null);
        let generation = old["observedGeneration"].as_i64();
        let new = match claim {
            _ if generation > Some(stamp.generation) => continue,
            WantedCondition::Kept(_) => continue,
            WantedCondition::KeptOr(_) if generation.is_some() => continue,
            WantedCondition::Presumed(_)
                if generation == Some(stamp.generation)
                    && old["reason"] != Reason::Pending.as_str() =>
            {
                continue;
            }
            WantedCondition::Is(new)
            | WantedCondition::Presumed(new)
            | WantedCondition::KeptOr(new) => new,
        };
        if is_news(old, new) {
            transitions.push(new.clone());
        }
        let value = stamped(new, old, stamp);
        match position.and_then(|at| list.get_mut(at)) {
            Some(slot) => *slot = value,
            None => list.push(value),
        }
    }
    list.truncate(MOST_CONDITIONS);
    list.into()
}

fn stamped(new: &Condition, old: &Value, stamp: Stamp) -> Value {
    let status: &str = new.status.into();
    let message: String = new.message.chars().take(LONGEST_MESSAGE).collect();
    let mut value = json!({"type": new.kind.as_str(), "status": status, "reason": new.reason.as_str(), "message": message});
    if let Some(now) = stamp.now {
        let since = old["lastTransitionTime"]
            .as_str()
            .filter(|_| old["status"] == status);
        value["lastTransitionTime"] = since
            .map_or_else(|| format!("{now:.0}"), str::to_owned)
            .into();
        value["observedGeneration"] = stamp.generation.into();
    }
    value
}

/// Starting up is no news: neither a first wait, nor the health that follows it.
fn is_news(old: &Value, new: &Condition) -> bool {
    let has_changed =
        old["status"] != <&str>::from(new.status) || old["reason"] != new.reason.as_str();
    let was_starting = old.is_null() || old["reason"] == Reason::Pending.as_str();
    let is_alarming = new.is_problem() && new.reason != Reason::NoReadyPods;
    has_changed && new.reason != Reason::Pending && (is_alarming || !was_starting)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::finding::Problem;

    fn stored(kind: &str, status: &str, generation: i64) -> Value {
        json!({"type": kind, "status": status, "reason": "Old", "observedGeneration": generation, "lastTransitionTime": "then"})
    }

    fn merged(claim: WantedCondition, old: Value) -> Value {
        merge(
            &[claim],
            &old,
            Stamp {
                generation: 2,
                now: Some(Timestamp::UNIX_EPOCH),
            },
            &mut Vec::new(),
        )
    }

    fn bad() -> Condition {
        Condition::reports(
            ConditionType::Programmed,
            &Problem::new(Reason::Frozen, "why"),
        )
    }

    #[test]
    fn what_is_not_known_is_left_as_it_stands() {
        for (claim, generation, expected) in [
            (WantedCondition::Is(bad()), 2, "Frozen"),
            (WantedCondition::Is(bad()), 3, "Old"),
            (WantedCondition::Presumed(bad()), 2, "Old"),
            (WantedCondition::Presumed(bad()), 1, "Frozen"),
            (WantedCondition::KeptOr(bad()), 1, "Old"),
            (WantedCondition::Kept(ConditionType::Programmed), 1, "Old"),
        ] {
            let list = merged(
                claim.clone(),
                json!([stored("Programmed", "True", generation)]),
            );
            assert_eq!(
                list[0]["reason"], expected,
                "{claim:?} over generation {generation}"
            );
        }
    }

    #[test]
    fn the_time_moves_only_with_the_status() {
        let time = |status| {
            merged(
                WantedCondition::Is(bad()),
                json!([stored("Programmed", status, 1)]),
            )[0]["lastTransitionTime"]
                .clone()
        };
        assert_eq!(
            [time("False"), time("True")],
            ["then", "1970-01-01T00:00:00Z"]
        );
    }

    #[test]
    fn foreign_conditions_stay_and_our_obsolete_ones_go() {
        let theirs = stored("example.com/Audited", "True", 1);
        let list = merged(
            WantedCondition::Is(bad()),
            json!([stored("PartiallyInvalid", "True", 1), theirs]),
        );
        assert_eq!(
            (&list[0], &list[1]["type"], &list[2]),
            (&theirs, &json!("Programmed"), &Value::Null)
        );
    }
}
