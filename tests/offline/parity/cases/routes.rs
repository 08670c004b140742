//! Which backend a request reaches, and what the visitor gets where it reaches none.

use super::{HOST_SPELLING, OWN_ANSWER};
use crate::parity::{
    backend::Act,
    case::{Case, write},
};

/// What the proxy's own answers have, beside their length and their body.
const OWN_HEADERS: [&str; 3] = [
    "+< Cloudflare-Cdn-Cache-Control: no-store",
    "+< Content-Type: text/plain; charset=utf-8",
    "+< Date: now",
];

fn own_answer(case: Case, status: &str, changes: &[&'static str]) -> Case {
    case.status(status)
        .differs(OWN_ANSWER, &[&OWN_HEADERS, changes].concat())
}

pub fn not_found(case: Case) -> Case {
    let changes = ["+< Content-Length: 14", "+< body 404 Not Found\n"];
    own_answer(case, "404", &changes)
}

pub fn hosts() -> Vec<Case> {
    let renamed = |name| {
        Case::get(name)
            .host("renamed.example.com")
            .shows("> Host: inner.test")
            .shows("> X-Forwarded-Host: renamed.example.com")
    };
    let respelt = |host, line| {
        let changes = [
            "+> GET / HTTP/1.1",
            "+> Accept-Encoding: br, gzip",
            "+> Cf-Connecting-Ip: 203.0.113.7",
            line,
            "+> X-Forwarded-For: 203.0.113.7",
            "+> X-Forwarded-Proto: https",
            "-< 404",
            "+< 204",
            "+< Date: Thu, 01 Jan 2026 00:00:00 GMT",
        ];
        Case::get(&format!("the host {host}"))
            .host(host)
            .reply("204 No Content", "\r\n")
            .status("404")
            .differs(HOST_SPELLING, &changes)
    };
    vec![
        Case::get("a host with a port")
            .host("web.example.com:8443")
            .shows("> Host: web.example.com:8443"),
        renamed("httpHostHeader"),
        renamed("httpHostHeader, and a visitor's own forwarded host")
            .header("x-forwarded-host", "other.test"),
        respelt("Web.Example.com", "+> Host: Web.Example.com"),
        respelt("web.example.com.", "+> Host: web.example.com."),
        Case::new("an encoded prefix", "GET", "/p%75blic/a").host("narrow.example.com"),
    ]
}

pub fn backends() -> Vec<Case> {
    vec![
        Case::get("noTLSVerify").host("tls.example.com"),
        Case::get("a certificate that is its own CA").host("own-ca.example.com"),
    ]
}

pub fn failures() -> Vec<Case> {
    let narrow =
        |target| Case::new(&format!("the path {target}"), "GET", target).host("narrow.example.com");
    let bad_request = |case| {
        let changes = ["+< Content-Length: 16", "+< body 400 Bad Request\n"];
        own_answer(case, "400", &changes)
    };
    let bad_gateway = |case| {
        let changes = ["+< Content-Length: 16", "+< body 502 Bad Gateway\n"];
        own_answer(case, "502", &changes)
    };
    vec![
        not_found(Case::get("an unknown host").host("other.example.com")),
        not_found(narrow("/admin")),
        bad_request(narrow("/public/../admin")),
        bad_request(narrow("/public/%2e%2e/admin")),
        bad_gateway(
            Case::get("a response that is not HTTP")
                .backend([write("SSH-2.0\r\n\r\n"), Act::Drain]),
        ),
        bad_gateway(
            Case::post("no response")
                .body("order")
                .backend([Act::ReadBody, Act::Close]),
        ),
        own_answer(
            Case::get("a dead backend").host("dead.example.com"),
            "502",
            &[
                "-< 502",
                "+< 503",
                "+< Content-Length: 24",
                "+< body 503 Service Unavailable\n",
            ],
        ),
    ]
}
