//! Another implementation's policy, as far as it says what it guards.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::Value;

use super::{Kind, Meta, Spec};

/// Any other field may keep someone out.
const HARMLESS: [&str; 2] = ["cors", "mergeType"];

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ForeignPolicySpec {
    target_ref: Option<Target>,
    target_refs: Vec<Target>,
    target_selectors: Vec<Target>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

impl Spec for ForeignPolicySpec {
    const ANCHOR: &'static str = "targetRefs";
}

/// A reference, or else a selector.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Target {
    kind: String,
    name: Option<String>,
    section_name: Option<String>,
    #[serde(flatten)]
    selector: LabelSelector,
}

impl ForeignPolicySpec {
    pub fn is_guard(&self) -> bool {
        self.others
            .keys()
            .any(|field| !HARMLESS.contains(&field.as_str()))
    }

    /// Whether it may apply to an object of its namespace. `section` is absent where any of them counts.
    pub fn targets(&self, kind: Kind, object: &Meta, section: Option<&str>) -> bool {
        let references = self.target_ref.iter().chain(&self.target_refs);
        let mut targets = references.chain(&self.target_selectors);
        targets.any(|target| {
            let is_it = match &target.name {
                Some(name) => name == object.name.local(),
                None => Selector::try_from(target.selector.clone())
                    .ok()
                    .is_none_or(|it| it.matches(&object.labels)),
            };
            let sections = target.section_name.as_deref().zip(section);
            target.kind == kind.name()
                && is_it
                && sections.is_none_or(|(wanted, own)| wanted == own)
        })
    }
}
