//! cloudflared's checks of a rule list. One failure has the whole list refused.

use std::sync::Arc;

use super::{expression, rule::Rule};

/// Checks a list's shape, and each rule that is not `accepted` by Cloudflare already.
pub fn validate(rules: &[Arc<Rule>], accepted: impl Fn(&Rule) -> bool) -> Result<(), String> {
    let Some((_, earlier)) = rules.split_last().filter(|(last, _)| last.is_catch_all()) else {
        return Err("the last rule must match every request".to_owned());
    };
    if let Some(rule) = earlier.iter().find(|rule| rule.is_catch_all()) {
        return Err(format!(
            "{rule}: only the last rule may match every request"
        ));
    }
    rules
        .iter()
        .filter(|rule| !accepted(rule))
        .try_for_each(|rule| check_rule(rule).map_err(|why| format!("{rule}: {why}")))
}

fn check_rule(rule: &Rule) -> Result<(), String> {
    let hostname = rule.hostname.as_str();
    if hostname.contains(':') || hostname.rfind('*').is_some_and(|at| at > 0) {
        return Err("a hostname has no port, and no * after its first character".to_owned());
    }
    if !rule.path.is_empty() {
        expression::check(&rule.path)?;
    }
    if !is_service(&rule.service) {
        return Err(
            "a service is a status from 100 to 999, or a URL with a host and no path".to_owned(),
        );
    }
    match rule.access() {
        Some(access) if !access["teamName"].is_string() => {
            Err("access needs a teamName".to_owned())
        }
        _ => Ok(()),
    }
}

fn is_service(service: &str) -> bool {
    match service.strip_prefix("http_status:") {
        Some(code) => code
            .parse()
            .is_ok_and(|code: u16| (100..=999).contains(&code)),
        None => service
            .split_once("://")
            .is_some_and(|(scheme, authority)| {
                !scheme.is_empty() && authority.parse::<http::uri::Authority>().is_ok()
            }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(first: &str) -> Result<(), String> {
        let rules: Vec<_> =
            serde_json::from_str(&format!(r#"[{first}, {{"service":"http_status:404"}}]"#))
                .unwrap();
        validate(&rules, |_| false)
    }

    #[test]
    fn refuses_what_cloudflared_refuses() {
        assert_eq!(
            verdict(r#"{"hostname":"*.a.com","path":"^/x$","service":"http://a:80"}"#),
            Ok(())
        );
        assert!(validate(&[], |_| false).is_err());
        for bad in [
            r#"{"service":"http://a"}"#,
            r#"{"hostname":"a.com:80","service":"http://a"}"#,
            r#"{"hostname":"a.*.com","service":"http://a"}"#,
            r#"{"path":"*","service":"http://a"}"#,
            r#"{"path":"/","service":"http://a/"}"#,
            r#"{"path":"/","service":"a:80"}"#,
            r#"{"path":"/","service":"http_status:99"}"#,
            r#"{"path":"/","service":"http://a","originRequest":{"access":{"required":true,"audTag":["x"]}}}"#,
        ] {
            assert!(verdict(bad).is_err(), "{bad}");
        }
    }
}
