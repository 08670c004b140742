//! Exchanges in which one side goes on only once it has heard from the other.

use testbed::connector::Turn;

use super::{LONG_TRAILERS, large_text, routes::not_found};
use crate::parity::{
    backend::Act,
    case::{Case, response, send, write},
    rig::Hop,
};

pub fn early_answers() -> Vec<Case> {
    let upload = |name| Case::post(name).body(large_text()).times(20);
    let refusal = response(
        "413 Content Too Large",
        "Connection: close\r\nContent-Length: 3\r\n\r\nwhy",
    );
    vec![
        upload("a backend's answer before the upload has ended")
            .backend([refusal, Act::Drain])
            .status("413"),
        not_found(upload("a 404 before the upload has ended").host("other.example.com")),
    ]
}

pub fn conversations() -> Vec<Case> {
    let begin = || response("200 OK", "Transfer-Encoding: chunked\r\n\r\n3\r\none\r\n");
    let websocket = |name| Case::get(name).header("sec-websocket-key", "dGhlIHNhbXBsZSBub25jZQ==");
    let accept = "Connection: Upgrade\r\nUpgrade: websocket\r\n\
        Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\nhello";
    let chat = |name| {
        websocket(name)
            .header("sec-websocket-protocol", "chat")
            .visitor([Turn::Await("hello"), send("ping")])
            .backend([
                response("101 Switching Protocols", accept),
                Act::Await("ping"),
                write(" pong"),
                Act::Close,
            ])
            .shows("< body hello pong")
    };
    vec![
        Case::get("an endless response, which the visitor leaves")
            .visitor([Turn::Await("one"), Turn::Leave])
            .backend([begin(), Act::Drain])
            .shows("< body one"),
        Case::post("two bodies that take turns")
            .visitor([
                send("first"),
                Turn::Await("one"),
                send(" second"),
                Turn::Finish,
            ])
            .backend([
                Act::Await("first"),
                begin(),
                Act::ReadBody,
                write("4\r\n two\r\n0\r\n\r\n"),
            ])
            .shows("> body first second")
            .shows("< body one two"),
        // The end of the upload tells the backend that the visitor has the first part.
        Case::post("a response that breaks off")
            .visitor([send("first"), Turn::Await("one"), Turn::Finish])
            .backend([Act::Await("first"), begin(), Act::ReadBody, Act::Close])
            .shows("< cut off"),
        Case::post("trailers that are too long for cloudflared")
            .visitor([send("first"), Turn::Await("one"), Turn::Finish])
            .backend([
                Act::Await("first"),
                begin(),
                Act::ReadBody,
                write(&format!("0\r\nX-Long: {}\r\n\r\n", "a".repeat(4085))),
            ])
            .differs(LONG_TRAILERS, &["-< cut off"])
            .not_over(Hop::Http2),
        chat("a WebSocket"),
        chat("a WebSocket over TLS").host("tls.example.com"),
        websocket("a WebSocket that is refused")
            .reply("403 Forbidden", "Content-Length: 3\r\n\r\nwhy"),
    ]
}
