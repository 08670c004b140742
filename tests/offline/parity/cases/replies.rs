//! How a backend can spell a response.

use super::{NEEDLESS_LENGTH, NO_DATE, SPACE_IN_NAME, large_text};
use crate::parity::{
    backend::{Act, DATE},
    case::{Case, response, write},
};

const CHUNKS: &str = "Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n";

/// A 200 with no body. Each of `headers` ends its own line.
fn with_headers(name: &str, headers: &str) -> Case {
    Case::get(name).reply("200 OK", &format!("{headers}Content-Length: 0\r\n\r\n"))
}

pub fn ordinary() -> Vec<Case> {
    let head = |name| Case::new(name, "HEAD", "/");
    let large = large_text();
    let many: String = (0..300)
        .map(|number| format!("X-{number}: 1\r\n"))
        .collect();
    let mut cases = vec![
        head("HEAD")
            .reply("200 OK", "Content-Length: 1000\r\n\r\n")
            .shows("< Content-Length: 1000"),
        head("HEAD, with no length").reply("200 OK", "\r\n"),
        head("HEAD, of what is chunked").reply("200 OK", "Transfer-Encoding: chunked\r\n\r\n"),
        Case::get("204").reply("204 No Content", "\r\n"),
        Case::get("304")
            .header("if-none-match", "\"a\"")
            .reply("304 Not Modified", "ETag: \"a\"\r\n\r\n"),
        Case::get("304, with a length")
            .reply("304 Not Modified", "Content-Length: 1000\r\n\r\n")
            .differs(NEEDLESS_LENGTH, &["-< Content-Length: 1000"]),
        Case::get("204, with a length")
            .reply("204 No Content", "Content-Length: 0\r\n\r\n")
            .differs(NEEDLESS_LENGTH, &["-< Content-Length: 0"]),
        Case::get("a range").header("range", "bytes=1-2").reply(
            "206 Partial Content",
            "Content-Range: bytes 1-2/9\r\nContent-Length: 2\r\n\r\nbc",
        ),
        Case::get("a redirect").reply(
            "302 Found",
            "Location: http://web.default/a b\r\nContent-Length: 0\r\n\r\n",
        ),
        Case::get("early hints").backend([
            Act::ReadBody,
            write("HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n"),
            response("200 OK", "Content-Length: 0\r\n\r\n"),
        ]),
        Case::get("chunks")
            .reply("200 OK", &format!("{CHUNKS}\r\n"))
            .shows("< body abc"),
        Case::get("a compressed body").reply(
            "200 OK",
            "Content-Encoding: gzip\r\nContent-Length: 2\r\n\r\n\x1f\u{8b}",
        ),
        Case::get("a large response").reply(
            "200 OK",
            &format!("Content-Length: {}\r\n\r\n{large}", large.len()),
        ),
        with_headers(
            "cookies that are set",
            "Set-Cookie: b=2; Path=/\r\nVary: Origin\r\nset-cookie: a=1\r\nVary: Accept\r\n",
        )
        .shows("< Set-Cookie: a=1"),
        with_headers(
            "headers about caching",
            "Cache-Control: public, max-age=60\r\nCloudflare-CDN-Cache-Control: max-age=9\r\n",
        ),
        with_headers("odd values in a response", "X-Empty:\r\nX-Name: José\r\n"),
        with_headers("many headers in a response", &many),
        with_headers(
            "a large header in a response",
            &format!("X-Token: {}\r\n", "a".repeat(60_000)),
        ),
    ];
    for status in ["401 No", "404 No", "500 No", "502 No", "503 No", "799 Odd"] {
        let case = Case::get(&format!("the backend's {status}"));
        cases.push(case.reply(status, "Content-Length: 3\r\n\r\nwhy"));
    }
    cases
}

pub fn sloppy() -> Vec<Case> {
    let raw = |name, text: &str| Case::get(name).backend([Act::ReadBody, write(text)]);
    let old = format!("HTTP/1.0 200 OK\r\nDate: {DATE}\r\n\r\nabc");
    vec![
        with_headers("a folded header", "X-Long: a\r\n b\r\n").shows("< X-Long: a b"),
        with_headers("a space before a colon", "X-Name : a\r\n")
            .differs(SPACE_IN_NAME, &["-< X-Name : a", "+< X-Name: a"]),
        with_headers("a space within a name", "X Name: a\r\n")
            .differs(SPACE_IN_NAME, &["-< X Name: a"]),
        with_headers("a length given twice", "Content-Length: 0\r\n"),
        Case::get("no reason").reply("200", "Content-Length: 0\r\n\r\n"),
        Case::get("both chunks and a length")
            .reply("200 OK", &format!("Content-Length: 9\r\n{CHUNKS}\r\n")),
        Case::get("a chunk with an extension").reply(
            "200 OK",
            "Transfer-Encoding: chunked\r\n\r\n2;a=b\r\nab\r\n0\r\n\r\n",
        ),
        raw(
            "lines that end without a carriage return",
            &format!("HTTP/1.1 200 OK\nDate: {DATE}\nContent-Length: 2\n\nok"),
        ),
        raw("no date", "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
            .differs(NO_DATE, &["+< Date: now"]),
        Case::get("HTTP/1.0, which ends with the connection")
            .backend([Act::ReadBody, write(&old), Act::Close])
            .shows("< body abc"),
    ]
}

pub fn trailers() -> Vec<Case> {
    let case = |name, announced| {
        Case::get(name)
            .reply("200 OK", &format!("{announced}{CHUNKS}X-Sum: 1\r\n\r\n"))
            .shows("< trailer x-sum: 1")
    };
    vec![
        case("declared trailers", "Trailer: X-Sum\r\n"),
        case("trailers that were wished for", "Trailer: X-Sum\r\n").header("te", "trailers"),
        case("undeclared trailers", ""),
    ]
}
