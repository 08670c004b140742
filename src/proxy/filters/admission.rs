//! What a login service's 200 adds to the request, and to the visitor's response.

use std::time::Duration;

use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{CONTENT_ENCODING, CONTENT_TYPE, HOST, SET_COOKIE, TRAILER},
};
use http_body_util::BodyExt;
use hyper::body::Body as _;
use tokio::time::timeout;

use super::headers::{look_alike, remove_where};
use crate::{
    proxy::{body::Body, hops::is_framing},
    routing::FieldName,
};

const DRAIN_TIME: Duration = Duration::from_secs(1);
const OF_ITS_OWN_BODY: [HeaderName; 3] = [CONTENT_TYPE, CONTENT_ENCODING, TRAILER];

pub struct Admission {
    /// The headers that come from the service or not at all.
    names: Vec<HeaderName>,
    pub verdict: HeaderMap,
}

impl Admission {
    /// With none `listed`, all of the verdict's headers count.
    pub fn new(listed: &[FieldName], verdict: HeaderMap) -> Self {
        let names = if listed.is_empty() {
            let all = verdict.keys();
            all.filter(|name| !OF_ITS_OWN_BODY.contains(name))
                .cloned()
                .collect()
        } else {
            listed.iter().map(|name| (**name).clone()).collect()
        };
        Self::of(names, verdict)
    }

    pub fn of(mut names: Vec<HeaderName>, verdict: HeaderMap) -> Self {
        names.retain(|name| name != HOST && name != SET_COOKIE && !is_framing(name));
        Self { names, verdict }
    }

    /// Puts the service's headers in place of any that the visitor sent.
    pub fn stamp(&self, request: &mut HeaderMap) {
        remove_where(request, |sent| {
            self.names.iter().any(|name| look_alike(name, sent))
        });
        for (name, value) in &self.verdict {
            if self.names.contains(name) {
                request.append(name, value.clone());
            }
        }
    }

    /// For the visitor, whose session the service may have renewed.
    pub fn cookies(&self) -> impl Iterator<Item = HeaderValue> {
        self.verdict.get_all(SET_COOKIE).into_iter().cloned()
    }
}

/// Reads the unused body of a verdict, so that its connection can be used again.
pub fn drain(mut body: Body) {
    if !body.is_end_stream() {
        tokio::spawn(timeout(DRAIN_TIME, async move {
            while let Some(Ok(_)) = body.frame().await {}
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(lines: &[(&str, &str)]) -> HeaderMap {
        let parse = |line: &(&str, &str)| (line.0.parse().unwrap(), line.1.parse().unwrap());
        lines.iter().map(parse).collect()
    }

    #[test]
    fn a_visitor_cannot_forge_a_listed_header_in_any_spelling() {
        let forged = ["x-user", "x_user", "x-role", "x.role", "x~role"];
        let mut request = headers(&forged.map(|name| (name, "root")));
        request.extend(headers(&[("x_users", "2")]));
        let listed = ["x-user", "x-role"].map(|name| FieldName::parse(name).unwrap());
        let verdict = headers(&[("x-user", "ann"), ("x-unlisted", "1")]);
        Admission::new(&listed, verdict).stamp(&mut request);
        assert_eq!(request, headers(&[("x-user", "ann"), ("x_users", "2")]));
    }

    #[test]
    fn with_no_list_all_is_copied_but_the_host_cookies_and_what_describes_a_body() {
        let verdict = headers(&[
            ("x-user", "ann"),
            ("host", "b.com"),
            ("set-cookie", "session=2"),
            ("content-length", "2"),
            ("content-type", "text/plain"),
        ]);
        let mut request = headers(&[("x_user", "root")]);
        Admission::new(&[], verdict).stamp(&mut request);
        assert_eq!(request, headers(&[("x-user", "ann")]));
    }
}
