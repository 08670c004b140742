//! The process's settings, checked.

mod parse;
mod sources;
mod table;

use std::{fs, net::SocketAddr, path::Path, time::Duration};

use anyhow::bail;
use tracing::Level;

use self::sources::{Reader, Source};
pub use self::{
    sources::Texts,
    table::{Reach, SETTINGS, Setting, variable},
};
use crate::{
    api::{
        Name,
        identity::{AccountId, Token, TunnelId},
    },
    cloudflare::Pace,
    process::telemetry::logs::Format,
    translate::{DefaultGateway, EnvClass, Options, ProxyUse},
};

pub const CLUSTER_DOMAIN: &str = "cluster.local";

#[derive(Debug)]
pub struct Settings {
    /// Its namespace and cluster domain are empty where they were not given.
    options: Options,
    pub metrics_addr: Vec<SocketAddr>,
    pub health_addr: Vec<SocketAddr>,
    /// Those of the two above that are not defaults. `proxy -f` opens no port unasked.
    pub given_admin_addresses: Vec<Vec<SocketAddr>>,
    pub log_level: Level,
    pub log_format: Format,
    leader_elect: bool,
    lease_namespace: Option<String>,
    lease_name: Option<String>,
    pub api_base_url: String,
    pub api_pace: Pace,
    pub debounce: Duration,
    pub resync_interval: Duration,
    pub cleanup_timeout: Duration,
    /// How long an old tunnel keeps serving after a move.
    pub drain_time: Duration,
    pub dry_run: bool,
}

impl Settings {
    pub fn load(file: Option<&Path>, flags: Texts) -> anyhow::Result<Self> {
        let file = file.map(Source::file).transpose()?;
        let given = [Source::variables(), Source::Flags(flags)];
        Self::layer(file.into_iter().chain(given))
    }

    fn layer(sources: impl IntoIterator<Item = Source>) -> anyhow::Result<Self> {
        let reader = Reader::new(sources);
        let mut settings = Self::parse(&reader)?;
        let given = &mut settings.given_admin_addresses;
        if reader.is_given("health-addr") {
            given.push(settings.health_addr.clone());
        }
        if reader.is_given("metrics-addr") {
            given.push(settings.metrics_addr.clone());
        }
        given.dedup();
        Ok(settings)
    }

    fn parse(texts: &Reader) -> anyhow::Result<Self> {
        let gateway = texts.optional("default-gateway", parse::dns_name)?;
        let namespace = texts.optional("default-gateway-namespace", parse::dns_label)?;
        let default_gateway = match (namespace, gateway) {
            (Some(namespace), Some(name)) => Some(DefaultGateway {
                name: Name::new(&namespace, &name),
                section: texts.optional("default-section-name", parse::dns_name)?,
            }),
            (None, None) => None,
            _ => bail!(
                "CF_DEFAULT_GATEWAY and CF_DEFAULT_GATEWAY_NAMESPACE go together; set both or neither"
            ),
        };
        Ok(Self {
            options: Options {
                controller: texts.required("controller-name", parse::controller_name)?,
                only_class: texts.optional("gateway-class-name", parse::dns_name)?,
                namespace: texts
                    .optional("namespace", parse::dns_label)?
                    .unwrap_or_default(),
                cluster_domain: texts
                    .optional("cluster-domain", parse::domain)?
                    .unwrap_or_default(),
                max_rules: texts.required("max-rules", parse::count)?,
                env_class: EnvClass {
                    token: texts.optional("api-token", Token::parse)?,
                    tunnel: texts.optional("tunnel-id", TunnelId::parse)?,
                    account: texts.optional("account-id", AccountId::parse)?,
                    adopt: texts.required("adopt", parse::switch)?,
                },
                default_gateway,
                proxy: ProxyUse::Deployed,
                proxy_image: texts.optional("proxy-image", parse::image)?,
                proxy_pull_secrets: texts
                    .optional("proxy-pull-secrets", parse::dns_names)?
                    .unwrap_or_default(),
                access_certs_url: texts.optional("access-certs-url", parse::base_url)?,
                offline: false,
            },
            metrics_addr: texts.required("metrics-addr", parse::listen_address)?,
            health_addr: texts.required("health-addr", parse::listen_address)?,
            given_admin_addresses: Vec::new(),
            log_level: texts.required("log-level", parse::log_level)?,
            log_format: texts.required("log-format", parse::log_format)?,
            leader_elect: texts.required("leader-elect", parse::switch)?,
            lease_namespace: texts.optional("leader-election-namespace", parse::dns_label)?,
            lease_name: texts.optional("leader-election-name", parse::dns_name)?,
            api_base_url: texts.required("api-base-url", parse::base_url)?,
            api_pace: Pace {
                interval: texts.required("api-rate", parse::rate)?,
                burst: texts.required("api-burst", parse::burst)?,
            },
            debounce: texts.required("debounce", parse::duration)?,
            resync_interval: texts.required("resync-interval", parse::interval)?,
            cleanup_timeout: texts.required("cleanup-timeout", parse::duration)?,
            drain_time: texts.required("drain-time", parse::duration)?,
            dry_run: texts.required("dry-run", parse::switch)?,
        })
    }

