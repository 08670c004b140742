//! Objects with values that SOPS has encrypted. What a value holds cannot be known, and is taken to be fine.

use serde_json::Value;

use crate::api::identity::fingerprint;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    Plain,
    /// Each encrypted value has been replaced by a made-up one.
    StoodIn,
    Unreadable,
}

/// Replaces the encrypted ids and hostnames, which any valid value can stand in for.
pub fn disguise(object: &mut Value) -> Secrecy {
    let mut worst = Secrecy::Plain;
    for field in [
        "/spec",
        "/data",
        "/stringData",
        "/metadata/name",
        "/metadata/namespace",
    ] {
        if let Some(value) = object.pointer_mut(field) {
            worst = worst.max(stand_in("", value));
        }
    }
    worst
}

fn stand_in(key: &str, value: &mut Value) -> Secrecy {
    let worst = match value {
        Value::Object(fields) => fields
            .iter_mut()
            .map(|(key, field)| stand_in(key, field))
            .max(),
        Value::Array(items) => items.iter_mut().map(|item| stand_in(key, item)).max(),
        Value::String(text) if text.starts_with("ENC[") => {
            *text = match key {
                "tunnelID" => "00000000-0000-4000-8000-000000000000".to_owned(),
                "accountId" => "0".repeat(32),
                "host" | "hostname" | "hostnames" => {
                    format!("{}.encrypted.invalid", fingerprint(&[text]))
                }
                _ => return Secrecy::Unreadable,
            };
            Some(Secrecy::StoodIn)
        }
        _ => None,
    };
    worst.unwrap_or(Secrecy::Plain)
}
