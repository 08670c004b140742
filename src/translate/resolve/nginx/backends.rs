//! The annotations that say which backend gets a request, and how.

use std::time::Duration;

use super::{Annotated, reader::Reader, variables::Scope};
use crate::{
    api::{Name, origin::Scheme},
    routing::{
        FieldName,
        affinity::AffinityKey,
        filter::{Edit, Filter},
    },
    translate::resolve::ask::{Ask, SessionCookie, Sticky, cookie_text},
};

/// nginx's, for the direction that an Ingress does not set.
const USUAL_SILENCE: u32 = 60;

pub fn read(reader: &mut Reader<'_>, scope: &Scope, annotated: &mut Annotated) {
    protocol(reader, annotated);
    timeouts(reader, annotated);
    match reader.get("upstream-vhost", |text| {
        Ok((FieldName::parse("host")?, scope.template(text)?))
    }) {
        Some((_, ref host)) if let Some(host) = host.as_text() => {
            annotated.origin.request.http_host_header = Some(host.to_owned())
        }
        Some((name, host)) => annotated
            .asks
            .push(Ask::Filter(Filter::RequestEdit(name, Edit::Set(host)))),
        None => {}
    }
    let namespace = reader.name().namespace();
    let qualified = |text: &str| {
        text.split_once('/')
            .map_or(Name::new(namespace, text), |_| Name::of(text))
    };
    let asks = &mut annotated.asks;
    if let Some(text) = reader.text("custom-headers") {
        asks.push(Ask::Headers(qualified(text)));
    }
    if let Some(name) = reader.text("default-backend") {
        asks.push(Ask::Fallback(Name::new(namespace, name)));
    }
    asks.extend(sticky(reader, scope).map(Ask::Sticky));
}

fn protocol(reader: &mut Reader<'_>, annotated: &mut Annotated) {
    let protocol = reader.get("backend-protocol", |text| {
        match &*text.to_ascii_uppercase() {
            "HTTP" | "AUTO_HTTP" => Ok((Some(Scheme::Http), false)),
            "HTTPS" => Ok((Some(Scheme::Https), false)),
            "GRPC" => Ok((Some(Scheme::Http), true)),
            "GRPCS" => Ok((Some(Scheme::Https), true)),
            _ => Err(format!("it is {text:?}; use HTTP, HTTPS, GRPC or GRPCS")),
        }
    });
    (annotated.origin.scheme, annotated.needs_http2) = protocol.unwrap_or_default();
    if annotated.origin.scheme == Some(Scheme::Https) {
        // As in ingress-nginx, the certificate is checked only on request.
        let request = &mut annotated.origin.request;
        request.no_tls_verify = Some(reader.switch("proxy-ssl-verify") != Some(true));
        request.origin_server_name = reader.text("proxy-ssl-name").map(str::to_owned);
    }
}

fn timeouts(reader: &mut Reader<'_>, annotated: &mut Annotated) {
    let mut seconds = |name| {
        let parse = |text: &str| {
            let number = text.strip_suffix('s').unwrap_or(text).parse::<u32>();
            number.map_err(|_| format!("{text:?} is not a number of seconds"))
        };
        reader.get(name, parse).filter(|seconds| *seconds > 0)
    };
    annotated.origin.request.connect_timeout =
        seconds("proxy-connect-timeout").map(|it| format!("{it}s"));
    let of_sending = seconds("proxy-send-timeout").map(|it| it.max(USUAL_SILENCE));
    let silence = seconds("proxy-read-timeout").or(of_sending);
    annotated.silence = silence.map(|it| Duration::from_secs(it.into()));
}

fn sticky(reader: &mut Reader<'_>, scope: &Scope) -> Option<Sticky> {
    if reader.switch("service-upstream") == Some(true) {
        return None;
    }
    let has_cookie = reader.get("affinity", |text| match text {
        "cookie" => Ok(()),
        _ => Err(format!("it is {text:?}; write cookie")),
    });
    if has_cookie.is_none() {
        let hashed = reader.get("upstream-hash-by", |text| scope.template(text));
        return hashed.map(AffinityKey::Hash).map(Sticky::Key);
    }
    let max_age: Option<u32> = reader
        .number("session-cookie-max-age")
        .or(reader.number("session-cookie-expires"));
    let mut attributes = String::new();
    if let Some(domain) = reader.get("session-cookie-domain", cookie_text) {
        attributes += &format!("; Domain={domain}");
    }
    if let Some(same_site) = reader.get("session-cookie-samesite", cookie_text) {
        attributes += &format!("; SameSite={same_site}");
    }
    attributes.extend(max_age.map(|it| format!("; Max-Age={it}")));
    Some(Sticky::Cookie(SessionCookie {
        attributes,
        name: reader
            .get("session-cookie-name", cookie_text)
            .unwrap_or("INGRESSCOOKIE".to_owned()),
        path: reader.get("session-cookie-path", cookie_text),
        lifetime: None,
    }))
}
