//! The Kubernetes objects that we read, cut down to the fields that we use, and our own kinds.
//!
//! Enumerated values stay strings, so that a value from a newer Gateway API is its object's problem and no watch's.

pub mod access_policy;
pub mod backend;
pub mod class_config;
pub mod endpoints;
pub mod files;
pub mod filter;
pub mod finding;
pub mod foreign_policy;
pub mod gateway;
pub mod identity;
pub mod ingress;
mod kind;
mod name;
mod object;
pub mod origin;
pub mod owned;
pub mod policy;
pub mod private_route;
mod reference;
pub mod route;
pub mod secret;
pub mod snapshot;
pub mod traffic_policy;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;

pub use self::{
    kind::{Key, Kind},
    name::Name,
    object::{AnyObject, MOST_HEADER_DATA, Meta, Object, RawObject, Spec, strip_nulls},
    reference::Reference,
};

pub const GATEWAY_GROUP: &str = "gateway.networking.k8s.io";
pub const OUR_GROUP: &str = "tunnelgate.dev";

/// Our name in `managedFields`, and as the source of Events.
pub const FIELD_MANAGER: &str = "tunnelgate";
/// Holds a Gateway until what we made for it is gone.
pub const GATEWAY_FINALIZER: &str = "tunnelgate.dev/cleanup";
/// Holds a GatewayClass while a Gateway uses it.
pub const CLASS_FINALIZER: &str = "gateway-exists-finalizer.gateway.networking.k8s.io";
/// Holds an exposed Service until its generated route is gone.
pub const SERVICE_FINALIZER: &str = "httproute.controller/httproute-finalizer";

/// The label on every object that we create. Its value tells installations apart.
pub const INSTALLATION_LABEL: &str = "tunnelgate.dev/installation";
/// The prefix of the annotations that expose a Service.
pub const EXPOSE_PREFIX: &str = "httproute.controller/";

/// Our CustomResourceDefinitions.
pub fn crds() -> [CustomResourceDefinition; 5] {
    [
        class_config::GatewayClassConfig::crd(),
        origin::OriginSettings::crd(),
        access_policy::AccessPolicy::crd(),
        traffic_policy::TrafficPolicy::crd(),
        private_route::PrivateRoute::crd(),
    ]
}