    /// `namespace` is the pod's or the kubeconfig's.
    pub fn for_cluster(&self, namespace: &str) -> Options {
        let resolv_conf = fs::read_to_string("/etc/resolv.conf").unwrap_or_default();
        let domain = parse::domain_in(&resolv_conf);
        self.options(namespace, domain.as_deref().unwrap_or(CLUSTER_DOMAIN))
    }

    /// For a command that reads a cluster, where `of_daemon` is the domain that the daemon uses, if that is known.
    pub fn beside_daemon(&self, namespace: &str, of_daemon: Option<&str>) -> Options {
        match of_daemon {
            Some(domain) => self.options(namespace, domain),
            None => self.for_cluster(namespace),
        }
    }

    /// For a command whose output must not depend on the machine that it runs on.
    pub fn for_preview(&self, namespace: &str) -> Options {
        self.options(namespace, CLUSTER_DOMAIN)
    }

    fn options(&self, namespace: &str, cluster_domain: &str) -> Options {
        let or = |given: &str, fallback: &str| {
            if given.is_empty() { fallback } else { given }.to_owned()
        };
        Options {
            namespace: or(&self.options.namespace, namespace),
            cluster_domain: or(&self.options.cluster_domain, cluster_domain),
            ..self.options.clone()
        }
    }

    /// The Lease to contend for, if there is an election. A dry run takes none.
    pub fn lease(&self, home: &str) -> Option<Name> {
        (self.leader_elect && !self.dry_run).then(|| self.lease_name(home))
    }

    pub fn lease_name(&self, home: &str) -> Name {
        let name = match (&self.lease_name, &self.options.only_class) {
            (Some(name), _) => name.clone(),
            (None, Some(class)) => format!("tunnelgate-{class}"),
            (None, None) => "tunnelgate".to_owned(),
        };
        Name::new(self.lease_namespace.as_deref().unwrap_or(home), &name)
    }

    pub fn defaults() -> anyhow::Result<Self> {
        Self::layer([])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(pairs: &[(&str, &str)]) -> Texts {
        pairs
            .iter()
            .map(|(name, text)| (name.to_string(), text.to_string()))
            .collect()
    }

    fn layer(variables: Texts, flags: Texts) -> anyhow::Result<Settings> {
        Settings::layer([Source::Variables(variables), Source::Flags(flags)])
    }

    #[test]
    fn flags_beat_variables_and_empty_or_unknown_ones_do_not_count() {
        let variables = texts(&[
            ("debounce", "1s"),
            ("max-rules", "7"),
            ("log-level", ""),
            ("port", "tcp://10.0.0.1:80"),
        ]);
        let settings = layer(
            variables,
            texts(&[("debounce", "250ms"), ("max-rules", "")]),
        )
        .unwrap();
        assert_eq!(
            (
                settings.debounce.as_millis(),
                settings.options.max_rules,
                settings.log_level
            ),
            (250, 7, Level::INFO)
        );
    }

    #[test]
    fn an_account_id_of_digits_keeps_its_zeros() {
        let settings = layer(texts(&[("account-id", "00123")]), Texts::new()).unwrap();
        assert_eq!(
            settings.options.env_class.account.unwrap().to_string(),
            "00123"
        );
    }

    #[test]
    fn each_bad_value_names_its_flag_and_is_not_repeated() {
        let gateway = [
            ("default-gateway", "edge"),
            ("default-gateway-namespace", "infra"),
        ];
        for setting in &SETTINGS {
            let error = layer(texts(&gateway), texts(&[(setting.name, "not valid!")]))
                .unwrap_err()
                .to_string();
            assert!(
                error.starts_with(&format!("--{} ", setting.name)) && !error.contains("valid!"),
                "{error}"
            );
        }
    }

    #[test]
    fn only_a_pace_near_cloudflares_limit_is_warned_of() {
        let warning = |given| {
            layer(texts(given), Texts::new())
                .unwrap()
                .api_pace
                .warning()
        };
        assert_eq!(warning(&[]), None);
        assert!(
            warning(&[("api-rate", "4")])
                .unwrap()
                .contains("1300 calls")
        );
        assert!(
            warning(&[("api-burst", "500")])
                .unwrap()
                .contains("1100 calls")
        );
    }

    #[test]
    fn the_lease_is_named_after_the_only_class() {
        let settings = layer(
            texts(&[("leader-elect", "true"), ("gateway-class-name", "x")]),
            Texts::new(),
        )
        .unwrap();
        assert_eq!(settings.lease("home"), Some(Name::of("home/tunnelgate-x")));
    }
}
