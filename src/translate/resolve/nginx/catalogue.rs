//! The class of each of ingress-nginx's annotations, and what it does here.

use std::sync::LazyLock;

use foldhash::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
pub enum Class {
    #[strum(serialize = "served")]
    Served,
    #[strum(serialize = "served in snippets")]
    Snippet,
    #[strum(serialize = "no effect")]
    NoEffect,
    #[strum(serialize = "not served")]
    NotServed,
}

/// What answers 500 when an annotation cannot be served. Later sorts wider.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stake {
    Nothing,
    /// It could be a guard, or hide a backend.
    Ingress,
    Host,
}

impl Stake {
    pub fn outcome(self) -> &'static str {
        match self {
            Self::Nothing => "It is served without",
            Self::Ingress => "It answers 500",
            Self::Host => "Its host answers 500",
        }
    }
}

pub struct Entry {
    /// With spaces between.
    pub names: &'static str,
    pub class: Class,
    pub stake: Stake,
    /// For one that is not served, what differs.
    pub effect: &'static str,
}

const fn entry(class: Class, stake: Stake, names: &'static str, effect: &'static str) -> Entry {
    Entry {
        names,
        class,
        stake,
        effect,
    }
}

pub fn find(name: &str) -> Option<&'static Entry> {
    static BY_NAME: LazyLock<HashMap<&str, &Entry>> = LazyLock::new(|| {
        let names = |entry: &'static Entry| entry.names.split(' ').map(move |name| (name, entry));
        ENTRIES.iter().flat_map(names).collect()
    });
    BY_NAME.get(name).copied()
}

