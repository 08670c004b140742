//! The reports of GatewayClasses and GatewayClassConfigs.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    api::{
        Name,
        finding::{Condition, ConditionType, Problem},
    },
    translate::{
        resolve::{BundleVersion, Classes},
        settings::{ClassSettings, Target},
    },
};

/// An extended feature is claimed only if all its conformance tests pass.
const FEATURES: &[&str] = &[
    "Gateway",
    "GatewayAddressEmpty",
    "GatewayHTTPListenerIsolation",
    "HTTPRouteBackendProtocolWebSocket",
    "HTTPRouteDestinationPortMatching",
    "HTTPRouteNamedRouteRule",
    "ListenerSet",
    "ReferenceGrant",
];
/// The core features include header matches, filters and weights, so they are among these.
const FEATURES_OF_PROXY: &[&str] = &[
    "BackendTLSPolicySANValidation",
    "GRPCRoute",
    "GRPCRouteNamedRouteRule",
    "GatewayBackendClientCertificate",
    "HTTPRoute",
    "HTTPRoute303RedirectStatusCode",
    "HTTPRoute307RedirectStatusCode",
    "HTTPRoute308RedirectStatusCode",
    "HTTPRouteBackendProtocolH2C",
    "HTTPRouteBackendRequestHeaderModification",
    "HTTPRouteBackendTimeout",
    "HTTPRouteCORS",
    "HTTPRouteHostRewrite",
    "HTTPRouteMethodMatching",
    "HTTPRoutePathRedirect",
    "HTTPRoutePathRewrite",
    "HTTPRoutePortRedirect",
    "HTTPRouteQueryParamMatching",
    "HTTPRouteRequestMirror",
    "HTTPRouteRequestMultipleMirrors",
    "HTTPRouteRequestPercentageMirror",
    "HTTPRouteRequestTimeout",
    "HTTPRouteResponseHeaderModification",
    "HTTPRouteSchemeRedirect",
];

pub struct ClassReport {
    pub name: Name,
    pub conditions: Vec<Condition>,
    /// Absent where the installed CRD has no field for them.
    pub features: Option<Vec<&'static str>>,
    pub in_use: bool,
    pub settings: Option<Arc<ClassSettings>>,
    /// What is wrong with its config or Secrets.
    pub problem: Option<Problem>,
}

pub struct ConfigReport {
    pub name: Name,
    pub conditions: Vec<Condition>,
}

pub fn classes(classes: &Classes, version: &BundleVersion) -> Vec<ClassReport> {
    let supported = Condition::unless(
        ConditionType::SupportedVersion,
        version.unsupported.as_ref(),
        "The Gateway API CRDs are supported",
    );
    let reports = classes.iter().map(|(name, class)| {
        let invalid = class.settings.as_ref().err();
        let accepted = Condition::unless(
            ConditionType::Accepted,
            invalid,
            "The class is served by tunnelgate",
        );
        ClassReport {
            name: name.clone(),
            conditions: vec![accepted, supported.clone()],
            features: version
                .has_features
                .then(|| features(class.settings.as_deref().ok(), version)),
            in_use: class.in_use,
            settings: class.settings.clone().ok(),
            problem: class.problem().cloned(),
        }
    });
    reports.collect()
}

fn features(settings: Option<&ClassSettings>, version: &BundleVersion) -> Vec<&'static str> {
    let mut features = FEATURES.to_vec();
    // A provisioned tunnel's address cannot be known in advance.
    if settings.is_some_and(|it| matches!(it.target, Target::Existing(_))) {
        features.push("GatewayStaticAddresses");
    }
    if settings.is_some_and(ClassSettings::has_proxy) {
        features.extend(FEATURES_OF_PROXY);
        // The standard CRDs have no field for it.
        if version.is_experimental {
            features.push("HTTPRouteRetry");
        }
    }
    // The field must be sorted.
    features.sort_unstable();
    features
}

/// Only configs that a class of ours names are judged: another installation may look for the Secrets
/// elsewhere.
pub fn configs(classes: &Classes) -> Vec<ConfigReport> {
    let named: BTreeMap<_, _> = classes
        .values()
        .filter_map(|class| Some((class.config.as_ref()?, class)))
        .collect();
    let reports = named.into_iter().map(|(name, class)| ConfigReport {
        name: name.clone(),
        conditions: vec![
            Condition::unless(
                ConditionType::SecretsResolved,
                class.secret_problem.as_ref(),
                "The Secrets are in place",
            ),
            Condition::unless(
                ConditionType::Valid,
                class.problem(),
                "The settings are valid",
            ),
        ],
    });
    reports.collect()
}
