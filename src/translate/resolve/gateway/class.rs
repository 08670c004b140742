//! GatewayClasses, and the settings that each gets from its GatewayClassConfig or from the environment.

use std::{collections::BTreeMap, ops::RangeInclusive, sync::Arc, time::Duration};

use crate::{
    api::{
        Kind, Name, Object, Reference,
        class_config::{Cloudflared, GatewayClassConfigSpec, ProxyMode, SecretRef},
        finding::{Problem, Reason},
        gateway::GatewayClassSpec,
        identity::{AccountId, Credentials, Token, TunnelId},
    },
    routing::{Hostname, OriginOptions, network::parse_range},
    translate::{
        connector::{RAW_PATHS_VARIABLE, TOKEN_VARIABLE},
        desired::Failover,
        memory::Memory,
        options::{Options, ProxyUse},
        plane::{NoProxy, Plane},
        resolve::{context::Context, policy::origin_settings},
        settings::{ClassSettings, Safeguards, Target},
    },
};

pub type Classes = BTreeMap<Name, Class>;

pub struct Class {
    /// The GatewayClassConfig, if it exists.
    pub config: Option<Name>,
    /// `Err` where the config is missing or invalid.
    pub settings: Result<Arc<ClassSettings>, Problem>,
    pub secret_problem: Option<Problem>,
    /// As the config has them, or as it last had them.
    pub safeguards: Safeguards,
    pub in_use: bool,
}

impl Class {
    pub fn problem(&self) -> Option<&Problem> {
        let invalid = self.settings.as_ref().err();
        invalid.or(self.secret_problem.as_ref())
    }

    fn without_config(settings: Result<Arc<ClassSettings>, Problem>) -> Self {
        Self {
            config: None,
            safeguards: settings
                .as_deref()
                .map(|it| it.safeguards.clone())
                .unwrap_or_default(),
            settings,
            secret_problem: None,
            in_use: false,
        }
    }
}

#[derive(Default)]
struct SecretValues {
    token: Option<Token>,
    account: Option<AccountId>,
    tunnel_token: Option<Token>,
}

pub fn resolve(cx: &Context<'_>, memory: &Memory) -> Classes {
    let mut classes = Classes::new();
    for (name, object) in &cx.snapshot.classes {
        if object.spec.controller_name != cx.options.controller
            || !cx.options.covers_class(name.as_str())
        {
            continue;
        }
        let mut class = match (&object.unreadable, &object.spec.parameters_ref) {
            (Some(why), _) => Class::without_config(Err(invalid(why))),
            (None, Some(reference)) => from_config(cx, object, reference),
            (None, None) => Class::without_config(from_environment(cx, object)),
        };
        let config = class.config.as_ref().map(|it| &cx.snapshot.configs[it]);
        if class.settings.is_err()
            && config.is_none_or(|it| it.unreadable.is_some())
            && let Some(last) = memory.settings.get(name)
        {
            class.safeguards = last.safeguards.clone();
        }
        let mut gateways = cx.snapshot.gateways.values();
        class.in_use = gateways.any(|gateway| gateway.spec.gateway_class_name == name.as_str());
        classes.insert(name.clone(), class);
    }
    classes
}

fn invalid(cause: impl Into<String>) -> Problem {
    Problem::new(Reason::InvalidParameters, cause)
}

fn from_environment(
    cx: &Context<'_>,
    class: &Object<GatewayClassSpec>,
) -> Result<Arc<ClassSettings>, Problem> {
    let env = &cx.options.env_class;
    let has_token = env.token.is_some() || cx.options.offline;
    let Some(tunnel) = env.tunnel.as_ref().filter(|_| has_token) else {
        let cure = "name a GatewayClassConfig, or set CF_API_TOKEN and CF_TUNNEL_ID";
        return Err(invalid("There is no parametersRef").cure(cure));
    };
    let spec = GatewayClassConfigSpec {
        tunnel_id: Some(tunnel.to_string()),
        adopt: env.adopt,
        cloudflared: Cloudflared {
            enabled: Some(false),
            ..Cloudflared::default()
        },
        ..GatewayClassConfigSpec::default()
    };
    let secrets = SecretValues {
        token: env.token.clone(),
        account: env.account.clone(),
        tunnel_token: None,
    };
    check(cx, class, spec, secrets)
}

