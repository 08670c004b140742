//! What attaches to a route or a Service from outside.

pub mod login;
pub mod origin_settings;
pub mod tls_policy;
