//! cloudflared's ingress rules: what they are, how they match, which lists it accepts, and when two are the same.

mod dialect;
pub mod expression;
mod origin_request;
mod rule;
mod size;
mod validate;

pub use origin_request::OriginRequest;
pub use rule::{EVERY_PATH, Rule, Rules, Undecided, first_match};
pub use size::{Size, json_length};
pub use validate::validate;
