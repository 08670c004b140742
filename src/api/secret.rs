//! The content of a referenced Secret.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Secret;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use secrecy::{ExposeSecret, SecretSlice};

#[derive(Debug)]
pub struct SecretContent {
    values: BTreeMap<String, SecretSlice<u8>>,
    /// Whether this is a usable TLS Secret.
    pub key_pair: Result<(), &'static str>,
}

impl SecretContent {
    /// `None` also for a value that is not text.
    pub fn get(&self, key: &str) -> Option<&str> {
        str::from_utf8(self.bytes(key)?).ok()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    pub fn bytes(&self, key: &str) -> Option<&[u8]> {
        self.values.get(key).map(ExposeSecret::expose_secret)
    }
}

impl From<Secret> for SecretContent {
    fn from(secret: Secret) -> Self {
        let mut data = BTreeMap::new();
        for (key, bytes) in secret.data.unwrap_or_default() {
            data.insert(key, bytes.0);
        }
        for (key, text) in secret.string_data.unwrap_or_default() {
            data.insert(key, text.into_bytes());
        }
        let [certificate, key] =
            ["tls.crt", "tls.key"].map(|key| data.get(key).map_or(&[][..], Vec::as_slice));
        let key_pair = if secret.type_.as_deref() != Some("kubernetes.io/tls") {
            Err("is not of type kubernetes.io/tls")
        } else if CertificateDer::from_pem_slice(certificate).is_err() {
            Err("has no PEM certificate in tls.crt")
        } else if PrivateKeyDer::from_pem_slice(key).is_err() {
            Err("has no PEM private key in tls.key")
        } else {
            Ok(())
        };
        let hide = |(key, bytes): (String, Vec<u8>)| (key, bytes.into());
        Self {
            values: data.into_iter().map(hide).collect(),
            key_pair,
        }
    }
}
