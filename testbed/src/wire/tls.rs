//! TLS for servers on loopback.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use rustls::{ServerConfig, crypto::aws_lc_rs};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    task::JoinHandle,
};
use tokio_rustls::TlsAcceptor;

use super::RUNTIME;

/// A certificate that is its own CA, as `openssl req -x509` makes it.
pub struct Identity {
    pub pem: String,
    config: ServerConfig,
}

impl Identity {
    pub fn new(name: &str) -> Self {
        let key = KeyPair::generate().expect("cannot make a key");
        let mut params = CertificateParams::new([name.to_owned()]).expect("not a name");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let certificate = params.self_signed(&key).expect("cannot sign");
        let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .expect("no version of TLS")
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key.into())
            .expect("the key does not fit");
        Self {
            pem: certificate.pem(),
            config,
        }
    }

    pub(crate) fn acceptor(&self, protocols: &[&str]) -> TlsAcceptor {
        let mut config = self.config.clone();
        config.alpn_protocols = protocols.iter().map(|&name| name.into()).collect();
        Arc::new(config).into()
    }
}

/// Gives a plain port a TLS one, until it is dropped.
pub struct Terminator {
    pub address: SocketAddr,
    pub plain: SocketAddr,
    accepting: JoinHandle<()>,
}

impl Terminator {
    /// `protocols` are those that the plain port speaks, by their names in ALPN.
    pub fn start(identity: &Identity, protocols: &[&str], plain: SocketAddr) -> Self {
        let acceptor = identity.acceptor(protocols);
        let listener = RUNTIME.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
        let listener = listener.expect("cannot listen on loopback");
        Self {
            address: listener.local_addr().expect("the socket is bound"),
            plain,
            accepting: RUNTIME.spawn(async move {
                while let Ok((client, _)) = listener.accept().await {
                    tokio::spawn(relay(acceptor.clone(), client, plain));
                }
            }),
        }
    }
}

impl Drop for Terminator {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

async fn relay(acceptor: TlsAcceptor, client: TcpStream, plain: SocketAddr) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut client = acceptor.accept(client).await?;
    let mut server = TcpStream::connect(plain).await?;
    server.set_nodelay(true)?;
    copy_bidirectional(&mut client, &mut server).await?;
    Ok(())
}
