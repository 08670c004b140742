//! What a request must show before a rule serves it.

use serde::{Deserialize, Serialize};

/// A signed token of this team, for one of these audiences.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Access {
    pub team: String,
    /// With none, nobody is admitted.
    pub audiences: Vec<String>,
}

impl Access {
    /// Whether every request that this admits is admitted by `other` too.
    pub fn is_within(&self, other: &Self) -> bool {
        let is_shared = |audience| other.audiences.contains(audience);
        self.team == other.team && self.audiences.iter().all(is_shared)
    }
}
