//! What attaches to a route or a Service from outside.

pub mod foreign;
pub mod login;
mod login_spec;
pub mod origin_settings;
pub mod targets;
pub mod tls_policy;
pub mod traffic;
