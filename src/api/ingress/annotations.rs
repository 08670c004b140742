//! The annotations of Ingresses that mean something to us: ours, and those of other controllers.

pub const CLASS: &str = "kubernetes.io/ingress.class";
/// On an IngressClass.
pub const IS_DEFAULT: &str = "ingressclass.kubernetes.io/is-default-class";
pub const ORIGIN_SETTINGS: &str = "tunnelgate.dev/origin-settings";
pub const ACCESS_POLICY: &str = "tunnelgate.dev/access-policy";
pub const TRAFFIC_POLICY: &str = "tunnelgate.dev/traffic-policy";
/// Also on routes. It waives another implementation's login.
pub const PUBLIC: &str = "tunnelgate.dev/public";
pub const NGINX_PREFIX: &str = "nginx.ingress.kubernetes.io/";
pub const STRRL_PREFIX: &str = "cloudflare-tunnel-ingress-controller.strrl.dev/";

/// Of a value that we read. One byte more is cached, which shows that it is too long.
pub const LONGEST_VALUE: usize = 16 * 1024;

/// Parts of the domains under which Ingress controllers have their annotations.
const CONTROLLERS: &[&str] = &[
    "ingress",
    "nginx.",
    "haproxy",
    "konghq.com",
    "apisix",
    "projectcontour.io",
    "zalando.org",
    "ambassador",
    "traefik",
    "higress.io",
    "ngrok.com",
    "citrix.com",
    "bunkerweb.io",
];

/// What an annotation asks of another controller.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Demand {
    Login,
    AllowList,
    /// Settings or code that can do anything, a login included.
    Snippet,
    Rewrite,
    Regex,
    /// Of all these, the only one without which the Ingress is neither opened nor misrouted.
    Refinement,
}

/// Parts of the annotations' names. Going by words also catches those that a controller adds later.
const WORDS: [(Demand, &[&str]); 6] = [
    (
        Demand::Snippet,
        &[
            "snippet",
            "middleware",
            "plugin",
            "policies",
            "skipper-",
            "config-backend",
            "modsecurity",
            "owasp",
            "waf",
            "app-protect",
            "traffic-policy",
            "modules",
            "conditions.",
            "tls.options",
        ],
    ),
    (
        Demand::Login,
        &[
            "auth",
            "oidc",
            "jwt",
            "satisfy",
            "mtls",
            "client-ca",
            "access-polic",
        ],
    ),
    (
        Demand::AllowList,
        &[
            "whitelist",
            "allowlist",
            "allow-list",
            "allowed-",
            "blacklist",
            "blocklist",
            "denylist",
            "deny-list",
            "source-range",
            "cidrs",
            "security-groups",
        ],
    ),
    (Demand::Rewrite, &["rewrite", "strip-path", "path-prefix"]),
    (Demand::Regex, &["regex", "pathmatcher"]),
    (
        Demand::Refinement,
        &[
            "redirect",
            "app-root",
            "actions.",
            "cors",
            "header",
            "rate-limit",
            "ratelimit",
            "sticky",
            "affinity",
            "canary",
        ],
    ),
];

pub fn demand(key: &str, value: &str) -> Option<Demand> {
    let (domain, name) = key.split_once('/')?;
    let name = name.to_ascii_lowercase().replace('_', "-");
    let is_off = ["", "false", "off", "none"].contains(&&*value.trim().to_ascii_lowercase());
    // An exemption from a rate limit, a switch for a log, and what an HTTPS listener does.
    let harmless_ends = ["-log", "ssl-redirect", "https-redirect"];
    let is_harmless = ["limit-whitelist", "limit-allowlist"].contains(&&*name)
        || harmless_ends.iter().any(|end| name.ends_with(end));
    let admits_everyone = (name.contains("whitelist") || name.contains("allow"))
        && value.split(',').any(|range| range.trim() == "0.0.0.0/0");
    let is_a_controllers = CONTROLLERS.iter().any(|part| domain.contains(part));
    if is_off || is_harmless || admits_everyone || !is_a_controllers {
        return None;
    }
    if ["policy", "access"].contains(&&*name) {
        return Some(Demand::Login);
    }
    // Its lists and keys say whom to limit, and keep nobody out.
    if name.starts_with("limit-") {
        return Some(Demand::Refinement);
    }
    let found = WORDS
        .iter()
        .find(|(_, words)| words.iter().any(|word| name.contains(word)));
    found.map(|(demand, _)| *demand)
}

