//! Tells which permission a token needs.

use crate::cloudflare::{Error, ErrorKind};

/// Names the permission only where the lack of it could be the cause.
pub fn with_right(error: &Error, right: &str) -> String {
    match error.failure {
        ErrorKind::Unauthorized | ErrorKind::Forbidden => format!("{error}. {right}"),
        _ => error.to_string(),
    }
}
