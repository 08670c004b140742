//! Certificates, server names and the choice of protocol.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, SanType};
use rustls::{
    RootCertStore, ServerConfig, SupportedProtocolVersion,
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
    sign::{CertifiedKey, SingleCertAndKey},
    version::{TLS12, TLS13},
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::TlsAcceptor;

use super::servers::{HOST, echo, get, listen, origin, upstream_to};
use crate::{
    proxy::upstream::{Failure, Upstream},
    routing::{AltName, KeyPair, Origin, OriginOptions, Roots, Scheme, Verification},
};

const NAME: &str = "web.internal";
const URI: &str = "spiffe://shop/web";

struct Authority(CertifiedIssuer<'static, rcgen::KeyPair>);

impl Authority {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params
            .distinguished_name
            .push(DnType::CommonName, "Test CA");
        Self(CertifiedIssuer::self_signed(params, rcgen::KeyPair::generate().unwrap()).unwrap())
    }

    fn issue(&self) -> KeyPair {
        let mut params = CertificateParams::new([NAME.into(), "*.pods.internal".into()]).unwrap();
        params
            .subject_alt_names
            .push(SanType::URI(URI.try_into().unwrap()));
        let key = rcgen::KeyPair::generate().unwrap();
        KeyPair {
            chain: params.signed_by(&key, &self.0).unwrap().pem(),
            key: key.serialize_pem(),
        }
    }

    fn roots(&self) -> Roots {
        Roots::Own(self.0.pem().into())
    }

    async fn serve(&self, needs_client_certificate: bool) -> Upstream {
        let provider = Arc::new(default_provider());
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        let mut clients =
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
        if !needs_client_certificate {
            clients = clients.allow_unauthenticated();
        }
        let pair = self.issue();
        let chain = vec![CertificateDer::from_pem_slice(pair.chain.as_bytes()).unwrap()];
        let key = PrivateKeyDer::from_pem_slice(pair.key.as_bytes()).unwrap();
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(clients.build().unwrap())
            .with_single_cert(chain, key)
            .unwrap();
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        serve(config).await
    }
}

/// Its links are named by the SNI that opened them.
async fn serve(config: ServerConfig) -> Upstream {
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let (listener, address) = listen().await;
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            if let Ok(stream) = acceptor.accept(stream).await {
                let name = stream.get_ref().1.server_name().unwrap().to_owned();
                tokio::spawn(echo(stream, name));
            }
        }
    });
    upstream_to(address)
}

/// Shows the certificate, whatever it holds.
async fn serve_as(
    certificate: CertificateDer<'static>,
    key: &rcgen::KeyPair,
    version: &'static SupportedProtocolVersion,
) -> Upstream {
    let provider = Arc::new(default_provider());
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    let key = provider.key_provider.load_private_key(key).unwrap();
    let shown = SingleCertAndKey::from(CertifiedKey::new(vec![certificate], key));
    let config = ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(&[version])
        .unwrap()
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(shown));
    serve(config).await
}

fn with_options(options: OriginOptions) -> Origin {
    Origin {
        scheme: Scheme::Https,
        options: options.into(),
        ..origin()
    }
}

fn unchecked() -> OriginOptions {
    OriginOptions {
        accept_any_certificate: Some(true),
        ..Default::default()
    }
}

/// Its options would accept anything, but the policy outranks them.
fn with_policy(roots: Roots, hostname: &str, alt_names: Vec<AltName>) -> Origin {
    let (policy, hostname) = ("shop/web".into(), hostname.into());
    let verification = Some(Arc::new(Verification {
        policy,
        hostname,
        roots,
        alt_names,
    }));
    Origin {
        verification,
        ..with_options(unchecked())
    }
}

#[tokio::test]
async fn a_policy_needs_its_ca_and_one_of_its_names() {
    let authority = Authority::new();
    let upstream = authority.serve(false).await;
    let dns = |name: &str| AltName::Dns(name.into());
    let uri = |name: &str| AltName::Uri(name.into());
    for (hostname, names, is_good) in [
        (NAME, vec![], true),
        ("other.internal", vec![], false),
        (
            "other.internal",
            vec![dns("wrong.internal"), dns(NAME)],
            true,
        ),
        ("other.internal", vec![dns("one.pods.internal")], true),
        ("other.internal", vec![dns("*.pods.internal")], true),
        ("other.internal", vec![uri(URI)], true),
        (
            NAME,
            vec![dns("wrong.internal"), uri("spiffe://shop")],
            false,
        ),
    ] {
        let origin = with_policy(authority.roots(), hostname, names.clone());
        let link = get(&upstream, &origin)
            .await
            .map(|seen| seen["link"].clone())
            .map_err(|failure| matches!(failure, Failure::Tls(_)));
        let expected = is_good.then(|| hostname.parse().unwrap()).ok_or(true);
        assert_eq!(link, expected, "{hostname} {names:?}");
        for strangers in [
            Authority::new().roots(),
            Roots::System,
            Roots::Own("junk".into()),
        ] {
            let origin = with_policy(strangers, hostname, names.clone());
            assert!(
                matches!(get(&upstream, &origin).await, Err(Failure::Tls(_))),
                "{hostname} {names:?}"
            );
        }
    }
}

