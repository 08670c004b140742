//! The reports of GatewayClasses and GatewayClassConfigs.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    api::Name,
    finding::{Condition, ConditionType, Problem},
    translate::{
        resolve::{BundleVersion, Classes},
        settings::ClassSettings,
    },
};

/// Sorted, as the field requires. Without the proxy the core features (`HTTPRoute`, `GRPCRoute`) are not
/// claimed, since they include header matches, filters and weights.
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
const FEATURES_WITH_PROXY: &[&str] = &[
    "BackendTLSPolicy",
    "BackendTLSPolicySANValidation",
    "GRPCRoute",
    "GRPCRouteNamedRouteRule",
    "Gateway",
    "GatewayAddressEmpty",
    "GatewayBackendClientCertificate",
    "GatewayHTTPListenerIsolation",
    "HTTPRoute",
    "HTTPRoute303RedirectStatusCode",
    "HTTPRoute307RedirectStatusCode",
    "HTTPRoute308RedirectStatusCode",
    "HTTPRouteBackendProtocolH2C",
    "HTTPRouteBackendProtocolWebSocket",
    "HTTPRouteBackendRequestHeaderModification",
    "HTTPRouteBackendTimeout",
    "HTTPRouteCORS",
    "HTTPRouteDestinationPortMatching",
    "HTTPRouteHostRewrite",
    "HTTPRouteMethodMatching",
    "HTTPRouteNamedRouteRule",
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
    "ListenerSet",
    "ReferenceGrant",
];

pub struct ClassReport {
    pub name: Name,
    pub conditions: Vec<Condition>,
    /// Absent where the installed CRD has no field for them.
    pub features: Option<&'static [&'static str]>,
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
        let features = match &class.settings {
            Ok(settings) if settings.has_proxy() => FEATURES_WITH_PROXY,
            _ => FEATURES,
        };
        ClassReport {
            name: name.clone(),
            conditions: vec![accepted, supported.clone()],
            features: version.has_features.then_some(features),
            in_use: class.in_use,
            settings: class.settings.clone().ok(),
            problem: class.problem().cloned(),
        }
    });
    reports.collect()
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
