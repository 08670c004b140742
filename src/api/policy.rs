//! What our policies have in common: their targets and their status.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Key, Kind, Name};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, KubeSchema)]
#[x_kube(validation = Rule::new("self.kind == 'Ingress' ? self.group == 'networking.k8s.io' && !has(self.sectionName) : self.kind == 'PrivateRoute' ? self.group == 'tunnelgate.dev' && !has(self.sectionName) : self.group == 'gateway.networking.k8s.io'")
    .message("a route, Gateway or ListenerSet is of the group gateway.networking.k8s.io; an Ingress is of networking.k8s.io and a PrivateRoute of tunnelgate.dev, and neither has a sectionName"))]
#[serde(rename_all = "camelCase")]
pub struct TargetRef {
    /// `gateway.networking.k8s.io`, `networking.k8s.io` for an Ingress, or `tunnelgate.dev` for a PrivateRoute.
    #[schemars(length(max = 253))]
    pub group: String,
    /// `HTTPRoute`, `GRPCRoute`, `Ingress`, `Gateway` or `ListenerSet`. For an AccessPolicy, also `PrivateRoute`.
    #[schemars(extend("enum" = ["HTTPRoute", "GRPCRoute", "Ingress", "Gateway", "ListenerSet", "PrivateRoute"]))]
    pub kind: String,
    /// The target's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// The name of one of its rules or listeners. All of them by default.
    #[schemars(length(min = 1, max = 253))]
    pub section_name: Option<String>,
}

impl TargetRef {
    /// The group is not compared: a policy that gets it wrong still means to protect the route.
    pub fn key(&self, policy: &Name) -> Option<Key> {
        let kind = Kind::ALL
            .into_iter()
            .find(|kind| kind.can_be_target() && kind.name() == self.kind)?;
        Some(Key::new(kind, &Name::new(policy.namespace(), &self.name)))
    }
}

/// What the controller makes of this object.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct PolicyStatus {
    /// One entry for each Gateway of the targets, and for each target that is on none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub ancestors: Vec<Ancestor>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ancestor {
    /// The Gateway, or the target.
    pub ancestor_ref: AncestorRef,
    /// The controller that wrote this entry.
    pub controller_name: String,
    /// `Accepted` and `Programmed`.
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct AncestorRef {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}