#[tokio::test]
async fn options_pick_the_server_name_and_the_protocol() {
    let upstream = Authority::new().serve(false).await;
    let named = OriginOptions {
        server_name: Some(NAME.into()),
        ..unchecked()
    };
    let from_host = OriginOptions {
        server_name_from_host: Some(true),
        ..named.clone()
    };
    let offering = OriginOptions {
        offer_http2: Some(true),
        ..unchecked()
    };
    for (options, name, line) in [
        (unchecked(), HOST, "/a?b HTTP/1.1"),
        (named, NAME, "/a?b HTTP/1.1"),
        (from_host, "app.example.com", "/a?b HTTP/1.1"),
        (offering, HOST, "https://app.example.com:8443/a?b HTTP/2.0"),
    ] {
        let seen = get(&upstream, &with_options(options)).await.unwrap();
        assert_eq!([&seen["link"], &seen["line"]], [name, line]);
    }
    let checked = with_options(OriginOptions::default());
    assert!(matches!(
        get(&upstream, &checked).await,
        Err(Failure::Tls(_))
    ));
}

#[tokio::test]
async fn a_client_certificate_is_lent_to_no_other_origin() {
    let authority = Authority::new();
    let upstream = authority.serve(true).await;
    let anonymous = with_policy(authority.roots(), NAME, Vec::new());
    let client_certificate = Some(authority.issue().into());
    get(
        &upstream,
        &Origin {
            client_certificate,
            ..anonymous.clone()
        },
    )
    .await
    .unwrap();
    assert_eq!(get(&upstream, &anonymous).await.unwrap_err().status(), 502);
}

#[tokio::test]
async fn a_certificate_can_be_its_own_ca_within_its_names_and_dates() {
    let key = rcgen::KeyPair::generate().unwrap();
    let make = |from, until| {
        let mut params = CertificateParams::new([NAME.into()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.not_before = rcgen::date_time_ymd(from, 1, 1);
        params.not_after = rcgen::date_time_ymd(until, 1, 1);
        params.self_signed(&key).unwrap()
    };
    let (current, expired, early) = (make(2000, 3000), make(2000, 2001), make(2999, 3000));
    let other_key = rcgen::KeyPair::generate().unwrap();
    for (case, shown, trusted, key, name, is_good) in [
        ("its own", &current, &current, &key, NAME, true),
        (
            "another name",
            &current,
            &current,
            &key,
            "other.internal",
            false,
        ),
        ("expired", &expired, &expired, &key, NAME, false),
        ("not yet valid", &early, &early, &key, NAME, false),
        ("not in the bundle", &current, &expired, &key, NAME, false),
        (
            "without its key",
            &current,
            &current,
            &other_key,
            NAME,
            false,
        ),
    ] {
        for version in [&TLS12, &TLS13] {
            let upstream = serve_as(shown.der().clone(), key, version).await;
            for (hostname, alt_names) in [(name, vec![]), (HOST, vec![AltName::Dns(name.into())])] {
                let origin = with_policy(Roots::Own(trusted.pem().into()), hostname, alt_names);
                let seen = get(&upstream, &origin).await;
                assert_eq!(seen.is_ok(), is_good, "{case}: {seen:?}");
            }
        }
    }
}

#[tokio::test]
async fn a_certificate_that_is_not_checked_need_not_be_readable() {
    let key = rcgen::KeyPair::generate().unwrap();
    for version in [&TLS12, &TLS13] {
        let upstream = serve_as(b"odd".to_vec().into(), &key, version).await;
        get(&upstream, &with_options(unchecked())).await.unwrap();
    }
}

#[tokio::test]
async fn a_backend_that_shares_no_cipher_is_explained() {
    const HANDSHAKE_FAILURE: [u8; 7] = [21, 3, 3, 0, 2, 2, 40];
    let (listener, address) = listen().await;
    tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        stream.write_all(&HANDSHAKE_FAILURE).await.unwrap();
        stream.read_to_end(&mut Vec::new()).await
    });
    let failed = get(&upstream_to(address), &with_options(unchecked())).await;
    let text = failed.unwrap_err().to_string();
    assert!(
        text.contains("HandshakeFailure") && text.contains("CBC"),
        "{text}"
    );
}
