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
mod snippet;
mod syntax;
pub mod variables;

use std::time::Duration;

use self::snippet::Snippets;
pub use self::{
    canary::Canary,
    reader::{Fault, Reader, switch},
    snippet::Location,
};
use super::{ask::Ask, route::binding::PlainHttp};
use crate::{
    api::origin::OriginSettingsSpec,
    routing::{
        filter::Filter,
        template::{Piece, Template, Variable},
    },
};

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

pub struct Rewrite {
    pub target: Template,
    /// For the requests whose path it changes.
    pub prefix_header: Option<Filter>,
}

impl Rewrite {
    pub fn is_redirect(&self) -> bool {
        let has_scheme = matches!(
            self.target.0.first(),
            Some(Piece::Variable(Variable::Scheme))
        );
        has_scheme
            || ["http://", "https://"]
                .iter()
                .any(|it| self.target.start().starts_with(it))
    }

    /// ingress-nginx leaves a path alone that is its own target.
    pub fn changes(&self, path: &str) -> bool {
        self.target.as_text() != Some(path)
    }
}

/// The filters come in nginx's order: what answers at once, limits, guards, and then what the backend gets.
pub fn read(reader: &mut Reader<'_>) -> Annotated {
    let snippets = Snippets::read(reader);
    let mut annotated = Annotated {
        uses_regex: reader.switch("use-regex") == Some(true),
        canary: canary::read(reader),
        ..Annotated::default()
    };
    answers::read(reader, &snippets.scope, &mut annotated);
    let asks = &mut annotated.asks;
    asks.splice(..0, snippets.of_paths.answers.into_iter().map(Ask::Filter));
    asks.extend(
        limits::read(reader)
            .into_iter()
            .map(|it| Ask::Filter(it.into())),
    );
    asks.extend(guards::read(
        reader,
        &snippets.scope,
        snippets.of_paths.ranges,
        snippets.of_login,
    ));
    backends::read(reader, &snippets.scope, &mut annotated);
    annotated
        .asks
        .extend(snippets.of_paths.edits.into_iter().map(Ask::Filter));
    (annotated.host_filters, annotated.locations) = snippets.of_host.into_host_filters();
    annotated
}
