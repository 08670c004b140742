//! From a rule's guard, origin and host rewrite to cloudflared's `originRequest`.

use std::{ptr, sync::Arc};

use foldhash::HashMap;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    cloudflare::cloudflared::OriginRequest,
    routing::{Access, Origin, OriginOptions, Rule, Scheme, filter::Filter},
};

/// Rules that share their options and guard, as most of a class's do, share one `originRequest`.
#[derive(Default)]
pub struct OriginRequests {
    shared: HashMap<(*const OriginOptions, *const Access), OriginRequest>,
}

impl OriginRequests {
    pub fn of(&mut self, rule: &Rule, origin: &Origin) -> OriginRequest {
        let identity = (
            Arc::as_ptr(&origin.options),
            rule.guard.as_ref().map_or(ptr::null(), Arc::as_ptr),
        );
        let shared = self
            .shared
            .entry(identity)
            .or_insert_with(|| fields(&origin.options, rule.guard.as_deref()));
        let mut request = shared.clone();
        for filter in rule.all_filters() {
            if let Filter::Rewrite(rewrite) = filter
                && let Some(hostname) = &rewrite.hostname
            {
                request.set("httpHostHeader", hostname.as_str());
            }
        }
        if let Some(verification) = &origin.verification {
            request.set("originServerName", verification.hostname.as_str());
            // Left out, these would take the tunnel's own defaults, which are not ours.
            request.set("noTLSVerify", false);
            request.set("matchSNItoHost", false);
            request.set("caPool", "");
        }
        if origin.needs_http2 && origin.scheme == Scheme::Https {
            request.set("http2Origin", true);
        }
        request
    }
}

fn access_check(guard: &Access) -> Value {
    json!({"required": true, "teamName": guard.team, "audTag": guard.audiences})
}

fn fields(options: &OriginOptions, guard: Option<&Access>) -> OriginRequest {
    let all: [(&str, Value); 13] = [
        ("connectTimeout", options.connect_timeout.into()),
        ("tlsTimeout", options.tls_timeout.into()),
        ("tcpKeepAlive", options.tcp_keep_alive.into()),
        ("keepAliveTimeout", options.idle_timeout.into()),
        ("keepAliveConnections", options.idle_connections.into()),
        ("noHappyEyeballs", options.no_happy_eyeballs.into()),
        ("httpHostHeader", options.host_header.as_deref().into()),
        ("originServerName", options.server_name.as_deref().into()),
        ("matchSNItoHost", options.server_name_from_host.into()),
        ("noTLSVerify", options.accept_any_certificate.into()),
        ("disableChunkedEncoding", options.no_chunked_encoding.into()),
        ("http2Origin", options.offer_http2.into()),
        ("access", guard.map(access_check).into()),
    ];
    let mut request = OriginRequest::default();
    for (key, value) in all.into_iter().filter(|(_, value)| !value.is_null()) {
        request.set(key, value);
    }
    request
}

/// What a tunnel's own `originRequest` asks of every backend.
pub fn origin_defaults(request: &OriginRequest) -> OriginOptions {
    fn get<T: DeserializeOwned>(request: &OriginRequest, key: &str) -> Option<T> {
        let (_, value) = request.significant().find(|(name, _)| *name == key)?;
        T::deserialize(value).ok()
    }
    OriginOptions {
        connect_timeout: get(request, "connectTimeout"),
        tls_timeout: get(request, "tlsTimeout"),
        tcp_keep_alive: get(request, "tcpKeepAlive"),
        idle_timeout: get(request, "keepAliveTimeout"),
        idle_connections: get(request, "keepAliveConnections"),
        no_happy_eyeballs: get(request, "noHappyEyeballs"),
        host_header: get(request, "httpHostHeader"),
        server_name: get(request, "originServerName"),
        server_name_from_host: get(request, "matchSNItoHost"),
        accept_any_certificate: get(request, "noTLSVerify"),
        no_chunked_encoding: get(request, "disableChunkedEncoding"),
        offer_http2: get(request, "http2Origin"),
    }
}
