//! URLRewrite.

use http::{HeaderValue, Request, StatusCode, header::HOST};

use super::path;
use crate::{
    proxy::original_url::OriginalUrl,
    routing::{PathMatch, filter::Rewrite},
};

/// A new path is made from the visitor's, so a backend's rewrite replaces the rule's.
pub fn apply<B>(
    rewrite: &Rewrite,
    matched: &PathMatch,
    visit: &OriginalUrl,
    request: &mut Request<B>,
) -> Result<(), StatusCode> {
    if let Some(hostname) = &rewrite.hostname {
        let host = HeaderValue::from_str(hostname.as_str());
        let host = host.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
        request.headers_mut().insert(HOST, host);
    }
    if let Some(change) = &rewrite.path {
        let target = path::change(change, matched, &visit.target);
        *request.uri_mut() = target.ok_or(StatusCode::BAD_REQUEST)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::routing::{Hostname, filter::PathChange};

    fn rewritten(url: &str) -> Result<Request<()>, StatusCode> {
        let rewrite = Rewrite {
            hostname: Some(Hostname::lenient("b.com")),
            path: Some(PathChange::Prefix("/new".into())),
        };
        let mut request = Request::new(());
        apply(
            &rewrite,
            &PathMatch::prefix("/old"),
            &OriginalUrl::of(url),
            &mut request,
        )?;
        Ok(request)
    }

    #[test]
    fn the_host_and_path_change_and_the_query_stays() {
        let request = rewritten("http://a.com:8080/old/x?q").unwrap();
        assert_eq!(request.headers()[HOST], "b.com");
        assert_eq!(request.uri(), "/new/x?q");
    }

    #[test]
    fn a_path_that_climbs_is_a_bad_request() {
        let refused = rewritten("http://a.com/old/../x").unwrap_err();
        assert_eq!(refused, StatusCode::BAD_REQUEST);
    }
}
