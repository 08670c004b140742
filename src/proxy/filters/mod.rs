//! What a rule does to a request and its response. Each filter has a file, and `chain` runs them.

mod admission;
mod background;
mod basic_auth;
mod chain;
mod check;
mod claims;
mod cors;
mod external_auth;
mod forward_auth;
mod headers;
mod limits;
mod mirror;
mod password;
mod path;
mod private;
mod rates;
mod redirect;
mod rewrite;
mod templated;
mod tools;

pub use basic_auth::Logins;
pub use chain::Chain;
pub use cors::answer_preflight;
pub use limits::Limiter;
pub use mirror::Mirrors;
pub use redirect::to_https as redirect_to_https;
pub use tools::Tools;
