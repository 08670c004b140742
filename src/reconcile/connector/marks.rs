//! The labels and annotations by which a connector's objects say what they are for.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::{
    api::{Name, identity::TunnelId},
    translate::connector::Connector,
};

pub const TUNNEL_LABEL: &str = "tunnelgate.dev/tunnel";
/// These two say who a connector was for, once no Gateway names its tunnel any more.
pub const CLASS_ANNOTATION: &str = "tunnelgate.dev/class";
pub const GATEWAYS_ANNOTATION: &str = "tunnelgate.dev/gateways";
/// On the table's Secret: which table it holds.
pub const TABLE_REVISION_ANNOTATION: &str = "tunnelgate.dev/table-digest";

#[derive(Clone, Copy)]
pub struct Marks<'a> {
    /// The connector's.
    pub name: &'a Name,
    pub tunnel: &'a TunnelId,
    pub class: &'a Name,
    pub gateways: &'a [Name],
}

impl Connector {
    pub fn marks(&self) -> Marks<'_> {
        Marks {
            name: &self.name,
            tunnel: &self.tunnel,
            class: &self.class,
            gateways: &self.gateways,
        }
    }
}

impl Marks<'_> {
    /// They also select the pods, and a Deployment's selector cannot change.
    pub(super) fn labels(self) -> BTreeMap<String, String> {
        BTreeMap::from([
            ("app.kubernetes.io/name".into(), "cloudflared".into()),
            (TUNNEL_LABEL.into(), self.tunnel.to_string()),
        ])
    }

    pub(super) fn metadata(self) -> ObjectMeta {
        let gateways: Vec<&str> = self.gateways.iter().map(Name::as_str).collect();
        let annotations = BTreeMap::from([
            (CLASS_ANNOTATION.into(), self.class.as_str().into()),
            (GATEWAYS_ANNOTATION.into(), gateways.join(",")),
        ]);
        ObjectMeta {
            labels: Some(self.labels()),
            annotations: Some(annotations),
            ..Default::default()
        }
    }
}