fn from_config(cx: &Context<'_>, class: &Object<GatewayClassSpec>, reference: &Reference) -> Class {
    let config = match find_config(cx, reference) {
        Ok(config) => config,
        Err(problem) => return Class::without_config(Err(problem)),
    };
    let (secrets, secret_problem) = match read_secrets(cx, &config.spec) {
        Ok(secrets) => (secrets, None),
        Err(problem) => (SecretValues::default(), Some(problem)),
    };
    let settings = match &config.unreadable {
        Some(why) => Err(invalid(why)),
        None => check(cx, class, config.spec.clone(), secrets),
    };
    let name = &config.meta.name;
    Class {
        config: Some(name.clone()),
        settings: settings
            .map_err(|problem| problem.within(format_args!("GatewayClassConfig {name}"))),
        secret_problem,
        safeguards: Safeguards::of(&config.spec),
        in_use: false,
    }
}

fn find_config<'a>(
    cx: &Context<'a>,
    reference: &Reference,
) -> Result<&'a Object<GatewayClassConfigSpec>, Problem> {
    if !reference.is(Kind::GatewayClassConfig) {
        let cause = format!("parametersRef names a {}", reference.describe_kind());
        return Err(invalid(cause).cure("it must be a GatewayClassConfig.tunnelgate.dev"));
    }
    if reference.namespace.is_some() {
        let cure = "remove it, as a GatewayClassConfig is cluster-scoped";
        return Err(invalid("parametersRef has a namespace").cure(cure));
    }
    let name = Name::of(&reference.name);
    match cx.snapshot.configs.get(&name) {
        Some(config) => Ok(config),
        None => Err(invalid(format!("GatewayClassConfig {name} does not exist")).cure("create it")),
    }
}

fn read_secrets(cx: &Context<'_>, spec: &GatewayClassConfigSpec) -> Result<SecretValues, Problem> {
    let credentials = &spec.cloudflare_credentials_secret_ref;
    // Only files can leave the Secret out. `diff` then uses the variable.
    let token =
        read_token(cx, credentials, "api-token")?.or_else(|| cx.options.env_class.token.clone());
    let account = match spec.account_id {
        Some(_) => None,
        None => read_account(cx, credentials)?,
    };
    let tunnel_token = match &spec.tunnel_token_secret_ref {
        Some(secret) => read_token(cx, secret, "tunnel-token")?,
        None => None,
    };
    Ok(SecretValues {
        token,
        account,
        tunnel_token,
    })
}

fn read_token(
    cx: &Context<'_>,
    secret: &SecretRef,
    default_key: &str,
) -> Result<Option<Token>, Problem> {
    let name = secret.target(&cx.options.namespace);
    let key = secret.key.as_deref().unwrap_or(default_key);
    let Some(content) = cx.secret(&name)? else {
        return Ok(None);
    };
    let Some(text) = content.get(key) else {
        let cause = format!("Secret {name} has no key {key:?}");
        return Err(Problem::new(Reason::SecretNotResolved, cause).cure("add it"));
    };
    Token::parse(text)
        .map(Some)
        .map_err(|why| bad_value(&name, key, &why))
}

fn read_account(cx: &Context<'_>, secret: &SecretRef) -> Result<Option<AccountId>, Problem> {
    const KEY: &str = "account-id";
    let name = secret.target(&cx.options.namespace);
    let text = cx.secret(&name)?.and_then(|content| content.get(KEY));
    match text.filter(|text| !text.trim().is_empty()) {
        Some(text) => AccountId::parse(text)
            .map(Some)
            .map_err(|why| bad_value(&name, KEY, &why)),
        None => Ok(None),
    }
}

fn bad_value(secret: &Name, key: &str, why: &str) -> Problem {
    let cause = format!("Secret {secret}, key {key:?}: {why}");
    Problem::new(Reason::SecretNotResolved, cause)
}

