//! The proxy beside cloudflared, which serves the routing table.
//!
//! `server` accepts connections, and `handler` takes each request through its rule: the guard, the choice
//! of a `course`, the `filters`, and then `forward`, which sends it `upstream`. Each step borrows the request,
//! and the last takes it: an async function that owned it would add a copy to every request's future.

mod access;
mod admin;
mod affinity;
mod answer;
mod body;
mod course;
mod deadline;
mod filters;
mod forward;
mod grpc;
mod handler;
mod hops;
mod link;
mod liveness;
mod observe;
mod original_url;
mod outage;
mod query;
mod replay;
mod routed;
pub mod run;
mod server;
mod silence;
mod socket;
pub mod source;
#[cfg(test)]
mod tests;
mod throttle;
mod traffic;
mod trailers;
mod upload;
pub mod upstream;
mod values;
mod websocket;
