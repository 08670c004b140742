//! Why a call failed. Codes are not unique across endpoints, so the status decides first.

use serde::Deserialize;

use crate::api::{finding::Reason, identity::Token};

pub(super) const READ_TUNNEL: &str = "read the tunnel";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Unauthorized,
    Forbidden,
    NotFound,
    RateLimited,
    ServerError,
    /// The answer is not the API's: an HTML page, say.
    BadResponse,
    Timeout,
    Unreachable,
    ConfigRefused,
    Refused,
    AccountUnknown,
    AccessNotEnabled,
    TunnelDeleted,
    /// We did not send it, or did not wait for it, because we no longer lead or are stopping.
    Stopped,
}

impl ErrorKind {
    /// A condition's reason, and a metric's label.
    pub fn reason(self) -> Reason {
        self.describe().0
    }

    fn describe(self) -> (Reason, &'static str) {
        match self {
            Self::Unauthorized => (
                Reason::Unauthorized,
                "check that the API token is valid and has the permission",
            ),
            Self::Forbidden => (
                Reason::Forbidden,
                "check the API token's permissions, account and IP filter",
            ),
            Self::NotFound => (Reason::NotFound, "check the tunnel id and the account id"),
            Self::RateLimited => (
                Reason::RateLimited,
                "calls resume by themselves; lower CF_API_RATE if the token is shared",
            ),
            Self::ServerError => (Reason::ServerError, "it is retried"),
            Self::BadResponse => (
                Reason::BadResponse,
                "it is retried; check CF_API_BASE_URL and any proxy",
            ),
            Self::Timeout => (Reason::Timeout, "it is retried"),
            Self::Unreachable => (
                Reason::Unreachable,
                "it is retried; check egress to the API",
            ),
            Self::ConfigRefused => (
                Reason::ConfigRefused,
                "the earlier rules keep serving; mend the rule that it names",
            ),
            Self::Refused => (Reason::Refused, "it is retried"),
            Self::AccountUnknown => (
                Reason::AccountUnknown,
                "set accountId in the GatewayClassConfig, or CF_ACCOUNT_ID",
            ),
            Self::AccessNotEnabled => (
                Reason::AccessNotEnabled,
                "set Zero Trust up in Cloudflare's dashboard",
            ),
            Self::TunnelDeleted => (Reason::TunnelDeleted, "name a tunnel that exists"),
            Self::Stopped => (Reason::Stopped, "the leader carries on"),
        }
    }
}

/// In characters, of what Cloudflare said.
const LONGEST_QUOTE: usize = 600;

/// Its text is the same each time that a fault recurs, so that a status which quotes it stays still.
#[derive(Clone, Debug, thiserror::Error)]
#[error("Cannot {action}: {detail}; {}", failure.describe().1)]
pub struct Error {
    pub failure: ErrorKind,
    action: &'static str,
    detail: String,
    status: u16,
    codes: Vec<i64>,
}

/// An entry of an answer's `errors`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct ApiError {
    code: i64,
    message: String,
    error_chain: Option<Vec<ApiError>>,
}

fn classify(status: u16, code: Option<i64>, has_envelope: bool) -> ErrorKind {
    const INVALID_HEADERS: i64 = 6003;
    const MISSING_CREDENTIALS: i64 = 9106;
    const ACCESS_NOT_ENABLED: i64 = 9999;
    const INVALID_CONFIG: i64 = 1056;
    match (status, code) {
        // A malformed token gets a 400.
        (401, _) | (400, Some(INVALID_HEADERS | MISSING_CREDENTIALS)) => ErrorKind::Unauthorized,
        (403, Some(ACCESS_NOT_ENABLED)) => ErrorKind::AccessNotEnabled,
        (403, _) => ErrorKind::Forbidden,
        (404 | 410, _) => ErrorKind::NotFound,
        (408, _) => ErrorKind::Timeout,
        (429, _) => ErrorKind::RateLimited,
        (500.., _) => ErrorKind::ServerError,
        (_, Some(INVALID_CONFIG)) => ErrorKind::ConfigRefused,
        _ if has_envelope => ErrorKind::Refused,
        _ => ErrorKind::BadResponse,
    }
}

impl Error {
    pub fn new(failure: ErrorKind, action: &'static str, detail: impl Into<String>) -> Self {
        Self {
            failure,
            action,
            detail: detail.into(),
            status: 0,
            codes: Vec::new(),
        }
    }

