//! Looks through the cluster for other implementations' policies on our Gateways and routes.

use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams},
};
use serde_json::json;

use crate::{
    api::{
        Kind,
        files::{self, ForeignPolicy},
        finding::list,
    },
    cli::{finding::Finding, foreign::Targets, view::View},
    cluster::request::{self, Error},
};

const CHECK: &str = "policies";
const CURE: &str =
    "If it holds a login or an address list, the route is open here until you replace it";

pub async fn check(client: &Client, view: &View) -> Vec<Finding> {
    let targets = Targets::of(&view.translation);
    let (mut findings, mut unlisted) = (Vec::new(), Vec::new());
    for crd in view.snapshot.crds.keys().map(|name| name.as_str()) {
        let Some((plural, group)) = crd.split_once('.') else {
            continue;
        };
        // The Gateway API asks that a policy's kind end in `Policy`. Istio has one that does not.
        let is_policy = plural.ends_with("policies") || plural.ends_with("authentications");
        if !is_policy || Kind::ALL.iter().any(|kind| kind.crd_name() == crd) {
            continue;
        }
        let Ok(policies) = policies(client, group, plural).await else {
            unlisted.push(crd);
            continue;
        };
        for text in policies.iter().filter_map(|it| targets.unenforced(it)) {
            findings.push(Finding::warning(CHECK, format!("{text}. {CURE}")));
        }
    }
    if !unlisted.is_empty() {
        let crds = list(unlisted, ", ");
        let message = format!(
            "cannot list {crds}, which may hold a login for a route of ours; run this as a user who may"
        );
        findings.push(Finding::warning(CHECK, message));
    }
    findings
}

async fn policies(client: &Client, group: &str, plural: &str) -> Result<Vec<ForeignPolicy>, Error> {
    let all = request::within(request::TIMEOUT, client.list_api_groups()).await?;
    let groups = all.groups.iter().filter(|it| it.name == group);
    for version in groups.flat_map(|it| &it.versions) {
        let kind = GroupVersionKind::gvk(group, &version.version, "");
        let resource = ApiResource::from_gvk_with_plural(&kind, plural);
        let api = Api::<DynamicObject>::all_with(client.clone(), &resource);
        match request::within(request::TIMEOUT, api.list(&ListParams::default())).await {
            Ok(objects) => {
                let attachments = objects.iter().flat_map(|it| files::attachments(&json!(it)));
                return Ok(attachments.collect());
            }
            // Not every kind of a group has every version.
            Err(error) if error.code == 404 => {}
            Err(error) => return Err(error),
        }
    }
    Ok(Vec::new())
}
