//! Cloudflare's API: one [`Client`] for the process, and a [`Session`] for each user of a token.

pub mod access;
mod accounts;
mod client;
pub mod cloudflared;
mod dns;
mod error;
pub mod networks;
mod pacer;
mod tunnels;

pub use client::{Client, Permit, Session};
pub use dns::{BATCH_LIMIT, NewRecord, Record, Zone, ZoneIndex};
pub use error::{Error, ErrorKind};
pub use pacer::{Pace, Urgency};
pub use tunnels::Config;
