//! A class's settings, once they are checked.

use std::sync::Arc;

use ipnet::IpNet;
use k8s_openapi::jiff::Timestamp;

use super::{
    desired::{Failover, Zones},
    plane::Plane,
};
use crate::{
    api::{
        Name,
        class_config::{DeletionPolicy, GatewayClassConfigSpec},
        identity::{Credentials, Token, TunnelId},
    },
    routing::{Access, OriginOptions, ascii_domain},
};

#[derive(Clone, Default)]
pub struct ClassSettings {
    pub class: Name,
    pub created: Timestamp,
    pub target: Target,
    pub origin_options: Arc<OriginOptions>,
    /// What every rule of the class requires.
    pub guard: Option<Arc<Access>>,
    pub credentials: Option<Credentials>,
    pub tunnel_token: Option<Token>,
    pub safeguards: Safeguards,
    pub failover: Option<Failover>,
    /// The ranges that PrivateRoutes may open.
    pub private_ranges: Vec<IpNet>,
    /// What it allows. A tunnel may have to wait for its proxy.
    pub plane: Plane,
    pub spec: GatewayClassConfigSpec,
}

impl ClassSettings {
    pub fn has_proxy(&self) -> bool {
        self.plane == Plane::Proxy
    }

    /// Whether it provisions them, and runs their connectors.
    pub fn owns_its_tunnels(&self) -> bool {
        matches!(self.target, Target::Provision { .. })
            && self.spec.cloudflared.enabled != Some(false)
    }

    /// `None` where the class leaves DNS alone.
    pub fn zones(&self) -> Option<Zones> {
        let dns = &self.spec.dns;
        dns.enabled.then(|| {
            Zones(Arc::new(
                dns.zones.iter().map(|zone| ascii_domain(zone)).collect(),
            ))
        })
    }
}

/// The settings that keep us from harming a tunnel. They count even where the config is invalid.
#[derive(Clone, Default)]
pub struct Safeguards {
    /// The tunnel that the class names by its id.
    pub tunnel: Option<TunnelId>,
    pub is_paused: bool,
    /// A provisioned tunnel outlives its Gateway.
    pub retains: bool,
    pub unmanaged: Vec<String>,
}

impl Safeguards {
    pub fn of(spec: &GatewayClassConfigSpec) -> Self {
        let policy = spec
            .provision
            .as_ref()
            .and_then(|provision| provision.deletion_policy);
        Self {
            tunnel: spec
                .tunnel_id
                .as_ref()
                .and_then(|id| TunnelId::parse(id).ok()),
            is_paused: spec.paused,
            retains: policy == Some(DeletionPolicy::Retain),
            unmanaged: spec.unmanaged_hostnames.clone(),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Target {
    Existing(TunnelId),
    Provision { prefix: String },
}

impl Default for Target {
    fn default() -> Self {
        Self::Provision {
            prefix: String::new(),
        }
    }
}
