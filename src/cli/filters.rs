//! Filters and backends, in words. Certificates and users appear as fingerprints, and keys not at all.

use serde_json::Value;

use crate::{
    api::identity,
    routing::{
        AltName, FieldName, Origin, Port, Roots, Scheme,
        affinity::{Affinity, AffinityKey, Carrier},
        check::{Check, ForwardAuth, LoginService},
        filter::{
            Answer, Content, Cors, Edit, ExternalAuth, Filter, HeaderChanges, PathChange, Redirect,
        },
        limit::{Limit, Meter},
        template::Test,
    },
};

pub fn origin(origin: &Origin) -> String {
    let scheme = origin.scheme_name();
    let mut parts = vec![match &origin.port {
        Port::Number(number) => format!("{scheme}://{}:{number}", origin.host),
        Port::Named(name) => format!("{scheme}://{}, each pod's port for {name:?}", origin.host),
    }];
    if origin.needs_http2 {
        parts.push("HTTP/2".to_owned());
    }
    if origin.is_headless {
        parts.push("headless".to_owned());
    }
    if let Some(verification) = &origin.verification {
        parts.push(format!("verified as {}", verification.hostname));
        for AltName::Dns(name) | AltName::Uri(name) in &verification.alt_names {
            parts.push(format!("SAN {name}"));
        }
        if let Roots::Own(pem) = &verification.roots {
            parts.push(format!("CA {}", fingerprint(pem)));
        }
    }
    if let Some(pair) = &origin.client_certificate {
        parts.push(format!("client certificate {}", fingerprint(&pair.chain)));
    }
    // Only those that are given are serialized.
    if let Ok(Value::Object(options)) = serde_json::to_value(&origin.options) {
        parts.extend(
            options
                .iter()
                .map(|(name, value)| format!("{name} {value}")),
        );
    }
    parts.join(", ")
}

/// Enough to see that a certificate has changed.
fn fingerprint(pem: &str) -> String {
    identity::fingerprint(&[pem]).chars().take(8).collect()
}

pub fn filter(filter: &Filter) -> String {
    let (name, parts) = match filter {
        Filter::RequestHeaders(changes) => ("RequestHeaderModifier", header_changes(changes)),
        Filter::ResponseHeaders(changes) => ("ResponseHeaderModifier", header_changes(changes)),
        Filter::Redirect(to) => ("RequestRedirect", redirect(to)),
        Filter::Rewrite(to) => {
            let hostname = to.hostname.iter().map(|name| format!("hostname {name}"));
            let path = to.path.iter().map(path_change);
            ("URLRewrite", hostname.chain(path).collect())
        }
        Filter::Mirror(mirror) => {
            let (copied, all) = (mirror.numerator, mirror.denominator);
            let to = side_origin(mirror.origin.as_ref());
            ("RequestMirror", vec![format!("{copied} of {all} to {to}")])
        }
        Filter::Cors(allowed) => ("CORS", cors(allowed)),
        Filter::ExternalAuth(auth) => ("ExternalAuth", external_auth(auth)),
        Filter::Check(guard) => ("Guard", vec![check(guard)]),
        Filter::Limit(most) => ("Limit", limit(most)),
        Filter::Answer(own) => ("Answer", vec![answer(own)]),
        Filter::Replace(to) => (
            "URLRewrite",
            vec![format!("path {} from {}", to.path, to.expression.as_str())],
        ),
        Filter::RequestEdit(name, change) => ("RequestHeaderModifier", vec![edit(name, change)]),
        Filter::ResponseEdit(name, change) => ("ResponseHeaderModifier", vec![edit(name, change)]),
        Filter::Fallback(other) => ("Fallback", vec![origin(other)]),
        Filter::Affinity(sticky) => ("Affinity", affinity(sticky)),
    };
    format!("{name} {}", parts.join(", "))
}

fn side_origin(resolved: Option<&Origin>) -> String {
    resolved.map_or_else(|| "a backend that does not resolve".to_owned(), origin)
}

fn header_changes(changes: &HeaderChanges) -> Vec<String> {
    let mut parts = Vec::new();
    for (verb, fields) in [("set", &changes.set), ("add", &changes.add)] {
        for (name, value) in fields {
            let value = String::from(value.clone());
            parts.push(format!("{verb} {}: {value}", name.as_str()));
        }
    }
    for name in &changes.remove {
        parts.push(format!("remove {}", name.as_str()));
    }
    parts
}

fn redirect(to: &Redirect) -> Vec<String> {
    let scheme = |scheme: Scheme| format!("scheme {}", <&str>::from(scheme));
    let mut parts = vec![to.status.to_string()];
    parts.extend(to.scheme.map(scheme));
    parts.extend(to.hostname.iter().map(|name| format!("hostname {name}")));
    parts.extend(to.port.map(|port| format!("port {port}")));
    parts.extend(to.path.iter().map(path_change));
    parts
}

fn path_change(change: &PathChange) -> String {
    match change {
        PathChange::Full(path) => format!("path {path}"),
        PathChange::Prefix(prefix) => format!("prefix {prefix}"),
    }
}

