//! ingress-nginx's annotations, read into the filters and guards that routes have.
//!
//! `catalogue` has each annotation's class, and `reader` notes what cannot be served. `syntax`, `variables` and
//! `snippet` read nginx's own language.

mod answers;
mod backends;
mod canary;
pub mod catalogue;
mod guards;
mod limits;
mod reader;
mod rewrite;
mod snippet;
mod syntax;
pub mod variables;

use std::time::Duration;

use self::snippet::Snippets;
pub use self::{
    canary::Canary,
    reader::{Fault, Reader, switch},
    rewrite::Rewrite,
    snippet::{Location, decides},
};
use super::{ask::Ask, route::binding::PlainHttp};
use crate::{api::origin::OriginSettingsSpec, routing::filter::Filter};

/// What one Ingress asks for.
#[derive(Default)]
pub struct Annotated {
    /// For each of its paths, in order.
    pub asks: Vec<Ask>,
    pub rewrite: Option<Rewrite>,
    pub uses_regex: bool,
    pub origin: OriginSettingsSpec,
    pub needs_http2: bool,
    pub silence: Option<Duration>,
    pub plain_http: Option<PlainHttp>,
    /// For all paths of its hosts.
    pub app_root: Option<Filter>,
    pub host_filters: Vec<Filter>,
    pub locations: Vec<Location>,
    pub aliases: Vec<String>,
    pub has_www_twin: bool,
    pub canary: Option<Canary>,
}

/// The filters come in nginx's order: what answers at once, limits, guards, and then what the backend gets.
pub fn read(reader: &mut Reader<'_>) -> Annotated {
    let snippets = Snippets::read(reader);
    let (scope, of_paths) = (&snippets.scope, snippets.of_paths);
    let mut annotated = Annotated {
        uses_regex: reader.switch("use-regex") == Some(true),
        canary: canary::read(reader),
        ..Annotated::default()
    };
    annotated.asks = of_paths.answers.into_iter().map(Ask::Filter).collect();
    answers::read(reader, scope, &mut annotated);
    let limits = limits::read(reader).into_iter().map(Filter::from);
    annotated.asks.extend(limits.map(Ask::Filter));
    let guards = guards::read(reader, scope, of_paths.ranges, snippets.of_login);
    annotated.asks.extend(guards);
    backends::read(reader, scope, &mut annotated);
    let edits = of_paths.edits.into_iter().map(Ask::Filter);
    annotated.asks.extend(edits);
    (annotated.host_filters, annotated.locations) = snippets.of_host.into_host_filters();
    annotated
}
