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
    cli::{
        foreign::Targets,
        output::{Finding, Verdict},
        view::View,
    },
    cluster::request::{self, Error},
};

const CHECK: &str = "policies";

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
        match policies(client, group, plural).await {
            Ok(policies) => findings.extend(
                policies
                    .iter()
                    .filter_map(|policy| targets.unenforced(policy)),
            ),
            Err(_) => unlisted.push(crd),
        }
    }
    let cure =
        "If it holds a login or an address list, the route is open here until you replace it";
    let mut warnings: Vec<String> = findings
        .iter()
        .map(|text| format!("{text}. {cure}"))
        .collect();
    if !unlisted.is_empty() {
        warnings.push(format!("cannot list {}, which may hold a login for a route of ours; run this as a user who may", list(unlisted, ", ")));
    }
    warnings
        .into_iter()
        .map(|text| Finding::new(CHECK, Verdict::Warning, text))
        .collect()
}

async fn policies(client: &Client, group: &str, plural: &str) -> Result<Vec<ForeignPolicy>, Error> {
    let groups = request::within(request::TIMEOUT, client.list_api_groups())
        .await?
        .groups;
    for version in groups
        .iter()
        .filter(|it| it.name == group)
        .flat_map(|it| &it.versions)
    {
        let resource = ApiResource::from_gvk_with_plural(
            &GroupVersionKind::gvk(group, &version.version, ""),
            plural,
        );
        let api = Api::<DynamicObject>::all_with(client.clone(), &resource);
        match request::within(request::TIMEOUT, api.list(&ListParams::default())).await {
            Ok(objects) => {
                return Ok(objects
                    .iter()
                    .flat_map(|object| files::attachments(&json!(object)))
                    .collect());
            }
            // Not every kind of a group has every version.
            Err(error) if error.code == 404 => {}
            Err(error) => return Err(error),
        }
    }
    Ok(Vec::new())
}
