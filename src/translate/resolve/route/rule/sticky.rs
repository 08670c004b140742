//! Sticky sessions: how a visitor is known, and the pods that they can have.

use std::{
    collections::BTreeSet,
    net::{IpAddr, SocketAddr},
};

use crate::{
    api::{
        Name, Reference,
        finding::Problem,
        identity::fingerprint,
        route::{BackendRef, SessionPersistence},
    },
    routing::{
        FieldName, PathMatch, Rule, RuleId,
        affinity::{Affinity, AffinityKey, Carrier, Pod},
        filter::Filter,
        network::is_local,
    },
    translate::{
        resolve::{
            ask::{SessionCookie, Sticky, cookie_text},
            context::Context,
            route::timing::duration,
            service::backend,
        },
        settings::ClassSettings,
    },
};

/// Rules share no sessions, so each has a name of its own by default.
pub fn persistence(written: &SessionPersistence, rule: &RuleId) -> Result<Sticky, Problem> {
    let lifetime = duration(
        "sessionPersistence.absoluteTimeout",
        written.absolute_timeout.as_deref(),
    )?;
    let given = [
        &written.session_name,
        &written.cookie.name,
        &written.header.name,
    ];
    let usual = || format!("session-{:.8}", fingerprint(&[&rule.to_string()]));
    let name = given
        .into_iter()
        .find_map(Clone::clone)
        .unwrap_or_else(usual);
    let path = written.cookie.path.as_deref();
    let max_age = lifetime.filter(|_| written.cookie.lifetime_type.as_deref() == Some("Permanent"));
    let max_age = max_age.map(|it| format!("; Max-Age={}", it.as_secs()));
    let read = || match written.r#type.as_deref() {
        None | Some("Cookie") => Ok(Sticky::Cookie(SessionCookie {
            name: cookie_text(&name)?,
            path: path.map(cookie_text).transpose()?,
            attributes: format!("; SameSite=Strict{}", max_age.unwrap_or_default()),
            lifetime,
        })),
        Some("Header") => {
            let carrier = Carrier::Header(FieldName::parse(&name)?);
            Ok(Sticky::Key(AffinityKey::Session { carrier, lifetime }))
        }
        Some(other) => Err(format!("its type {other:?} is unknown")),
    };
    read().map_err(|why| Problem::unsupported(why).within("sessionPersistence"))
}

pub fn affinity(
    cx: &Context<'_>,
    class: &ClassSettings,
    sticky: &Sticky,
    rule: &Rule,
    written: &[BackendRef],
) -> Filter {
    let key = match sticky {
        Sticky::Key(key) => key.clone(),
        Sticky::Cookie(cookie) => {
            let path = cookie.path.clone().or_else(|| path_of(rule));
            let path = path.as_deref().unwrap_or("/");
            let carrier = Carrier::Cookie {
                name: (*cookie.name).into(),
                attributes: format!("; Path={path}{}", cookie.attributes).into(),
            };
            AffinityKey::Session {
                carrier,
                lifetime: cookie.lifetime,
            }
        }
    };
    let (mut pods, mut seen) = (Vec::new(), BTreeSet::new());
    for BackendRef { reference, .. } in written.iter().filter(|_| class.has_proxy()) {
        let name = reference.target(rule.id.namespace());
        let mut backends = rule.backends().iter();
        if backends.any(|it| *it.name == *name.as_str() && it.origin.is_some())
            && seen.insert(name.clone())
        {
            pods.extend(pods_of(cx, class, &name, reference).unwrap_or_default());
        }
    }
    Filter::Affinity(Box::new(Affinity { key, pods }))
}

fn path_of(rule: &Rule) -> Option<String> {
    match &rule.matches[..] {
        [only] if let PathMatch::Prefix(path) | PathMatch::Exact(path) = &only.path => {
            cookie_text(path).ok().filter(|it| !it.is_empty())
        }
        _ => None,
    }
}

/// The ready ones, in one family. The Service's uid is the key of their tokens.
fn pods_of(
    cx: &Context<'_>,
    class: &ClassSettings,
    name: &Name,
    reference: &Reference,
) -> Option<Vec<Pod>> {
    let service = cx
        .service(name)
        .filter(|it| it.spec.external_name().is_none())?;
    let port_name = backend::locate(cx, class, name, reference).ok()?.port_name;
    let mut addresses = BTreeSet::new();
    for slice in cx.slices(name) {
        let mut ports = slice.ports.iter().flatten();
        let port = ports.find(|it| it.name.as_deref().unwrap_or_default() == port_name);
        let ready = slice.endpoints.iter().flatten().filter(|it| it.is_ready());
        let ips = ready
            .filter_map(|it| it.addresses.first()?.parse().ok())
            .filter(|ip| may_be_a_pod(*ip));
        addresses.extend(ips.filter_map(|ip| Some(SocketAddr::new(ip, port?.port?))));
    }
    let is_ipv4 = addresses.first()?.is_ipv4();
    let pods = addresses
        .into_iter()
        .filter(|it| it.is_ipv4() == is_ipv4)
        .map(|address| {
            let token = fingerprint(&[&service.meta.uid, name.as_str(), &address.to_string()]);
            Pod {
                backend: name.into(),
                address,
                token: u64::from_str_radix(&token, 16).unwrap_or_default(),
            }
        });
    Some(pods.collect())
}

/// Whoever writes endpoints must not reach the connector's own ports, or its node's.
fn may_be_a_pod(ip: IpAddr) -> bool {
    let is_link_local = match ip.to_canonical() {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    };
    !is_link_local && !is_local(ip)
}