fn cors(allowed: &Cors) -> Vec<String> {
    let parts = [
        words("origins", &allowed.origins),
        words("methods", &allowed.methods),
        words("headers", &allowed.headers),
        words("exposes", &allowed.exposed_headers),
        allowed.credentials.then(|| "credentials".to_owned()),
        Some(format!("maxAge {}", allowed.max_age)),
    ];
    parts.into_iter().flatten().collect()
}

fn external_auth(auth: &ExternalAuth) -> Vec<String> {
    let parts = [
        Some(format!("by {}", side_origin(auth.origin.as_ref()))),
        (!auth.path_prefix.is_empty()).then(|| format!("under {}", auth.path_prefix)),
        words("sends", &auth.request_headers),
        words("copies", &auth.response_headers),
        (auth.body_limit > 0).then(|| format!("body up to {} bytes", auth.body_limit)),
    ];
    parts.into_iter().flatten().collect()
}

fn words<T: Clone + Into<String>>(label: &str, items: &[T]) -> Option<String> {
    let items: Vec<String> = items.iter().cloned().map(Into::into).collect();
    (!items.is_empty()).then(|| format!("{label} {}", items.join(" ")))
}

fn joined(parts: impl Iterator<Item = String>, separator: &str) -> String {
    Vec::from_iter(parts).join(separator)
}

pub fn check(guard: &Check) -> String {
    match guard {
        Check::Addresses(list) => {
            let ranges = list.ranges.iter().map(|(verb, it)| format!("{verb} {it}"));
            let ranges = joined(ranges, ", ");
            format!("addresses: {ranges}, else {}", list.otherwise)
        }
        Check::Countries(list) => {
            let lists = [words("allow", &list.allow), words("deny", &list.deny)];
            format!("countries: {}", joined(lists.into_iter().flatten(), ", "))
        }
        Check::Basic(basic) => {
            let digest = fingerprint(&serde_json::json!(basic.users).to_string());
            format!("a password, for {} users {digest}", basic.users.len())
        }
        Check::Forward(auth) => forward_auth(auth),
        Check::Any(all) => format!("any of ({})", joined(all.iter().map(check), "; ")),
        Check::When(tests, guard) => format!("{}{}", condition(tests), check(guard)),
        Check::Refusal(status) => format!("refuses all with {status}"),
    }
}

fn forward_auth(ForwardAuth { service, question }: &ForwardAuth) -> String {
    let asked = match service {
        LoginService::Backend(backend) => origin(backend),
        LoginService::SameHost(_) => "the same host".to_owned(),
        LoginService::Named { hostname, .. } => hostname.to_string(),
    };
    let (method, target) = (&question.method, &question.target);
    let mut parts = vec![format!("a login by {method} {target} at {asked}")];
    for (name, change) in &question.edits {
        parts.push(edit(name, change));
    }
    parts.extend(question.sign_in.iter().map(|it| format!("sign in at {it}")));
    parts.extend(words("copies", &question.response_headers));
    parts.join(", ")
}

fn condition(tests: &[Test]) -> String {
    tests.iter().map(|test| format!("if {test}: ")).collect()
}

fn limit(limit: &Limit) -> Vec<String> {
    let metered = |most: String, meter: &Meter| {
        let mut parts = vec![most, format!("then {}", meter.status)];
        parts.extend(meter.exempt.iter().map(|range| format!("but for {range}")));
        parts
    };
    match limit {
        Limit::Body(most) => vec![format!("a body of {most} bytes")],
        Limit::Concurrency(most, meter) => metered(format!("{most} requests in flight"), meter),
        Limit::Rate(rate, meter) => {
            let per = humantime::format_duration(rate.per);
            let (requests, burst) = (rate.requests, rate.burst);
            let most = format!("{requests} requests in {per}, {burst} at once");
            metered(most, meter)
        }
    }
}

fn answer(answer: &Answer) -> String {
    let content = match &answer.content {
        Content::Location(url) => format!(" to {url}"),
        Content::LocationWithQuery(url) => format!(" to {url}, with the query"),
        Content::Text(text) => format!(" with {:?}", text.to_string()),
        Content::Reason => String::new(),
    };
    format!("{}{}{content}", condition(&answer.when), answer.status)
}

fn edit(name: &FieldName, edit: &Edit) -> String {
    let name = name.as_str();
    match edit {
        Edit::Set(value) => format!("set {name}: {value}"),
        Edit::Add(value) => format!("add {name}: {value}"),
        Edit::AddOnSuccess(value) => format!("on success add {name}: {value}"),
        Edit::Remove => format!("remove {name}"),
    }
}

fn affinity(affinity: &Affinity) -> Vec<String> {
    let key = match &affinity.key {
        AffinityKey::Hash(value) => format!("by a hash of {value}"),
        AffinityKey::Session { carrier, .. } => match carrier {
            Carrier::Header(name) => format!("by header {}", name.as_str()),
            Carrier::Cookie { name, attributes } => format!("by cookie {name}{attributes}"),
        },
    };
    vec![key, format!("{} pods", affinity.pods.len())]
}
