//! Asks the API server whether the daemon may do what its settings call for.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};
use k8s_openapi::api::authorization::v1::{SelfSubjectAccessReview, SubjectAccessReview};
use kube::{Client, api::PostParams, core::ApiResource};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    api::{Kind, Name},
    cli::{finding::Finding, view::View},
    cluster::request,
    translate::connector,
};

const CHECK: &str = "RBAC";
const WRITE: &[&str] = &["create", "patch", "delete"];

/// As a review's `resourceAttributes` have it.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Right {
    /// Empty for the whole cluster.
    namespace: String,
    group: &'static str,
    resource: &'static str,
    subresource: &'static str,
    verb: &'static str,
}

impl Right {
    /// Such as `gateways/status`, or `secrets in shop`.
    fn object(&self) -> String {
        let mut object = self.resource.to_string();
        if !self.subresource.is_empty() {
            object = format!("{object}/{}", self.subresource);
        }
        if !self.namespace.is_empty() {
            object = format!("{object} in {}", self.namespace);
        }
        object
    }

    /// Whether the daemon runs without it, as long as nothing uses what it is for.
    fn can_wait(&self, view: &View) -> bool {
        let is_about = |kind: &Kind| (kind.group(), kind.plural()) == (self.group, self.resource);
        match Kind::ALL.into_iter().find(is_about) {
            Some(kind) if kind.is_for_proxy() => {
                let mut tunnels = view.translation.tunnels.iter();
                !tunnels.any(|it| it.has_proxy() || it.desired.plane.awaits_proxy())
            }
            Some(Kind::EndpointSlice) => true,
            Some(Kind::Ingress | Kind::IngressClass) => {
                let mut classes = view.snapshot.ingress_classes.values();
                classes.all(|class| class.spec.controller != view.options.controller)
            }
            Some(kind) => kind.may_be_withheld() && view.snapshot.all(kind).next().is_none(),
            None => false,
        }
    }
}

pub async fn check(
    client: &Client,
    account: Option<&str>,
    lease: Option<Name>,
    view: &View,
) -> Finding {
    let home = &view.options.namespace;
    let user = account.map(|name| format!("system:serviceaccount:{home}:{name}"));
    let rights = needed(view, lease);
    let asks = rights
        .iter()
        .map(|right| is_allowed(client, user.as_deref(), home, right));
    let answers: Vec<_> = stream::iter(asks).buffered(8).collect().await;
    let mut denied = Vec::new();
    for (right, answer) in rights.iter().zip(answers) {
        match answer {
            Ok(true) => {}
            Ok(false) => denied.push(right),
            Err(error) => return Finding::warning(CHECK, format!("cannot ask: {error}")),
        }
    }
    let who = user.unwrap_or_else(|| "the kubeconfig's user (see --service-account)".to_owned());
    if denied.is_empty() {
        return Finding::ok(CHECK, format!("{who} has the rights that the daemon needs"));
    }
    let cure = format!("{who} may not {}. Grant these", describe(&denied));
    if denied.iter().all(|right| right.can_wait(view)) {
        Finding::warning(CHECK, format!("{cure} before you use what needs them"))
    } else {
        Finding::failed(CHECK, format!("{cure}, as the chart's roles do"))
    }
}

/// Every missing right, with the resources that lack the same verbs listed together.
fn describe(denied: &[&Right]) -> String {
    let mut by_resource: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for right in denied {
        let verbs = by_resource.entry(right.object()).or_default();
        verbs.push(right.verb);
    }
    let mut by_verbs: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (resource, verbs) in by_resource {
        by_verbs.entry(verbs.join("/")).or_default().push(resource);
    }
    let groups = by_verbs
        .iter()
        .map(|(verbs, resources)| format!("{verbs} {}", resources.join(", ")));
    groups.collect::<Vec<_>>().join("; ")
}

fn needed(view: &View, lease: Option<Name>) -> BTreeSet<Right> {
    let home = &view.options.namespace;
    let mut rights = BTreeSet::new();
    let mut need = |namespace: &str, (group, resource), subresource, verbs: &[&'static str]| {
        rights.extend(verbs.iter().map(|verb| Right {
            namespace: namespace.to_owned(),
            group,
            resource,
            subresource,
            verb,
        }));
    };
    let of = |kind: Kind| (kind.group(), kind.plural());
    for kind in Kind::ALL {
        need("", of(kind), "", &["list", "watch"]);
    }
    for kind in [
        Kind::GatewayClass,
        Kind::GatewayClassConfig,
        Kind::Gateway,
        Kind::ListenerSet,
        Kind::HttpRoute,
        Kind::GrpcRoute,
        Kind::Ingress,
        Kind::BackendTlsPolicy,
        Kind::AccessPolicy,
        Kind::TrafficPolicy,
        Kind::PrivateRoute,
    ] {
        need("", of(kind), "status", &["patch"]);
    }
    need("", of(Kind::GatewayClass), "", &["patch"]);
    need("", of(Kind::Gateway), "", &["patch"]);
    need("", of(Kind::Secret), "", &["get"]);
    // For the ledger.
    need(home, of(Kind::Secret), "", WRITE);
    need("", ("", "events"), "", &["get", "create"]);
    let classes = view.translation.classes.iter().flat_map(|it| &it.settings);
    let connectors = classes.map(|settings| &settings.spec.cloudflared);
    for spec in connectors.filter(|spec| spec.enabled != Some(false)) {
        for kind in connector::KINDS {
            need(spec.namespace.as_ref().unwrap_or(home), of(kind), "", WRITE);
        }
    }
    if let Some(lease) = lease {
        let leases = ("coordination.k8s.io", "leases");
        need(lease.namespace(), leases, "", &["get", "create", "update"]);
    }
    if view.options.default_gateway.is_some() {
        need("", of(Kind::Service), "", &["patch"]);
        need("", of(Kind::HttpRoute), "", WRITE);
        need("", of(Kind::ReferenceGrant), "", WRITE);
    }
    rights
}

/// A review is answered and not stored.
async fn is_allowed(
    client: &Client,
    user: Option<&str>,
    home: &str,
    right: &Right,
) -> Result<bool, request::Error> {
    let mut spec = json!({"resourceAttributes": right});
    let review = match user {
        None => ApiResource::erase::<SelfSubjectAccessReview>(&()),
        Some(user) => {
            let of_home = format!("system:serviceaccounts:{home}");
            spec["user"] = user.into();
            spec["groups"] = json!(["system:authenticated", "system:serviceaccounts", of_home]);
            ApiResource::erase::<SubjectAccessReview>(&())
        }
    };
    let body = json!({"spec": spec}).to_string().into_bytes();
    let call = request::collection(&review, "").create(&PostParams::default(), body);
    Ok(request::send::<Value>(client, call).await?["status"]["allowed"] == true)
}
