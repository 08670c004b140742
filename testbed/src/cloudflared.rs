//! A model of cloudflared's ingress rules: which lists it accepts, and which rule takes a request.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use regex::{Regex, RegexBuilder};
use regex_syntax::ast::{self, Ast};
use serde_json::Value;

use crate::objects::{items, text};

/// The rule that takes a URL, whose scheme may be left out.
pub fn first_match<'a>(rules: &'a [Value], url: &str) -> Option<&'a Value> {
    let url = url.split(['?', '#']).next().unwrap_or_default();
    let url = url
        .strip_prefix("https://")
        .or(url.strip_prefix("http://"))
        .unwrap_or(url);
    let (authority, path) = url
        .find('/')
        .map_or((url, "/"), |slash| url.split_at(slash));
    let host = authority.split(':').next().unwrap_or_default();
    let path = percent_decode_str(path).decode_utf8_lossy();
    rules.iter().find(|rule| {
        let host_matches = match text(&rule["hostname"]) {
            "" | "*" => true,
            wildcard if wildcard.starts_with("*.") => host.ends_with(&wildcard[1..]),
            exact => host == exact,
        };
        host_matches && compile(text(&rule["path"])).is_match(&path)
    })
}

/// Remembered, since the chaos test follows the same rules thousands of times.
fn compile(pattern: &str) -> Arc<Regex> {
    const MOST: usize = 256;
    static COMPILED: Mutex<BTreeMap<String, Arc<Regex>>> = Mutex::new(BTreeMap::new());
    if let Some(known) = COMPILED.lock().get(pattern) {
        return known.clone();
    }
    let regex = RegexBuilder::new(pattern).size_limit(usize::MAX).build();
    let regex = Arc::new(regex.expect("a rule's path does not compile"));
    let mut compiled = COMPILED.lock();
    if compiled.len() == MOST {
        compiled.clear();
    }
    compiled.insert(pattern.into(), regex.clone());
    regex
}

/// The `service` that takes a URL. With no rules, cloudflared answers 503.
pub fn service<'a>(rules: &'a [Value], url: &str) -> &'a str {
    first_match(rules, url).map_or("http_status:503", |rule| text(&rule["service"]))
}

/// [`service`] in short: a fixed status such as `404`, or the first label of the origin's host.
pub fn backend<'a>(rules: &'a [Value], url: &str) -> &'a str {
    let service = service(rules, url);
    let rest = service
        .split_once("://")
        .map_or(service.trim_start_matches("http_status:"), |(_, rest)| rest);
    rest.split(['.', ':']).next().unwrap_or_default()
}

/// Checks a tunnel's `config` object. One bad rule fails it whole.
pub fn validate(config: &Value) -> Result<(), String> {
    validate_origin_request(&config["originRequest"])?;
    let rules = items(&config["ingress"]);
    if rules.is_empty() {
        return Err("The config file doesn't contain any ingress rules".into());
    }
    rules.iter().zip(1..).try_for_each(|(rule, number)| {
        validate_rule(rule, number == rules.len())
            .map_err(|problem| format!("Rule #{number}: {problem}"))
    })
}

fn validate_rule(rule: &Value, is_last: bool) -> Result<(), String> {
    if ["hostname", "path"]
        .iter()
        .any(|key| !rule[key].is_null() && !rule[key].is_string())
    {
        return Err("hostname and path must be strings".into());
    }
    let (hostname, path) = (text(&rule["hostname"]), text(&rule["path"]));
    match (matches!(hostname, "" | "*") && path.is_empty(), is_last) {
        (false, true) => return Err("the last ingress rule must match all URLs".into()),
        (true, false) => {
            return Err(
                "it matches all URLs, so the rules which follow it will never be triggered".into(),
            );
        }
        _ => {}
    }
    if hostname.rfind('*').is_some_and(|at| at > 0) {
        return Err("a hostname can have one wildcard, at its start".into());
    }
    if hostname.contains(':') {
        return Err("a hostname cannot contain a port".into());
    }
    let compiles = ast::parse::Parser::new()
        .parse(path)
        .is_ok_and(|syntax| go_accepts(&syntax, 1000));
    if !compiles || regex_syntax::parse(path).is_err() {
        return Err(format!("{path} is an invalid regex"));
    }
    validate_service(text(&rule["service"]))?;
    validate_origin_request(&rule["originRequest"])
}

fn validate_service(service: &str) -> Result<(), String> {
    let valid = if let Some(status) = service.strip_prefix("http_status:") {
        status
            .parse::<u16>()
            .is_ok_and(|status| (100..1000).contains(&status))
    } else if service.starts_with("unix:") || service.starts_with("unix+tls:") {
        true
    } else if let Some((scheme, authority)) = service.split_once("://") {
        let has_port = !authority.ends_with(']');
        let (host, port) = authority
            .rsplit_once(':')
            .filter(|_| has_port)
            .unwrap_or((authority, ""));
        !scheme.is_empty()
            && !host.is_empty()
            && !host.contains(['/', ' '])
            && port.bytes().all(|b| b.is_ascii_digit())
    } else {
        matches!(
            service,
            "hello_world" | "hello-world" | "bastion" | "socks-proxy"
        )
    };
    valid
        .then_some(())
        .ok_or_else(|| format!("{service:?} is an invalid service"))
}