/// Checks what the CRD's schema also does, since files and older schemas get past it.
fn check(
    cx: &Context<'_>,
    class: &Object<GatewayClassSpec>,
    spec: GatewayClassConfigSpec,
    secrets: SecretValues,
) -> Result<Arc<ClassSettings>, Problem> {
    let target = target(&spec)?;
    for variable in spec.cloudflared.env.iter().flatten() {
        let name = variable.name.as_str();
        if [TOKEN_VARIABLE, RAW_PATHS_VARIABLE].contains(&name) {
            let cause = format!("cloudflared.env has {name}, which tunnelgate sets");
            return Err(invalid(cause).cure("remove it"));
        }
    }
    let account = match &spec.account_id {
        Some(text) => Some(AccountId::parse(text).map_err(|why| invalid(why).within("accountId"))?),
        None => secrets.account,
    };
    let request = &spec.origin_request;
    let options = origin_settings::overlay(&OriginOptions::default(), request, "originRequest.")?;
    let guard = match &request.access {
        Some(access) => origin_settings::guard(access, "originRequest.")?,
        None => None,
    };
    let cidrs = spec.private_network.cidrs.iter();
    let ranges: Result<_, _> = cidrs.map(|it| parse_range(it)).collect();
    Ok(Arc::new(ClassSettings {
        class: class.meta.name.clone(),
        created: class.meta.created,
        target,
        origin_options: Arc::new(options),
        guard: guard.map(Arc::new),
        credentials: secrets.token.map(|token| Credentials { token, account }),
        tunnel_token: secrets.tunnel_token,
        safeguards: Safeguards::of(&spec),
        failover: failover(&spec).map_err(|why| invalid(why).within("dns.failover"))?,
        private_ranges: ranges.map_err(|why| invalid(why).within("privateNetwork.cidrs"))?,
        plane: plane(&spec, cx.options),
        spec,
    }))
}

fn failover(spec: &GatewayClassConfigSpec) -> Result<Option<Failover>, String> {
    const ALLOWED: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_hours(24);
    let Some(written) = &spec.dns.failover else {
        return Ok(None);
    };
    if !spec.dns.enabled {
        return Err("it moves our records, so it needs dns.enabled".to_owned());
    }
    let text = written.after.as_deref().unwrap_or("30s");
    let after = humantime::parse_duration(text)
        .ok()
        .filter(|it| ALLOWED.contains(it));
    Ok(Some(Failover {
        priority: written
            .priority
            .try_into()
            .map_err(|_| "priority must be from 0 to 65535")?,
        after: after.ok_or_else(|| format!("after is {text:?}, and must be from 1s to 24h"))?,
    }))
}

fn plane(spec: &GatewayClassConfigSpec, options: &Options) -> Plane {
    let has_image = spec.proxy.image.is_some() || options.proxy_image.is_some();
    match (options.proxy, spec.proxy.mode.unwrap_or_default()) {
        (ProxyUse::Alone, _) => Plane::Proxy,
        _ if spec.cloudflared.enabled == Some(false) => Plane::Direct(NoProxy::NoConnector),
        (_, ProxyMode::Never) => Plane::Direct(NoProxy::Never),
        (ProxyUse::Deployed, _) if !has_image => Plane::Direct(NoProxy::NoImage),
        (_, ProxyMode::Auto | ProxyMode::Always) => Plane::Proxy,
    }
}

fn target(spec: &GatewayClassConfigSpec) -> Result<Target, Problem> {
    match (&spec.tunnel_id, &spec.provision) {
        (Some(id), None) => match TunnelId::parse(id) {
            Ok(id) => Ok(Target::Existing(id)),
            Err(why) => Err(invalid(why).within("tunnelID")),
        },
        (None, Some(_)) if spec.tunnel_token_secret_ref.is_some() => Err(invalid(
            "tunnelTokenSecretRef cannot fit tunnels that are provisioned",
        )
        .cure("remove it")),
        (None, Some(provision)) if Hostname::is_label(&provision.name_prefix) => {
            Ok(Target::Provision {
                prefix: provision.name_prefix.clone(),
            })
        }
        (None, Some(_)) => Err(invalid("provision.namePrefix must be a DNS label")),
        _ => Err(invalid("set exactly one of tunnelID and provision")),
    }
}
