//! The client against servers on loopback.

mod addresses;
mod connections;
mod replies;
mod servers;
mod tls;
