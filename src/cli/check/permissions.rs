//! Asks the API server whether the daemon may do what its settings call for.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};
use k8s_openapi::api::authorization::v1::{SelfSubjectAccessReview, SubjectAccessReview};
use kube::{Client, api::PostParams, core::ApiResource};
use serde_json::{Value, json};

use crate::{
    api::{Kind, Name, snapshot::Snapshot},
    cli::{
        output::{Finding, Verdict},
        view::View,
    },
    cluster::request,
    translate::{Options, Translation, connector},
};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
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
    fn can_wait(&self, snapshot: &Snapshot, options: &Options, needs_proxy: bool) -> bool {
        let is_about = |kind: &Kind| (kind.group(), kind.plural()) == (self.group, self.resource);
        match Kind::ALL.into_iter().find(is_about) {
            Some(kind) if kind.is_for_proxy() => !needs_proxy,
            Some(Kind::EndpointSlice) => true,
            Some(Kind::Ingress | Kind::IngressClass) => snapshot
                .ingress_classes
                .values()
                .all(|class| class.spec.controller != options.controller),
            Some(kind) => kind.may_be_withheld() && snapshot.all(kind).next().is_none(),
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
    let View {
        snapshot,
        options,
        translation,
        ..
    } = view;
    let user = account.map(|name| format!("system:serviceaccount:{}:{name}", options.namespace));
    let rights = needed(options, lease, translation);
    let asks = rights.iter().map(async |right| {
        (
            right,
            is_allowed(client, user.as_deref(), &options.namespace, right).await,
        )
    });
    let mut denied: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    let mut tunnels = translation.tunnels.iter();
    let needs_proxy = tunnels.any(|it| it.has_proxy() || it.desired.plane.awaits_proxy());
    let mut can_do_without = true;
    for (right, answer) in stream::iter(asks).buffered(8).collect::<Vec<_>>().await {
        match answer {
            Ok(true) => {}
            Ok(false) => {
                can_do_without &= right.can_wait(snapshot, options, needs_proxy);
                denied.entry(right.object()).or_default().push(right.verb);
            }
            Err(error) => {
                return Finding::new("RBAC", Verdict::Warning, format!("cannot ask: {error}"));
            }
        }
    }
    let who = user.unwrap_or_else(|| "the kubeconfig's user (see --service-account)".to_owned());
    let denied = describe(denied);
    let (verdict, finding) = if denied.is_empty() {
        (
            Verdict::Ok,
            "has the rights that the daemon needs".to_owned(),
        )
    } else if can_do_without {
        (
            Verdict::Warning,
            format!("may not {denied}. Grant these before you use what needs them"),
        )
    } else {
        (
            Verdict::Failed,
            format!("may not {denied}. Grant these, as the chart's roles do"),
        )
    };
    Finding::new("RBAC", verdict, format!("{who} {finding}"))
}

/// Every missing right, with the resources that lack the same verbs listed together.
fn describe(denied: BTreeMap<String, Vec<&str>>) -> String {
    let mut by_verbs: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (resource, verbs) in denied {
        by_verbs.entry(verbs.join("/")).or_default().push(resource);
    }
    let groups = by_verbs
        .iter()
        .map(|(verbs, resources)| format!("{verbs} {}", resources.join(", ")));
    groups.collect::<Vec<_>>().join("; ")
}

fn needed(options: &Options, lease: Option<Name>, translation: &Translation) -> BTreeSet<Right> {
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
    need(
        &options.namespace,
        of(Kind::Secret),
        "",
        &["create", "patch", "delete"],
    );
    need("", ("", "events"), "", &["get", "create"]);
    let connectors = translation
        .classes
        .iter()
        .flat_map(|class| &class.settings)
        .map(|settings| &settings.spec.cloudflared);
    for spec in connectors.filter(|spec| spec.enabled != Some(false)) {
        for kind in connector::KINDS {
            need(
                spec.namespace.as_ref().unwrap_or(&options.namespace),
                of(kind),
                "",
                &["create", "patch", "delete"],
            );
        }
    }
    if let Some(lease) = lease {
        need(
            lease.namespace(),
            ("coordination.k8s.io", "leases"),
            "",
            &["get", "create", "update"],
        );
    }
    if options.default_gateway.is_some() {
        need("", of(Kind::Service), "", &["patch"]);
        need("", of(Kind::HttpRoute), "", &["create", "patch", "delete"]);
        need(
            "",
            of(Kind::ReferenceGrant),
            "",
            &["create", "patch", "delete"],
        );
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
    let Right {
        namespace,
        group,
        resource,
        subresource,
        verb,
    } = right;
    let asked = json!({"namespace": namespace, "group": group, "resource": resource, "subresource": subresource, "verb": verb});
    let (review, spec) = match user {
        None => (
            ApiResource::erase::<SelfSubjectAccessReview>(&()),
            json!({"resourceAttributes": asked}),
        ),
        Some(user) => {
            let groups = [
                "system:authenticated",
                "system:serviceaccounts",
                &format!("system:serviceaccounts:{home}"),
            ];
            (
                ApiResource::erase::<SubjectAccessReview>(&()),
                json!({"resourceAttributes": asked, "user": user, "groups": groups}),
            )
        }
    };
    let call = request::collection(&review, "").create(
        &PostParams::default(),
        json!({"spec": spec}).to_string().into_bytes(),
    );
    Ok(request::send::<Value>(client, call).await?["status"]["allowed"] == true)
}
