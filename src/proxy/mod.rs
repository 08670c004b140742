//! The proxy beside cloudflared, which serves the routing table.
//!
//! `server` accepts connections, and `handler` takes each request through its rule: the guard, the
//! `filters`, and then `forward`, which sends it `upstream`.

mod access;
mod admin;
mod answer;
mod body;
mod deadline;
mod filters;
mod forward;
mod grpc;
mod handler;
mod hops;
mod observe;
mod replay;
pub mod run;
mod server;
pub mod source;
#[cfg(test)]
mod tests;
mod throttle;
mod traffic;
pub mod upstream;
mod visit;
mod websocket;
