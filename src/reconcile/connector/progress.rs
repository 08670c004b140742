//! How far a Deployment's roll-out has come, by its status.

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Progress {
    pub ready_replicas: u32,
    observed_generation: i64,
    replicas: u32,
    updated_replicas: u32,
    /// Older clusters do not count them.
    terminating_replicas: u32,
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
    reason: String,
    message: String,
}

impl Progress {
    fn pods(&self) -> u32 {
        self.replicas.saturating_add(self.terminating_replicas)
    }

    /// Whether every pod is of this generation's template.
    pub fn is_rolled_out(&self, generation: i64) -> bool {
        let is_new = generation == 1 && self.pods() == 0;
        is_new || (self.observed_generation >= generation && self.updated_replicas == self.pods())
    }

    /// Why the roll-out cannot finish. Pods that cannot be created also miss the deadline, and say more.
    pub fn obstacle(&self) -> Option<String> {
        let find = |kind: &str, status: &str| {
            let mut conditions = self.conditions.iter();
            conditions.find(|it| it.r#type == kind && it.status == status)
        };
        let Condition {
            reason, message, ..
        } = find("ReplicaFailure", "True").or_else(|| find("Progressing", "False"))?;
        Some(format!("{reason}: {}", message.trim_end_matches('.')))
    }
}
