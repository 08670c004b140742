//! The rule for one match, which lacks only its hostname.

use super::{
    exact::is_exact,
    origin_request::OriginRequests,
    pattern::{self, path_pattern},
};
use crate::{
    cloudflared::{self, Size, json_length},
    finding::Problem,
    routing::{Hostname, Match, Origin, Port, Rule, ports},
};

pub struct Template {
    rule: cloudflared::Rule,
    size: Size,
}

/// How cloudflared reaches the proxy.
#[derive(Clone, Copy, PartialEq)]
pub enum Hop {
    Http1,
    /// Over TLS. It carries trailers, which gRPC needs.
    Http2,
}

/// Where cloudflared sends the requests of one match.
pub enum Target {
    Origin(Template),
    /// With the pattern of its path. The proxy matches afresh, so it does no harm that this is wider.
    Proxy(String),
}

/// One for each match. Without a proxy the rule must be restricted.
pub fn targets(
    rule: &Rule,
    has_proxy: bool,
    requests: &mut OriginRequests,
) -> Result<Vec<Target>, Problem> {
    let to_proxy = |matched: &Match| {
        let pattern = pattern::check(&matched.path).and_then(|()| path_pattern(&matched.path));
        Target::Proxy(pattern.unwrap_or_default())
    };
    if has_proxy && !is_exact(rule) {
        return Ok(rule.matches.iter().map(to_proxy).collect());
    }
    let pathless = destination(rule, requests);
    cloudflared::check_rule(&pathless)
        .map_err(|why| Problem::unsupported(why).within("cloudflared would refuse it"))?;
    let pathless = Template::new(pathless);
    let target = |matched: &Match| {
        if has_proxy && (matched.conditions.is_some() || pattern::check(&matched.path).is_err()) {
            return Ok(to_proxy(matched));
        }
        let pattern = path_pattern(&matched.path)?;
        Ok(Target::Origin(pathless.with_path(&pattern)))
    };
    rule.matches.iter().map(target).collect()
}

fn destination(rule: &Rule, requests: &mut OriginRequests) -> cloudflared::Rule {
    let mut lowered = cloudflared::Rule {
        author: Some(rule.id.clone()),
        ..cloudflared::Rule::default()
    };
    match rule
        .backends()
        .first()
        .and_then(|backend| backend.origin.as_ref())
    {
        Some(
            origin @ Origin {
                port: Port::Number(port),
                ..
            },
        ) => {
            let scheme = origin.scheme_name();
            lowered.service = [scheme, "://", &origin.host, ":", &port.to_string()]
                .concat()
                .into();
            lowered.origin_request = requests.of(rule, origin);
        }
        _ => lowered.service = format!("http_status:{}", rule.action.failure().as_u16()).into(),
    }
    lowered
}

impl Template {
    fn new(rule: cloudflared::Rule) -> Self {
        let size = Size::of(&rule);
        Self { rule, size }
    }

    pub fn to_proxy(hop: Hop) -> Self {
        let mut rule = cloudflared::Rule::to_proxy(Hostname::default());
        if hop == Hop::Http2 {
            rule.service = format!("https://127.0.0.1:{}", ports::TLS).into();
            // The proxy makes its own certificate, and the connection never leaves the pod.
            rule.origin_request.set("noTLSVerify", true);
            rule.origin_request.set("http2Origin", true);
        }
        Self::new(rule)
    }

    /// Answers 400 to what a backend could read as another path. cloudflared tries it on the decoded
    /// path, so it covers the encoded forms of these too.
    pub fn against_ambiguous_paths() -> Self {
        let rule = cloudflared::Rule {
            service: "http_status:400".into(),
            ..cloudflared::Rule::default()
        };
        Self::new(rule).with_path(r"//|;|\\|/\.\.?(/|$)")
    }

    pub fn with_path(&self, pattern: &str) -> Self {
        let (mut rule, mut size) = (self.rule.clone(), self.size);
        if !pattern.is_empty() {
            size.bytes += r#""path":,"#.len() + json_length(&pattern);
            rule.path = pattern.into();
        }
        Self { rule, size }
    }

    pub fn size_under(&self, hostname: &Hostname) -> Size {
        self.size + hostname_size(hostname)
    }

    /// As the last rule, which alone may have neither a hostname nor a path.
    pub fn into_catch_all(self) -> cloudflared::Rule {
        self.rule
    }

    pub fn under(&self, hostname: &Hostname) -> cloudflared::Rule {
        let mut rule = cloudflared::Rule {
            hostname: hostname.clone(),
            ..self.rule.clone()
        };
        if rule.is_catch_all() {
            rule.path = "^/".into();
        }
        rule
    }
}

/// With no hostname, this covers the path that such a rule may get.
pub fn hostname_size(hostname: &Hostname) -> Size {
    Size {
        bytes: r#""hostname":"","#.len() + hostname.as_str().len(),
        ..Size::default()
    }
}