    pub(super) fn bad_response(action: &'static str, detail: impl Into<String>) -> Self {
        Self::new(ErrorKind::BadResponse, action, detail)
    }

    /// `errors` is `None` where the body was not the API's envelope.
    pub(super) fn answered(
        action: &'static str,
        status: u16,
        errors: Option<&[ApiError]>,
        token: &Token,
    ) -> Self {
        let mut all = Vec::new();
        for error in errors.unwrap_or_default() {
            all.push(error);
            all.extend(error.error_chain.iter().flatten());
        }
        let codes: Vec<i64> = all.iter().map(|it| it.code).collect();
        let failure = classify(status, codes.first().copied(), errors.is_some());
        let quote = |it: &&ApiError| format!(", {:?} (code {})", it.message.trim(), it.code);
        let said = match failure {
            ErrorKind::BadResponse => " with a body that is not the API's".to_owned(),
            _ => all.iter().map(quote).collect(),
        };
        let said = said.replace(token.expose(), "[token]");
        let said: String = said.chars().take(LONGEST_QUOTE).collect();
        Self {
            failure,
            action,
            detail: format!("Cloudflare answered {status}{said}"),
            status,
            codes,
        }
    }

    pub(super) fn transport(action: &'static str, error: &reqwest::Error) -> Self {
        if error.is_timeout() {
            let detail = "Cloudflare did not answer in time";
            return Self::new(ErrorKind::Timeout, action, detail);
        }
        let root = anyhow::Chain::new(error).last().unwrap_or(error);
        let detail = format!("the connection to Cloudflare failed ({root})");
        Self::new(ErrorKind::Unreachable, action, detail)
    }

    pub fn has_code(&self, code: i64) -> bool {
        self.codes.contains(&code)
    }

    /// Whether Cloudflare said of the tunnel itself, not just of its config, that it is not there.
    pub fn means_no_tunnel(&self) -> bool {
        self.action == READ_TUNNEL
            && matches!(self.failure, ErrorKind::NotFound | ErrorKind::TunnelDeleted)
    }

    /// Whether Cloudflare objects to what was sent, so that sending it again will not help.
    pub fn is_objection(&self) -> bool {
        self.failure == ErrorKind::Refused && matches!(self.status, 400 | 409)
    }

    /// Whether a write that ended like this may still be on its way.
    pub fn may_land_later(&self) -> bool {
        // 502 and above come from a proxy, which has only stopped waiting.
        matches!(self.failure, ErrorKind::Timeout | ErrorKind::Unreachable) || self.status >= 502
    }

    /// Whether a write that ended like this may have taken effect.
    pub fn may_have_landed(&self) -> bool {
        !(400..500).contains(&self.status) || self.failure == ErrorKind::Timeout
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answered(status: u16, errors: &str) -> Error {
        let errors: Option<Vec<ApiError>> = serde_json::from_str(errors).unwrap();
        Error::answered(
            "act",
            status,
            errors.as_deref(),
            &Token::parse("s3cret").unwrap(),
        )
    }

    #[test]
    fn each_kind_of_answer_has_its_failure() {
        for (status, errors, failure, may_have_landed) in [
            (
                400,
                r#"[{"code":6003,"error_chain":[{"code":6111}]}]"#,
                ErrorKind::Unauthorized,
                false,
            ),
            (401, r#"[{"code":1001}]"#, ErrorKind::Unauthorized, false),
            (403, "null", ErrorKind::Forbidden, false),
            (410, "[]", ErrorKind::NotFound, false),
            (429, "null", ErrorKind::RateLimited, false),
            (400, r#"[{"code":1056}]"#, ErrorKind::ConfigRefused, false),
            (400, r#"[{"code":1022}]"#, ErrorKind::Refused, false),
            (502, "null", ErrorKind::ServerError, true),
            (200, "null", ErrorKind::BadResponse, true),
            (200, "[]", ErrorKind::Refused, true),
        ] {
            let error = answered(status, errors);
            assert_eq!(
                (error.failure, error.may_have_landed()),
                (failure, may_have_landed),
                "{status} {errors}"
            );
        }
    }

    #[test]
    fn the_message_has_nested_causes_and_no_token() {
        let text = answered(
            400,
            r#"[{"code":1,"message":"bad s3cret","error_chain":[{"code":2,"message":"deep"}]}]"#,
        );
        assert!(
            text.to_string()
                .contains(r#""bad [token]" (code 1), "deep" (code 2)"#),
            "{text}"
        );
    }
}
