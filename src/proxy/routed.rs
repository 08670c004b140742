//! Finds the rule for a request.

use std::sync::Arc;

use http::{Request, StatusCode};
use percent_encoding::percent_decode_str;

use super::original_url::OriginalUrl;
use crate::routing::{self, Hostname, Matcher, Rule, Verdict};

/// What a request keeps of the table, which can be replaced and freed while it waits.
pub struct Routed {
    pub rule: Arc<Rule>,
    pub matched: usize,
    pub varies_by_header: bool,
}

pub enum Unrouted {
    NeedsHttps,
    Refused(StatusCode),
}

/// Also gives the pattern under which the rule was found.
pub fn route<'m, B>(
    matcher: &'m Matcher,
    visit: &OriginalUrl,
    request: &Request<B>,
) -> Result<(Routed, &'m Hostname), Unrouted> {
    let sent = visit.target.path();
    let asked = routing::Request {
        scheme: visit.scheme,
        host: &visit.host,
        port: visit.port,
        path: &percent_decode_str(sent).decode_utf8_lossy(),
        query: visit.target.query().unwrap_or_default(),
        method: request.method().as_str(),
        headers: request.headers(),
    };
    match matcher.judge(&asked, sent) {
        Verdict::Serve(found) => {
            let routed = Routed {
                rule: found.rule.clone(),
                matched: found.entry.matched,
                varies_by_header: found.varies_by_header,
            };
            Ok((routed, found.hostname))
        }
        Verdict::RedirectToHttps => Err(Unrouted::NeedsHttps),
        Verdict::AmbiguousPath => Err(Unrouted::Refused(StatusCode::BAD_REQUEST)),
        Verdict::NotFound => Err(Unrouted::Refused(StatusCode::NOT_FOUND)),
    }
}
