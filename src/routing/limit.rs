//! How much one client may ask for. A limit is no guard: it admits everyone.

use std::{num::NonZeroU32, sync::Arc, time::Duration};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Limit {
    Rate(Rate, Meter),
    /// Of requests in flight.
    Concurrency(u32, Meter),
    /// In bytes.
    Body(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rate {
    pub requests: NonZeroU32,
    pub per: Duration,
    /// How many pass at once after a pause.
    pub burst: NonZeroU32,
}

/// What is counted together, for each client.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Meter {
    /// The object that asks for the limit.
    pub owner: Arc<str>,
    pub exempt: Vec<IpNet>,
    /// For a request past the limit.
    pub status: u16,
}
