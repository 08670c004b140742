//! The last stage, and the one place that knows what cloudflared cannot do. It matches on hostname and
//! path alone, and sends each rule to one origin. What it cannot do goes to the proxy, or is refused.

mod ambiguity;
mod awaited;
mod budget;
mod dns;
mod exact;
mod origin_request;
mod pattern;
mod plan;
mod restrict;
mod rules;
mod template;
mod weight;

pub use awaited::awaited_paths;
pub use budget::{Budget, Limit, Load};
pub use dns::dns_names;
pub use exact::unverifiable;
pub use pattern::path_pattern;
pub use restrict::{ignored_field, restrict};
pub use rules::{Lowered, frozen_claims, lower, status_rule_size};
