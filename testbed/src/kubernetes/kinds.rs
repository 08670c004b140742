//! The kinds that tests handle, and where the API serves them.

pub(super) struct Kind {
    pub name: &'static str,
    pub api_version: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
}

const fn namespaced(name: &'static str, api_version: &'static str, plural: &'static str) -> Kind {
    Kind {
        name,
        api_version,
        plural,
        namespaced: true,
    }
}

const fn global(name: &'static str, api_version: &'static str, plural: &'static str) -> Kind {
    Kind {
        name,
        api_version,
        plural,
        namespaced: false,
    }
}

pub(super) const GATEWAY_GROUP: &str = "gateway.networking.k8s.io";
const GATEWAY: &str = "gateway.networking.k8s.io/v1";
const OURS: &str = "tunnelgate.dev/v1alpha1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";
const ADMISSION: &str = "admissionregistration.k8s.io/v1";

/// In the order of a sweep: what could refuse a deletion is first, and namespaces are last.
pub(super) const KINDS: &[Kind] = &[
    global(
        "MutatingWebhookConfiguration",
        ADMISSION,
        "mutatingwebhookconfigurations",
    ),
    global(
        "ValidatingAdmissionPolicyBinding",
        ADMISSION,
        "validatingadmissionpolicybindings",
    ),
    global(
        "ValidatingAdmissionPolicy",
        ADMISSION,
        "validatingadmissionpolicies",
    ),
    global("GatewayClass", GATEWAY, "gatewayclasses"),
    namespaced("Gateway", GATEWAY, "gateways"),
    namespaced("ListenerSet", GATEWAY, "listenersets"),
    namespaced("HTTPRoute", GATEWAY, "httproutes"),
    namespaced("GRPCRoute", GATEWAY, "grpcroutes"),
    namespaced("BackendTLSPolicy", GATEWAY, "backendtlspolicies"),
    namespaced(
        "ReferenceGrant",
        "gateway.networking.k8s.io/v1beta1",
        "referencegrants",
    ),
    global("GatewayClassConfig", OURS, "gatewayclassconfigs"),
    namespaced("OriginSettings", OURS, "originsettings"),
    namespaced("AccessPolicy", OURS, "accesspolicies"),
    namespaced("TrafficPolicy", OURS, "trafficpolicies"),
    namespaced("PrivateRoute", OURS, "privateroutes"),
    namespaced("Deployment", "apps/v1", "deployments"),
    namespaced("Job", "batch/v1", "jobs"),
    namespaced("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets"),
    namespaced("Lease", "coordination.k8s.io/v1", "leases"),
    namespaced("EndpointSlice", "discovery.k8s.io/v1", "endpointslices"),
    namespaced("Ingress", "networking.k8s.io/v1", "ingresses"),
    global("IngressClass", "networking.k8s.io/v1", "ingressclasses"),
    namespaced("NetworkPolicy", "networking.k8s.io/v1", "networkpolicies"),
    global("ClusterRoleBinding", RBAC, "clusterrolebindings"),
    global("ClusterRole", RBAC, "clusterroles"),
    namespaced("RoleBinding", RBAC, "rolebindings"),
    namespaced("Role", RBAC, "roles"),
    namespaced("ConfigMap", "v1", "configmaps"),
    namespaced("Pod", "v1", "pods"),
    namespaced("Secret", "v1", "secrets"),
    namespaced("Service", "v1", "services"),
    namespaced("ServiceAccount", "v1", "serviceaccounts"),
    namespaced("Event", "v1", "events"),
    global("Namespace", "v1", "namespaces"),
    global(
        "CustomResourceDefinition",
        "apiextensions.k8s.io/v1",
        "customresourcedefinitions",
    ),
];

impl Kind {
    #[track_caller]
    pub fn named(name: &str) -> &'static Self {
        KINDS
            .iter()
            .find(|kind| kind.name == name)
            .unwrap_or_else(|| panic!("{name} is not in the table of kinds"))
    }

    fn root(&self) -> String {
        format!(
            "/{}/{}",
            if self.api_version.contains('/') {
                "apis"
            } else {
                "api"
            },
            self.api_version
        )
    }

    /// The collection, across all namespaces.
    pub fn list_path(&self) -> String {
        format!("{}/{}", self.root(), self.plural)
    }

    /// The object `namespace/name`, or `name` in the default namespace.
    pub fn path(&self, id: &str) -> String {
        let (namespace, name) = split(id);
        if self.namespaced {
            format!(
                "{}/namespaces/{namespace}/{}/{name}",
                self.root(),
                self.plural
            )
        } else {
            format!("{}/{name}", self.list_path())
        }
    }
}

/// A namespace and a name.
pub fn split(id: &str) -> (&str, &str) {
    id.split_once('/').unwrap_or(("default", id))
}
