//! The backends and the proxy for `site.yaml`, and the rules that lead a connector to them.

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr},
};

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use testbed::{
    Daemon,
    connector::Connector,
    objects::{With, object, text},
    visit::Visitor,
    wire::tls::{Identity, Terminator},
};
use tokio::net::TcpSocket;

use super::{backend::Backends, case::Case, transcript::Transcript};
use crate::{
    program::{Sandbox, render},
    shop,
};

const BACKEND_NAME: &str = "backend.test";

#[derive(Clone, Copy, Debug)]
pub enum Way {
    Direct,
    Proxy(Hop),
}

/// What cloudflared speaks to the proxy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hop {
    Http1,
    /// Only under the rules of an earlier release, until an upgrade has rewritten them.
    Http2,
}

pub struct Rig {
    site: Site,
    /// `proxy -f` has no TLS port, but speaks both versions on its plain one.
    proxy: Terminator,
    _running: (Daemon, Sandbox),
}

impl Rig {
    pub fn start() -> Self {
        let site = Site::start();
        let sandbox = Sandbox::new().with("site.yaml", site.manifests_for_proxy());
        let mut command = sandbox.command("proxy -f site.yaml --listen 127.0.0.1:0 --threads 1");
        for (service, address) in site.services(|origin| origin.address, site.backends.http2) {
            command.arg(format!("--connect-to={service}={address}"));
        }
        let daemon = Daemon::spawn(&mut command);
        let plain = Visitor::of(&daemon).proxy;
        Self {
            proxy: Terminator::start(&site.identity, &["h2", "http/1.1"], plain),
            site,
            _running: (daemon, sandbox),
        }
    }

    pub fn run(&self, connector: &mut dyn Connector, way: Way, cases: &[Case]) -> Vec<Transcript> {
        let rules = match way {
            Way::Direct => self.direct_rules(connector),
            Way::Proxy(hop) => vec![self.rule_to_proxy(connector, hop)],
        };
        connector.configure(&rules);
        let run = |case: &Case| {
            // So that a panic shows which case it came from.
            println!("{way:?}: {}", case.name);
            let mut once = || {
                let visit = || connector.visit(&case.visit);
                let (requests, response) = self.site.backends.play(&case.script, visit);
                Transcript::new(&requests, &response)
            };
            let mut first = once();
            if let Some(other) = (1..case.times).map(|_| once()).find(|it| *it != first) {
                let changes = first.changes_to(&other).join(", ");
                first.0.push(format!("{way:?} at other times: {changes}"));
            }
            first
        };
        cases.iter().map(run).collect()
    }

    fn direct_rules(&self, connector: &dyn Connector) -> Vec<Value> {
        // cloudflared cannot speak h2c, so it reaches that backend over TLS.
        let secure = |origin: &Terminator| connector.address_of(origin);
        let services = self.site.services(secure, secure(&self.site.grpc));
        // A direct rule can have a CA of its own only as a file in cloudflared's pod.
        let mut rules = render(manifests(
            "Never",
            "https",
            json!({"wellKnownCACertificates": "System"}),
        ))
        .rules();
        for rule in &mut rules {
            for (service, address) in &services {
                let url = text(&rule["service"]).replace(service, &address.to_string());
                rule["service"] = url.into();
            }
            if rule["originRequest"]["originServerName"] == BACKEND_NAME {
                rule["originRequest"]["caPool"] = json!(self.site.ca_file.path());
            }
        }
        rules
    }

    /// The product's rule for this hop, widened to every request.
    fn rule_to_proxy(&self, connector: &dyn Connector, hop: Hop) -> Value {
        match hop {
            Hop::Http1 => {
                let mut rules = render(self.site.manifests_for_proxy()).rules().into_iter();
                let rule = rules.find(|rule| rule["service"] == "http://127.0.0.1:2001");
                let service = format!("http://{}", self.proxy.plain);
                rule.unwrap()
                    .with(json!({"hostname": null, "path": null, "service": service}))
            }
            Hop::Http2 => json!({
                "service": format!("https://{}", connector.address_of(&self.proxy)),
                "originRequest": {"http2Origin": true, "noTLSVerify": true},
            }),
        }
    }
}

/// What stands behind the Services.
struct Site {
    backends: Backends,
    identity: Identity,
    ca_file: NamedTempFile,
    tls: Terminator,
    grpc: Terminator,
    /// Bound and not listening, so that the port stays closed.
    dead: TcpSocket,
}

impl Site {
    fn start() -> Self {
        let (backends, identity) = (Backends::start(), Identity::new(BACKEND_NAME));
        let ca_file = NamedTempFile::new().unwrap();
        fs::write(&ca_file, &identity.pem).unwrap();
        let dead = TcpSocket::new_v4().unwrap();
        dead.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        Self {
            tls: Terminator::start(&identity, &["http/1.1"], backends.http1),
            grpc: Terminator::start(&identity, &["h2"], backends.http2),
            backends,
            identity,
            ca_file,
            dead,
        }
    }

    fn services(
        &self,
        secure: impl Fn(&Terminator) -> SocketAddr,
        h2c: SocketAddr,
    ) -> [(String, SocketAddr); 6] {
        [
            ("web", self.backends.http1),
            ("dead", self.dead.local_addr().unwrap()),
            ("tls", secure(&self.tls)),
            ("own-ca", secure(&self.tls)),
            ("grpc", secure(&self.grpc)),
            ("h2c", h2c),
        ]
        .map(|(name, address)| (format!("{name}.default.svc.cluster.local:80"), address))
    }

    fn manifests_for_proxy(&self) -> String {
        let trust =
            json!({"caCertificateRefs": [{"group": "", "kind": "ConfigMap", "name": "ca"}]});
        let ca = object(
            "ConfigMap",
            "ca",
            json!({"data": {"ca.crt": self.identity.pem}}),
        );
        format!(
            "{}--- {ca}\n",
            manifests("Always", "kubernetes.io/h2c", trust)
        )
    }
}

/// `h2c` is the `appProtocol` of that Service, and `trust` says whom `own-ca` has its certificate from.
fn manifests(mode: &str, h2c: &str, trust: Value) -> String {
    let [class, config, gateway] = testbed::manifests::parse(shop::GATEWAY).try_into().unwrap();
    let config = config.with(json!({"spec": {"proxy": {"mode": mode}}}));
    let spec = json!({
        "targetRefs": [{"group": "", "kind": "Service", "name": "own-ca"}],
        "validation": trust.with(json!({"hostname": BACKEND_NAME})),
    });
    let policy = object("BackendTLSPolicy", "own-ca", json!({"spec": spec}));
    let ports = json!([{"port": 80, "appProtocol": h2c}]);
    let service = object("Service", "h2c", json!({"spec": {"ports": ports}}));
    let documents =
        [class, config, gateway, policy, service].map(|object| format!("--- {object}\n"));
    include_str!("site.yaml").to_owned() + &documents.concat()
}
