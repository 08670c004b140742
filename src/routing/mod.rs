//! The routing table, and the one matcher that serves it. It knows neither Kubernetes nor Cloudflare.
//!
//! A [`Table`] lists, for each hostname pattern, the matches to try in order. Each [`Match`] belongs to
//! a [`Rule`], which has a guard, filters and weighted backends.

pub mod affinity;
pub mod check;
mod compact;
mod expression;
pub mod filter;
mod guard;
mod header;
mod hostname;
pub mod limit;
mod matcher;
mod matches;
pub mod network;
mod origin;
mod path;
pub mod ports;
mod reading;
mod request;
mod rule;
mod table;
pub mod template;
pub mod users;
pub mod versioned;

pub use expression::{DEEPEST_PATTERN, Expression, search};
pub use guard::Access;
pub use header::{FieldName, FieldValue};
pub use hostname::{Breadth, Hostname, HostnameMap, ascii_domain};
pub use matcher::{Found, Matcher, Verdict};
pub use matches::{Conditions, Match, Place, Precedence, TextMatch};
pub use origin::{
    AltName, Dial, KeyPair, Origin, OriginOptions, Port, Roots, Scheme, Stream, Verification,
};
pub use path::{CallPart, PathMatch};
pub use reading::{climbs, is_ambiguous, readings};
pub use request::Request;
pub use rule::{Action, Backend, Retry, RouteKind, Rule, RuleId, Timeouts};
pub use table::{Entry, Host, Table, Unmatched, Variant};
