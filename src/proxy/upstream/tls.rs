//! What a backend is offered in a TLS handshake, and what to say when that fails.

use std::io;

use anyhow::Context;
use rustls::{
    AlertDescription, CertificateError, ClientConfig, Error,
    pki_types::{PrivateKeyDer, pem::PemObject},
};

use super::certificate::{PROVIDER, certificates, verifier};
use crate::routing::Origin;

const CIPHERS: &str = "the proxy needs TLS 1.2 or 1.3 with ECDHE, and AES-GCM or ChaCha20; \
    it cannot use older versions, CBC suites or RSA key exchange";
const CERTIFICATES: &str = "the proxy cannot verify X.509 v1, SHA-1, RSA keys under 2048 bits, \
    unknown critical extensions, or a CA's certificate that is not itself in the policy's bundle";

/// It offers no protocol yet.
pub fn config(origin: &Origin) -> anyhow::Result<ClientConfig> {
    let builder = ClientConfig::builder_with_provider(PROVIDER.clone())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(verifier(origin)?);
    let Some(pair) = &origin.client_certificate else {
        return Ok(builder.with_no_client_auth());
    };
    let chain = certificates(&pair.chain).context("the client certificate is not PEM")?;
    // The parser's error could quote the key.
    let key = PrivateKeyDer::from_pem_slice(pair.key.as_bytes()).ok();
    let key = key.context("the client certificate's key is not PEM")?;
    Ok(builder.with_client_auth_cert(chain, key)?)
}

/// Adds rustls's limits where they may be the cause, since cloudflared alone has fewer.
pub fn explain(error: &io::Error) -> String {
    let limit = match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        // Some servers that share no suite with us hang up without an alert.
        None
        | Some(
            Error::PeerIncompatible(_)
            | Error::AlertReceived(
                AlertDescription::HandshakeFailure
                | AlertDescription::InsufficientSecurity
                | AlertDescription::ProtocolVersion,
            ),
        ) => CIPHERS,
        Some(Error::InvalidCertificate(
            CertificateError::BadSignature
            | CertificateError::UnsupportedSignatureAlgorithmContext { .. }
            | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. }
            | CertificateError::Other(_),
        )) => CERTIFICATES,
        Some(_) => return error.to_string(),
    };
    format!("{error} ({limit})")
}
