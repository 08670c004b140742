//! The kinds that we watch, and where the API server keeps them.

use std::fmt;

use kube::core::{ApiResource, GroupVersionKind};
use serde_json::{Value, json};
use strum::{EnumCount, VariantArray};

use super::{GATEWAY_GROUP, Name, OUR_GROUP};

const NETWORKING_GROUP: &str = "networking.k8s.io";
const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, EnumCount, VariantArray)]
pub enum Kind {
    GatewayClass,
    GatewayClassConfig,
    Gateway,
    ListenerSet,
    HttpRoute,
    GrpcRoute,
    IngressClass,
    Ingress,
    ReferenceGrant,
    BackendTlsPolicy,
    OriginSettings,
    AccessPolicy,
    TrafficPolicy,
    PrivateRoute,
    /// Envoy Gateway's.
    SecurityPolicy,
    Service,
    EndpointSlice,
    Namespace,
    Secret,
    ConfigMap,
    Deployment,
    DisruptionBudget,
    ServiceAccount,
    Role,
    RoleBinding,
    Crd,
}

impl Kind {
    pub const ALL: [Self; Self::COUNT] = *Self::VARIANTS.first_chunk().unwrap();

    /// Group, version, kind and plural. Each version is one that all supported releases serve.
    const fn coordinates(self) -> [&'static str; 4] {
        match self {
            Self::GatewayClass => [GATEWAY_GROUP, "v1", "GatewayClass", "gatewayclasses"],
            Self::GatewayClassConfig => [
                OUR_GROUP,
                "v1alpha1",
                "GatewayClassConfig",
                "gatewayclassconfigs",
            ],
            Self::Gateway => [GATEWAY_GROUP, "v1", "Gateway", "gateways"],
            Self::ListenerSet => [GATEWAY_GROUP, "v1", "ListenerSet", "listenersets"],
            Self::HttpRoute => [GATEWAY_GROUP, "v1", "HTTPRoute", "httproutes"],
            Self::GrpcRoute => [GATEWAY_GROUP, "v1", "GRPCRoute", "grpcroutes"],
            Self::IngressClass => [NETWORKING_GROUP, "v1", "IngressClass", "ingressclasses"],
            Self::Ingress => [NETWORKING_GROUP, "v1", "Ingress", "ingresses"],
            Self::ReferenceGrant => [
                GATEWAY_GROUP,
                "v1beta1",
                "ReferenceGrant",
                "referencegrants",
            ],
            Self::BackendTlsPolicy => [
                GATEWAY_GROUP,
                "v1",
                "BackendTLSPolicy",
                "backendtlspolicies",
            ],
            Self::OriginSettings => [OUR_GROUP, "v1alpha1", "OriginSettings", "originsettings"],
            Self::AccessPolicy => [OUR_GROUP, "v1alpha1", "AccessPolicy", "accesspolicies"],
            Self::TrafficPolicy => [OUR_GROUP, "v1alpha1", "TrafficPolicy", "trafficpolicies"],
            Self::PrivateRoute => [OUR_GROUP, "v1alpha1", "PrivateRoute", "privateroutes"],
            Self::SecurityPolicy => [
                "gateway.envoyproxy.io",
                "v1alpha1",
                "SecurityPolicy",
                "securitypolicies",
            ],
            Self::Service => ["", "v1", "Service", "services"],
            Self::EndpointSlice => ["discovery.k8s.io", "v1", "EndpointSlice", "endpointslices"],
            Self::Namespace => ["", "v1", "Namespace", "namespaces"],
            Self::Secret => ["", "v1", "Secret", "secrets"],
            Self::ConfigMap => ["", "v1", "ConfigMap", "configmaps"],
            Self::Deployment => ["apps", "v1", "Deployment", "deployments"],
            Self::DisruptionBudget => [
                "policy",
                "v1",
                "PodDisruptionBudget",
                "poddisruptionbudgets",
            ],
            Self::ServiceAccount => ["", "v1", "ServiceAccount", "serviceaccounts"],
            Self::Role => [RBAC_GROUP, "v1", "Role", "roles"],
            Self::RoleBinding => [RBAC_GROUP, "v1", "RoleBinding", "rolebindings"],
            Self::Crd => [
                "apiextensions.k8s.io",
                "v1",
                "CustomResourceDefinition",
                "customresourcedefinitions",
            ],
        }
    }

