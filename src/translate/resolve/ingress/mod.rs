//! Restates an Ingress as the rules of routes: one binding for each [`site::Site`].

mod annotated;
mod canary;
mod hosts;
mod index;
mod own_rules;
mod paths;
mod review;
mod rules;
mod site;
mod strrl;

pub use hosts::apply_host_filters;
pub use index::Ingresses;
pub use review::{Effect, Review, review_of, reviews};
pub use site::sites;
