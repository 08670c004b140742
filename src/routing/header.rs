//! Header names and values, checked once, so that a route's text cannot become a second header.

use std::ops::Deref;

use http::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FieldName(HeaderName);

impl FieldName {
    pub fn parse(text: &str) -> Result<Self, String> {
        let name = HeaderName::try_from(text);
        name.map(Self)
            .map_err(|_| format!("{text:?} is not a header's name"))
    }
}

impl Deref for FieldName {
    type Target = HeaderName;

    fn deref(&self) -> &HeaderName {
        &self.0
    }
}

impl TryFrom<String> for FieldName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text)
    }
}

impl From<FieldName> for String {
    fn from(name: FieldName) -> Self {
        name.0.to_string()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FieldValue(HeaderValue);

impl FieldValue {
    pub fn parse(text: &str) -> Result<Self, String> {
        let value = HeaderValue::try_from(text);
        value
            .map(Self)
            .map_err(|_| format!("the header value {text:?} holds a control character"))
    }
}

impl Deref for FieldValue {
    type Target = HeaderValue;

    fn deref(&self) -> &HeaderValue {
        &self.0
    }
}

impl TryFrom<String> for FieldValue {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text)
    }
}

impl From<FieldValue> for String {
    fn from(value: FieldValue) -> Self {
        Self::from_utf8_lossy(value.0.as_bytes()).into_owned()
    }
}
