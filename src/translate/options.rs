//! The process's settings, as far as a translation needs them.

use crate::{
    api::Name,
    identity::{AccountId, Token, TunnelId, fingerprint},
};

#[derive(Clone, Debug)]
pub struct Options {
    pub controller: String,
    pub only_class: Option<String>,
    /// Home of connectors, and of Secrets that are named without a namespace.
    pub namespace: String,
    pub cluster_domain: String,
    pub max_rules: usize,
    pub env_class: EnvClass,
    pub default_gateway: Option<DefaultGateway>,
    /// The objects come from files, so a Secret, token or CRD that is not among them is taken to be fine.
    pub offline: bool,
    pub proxy: ProxyUse,
    /// The sidecar's image, for a class that names none.
    pub proxy_image: Option<String>,
    pub proxy_pull_secrets: Vec<String>,
    /// Where the proxy gets the keys of Access, if not from the team's own domain.
    pub access_certs_url: Option<String>,
}

/// How a translation knows whether there is a proxy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProxyUse {
    /// By the class and the image.
    Deployed,
    /// By the class. An image is assumed.
    Assumed,
    /// The proxy serves everything, with no cloudflared in front and so none of its limits.
    Alone,
}

impl Options {
    /// Tells our objects from those of another installation in the same cluster.
    pub fn installation(&self) -> String {
        fingerprint(&[
            &self.controller,
            self.only_class.as_deref().unwrap_or_default(),
        ])
    }

    /// The controller's name as a stored status has it, for finding our entries without parsing.
    pub fn quoted_controller(&self) -> String {
        format!("{:?}", self.controller)
    }

    pub fn covers_class(&self, class: &str) -> bool {
        self.only_class.as_deref().is_none_or(|only| only == class)
    }
}

/// The settings of a class that has no `parametersRef`.
#[derive(Clone, Debug)]
pub struct EnvClass {
    pub token: Option<Token>,
    pub tunnel: Option<TunnelId>,
    pub account: Option<AccountId>,
    pub adopt: bool,
}

/// Where annotated Services are exposed.
#[derive(Clone, Debug)]
pub struct DefaultGateway {
    pub name: Name,
    pub section: Option<String>,
}
