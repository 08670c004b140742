//! The headers in which a proxy says who asked for what. A login service believes them, and the edge
//! passes most of them on as the visitor wrote them.

use http::{HeaderName, HeaderValue, Request};

use crate::proxy::{original_url::OriginalUrl, values::CONNECTING_IP};

pub const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");

#[derive(Clone, Copy)]
pub enum Claim {
    Address,
    Host,
    Scheme,
    Method,
    Target,
    Url,
    /// One that we cannot make.
    Unknown,
}

impl Claim {
    pub fn made_by(name: &HeaderName) -> Option<Self> {
        Some(match name.as_str() {
            "x-forwarded-for"
            | "x-real-ip"
            | "x-client-ip"
            | "x-cluster-client-ip"
            | "client-ip"
            | "true-client-ip" => Self::Address,
            "x-forwarded-host" | "x-original-host" => Self::Host,
            "x-forwarded-proto" | "x-forwarded-scheme" | "x-scheme" => Self::Scheme,
            "x-forwarded-method" | "x-original-method" => Self::Method,
            "x-forwarded-uri" | "x-original-uri" | "x-auth-request-redirect" => Self::Target,
            "x-original-url" => Self::Url,
            "forwarded" | "x-rewrite-url" => Self::Unknown,
            other if other.starts_with("x-forwarded") || other.starts_with("x-original-") => {
                Self::Unknown
            }
            _ => return None,
        })
    }

    pub fn truth<B>(self, visit: &OriginalUrl, request: &Request<B>) -> Option<HeaderValue> {
        let scheme: &str = visit.scheme.into();
        match self {
            Self::Address => request.headers().get(CONNECTING_IP).cloned(),
            Self::Host => Some(visit.authority.clone()),
            Self::Scheme => Some(HeaderValue::from_static(scheme)),
            Self::Method => request.method().as_str().try_into().ok(),
            Self::Target => visit.target.to_string().try_into().ok(),
            Self::Url => {
                let authority = visit.authority.to_str().ok()?;
                format!("{scheme}://{authority}{}", visit.target)
                    .try_into()
                    .ok()
            }
            Self::Unknown => None,
        }
    }
}
