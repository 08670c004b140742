//! The one place that knows what cloudflared cannot do. It matches on hostname and path alone, and sends
//! each rule to one origin. So a table becomes its rules only once it is [`restrict`]ed, and is otherwise
//! left to the proxy.

mod ambiguity;
mod direct;
mod origin;
mod origin_request;
mod pattern;
mod restrict;
mod to_proxy;

use std::collections::BTreeSet;

pub use origin::unverifiable;
pub use origin_request::origin_defaults;
pub use pattern::{covering_path, path_pattern};
pub use restrict::{Restriction, ignored_field, restrict};

use super::{plane::Plane, resolve::Binding};
use crate::{
    cloudflared::{Rules, Size},
    routing::{Hostname, Table},
};

/// The rules that serve a table. The last takes every request.
pub fn lower(table: &Table, plane: Plane, unmanaged: &BTreeSet<Hostname>) -> Rules {
    match plane {
        Plane::Proxy => to_proxy::rules(table, unmanaged),
        Plane::Direct(_) => direct::rules(table),
    }
}

/// What a binding's rules would take of the config, if it were alone there.
pub fn estimate(binding: &Binding, plane: Plane, unmanaged: &BTreeSet<Hostname>) -> Size {
    match plane {
        Plane::Proxy => to_proxy::estimate(binding, unmanaged),
        Plane::Direct(_) => direct::estimate(binding),
    }
}
