//! What lies between a visitor and an origin: the real cloudflared behind a mock [`Edge`], or a
//! [`StandIn`] for both.

mod edge;
pub mod namespace;
mod registration;
mod stand_in;

use std::net::SocketAddr;

use serde_json::Value;

pub use self::{edge::Edge, stand_in::StandIn};
use crate::wire::{Call, Fields, Message, tls::Terminator, unless_broken};

pub trait Connector {
    /// Replaces the ingress rules.
    fn configure(&mut self, rules: &[Value]);

    /// What an `https` rule must name to reach this origin.
    fn address_of(&self, origin: &Terminator) -> SocketAddr;

    /// The response, with the origin's headers as the edge is given them.
    fn visit(&mut self, visit: &Visit) -> Message;
}

/// What a visitor has whose stream is reset before any status.
fn reset() -> Message {
    Message::new("reset", Fields::default())
}

#[derive(Clone)]
pub struct Visit {
    pub method: &'static str,
    pub host: &'static str,
    pub target: String,
    pub headers: Fields,
    /// What the visitor does after the head. Then it reads the rest of the response.
    pub turns: Vec<Turn>,
}

#[derive(Clone)]
pub enum Turn {
    Send(Vec<u8>),
    /// Ends the request's body.
    Finish,
    /// Waits until the response's body ends with this text.
    Await(&'static str),
    /// Goes away, with the response unfinished.
    Leave,
}

impl Visit {
    /// A request with no body, and with the headers that Cloudflare's edge always sets.
    pub fn new(method: &'static str, host: &'static str, target: &str) -> Self {
        let mut headers = Fields::default();
        headers.add("accept-encoding", "br, gzip");
        headers.add("cf-connecting-ip", "203.0.113.7");
        headers.add("x-forwarded-for", "203.0.113.7");
        headers.add("x-forwarded-proto", "https");
        Self {
            method,
            host,
            target: target.to_owned(),
            headers,
            turns: Vec::new(),
        }
    }

    fn is_websocket(&self) -> bool {
        self.headers.get("sec-websocket-key").is_some()
    }

    fn has_body(&self) -> bool {
        self.turns.iter().any(|turn| matches!(turn, Turn::Send(_)))
    }

    /// `None` if the call breaks before the visitor has done its part and has a response.
    fn play(&self, call: &mut impl Call) -> Option<Message> {
        let mut begun = None;
        for turn in &self.turns {
            match turn {
                Turn::Send(data) => unless_broken(call.send(data))?,
                Turn::Finish => unless_broken(call.finish())?,
                Turn::Await(mark) => {
                    begun = begun.or_else(|| unless_broken(call.head()));
                    begun.as_mut()?.read(Some(mark), || call.piece());
                }
                Turn::Leave => return begun,
            }
        }
        let mut response = begun.or_else(|| unless_broken(call.head()))?;
        response.read(None, || call.piece());
        Some(response)
    }
}
