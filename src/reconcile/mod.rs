//! Brings Cloudflare and the connectors to what a translation wants.
//!
//! | Resource | One for | Decides |
//! |---|---|---|
//! | [`gateway`] | The installation | The goals of the others, how far each move has come, finalizers and addresses |
//! | [`tunnel`] | Each tunnel | Its existence, adoption, rules and token |
//! | [`dns`] | Each set of credentials | Records, and which cluster holds each |
//! | [`access`] | Each set of credentials | Access applications and their policies |
//! | [`private`] | Each set of credentials | Private routes |
//! | [`connector`] | Each tunnel | Its pods, and its proxy's table |
//!
//! Those at Cloudflare each have a `state`, a pure `plan` and an `apply` that decides nothing, on the one loop
//! of [`task`]. One rule binds them all: make before break.

pub mod access;
pub mod connector;
pub mod dns;
pub mod gateway;
pub mod ledger;
mod owner_tag;
pub mod private;
pub mod task;
pub mod tasks;
pub mod tunnel;
