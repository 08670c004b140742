//! Every case, and the rows of the manual's table by which some of them differ.

mod calls;
mod replies;
mod requests;
mod routes;
mod streams;

use super::case::Case;

const OWN_ANSWER: &str = "No backend's answer";
const RAW_QUERY: &str = "A query with a raw `\"`, `<`, `>` or Latin-1 byte";
const HOST_SPELLING: &str = "A `Host` with capitals or a final dot";
const EMPTY_BODY: &str = "An empty body, on port 2002";
const UNCHUNKED: &str = "`disableChunkedEncoding`, and a body of no stated length";
const HOP_BY_HOP: &str = "Hop-by-hop headers";
const NEEDLESS_LENGTH: &str = "A 204 or 304 with a `Content-Length`";
const NO_DATE: &str = "A response with no `Date`";
const SPACE_IN_NAME: &str = "A space in the name of a response header";
const GRPC_STATUS: &str = "A gRPC call that fails before its first message";
const LENGTH_AND_TRAILERS: &str = "An HTTP/2 backend's response with both a length and trailers";
const LONG_TRAILERS: &str = "Trailers of more than 4 KiB";

pub fn all() -> Vec<Case> {
    let groups = [
        requests::methods(),
        requests::targets(),
        requests::headers(),
        requests::bodies(),
        replies::ordinary(),
        replies::sloppy(),
        replies::trailers(),
        routes::hosts(),
        routes::backends(),
        routes::failures(),
        streams::early_answers(),
        streams::conversations(),
        calls::shapes(),
        calls::endings(),
    ];
    groups.into_iter().flatten().collect()
}

/// A mebibyte in which a lost or misplaced part shows.
fn large_text() -> String {
    (0..1 << 17).map(|number| format!("{number:7} ")).collect()
}
