//! References to certificates: a Gateway's, and the CAs of a BackendTLSPolicy. The edge serves its
//! own to visitors, but what the user gave is checked.

use std::sync::Arc;

use rustls::{
    Error, RootCertStore,
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::CertifiedKey,
};

use super::context::Context;
use crate::{
    api::{
        Key, Kind, Name, Object, Reference,
        finding::{Problem, Reason},
        gateway::{ClientValidation, GatewaySpec},
        secret::SecretContent,
    },
    routing::KeyPair,
};

/// The certificate that a Gateway shows to backends. Offline, its Secret may be left out.
pub fn for_backends(
    cx: &Context<'_>,
    gateway: &Object<GatewaySpec>,
) -> Result<Option<Arc<KeyPair>>, Problem> {
    let Some(reference) = &gateway.spec.tls.backend.client_certificate_ref else {
        return Ok(None);
    };
    let invalid = Reason::InvalidClientCertificateRef;
    let owner = Key::new(Kind::Gateway, &gateway.meta.name);
    let Some(secret) = tls_secret(cx, &owner, reference, invalid)? else {
        return Ok(None);
    };
    let [chain, key] = ["tls.crt", "tls.key"]
        .map(|key| String::from_utf8_lossy(secret.bytes(key).unwrap_or_default()).into_owned());
    let pair = KeyPair { chain, key };
    check_usable(&pair).map_err(|why| {
        let name = reference.target(gateway.meta.name.namespace());
        Problem::new(invalid, format!("Secret {name} {why}"))
            .cure("put the client's certificate first in tls.crt, and its own key in tls.key")
    })?;
    Ok(Some(Arc::new(pair)))
}

/// Loads the pair as the proxy will. The libraries' own messages could quote the key.
fn check_usable(pair: &KeyPair) -> Result<(), &'static str> {
    let bad_chain = "has a certificate in tls.crt that is not valid X.509 v3";
    let bad_key = "has a key in tls.key that is damaged, too weak or of an unsupported kind";
    let chain: Result<_, _> = CertificateDer::pem_slice_iter(pair.chain.as_bytes()).collect();
    let chain = chain.map_err(|_| bad_chain)?;
    let key = PrivateKeyDer::from_pem_slice(pair.key.as_bytes()).map_err(|_| bad_key)?;
    match CertifiedKey::from_der(chain, key, &default_provider()) {
        Ok(_) => Ok(()),
        Err(Error::InconsistentKeys(_)) => {
            Err("has a key in tls.key that does not match the certificate in tls.crt")
        }
        Err(Error::InvalidCertificate(_)) => Err(bad_chain),
        Err(_) => Err(bad_key),
    }
}

/// `invalid` is the reason for any fault but a missing grant.
pub fn tls_secret<'a>(
    cx: &Context<'a>,
    owner: &Key,
    reference: &Reference,
    invalid: Reason,
) -> Result<Option<&'a SecretContent>, Problem> {
    let name = reference.target(owner.name.namespace());
    let kind = reference.kind.as_deref().unwrap_or("Secret");
    cx.permit((owner.kind, owner.name.namespace()), (kind, &name))?;
    let fault = if reference.is(Kind::Secret) {
        match cx.secret(&name) {
            Ok(Some(content)) if let Err(why) = &content.key_pair => {
                Problem::new(invalid, format!("Secret {name} {why}")).cure("mend it")
            }
            Ok(content) => return Ok(content),
            Err(problem) => problem.with_reason(invalid),
        }
    } else {
        let cause = format!("{name} is a {}", reference.describe_kind());
        Problem::new(invalid, cause).cure("name a Secret")
    };
    Err(fault.or_cure("drop the reference: the edge has its own certificate"))
}

/// The PEM that one of a policy's `caCertificateRefs` stands for.
pub fn ca_bundle<'a>(
    cx: &Context<'a>,
    policy: &Name,
    reference: &Reference,
) -> Result<&'a str, Problem> {
    let name = Name::new(policy.namespace(), &reference.name);
    if !reference.is(Kind::ConfigMap) {
        let cause = format!("CA certificate {name} is a {}", reference.describe_kind());
        return Err(Problem::new(Reason::InvalidKind, cause).cure("name a ConfigMap"));
    }
    let invalid = |why: &str| {
        let cause = format!("ConfigMap {name} {why}");
        Problem::new(Reason::InvalidCaCertificateRef, cause)
    };
    let Some(config_map) = cx.snapshot.config_maps.get(&name) else {
        return Err(invalid("is not found").cure("create it, or let tunnelgate list ConfigMaps"));
    };
    let pem = &*config_map.spec.pem;
    if !is_ca_bundle(pem) {
        return Err(invalid("has no valid PEM certificate in ca.crt").cure("put the CA there"));
    }
    Ok(pem)
}

fn is_ca_bundle(pem: &str) -> bool {
    let certificates: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    certificates.is_ok_and(|certificates| {
        let (usable, _) = RootCertStore::empty().add_parsable_certificates(certificates);
        usable > 0
    })
}

pub fn check_authorities(
    cx: &Context<'_>,
    gateway: &Name,
    validation: &ClientValidation,
) -> Result<(), Problem> {
    for reference in &validation.ca_certificate_refs {
        let name = reference.target(gateway.namespace());
        let kind = reference.describe_kind();
        if kind != "ConfigMap" {
            let cause = format!("CA certificate {name} is a {kind}, not a ConfigMap");
            return Err(Problem::new(Reason::InvalidCaCertificateKind, cause));
        }
        cx.permit((Kind::Gateway, gateway.namespace()), (&kind, &name))?;
    }
    Ok(())
}
