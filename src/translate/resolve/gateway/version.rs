//! Which Gateway API release is installed, going by the annotations on its CRDs.

use std::ops::RangeInclusive;

use crate::api::{
    GATEWAY_GROUP, Kind, Meta, Name,
    finding::{Problem, Reason, list},
    snapshot::Snapshot,
};

const VERSION: &str = "gateway.networking.k8s.io/bundle-version";
const CHANNEL: &str = "gateway.networking.k8s.io/channel";
const SUPPORTED_MINORS: RangeInclusive<u32> = 2..=7;
const FIRST_MINOR_WITH_FEATURES: u32 = 4;

pub struct BundleVersion {
    pub unsupported: Option<Problem>,
    /// Whether a GatewayClass can store `supportedFeatures`.
    pub has_features: bool,
    /// Whether HTTPRoute has the experimental channel's fields.
    pub is_experimental: bool,
}

impl BundleVersion {
    pub fn of(snapshot: &Snapshot) -> Self {
        let crd = |kind: Kind| {
            let name = Name::of(&kind.crd_name());
            snapshot.crds.get(&name).map(|crd| &crd.meta)
        };
        let mut odd = Vec::new();
        for kind in Kind::ALL {
            if kind.group() == GATEWAY_GROUP
                && let Some(crd) = crd(kind)
                && !minor(crd).is_some_and(|minor| SUPPORTED_MINORS.contains(&minor))
            {
                let version = crd.annotation(VERSION).unwrap_or("unversioned");
                odd.push(format!("{kind} is {version}"));
            }
        }
        let (first, last) = SUPPORTED_MINORS.into_inner();
        let message = format!(
            "Gateway API v1.{first} to v1.{last} is supported, but {}",
            list(&odd, ", ")
        );
        let predates_features = |crd: &Meta| {
            crd.annotation(CHANNEL) != Some("experimental")
                && minor(crd).is_some_and(|n| n < FIRST_MINOR_WITH_FEATURES)
        };
        Self {
            unsupported: (!odd.is_empty())
                .then(|| Problem::new(Reason::UnsupportedVersion, message)),
            is_experimental: crd(Kind::HttpRoute)
                .is_some_and(|crd| crd.annotation(CHANNEL) == Some("experimental")),
            has_features: !crd(Kind::GatewayClass).is_some_and(predates_features),
        }
    }
}

fn minor(crd: &Meta) -> Option<u32> {
    let rest = crd.annotation(VERSION)?.strip_prefix("v1.")?;
    rest.split('.').next()?.parse().ok()
}