    pub fn find(group: &str, kind: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|known| known.group() == group && known.name() == kind)
    }

    pub const fn group(self) -> &'static str {
        self.coordinates()[0]
    }

    pub const fn name(self) -> &'static str {
        self.coordinates()[2]
    }

    pub const fn plural(self) -> &'static str {
        self.coordinates()[3]
    }

    pub fn resource(self) -> ApiResource {
        self.resource_at(self.coordinates()[1])
    }

    /// Where to look for this kind, best first. Experimental bundles before v1.4 serve the policy as `v1alpha3`.
    pub fn resources(self) -> Vec<ApiResource> {
        let older = (self == Self::BackendTlsPolicy).then(|| self.resource_at("v1alpha3"));
        [self.resource()].into_iter().chain(older).collect()
    }

    fn resource_at(self, version: &str) -> ApiResource {
        ApiResource::from_gvk_with_plural(
            &GroupVersionKind::gvk(self.group(), version, self.name()),
            self.plural(),
        )
    }

    pub fn manifest(self, name: &Name, spec: Value) -> Value {
        let mut metadata = json!({"name": name.local()});
        if self.is_namespaced() {
            metadata["namespace"] = name.namespace().into();
        }
        json!({"apiVersion": self.resource().api_version, "kind": self.name(), "metadata": metadata, "spec": spec})
    }

    pub fn crd_name(self) -> String {
        format!("{}.{}", self.plural(), self.group())
    }

    pub fn is_namespaced(self) -> bool {
        !matches!(
            self,
            Self::GatewayClass
                | Self::GatewayClassConfig
                | Self::IngressClass
                | Self::Namespace
                | Self::Crd
        )
    }

    pub fn is_route(self) -> bool {
        matches!(self, Self::HttpRoute | Self::GrpcRoute | Self::Ingress)
    }

    /// Whether only those that we created are of interest.
    pub fn is_only_ours(self) -> bool {
        matches!(self, Self::Deployment | Self::DisruptionBudget) || self.grants_access()
    }

    /// Whether it is one of those that let the proxy read its table.
    pub fn grants_access(self) -> bool {
        matches!(self, Self::ServiceAccount | Self::Role | Self::RoleBinding)
    }

    /// Whether only the proxy needs it.
    pub fn is_for_proxy(self) -> bool {
        self.grants_access() || self == Self::ConfigMap
    }

    pub fn has_listeners(self) -> bool {
        matches!(self, Self::Gateway | Self::ListenerSet)
    }

    /// Whether a policy of ours can name it in `targetRefs`.
    pub fn can_be_target(self) -> bool {
        self.is_route() || self.has_listeners() || self == Self::PrivateRoute
    }

    /// Whether it can guard a route of any class, as soon as its CRD exists.
    pub fn guards_any_class(self) -> bool {
        matches!(self, Self::TrafficPolicy | Self::SecurityPolicy)
    }

    /// Whether an object that we miss could leave a route open.
    pub fn is_guard(self) -> bool {
        self == Self::AccessPolicy || self.guards_any_class()
    }

    /// Whether we can run without the right to list it.
    pub fn may_be_withheld(self) -> bool {
        self.is_for_proxy()
            || self.is_guard()
            || matches!(
                self,
                Self::ListenerSet
                    | Self::IngressClass
                    | Self::Ingress
                    | Self::EndpointSlice
                    | Self::PrivateRoute
            )
    }

    /// Whether we can run in a cluster that lacks this kind.
    pub fn is_optional(self) -> bool {
        self.is_guard()
            || matches!(
                self,
                Self::BackendTlsPolicy | Self::ListenerSet | Self::PrivateRoute
            )
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Identifies an object among all kinds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: Kind,
    pub name: Name,
}

impl Key {
    pub fn new(kind: Kind, name: &Name) -> Self {
        Self {
            kind,
            name: name.clone(),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}