fn validate_origin_request(settings: &Value) -> Result<(), String> {
    for (key, value) in settings
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
    {
        let well_typed = match key.as_str() {
            "connectTimeout"
            | "tlsTimeout"
            | "tcpKeepAlive"
            | "keepAliveTimeout"
            | "keepAliveConnections" => value.is_i64(),
            "noHappyEyeballs"
            | "matchSNItoHost"
            | "noTLSVerify"
            | "disableChunkedEncoding"
            | "http2Origin" => value.is_boolean(),
            "httpHostHeader" | "originServerName" | "caPool" | "proxyType" => value.is_string(),
            "access" => value.is_object(),
            _ => true,
        };
        if !well_typed {
            return Err(format!("cannot unmarshal {value} into originRequest.{key}"));
        }
    }
    let access = &settings["access"];
    if access["required"] == true
        && !items(&access["audTag"]).is_empty()
        && text(&access["teamName"]).is_empty()
    {
        return Err("access.teamName cannot be blank when access.audTags are present".into());
    }
    Ok(())
}

/// Refuses the syntax that Rust is known to accept and Go is not. Nested counts multiply, up to `repeats`.
fn go_accepts(syntax: &Ast, repeats: u32) -> bool {
    use ast::{
        Flag, FlagsItemKind, GroupKind, HexLiteralKind, LiteralKind, RepetitionKind,
        RepetitionRange,
    };

    let known_flags = |flags: &ast::Flags| {
        let unknown = [Flag::IgnoreWhitespace, Flag::Unicode, Flag::CRLF].map(FlagsItemKind::Flag);
        !flags.items.iter().any(|item| unknown.contains(&item.kind))
    };
    match syntax {
        Ast::Flags(set) => known_flags(&set.flags),
        Ast::Literal(literal) => match &literal.kind {
            LiteralKind::HexFixed(kind) | LiteralKind::HexBrace(kind) => *kind == HexLiteralKind::X,
            _ => true,
        },
        Ast::ClassUnicode(class) => !matches!(class.kind, ast::ClassUnicodeKind::NamedValue { .. }),
        Ast::Repetition(repetition) => {
            let count = match repetition.op.kind {
                RepetitionKind::Range(
                    RepetitionRange::Exactly(n)
                    | RepetitionRange::AtLeast(n)
                    | RepetitionRange::Bounded(_, n),
                ) => n.max(1),
                _ => 1,
            };
            count <= repeats
                && !matches!(*repetition.ast, Ast::Repetition(_))
                && go_accepts(&repetition.ast, repeats / count)
        }
        Ast::Group(group) => {
            let opens = match &group.kind {
                GroupKind::CaptureIndex(_) => true,
                GroupKind::CaptureName { name, .. } => name
                    .name
                    .bytes()
                    .all(|b| b.is_ascii_alphanumeric() || b == b'_'),
                GroupKind::NonCapturing(flags) => known_flags(flags),
            };
            opens && go_accepts(&group.ast, repeats)
        }
        Ast::Alternation(choice) => choice.asts.iter().all(|part| go_accepts(part, repeats)),
        Ast::Concat(sequence) => sequence.asts.iter().all(|part| go_accepts(part, repeats)),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::objects::With;

    #[test]
    fn the_first_rule_whose_host_and_decoded_path_match_wins() {
        let rules = [
            json!({"hostname": "*.example.com", "path": "/a b", "service": "http://wild.default.svc:80"}),
            json!({"hostname": "x.example.com", "service": "https://exact:443"}),
            json!({"service": "http_status:404"}),
        ];
        for (url, expected) in [
            ("https://x.example.com:8443/v1/a%20b", "wild"),
            ("deep.x.example.com/a b", "wild"),
            ("x.example.com/?q=/a b", "exact"),
            ("example.com/a b", "404"),
            ("X.example.com", "404"),
        ] {
            assert_eq!(backend(&rules, url), expected, "{url}");
        }
        assert_eq!(backend(&[], "example.com"), "503");
    }

    #[test]
    fn one_bad_rule_fails_the_list() {
        let good = json!({"hostname": "*.example.com", "path": "^/a{2,1000}(/|$)", "service": "http://a:80"});
        let check =
            |rule: Value| validate(&json!({"ingress": [rule, {"service": "http_status:404"}]}));
        assert_eq!(check(good.clone()), Ok(()));
        assert!(validate(&json!({"ingress": [good]})).is_err());
        let paths = [
            "*",
            "a{1001}",
            "(a{100}){11}",
            "a**",
            "(?x)a",
            r"\u0041",
            r"\p{Script=Greek}",
        ];
        let services = [
            "http://a/",
            "http://a:80/",
            "http://a:b",
            "a:80",
            "http_status:99",
            "",
        ];
        let others = [
            json!({"hostname": null, "path": null}),
            json!({"hostname": "a.*.com"}),
            json!({"hostname": "a.com:80"}),
            json!({"originRequest": {"connectTimeout": "30s"}}),
            json!({"originRequest": {"access": {"required": true, "audTag": ["tag"]}}}),
        ];
        let (paths, services) = (
            paths.map(|path| json!({"path": path})),
            services.map(|s| json!({"service": s})),
        );
        for change in paths.into_iter().chain(services).chain(others) {
            assert!(
                check(good.clone().with(change.clone())).is_err(),
                "{change}"
            );
        }
    }
}