#[rustfmt::skip]
pub static ENTRIES: &[Entry] = {
    use {Class::*, Stake::*};
    &[
        entry(Served, Ingress, "rewrite-target use-regex",
            "paths are expressions that ignore case, and the target replaces the whole path"),
        entry(Served, Nothing, "x-forwarded-prefix",
            "sets that header, with a rewrite"),
        entry(Served, Nothing, "ssl-redirect force-ssl-redirect",
            "decides whether plain HTTP gets a 308"),
        entry(Served, Ingress, "permanent-redirect permanent-redirect-code temporal-redirect temporal-redirect-code",
            "redirects every request, before ingress-nginx's logins"),
        entry(Served, Nothing, "app-root",
            "redirects / on the host"),
        entry(Served, Nothing, "from-to-www-redirect",
            "redirects the host's twin, with or without www"),
        entry(Served, Nothing, "server-alias",
            "gives the host more names"),
        entry(Served, Ingress, "auth-type auth-secret auth-secret-type auth-realm",
            "asks for a user and a password"),
        entry(Served, Ingress, "auth-url auth-method auth-signin auth-signin-redirect-param auth-response-headers auth-request-redirect auth-always-set-cookie",
            "asks a login service about each request"),
        entry(Served, Ingress, "allowlist-source-range whitelist-source-range denylist-source-range",
            "admits visitors by their public address"),
        entry(Served, Ingress, "satisfy",
            "with any, one guard is enough"),
        entry(Served, Nothing, "limit-rps limit-rpm limit-burst-multiplier limit-connections limit-allowlist limit-whitelist",
            "limits each client on each connector, with 503"),
        entry(Served, Nothing, "proxy-body-size",
            "refuses a longer body with 413"),
        entry(Served, Nothing, "proxy-connect-timeout proxy-read-timeout proxy-send-timeout",
            "limits the time to connect, and each silence"),
        entry(Served, Nothing, "enable-cors cors-allow-origin cors-allow-methods cors-allow-headers cors-expose-headers cors-allow-credentials cors-max-age",
            "answers preflights and adds the CORS headers"),
        entry(Served, Ingress, "canary canary-by-header canary-by-header-value canary-by-header-pattern canary-by-cookie canary-weight canary-weight-total",
            "takes a share of the same paths of its namespace's main Ingress"),
        entry(Served, Nothing, "affinity session-cookie-name session-cookie-path session-cookie-domain session-cookie-samesite session-cookie-max-age session-cookie-expires",
            "keeps a visitor with one pod, by a cookie"),
        entry(Served, Nothing, "upstream-hash-by",
            "picks the pod by a hash"),
        entry(Served, Nothing, "service-upstream",
            "dials the Service, which turns affinity off"),
        entry(Served, Nothing, "upstream-vhost",
            "sets Host"),
        entry(Served, Nothing, "custom-headers",
            "sets the response headers in a ConfigMap"),
        entry(Served, Nothing, "default-backend",
            "names the Service for when the backend cannot be reached"),
        entry(Served, Ingress, "backend-protocol proxy-ssl-verify proxy-ssl-name",
            "sets how the backend is spoken to"),
        entry(Snippet, Ingress, "configuration-snippet",
            "headers, redirects and denials, for its paths"),
        entry(Snippet, Ingress, "auth-snippet",
            "headers and the method, for the login service"),
        entry(Snippet, Host, "server-snippet",
            "headers, redirects and denials, for its hosts"),
        entry(NoEffect, Nothing, "proxy-buffering proxy-buffer-size proxy-buffers-number proxy-busy-buffers-size proxy-max-temp-file-size proxy-request-buffering client-body-buffer-size proxy-http-version connection-proxy-header",
            "bodies are streamed, on pooled connections"),
        entry(NoEffect, Nothing, "ssl-ciphers ssl-prefer-server-ciphers http2-push-preload proxy-ssl-ciphers proxy-ssl-protocols proxy-ssl-server-name proxy-ssl-verify-depth",
            "the edge and the proxy choose their own TLS settings"),
        entry(NoEffect, Nothing, "enable-access-log enable-rewrite-log enable-opentelemetry opentelemetry-trust-incoming-span opentelemetry-operation-name enable-opentracing",
            "the proxy has its own log"),
        entry(NoEffect, Nothing, "load-balance proxy-next-upstream proxy-next-upstream-timeout proxy-next-upstream-tries upstream-hash-by-subset upstream-hash-by-subset-size",
            "the Service balances"),
        entry(NoEffect, Nothing, "affinity-mode affinity-canary-behavior session-cookie-hash session-cookie-secure session-cookie-change-on-failure session-cookie-conditional-samesite-none",
            "a session moves only when its pod is unavailable, and its cookie is Secure over HTTPS"),
        entry(NoEffect, Nothing, "auth-cache-key auth-cache-duration auth-keepalive auth-keepalive-share-vars auth-keepalive-requests auth-keepalive-timeout",
            "the login service is asked each time"),
        entry(NoEffect, Nothing, "preserve-trailing-slash use-port-in-redirects relative-redirects",
            "a redirect keeps the visitor's path and port"),
        entry(NotServed, Nothing, "custom-http-errors disable-proxy-intercept-errors",
            "visitors get the backend's own error pages"),
        entry(NotServed, Nothing, "proxy-redirect-from proxy-redirect-to proxy-cookie-domain proxy-cookie-path",
            "the backend's Location and cookies are passed on unchanged"),
        entry(NotServed, Nothing, "mirror-target mirror-host mirror-request-body",
            "requests are not copied; an HTTPRoute has RequestMirror"),
        entry(NotServed, Nothing, "limit-rate limit-rate-after global-rate-limit global-rate-limit-window global-rate-limit-key global-rate-limit-ignored-cidrs",
            "that limit is not kept"),
        entry(NotServed, Nothing, "proxy-ssl-secret",
            "the backend gets no client certificate, and no CA of its own; use a BackendTLSPolicy"),
        entry(NotServed, Nothing, "stream-snippet",
            "a tunnel has no public ports"),
        entry(NotServed, Ingress, "auth-proxy-set-headers enable-global-auth",
            "the login would be asked otherwise"),
        entry(NotServed, Ingress, "enable-modsecurity enable-owasp-core-rules modsecurity-snippet modsecurity-transaction-id",
            "there is no ModSecurity; use the zone's WAF"),
        entry(NotServed, Ingress, "auth-tls-secret auth-tls-verify-client auth-tls-verify-depth auth-tls-error-page auth-tls-pass-certificate-to-upstream auth-tls-match-cn ssl-passthrough",
            "TLS ends at the edge, so nothing here sees a client's certificate"),
        entry(NotServed, Ingress, "fastcgi-index fastcgi-params-configmap",
            "the proxy speaks no FastCGI"),
    ]
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_each_entry_under_its_class() {
        let manual = std::fs::read_to_string("docs/ingress.md").unwrap();
        for entry in ENTRIES {
            let heading = format!("### {}\n", entry.class);
            let at = manual.to_lowercase().find(&heading).unwrap();
            let section = manual[at + heading.len()..].split("\n#").next().unwrap();
            for name in entry.names.split(' ') {
                assert!(
                    section.contains(&format!("`{name}`")),
                    "{name} is not under {heading}"
                );
                assert!(
                    std::ptr::eq(find(name).unwrap(), entry),
                    "{name} is here twice"
                );
            }
        }
    }
}
