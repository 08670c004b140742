//! Why a backend gave no answer.

use http::StatusCode;

/// Of one that must be read to its end before it is sent.
pub const LONGEST_BODY: usize = 16 << 20;

/// Its text is for the log. It may name an address, so no visitor sees it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
pub enum Failure {
    #[error("DNS has no address for it, or only one that it may not have")]
    NoEndpoint,
    #[error("DNS failed: {0}")]
    Dns(Box<str>),
    #[error("cannot connect to {0}")]
    Connect(Box<str>),
    #[error("timeout while connecting")]
    ConnectTimeout,
    #[error("too many connections to it are open")]
    Overloaded,
    #[error("TLS failed: {0}")]
    Tls(Box<str>),
    #[error("it did not take the request: {0}")]
    Unprocessed(Box<str>),
    #[error("it gave no valid response: {0}")]
    Broken(Box<str>),
    #[error("timeout before the request was sent")]
    TimeoutUnsent,
    #[error("timeout before a response came")]
    Timeout,
    #[error("the request has no valid host")]
    NoHost,
    #[error("the request's body broke off")]
    Upload,
    #[error("the request's body is over its rule's limit")]
    OverLimit,
    #[error("its URL leads to no rule that may answer for this login")]
    NoLoginService,
    #[error("its URL leads to a rule that asks for a login inside the proxy too")]
    LoginLoop,
    #[error(
        "under disableChunkedEncoding, a body of no stated length may have {} MiB at most",
        LONGEST_BODY >> 20
    )]
    BodyTooLong,
    #[error("under disableChunkedEncoding, too many bodies of no stated length are held at once")]
    TooManyBodies,
}

impl Failure {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::NoEndpoint
            | Self::Dns(_)
            | Self::Connect(_)
            | Self::ConnectTimeout
            | Self::Overloaded
            | Self::TooManyBodies => StatusCode::SERVICE_UNAVAILABLE,
            Self::Tls(_) | Self::Unprocessed(_) | Self::Broken(_) | Self::NoHost => {
                StatusCode::BAD_GATEWAY
            }
            Self::TimeoutUnsent | Self::Timeout => StatusCode::GATEWAY_TIMEOUT,
            Self::Upload => StatusCode::BAD_REQUEST,
            Self::BodyTooLong | Self::OverLimit => StatusCode::PAYLOAD_TOO_LARGE,
            Self::NoLoginService | Self::LoginLoop => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    /// Whether the backend may have acted on the request.
    pub fn may_have_arrived(&self) -> bool {
        matches!(
            self,
            Self::Broken(_) | Self::Timeout | Self::Upload | Self::OverLimit
        )
    }

    /// Whether no connection was made, so that the request is whole.
    pub fn is_unreached(&self) -> bool {
        matches!(
            self,
            Self::NoEndpoint | Self::Dns(_) | Self::Connect(_) | Self::ConnectTimeout
        )
    }
}

/// An error with its sources, on one line.
pub fn describe(error: impl Into<anyhow::Error>) -> Box<str> {
    format!("{:#}", error.into()).into()
}
