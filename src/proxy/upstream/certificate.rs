//! How a backend's certificate is checked.

use std::sync::{Arc, LazyLock};

use anyhow::Context;
use rustls::{
    CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use webpki::EndEntityCert;

use crate::routing::{AltName, Origin, Roots};

type Verifier = Arc<dyn ServerCertVerifier>;

pub static PROVIDER: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| Arc::new(crypto::aws_lc_rs::default_provider()));

/// Shared, because the system's roots are large.
static SYSTEM: LazyLock<Result<Verifier, Error>> = LazyLock::new(|| {
    let verifier = rustls_platform_verifier::Verifier::new(PROVIDER.clone())?;
    Ok(Arc::new(verifier))
});

pub fn certificates(pem: &str) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    Ok(CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>()?)
}

pub fn verifier(origin: &Origin) -> anyhow::Result<Verifier> {
    let Some(verification) = &origin.verification else {
        return Ok(match origin.options.accept_any_certificate {
            Some(true) => Arc::new(Check::Nothing),
            _ => SYSTEM.clone()?,
        });
    };
    let (chain, bundle): (Verifier, _) = match &verification.roots {
        Roots::System => (SYSTEM.clone()?, Vec::new()),
        Roots::Own(pem) => {
            let bundle = certificates(pem).context("the CA bundle is not PEM")?;
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(bundle.iter().cloned());
            let chain = WebPkiServerVerifier::builder_with_provider(roots.into(), PROVIDER.clone());
            (chain.build()?, bundle)
        }
    };
    Ok(Arc::new(Check::Policy(Policy {
        chain,
        bundle,
        checks_name_last: cfg!(target_os = "linux") || verification.roots != Roots::System,
        alt_names: verification.alt_names.clone(),
    })))
}

#[derive(Debug)]
enum Check {
    /// Not even the handshake's signature: by a key that nobody vouches for it proves nothing, and
    /// webpki would refuse old certificates and small keys over it.
    Nothing,
    Policy(Policy),
}

#[derive(Debug)]
struct Policy {
    chain: Verifier,
    bundle: Vec<CertificateDer<'static>>,
    /// True of webpki, so its complaint about the name means that the chain is good.
    checks_name_last: bool,
    /// If there are any, they are checked in place of the server's name.
    alt_names: Vec<AltName>,
}

impl Policy {
    /// Whether the certificate is trusted for all that `chain` said, if only it has the right name.
    fn excuses(&self, complaint: &CertificateError, leaf: &CertificateDer<'_>) -> bool {
        match complaint {
            CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
                self.checks_name_last
            }
            // `openssl req -x509` marks a certificate as a CA. webpki has checked its dates by now.
            CertificateError::Other(OtherError(cause)) => {
                matches!(cause.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
                    && self.bundle.iter().any(|trusted| trusted == leaf)
            }
            _ => false,
        }
    }

    fn check_name(
        &self,
        leaf: &CertificateDer<'_>,
        server_name: &ServerName<'_>,
    ) -> Result<(), Error> {
        if self.alt_names.is_empty() {
            return verify_server_name(&ParsedCertificate::try_from(leaf)?, server_name);
        }
        let leaf = EndEntityCert::try_from(leaf).map_err(|_| CertificateError::BadEncoding)?;
        if !self.alt_names.iter().any(|name| has_name(&leaf, name)) {
            return Err(CertificateError::NotValidForName.into());
        }
        Ok(())
    }
}

fn has_name(certificate: &EndEntityCert<'_>, name: &AltName) -> bool {
    match name {
        AltName::Uri(uri) => certificate.valid_uri_names().any(|own| own == uri),
        AltName::Dns(name) => match ServerName::try_from(name.as_str()) {
            Ok(name) => certificate.verify_is_valid_for_subject_name(&name).is_ok(),
            // A wildcard is no server's name, and must be there as it is written.
            Err(_) => certificate
                .valid_dns_names()
                .any(|own| own.eq_ignore_ascii_case(name)),
        },
    }
}

impl ServerCertVerifier for Check {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server_name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Self::Policy(policy) = self else {
            return Ok(ServerCertVerified::assertion());
        };
        match policy
            .chain
            .verify_server_cert(leaf, intermediates, server_name, ocsp, now)
        {
            Ok(_) => {}
            Err(Error::InvalidCertificate(complaint)) if policy.excuses(&complaint, leaf) => {}
            Err(error) => return Err(error),
        }
        policy.check_name(leaf, server_name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if let Self::Nothing = self {
            return Ok(HandshakeSignatureValid::assertion());
        }
        let algorithms = &PROVIDER.signature_verification_algorithms;
        crypto::verify_tls12_signature(message, certificate, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if let Self::Nothing = self {
            return Ok(HandshakeSignatureValid::assertion());
        }
        let algorithms = &PROVIDER.signature_verification_algorithms;
        crypto::verify_tls13_signature(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER
            .signature_verification_algorithms
            .supported_schemes()
    }
}