/// The part of a value to cache, if the annotation is another controller's and we read it.
pub fn worth_keeping<'a>(key: &str, value: &'a str) -> Option<&'a str> {
    let is_read = [CLASS, IS_DEFAULT].contains(&key)
        || key.starts_with(NGINX_PREFIX)
        || key.starts_with(STRRL_PREFIX)
        || demand(key, value).is_some();
    let value = value.trim();
    value
        .get(..value.ceil_char_boundary(LONGEST_VALUE + 1))
        .filter(|_| is_read)
}

#[cfg(test)]
mod tests {
    use super::{Demand::*, *};

    #[test]
    fn what_guards_or_reroutes_is_told_from_what_does_not() {
        let cases = [
            (
                "nginx.ingress.kubernetes.io/auth-url",
                "http://login",
                Some(Login),
            ),
            (
                "nginx.ingress.kubernetes.io/auth-tls-verify-client",
                "on",
                Some(Login),
            ),
            ("nginx.org/basic-auth-secret", "users", Some(Login)),
            ("alb.ingress.kubernetes.io/auth-type", "oidc", Some(Login)),
            ("ingress.pomerium.io/policy", "[]", Some(Login)),
            ("ingress.pomerium.io/allowed_users", "[]", Some(AllowList)),
            (
                "nginx.ingress.kubernetes.io/whitelist-source-range",
                "10.0.0.0/8",
                Some(AllowList),
            ),
            ("haproxy.org/allow-list", "10.0.0.0/8", Some(AllowList)),
            (
                "nginx.ingress.kubernetes.io/server-snippet",
                "deny all;",
                Some(Snippet),
            ),
            (
                "traefik.ingress.kubernetes.io/router.middlewares",
                "sso@file",
                Some(Snippet),
            ),
            ("k8s.ngrok.com/modules", "oauth", Some(Snippet)),
            (
                "appgw.ingress.kubernetes.io/backend-path-prefix",
                "/",
                Some(Rewrite),
            ),
            ("konghq.com/plugins", "key-auth", Some(Snippet)),
            (
                "nginx.ingress.kubernetes.io/rewrite-target",
                "/$2",
                Some(Rewrite),
            ),
            ("nginx.ingress.kubernetes.io/use-regex", "true", Some(Regex)),
            ("nginx.ingress.kubernetes.io/use-regex", "false", None),
            ("alb.ingress.kubernetes.io/auth-type", "none", None),
            ("alb.ingress.kubernetes.io/ssl-policy", "modern", None),
            (
                "nginx.ingress.kubernetes.io/enable-rewrite-log",
                "true",
                None,
            ),
            (
                "nginx.ingress.kubernetes.io/limit-whitelist",
                "10.0.0.0/8",
                None,
            ),
            ("nginx.org/limit-req-rate", "10r/s", Some(Refinement)),
            ("haproxy.org/cors-enable", "true", Some(Refinement)),
            ("haproxy.org/allow-list", "0.0.0.0/0, ::/0", None),
            ("haproxy.org/deny-list", "0.0.0.0/0", Some(AllowList)),
            ("nginx.ingress.kubernetes.io/proxy-body-size", "0", None),
            ("example.com/author", "ops", None),
        ];
        for (key, value, expected) in cases {
            assert_eq!(demand(key, value), expected, "{key}: {value}");
        }
    }

    #[test]
    fn only_the_start_of_a_snippet_is_kept() {
        let snippet = "é".repeat(10_000);
        let kept = worth_keeping("nginx.org/server-snippets", &snippet);
        assert_eq!(kept.map(str::len), Some(LONGEST_VALUE + "é".len()));
        assert_eq!(worth_keeping("example.com/notes", &snippet), None);
    }
}
