//! How a visitor can spell a request.

use super::{EMPTY_BODY, HOP_BY_HOP, RAW_QUERY, UNCHUNKED, large_text};
use crate::parity::{
    backend::Act,
    case::{Case, response},
    rig::Hop,
};

const ZERO_LENGTH: &str = "+> Content-Length: 0";

/// cloudflared sends an empty body in chunks, unless its method seldom has one.
fn unchunked_over_http2(case: Case, instead: &[&'static str]) -> Case {
    let changes = [&["-> Transfer-Encoding: chunked"], instead].concat();
    case.differs(EMPTY_BODY, &changes).only_over(Hop::Http2)
}

pub fn methods() -> Vec<Case> {
    let methods = [
        "GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND", "PURGE",
    ];
    let mut cases = Vec::new();
    for method in methods {
        let case = |body| Case::new(&format!("{method} with {body}"), method, "/");
        cases.extend([
            match method {
                "POST" | "PUT" | "PATCH" => unchunked_over_http2(case("no body"), &[ZERO_LENGTH]),
                "PURGE" => unchunked_over_http2(case("no body"), &[]),
                _ => case("no body"),
            },
            case("a body").body("order").shows("> Content-Length: 5"),
            case("a body of no stated length")
                .body_of_no_length("order")
                .shows("> body order"),
        ]);
    }
    cases
}

pub fn targets() -> Vec<Case> {
    let as_sent = |target: &str| {
        Case::new(&format!("the target {target}"), "GET", target)
            .shows(&format!("> GET {target} HTTP/1.1"))
    };
    // The h2 crate refuses these before the proxy sees them.
    let escaped = |target, changes: [&'static str; 2]| {
        as_sent(target)
            .differs(RAW_QUERY, &changes)
            .not_over(Hop::Http2)
    };
    let untouched = [
        "/a%20b/caf%C3%A9/%e9",
        "/api/projects/team%2Fsite",
        "/a//b",
        "/a;b=1/c",
        "/a/./b",
        "/a%5Cb",
        "/a..b/..c",
        "/a:b@c,d=e+f!$&'()*~[]",
        "/?",
        "/?a=1&a=2&b=&c&d=%2f+%20;e",
        "/?a=%&b=%zz",
        "/?a={b}|[c]^`\\",
        "/?next=/../a?b",
    ];
    let mut cases = Vec::from(untouched.map(as_sent));
    cases.extend([
        escaped(
            r#"/?ids=["a"]"#,
            [
                r#"-> GET /?ids=["a"] HTTP/1.1"#,
                "+> GET /?ids=[%22a%22] HTTP/1.1",
            ],
        ),
        escaped(
            "/?q=<b>",
            ["-> GET /?q=<b> HTTP/1.1", "+> GET /?q=%3Cb%3E HTTP/1.1"],
        ),
        escaped(
            "/?q=café",
            ["-> GET /?q=café HTTP/1.1", "+> GET /?q=caf%E9 HTTP/1.1"],
        ),
        // The two bytes of é in UTF-8.
        as_sent("/?q=caf\u{c3}\u{a9}"),
        Case::new(
            "a long target",
            "GET",
            &format!("/?q={}", "a".repeat(16_000)),
        ),
    ]);
    cases
}

pub fn headers() -> Vec<Case> {
    let many = (0..300).fold(Case::get("many headers"), |case, number| {
        case.header(&format!("x-{number}"), "1")
    });
    vec![
        Case::get("the spelling of names")
            .header("x-api-key", "1")
            .header("x_under_score", "2")
            .header("x-b3-traceid", "3")
            .shows("> X-Api-Key: 1"),
        Case::get("a repeated header")
            .header("x-tag", "b")
            .header("accept", "*/*")
            .header("x-tag", "a"),
        Case::get("cookies")
            .header("cookie", "b=2; c=3")
            .header("cookie", "a=1")
            .shows("> Cookie: b=2; c=3; a=1"),
        Case::get("odd values")
            .header("x-empty", "")
            .header("x-name", "José\t\"J\""),
        Case::get("credentials")
            .header("authorization", "Bearer a")
            .header("proxy-authorization", "Basic Yg==")
            .header("user-agent", "test/1"),
        Case::get("what other proxies have said")
            .header("forwarded", "for=192.0.2.1")
            .header("via", "1.1 other")
            .header("x-forwarded-host", "other.test")
            .header("x-real-ip", "192.0.2.1"),
        Case::get("a wish for trailers").header("te", "trailers"),
        Case::get("a large header").header("x-token", &"a".repeat(60_000)),
        many,
        Case::get("hop-by-hop headers in a response")
            .reply(
                "200 OK",
                "Connection: X-Hop\r\nKeep-Alive: timeout=5\r\nX-Hop: 1\r\nContent-Length: 0\r\n\r\n",
            )
            .differs(
                HOP_BY_HOP,
                &["-< Connection: X-Hop", "-< Keep-Alive: timeout=5", "-< X-Hop: 1"],
            ),
    ]
}

pub fn bodies() -> Vec<Case> {
    let unchunked = |case: Case| case.host("unchunked.example.com");
    let last = || response("200 OK", "Connection: close\r\nContent-Length: 0\r\n\r\n");
    vec![
        Case::get("a GET, again and again").times(50),
        unchunked_over_http2(
            Case::post("a length of zero").header("content-length", "0"),
            &[ZERO_LENGTH],
        ),
        Case::post("every byte").body(Vec::from_iter(0..=u8::MAX)),
        Case::post("a large body").body(large_text()),
        Case::post("a large body of no stated length").body_of_no_length(large_text()),
        Case::post("a body that expects 100")
            .header("expect", "100-continue")
            .body("order"),
        unchunked(Case::get("no chunks, and no body")),
        unchunked(Case::post("no chunks, and a length")).body("order"),
        unchunked(Case::post("no chunks, and no length"))
            .body_of_no_length("order")
            .backend([Act::Await("order"), last(), Act::Drain])
            .differs(UNCHUNKED, &["+> Content-Length: 5"]),
    ]
}
