//! What a rule does to a request and its response. Each filter has a file, and `chain` runs them.

mod admission;
mod chain;
mod claims;
mod cors;
mod external_auth;
mod headers;
mod mirror;
mod path;
mod private;
mod redirect;
mod rewrite;

pub use chain::Chain;
pub use cors::answer_preflight;
pub use mirror::Mirrors;
pub use redirect::to_https as redirect_to_https;
