//! gRPC calls, whose backend speaks HTTP/2 whatever cloudflared speaks to the proxy.

use testbed::connector::Turn;

use super::{GRPC_STATUS, LENGTH_AND_TRAILERS, LONG_TRAILERS};
use crate::parity::{
    case::{Case, send},
    grpc::{Step, fields},
    rig::Hop,
};

const ONE: &str = "\0\0\0\0\x03one";
const TWO: &str = "\0\0\0\0\x03two";
const SUCCESS: &str = "< trailer grpc-status: 0";

fn call(name: &str) -> Case {
    Case::new(name, "POST", "/shop.Cart/Add")
        .host("h2c.example.com")
        .header("content-type", "application/grpc")
        .header("te", "trailers")
        .shows("> te: trailers")
}

fn begin() -> Step {
    Step::Begin(fields(&[]))
}

fn succeed() -> Step {
    Step::End(fields(&[("grpc-status", "0")]))
}

fn unary(name: &str, head: Step, end: Step) -> Case {
    call(name)
        .body_of_no_length(ONE)
        .http2_backend([Step::ReadBody, head, Step::Send(TWO), end])
        .shows(&format!("< body {TWO}"))
}

pub fn shapes() -> Vec<Case> {
    let cases = [
        unary("a unary call", begin(), succeed()).times(20),
        unary("a call over TLS", begin(), succeed()).host("grpc.example.com"),
        call("a stream from the server")
            .body_of_no_length(ONE)
            .http2_backend([
                Step::ReadBody,
                begin(),
                Step::Send(ONE),
                Step::Send(TWO),
                succeed(),
            ])
            .shows(&format!("< body {ONE}{TWO}")),
        call("an answer to each message before the next")
            .visitor([
                send(ONE),
                Turn::Await(ONE),
                send(TWO),
                Turn::Await(TWO),
                Turn::Finish,
            ])
            .http2_backend([
                Step::Await(ONE),
                begin(),
                Step::Send(ONE),
                Step::Await(TWO),
                Step::Send(TWO),
                Step::ReadBody,
                succeed(),
            ]),
        // Every body ends with no text, so the visitor waits for the head alone.
        call("both heads before any message")
            .visitor([Turn::Await(""), send(ONE), Turn::Await(TWO), Turn::Finish])
            .http2_backend([
                begin(),
                Step::Await(ONE),
                Step::Send(TWO),
                Step::ReadBody,
                succeed(),
            ]),
        call("a call that the server ends while the visitor could still send")
            .visitor([send(ONE)])
            .http2_backend([Step::Await(ONE), begin(), Step::Send(TWO), succeed()])
            .times(10),
    ];
    cases.map(|case| case.shows(SUCCESS)).into()
}

pub fn endings() -> Vec<Case> {
    let refuse = || Step::Refuse(fields(&[("grpc-status", "3")]));
    let status_moves = ["-< Grpc-Status: 3", "+< trailer grpc-status: 3"];
    let with_details = |name, length| {
        let details = "a".repeat(length);
        let trailers = fields(&[("grpc-status", "3"), ("x-details", &details)]);
        unary(name, begin(), Step::End(trailers)).shows("< trailer grpc-status: 3")
    };
    let with_length = Step::Begin(fields(&[("content-length", "8")]));
    let declaring = Step::Begin(fields(&[
        ("content-length", "8"),
        ("content-type", "text/plain"),
        ("trailer", "x-sum"),
    ]));
    vec![
        call("a call that fails at once")
            .body_of_no_length(ONE)
            .http2_backend([Step::ReadBody, refuse()])
            .differs(GRPC_STATUS, &status_moves),
        call("a call that fails while the visitor could still send")
            .visitor([send(ONE)])
            .http2_backend([Step::Await(ONE), refuse()])
            .times(10)
            .differs(GRPC_STATUS, &status_moves),
        call("an endless stream from the server, which the visitor leaves")
            .visitor([send(ONE), Turn::Finish, Turn::Await(TWO), Turn::Leave])
            .http2_backend([Step::ReadBody, begin(), Step::Send(TWO), Step::AwaitCancel]),
        call("a call that the visitor leaves while it could still send")
            .visitor([send(ONE), Turn::Await(TWO), Turn::Leave])
            .http2_backend([
                Step::Await(ONE),
                begin(),
                Step::Send(TWO),
                Step::AwaitCancel,
            ]),
        unary("an answer with a length", with_length, succeed())
            .shows(SUCCESS)
            .differs(LENGTH_AND_TRAILERS, &["-< Content-Length: 8"]),
        unary(
            "declared trailers and a length",
            declaring,
            Step::End(fields(&[("x-sum", "1")])),
        )
        .shows("< trailer x-sum: 1")
        .differs(LENGTH_AND_TRAILERS, &["-< Content-Length: 8"]),
        with_details("trailers of just 4 KiB", 4065),
        with_details("trailers of a byte more", 4066)
            .differs(
                LONG_TRAILERS,
                &["-< trailer x-details: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa… 4085 bytes"],
            )
            .only_over(Hop::Http1),
    ]
}
