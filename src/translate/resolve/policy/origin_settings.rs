//! From the `originRequest` fields that users write to an origin's options and a rule's guard.
//!
//! `prefix` is the path to those fields, for messages.

use crate::{
    api::{
        finding::{Problem, Reason},
        origin::{self, OriginRequestSpec},
    },
    routing::{Access, Hostname, OriginOptions},
};

// The CRDs' schemas have none of these bounds, so that a stored object past one can still be updated.
const MOST_TAGS: usize = 64;
const LONGEST_TAG: usize = 128;
const LONGEST_HOST: usize = 255;
/// The most characters of a value that a message repeats.
const LONGEST_QUOTE: usize = 64;

/// Lays the fields that `spec` sets over `base`.
pub fn overlay(
    base: &OriginOptions,
    spec: &OriginRequestSpec,
    prefix: &str,
) -> Result<OriginOptions, Problem> {
    let seconds = |field: &str, text: &Option<String>| match text {
        Some(text) => whole_seconds(text).map(Some).ok_or_else(|| {
            invalid(format!("{prefix}{field} is {}", quote(text)))
                .cure("write whole seconds, such as 30s or 1m")
        }),
        None => Ok(None),
    };
    let host = |field: &str, text: &Option<String>| match text {
        Some(text) if !fits_host(text) => {
            let cure = format!("write at most {LONGEST_HOST} visible ASCII characters");
            Err(invalid(format!("{prefix}{field} is {}", quote(text))).cure(cure))
        }
        _ => Ok(text.clone()),
    };
    let base = base.clone();
    Ok(OriginOptions {
        connect_timeout: seconds("connectTimeout", &spec.connect_timeout)?.or(base.connect_timeout),
        tls_timeout: seconds("tlsTimeout", &spec.tls_timeout)?.or(base.tls_timeout),
        tcp_keep_alive: seconds("tcpKeepAlive", &spec.tcp_keep_alive)?.or(base.tcp_keep_alive),
        idle_timeout: seconds("keepAliveTimeout", &spec.keep_alive_timeout)?.or(base.idle_timeout),
        idle_connections: spec.keep_alive_connections.or(base.idle_connections),
        no_happy_eyeballs: spec.no_happy_eyeballs.or(base.no_happy_eyeballs),
        host_header: host("httpHostHeader", &spec.http_host_header)?.or(base.host_header),
        server_name: host("originServerName", &spec.origin_server_name)?.or(base.server_name),
        server_name_from_host: spec.match_sni_to_host.or(base.server_name_from_host),
        accept_any_certificate: spec.no_tls_verify.or(base.accept_any_certificate),
        no_chunked_encoding: spec.disable_chunked_encoding.or(base.no_chunked_encoding),
        offer_http2: spec.http2_origin.or(base.offer_http2),
    })
}

/// `None` where the check is switched off.
pub fn guard(access: &origin::Access, prefix: &str) -> Result<Option<Access>, Problem> {
    if is_off(access) {
        return Ok(None);
    }
    check_team(&access.team_name, prefix)?;
    check_tags(&access.aud_tag, prefix)?;
    Ok(Some(Access {
        team: access.team_name.clone(),
        audiences: access.aud_tag.clone(),
    }))
}

/// The first CRD stored `required: false` for those who left it out, so an audience outranks that.
fn is_off(access: &origin::Access) -> bool {
    access.required == Some(false) && access.aud_tag.is_empty()
}

fn check_team(team: &str, prefix: &str) -> Result<(), Problem> {
    if Hostname::is_label(team) {
        return Ok(());
    }
    let cure = match meant_team(team) {
        Some(label) => format!("write {label:?}"),
        None => "write the first label of <team>.cloudflareaccess.com".to_owned(),
    };
    let fault = match team {
        "" => "needed unless access.required is false, with no audTag".to_owned(),
        _ => format!("{}, which is not a lower-case DNS label", quote(team)),
    };
    Err(invalid(format!("{prefix}access.teamName is {fault}")).cure(cure))
}

/// The team in a pasted domain or URL.
fn meant_team(text: &str) -> Option<String> {
    let text = text.trim().to_ascii_lowercase();
    let address = text.split_once("://").map_or(&*text, |(_, rest)| rest);
    let label = address
        .split_once(".cloudflareaccess.com")
        .map_or(address, |(label, _)| label);
    Hostname::is_label(label).then(|| label.to_owned())
}

fn check_tags(tags: &[String], prefix: &str) -> Result<(), Problem> {
    if tags.len() > MOST_TAGS {
        let cause = format!("{prefix}access.audTag has {} tags", tags.len());
        return Err(invalid(cause).cure(format!("list at most {MOST_TAGS}")));
    }
    if let Some(index) = tags
        .iter()
        .position(|tag| tag.chars().count() > LONGEST_TAG)
    {
        let cause = format!("{prefix}access.audTag[{index}] is over {LONGEST_TAG} characters long");
        return Err(invalid(cause).cure("copy the tag from the Access application"));
    }
    Ok(())
}

fn fits_host(text: &str) -> bool {
    text.len() <= LONGEST_HOST && text.bytes().all(|byte| byte.is_ascii_graphic())
}

fn quote(text: &str) -> String {
    let length = text.chars().count();
    if length <= LONGEST_QUOTE {
        return format!("{text:?}");
    }
    let start: String = text.chars().take(LONGEST_QUOTE).collect();
    format!("{start:?}... ({length} characters)")
}

fn whole_seconds(text: &str) -> Option<u32> {
    let duration = humantime::parse_duration(text).ok()?;
    if duration.subsec_nanos() != 0 {
        return None;
    }
    duration.as_secs().try_into().ok()
}

fn invalid(cause: String) -> Problem {
    Problem::new(Reason::InvalidParameters, cause)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn refusal(fields: Value) -> Option<String> {
        let spec: OriginRequestSpec = serde_json::from_value(fields).unwrap();
        let of_options = overlay(&OriginOptions::default(), &spec, "").err();
        let of_access = spec.access.and_then(|access| guard(&access, "").err());
        of_options.or(of_access).map(|problem| problem.to_string())
    }

    #[test]
    fn a_pasted_team_is_refused_with_the_label_to_write() {
        for team in [
            "acme.cloudflareaccess.com",
            "https://acme.cloudflareaccess.com/cdn-cgi/access/certs",
            " Acme\n",
        ] {
            let message = refusal(json!({"access": {"teamName": team}})).unwrap();
            assert!(message.ends_with(r#"write "acme""#), "{message}");
        }
    }

    #[test]
    fn a_value_past_its_bound_is_refused_in_a_short_message() {
        let text = |length: usize| "a".repeat(length);
        let tags = |count: usize, length: usize| json!({"access": {"teamName": "acme", "audTag": vec![text(length); count]}});
        assert_eq!(refusal(tags(64, 128)), None);
        let mut bad = vec![
            tags(65, 1),
            tags(1, 129),
            json!({"access": {"teamName": text(9000)}}),
            json!({"connectTimeout": text(9000)}),
        ];
        for field in ["httpHostHeader", "originServerName"] {
            assert_eq!(refusal(json!({field: text(255)})), None);
            for value in [&text(256), &text(9000), "a b", "a\r\nb", "é"] {
                bad.push(json!({field: value}));
            }
        }
        for fields in bad {
            let message = refusal(fields).unwrap();
            assert!(message.len() < 250, "{message}");
        }
    }
}
