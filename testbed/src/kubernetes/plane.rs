//! Starts and stops the control plane's two programs, and hands out credentials.

use std::{
    fs,
    ops::Deref,
    path::PathBuf,
    process::Command,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use aws_lc_rs::{encoding::AsDer, rsa};
use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::Certificate;
use serde_json::{Value, json};

use super::{Client, Write, audit, kinds::Kind, ports::Ports, sweep::sweep};
use crate::{
    assets::{self, Assets},
    objects,
    process::{Process, Scratch},
    within,
};

const CERTIFICATE: &str = "certs/apiserver.crt";

#[derive(Clone, Copy, Debug)]
pub enum User {
    /// May do anything. Not audited.
    Admin,
    /// May do anything. Audited.
    Daemon,
    /// May do what a test binds to the User `limited`. Audited.
    Limited,
}

impl User {
    pub fn name(self) -> &'static str {
        match self {
            Self::Admin => "admin",
            Self::Daemon => "daemon",
            Self::Limited => "limited",
        }
    }
}

/// A running control plane, which is also an administrator's [`Client`] of itself.
pub struct ControlPlane {
    api_server: Mutex<Option<Process>>,
    _etcd: Process,
    client: OnceLock<Client>,
    /// Part of every token. Other users of the machine can reach the port.
    secret: String,
    /// How many audited writes came before the last reset.
    forgotten: AtomicUsize,
    ports: Ports,
    scratch: Scratch,
}

impl ControlPlane {
    pub fn start(crds: Vec<Value>) -> Self {
        let (scratch, ports) = (Scratch::new(), Ports::claim());
        let [clients, peers] =
            [ports.etcd, ports.etcd_peer].map(|port| format!("http://127.0.0.1:{port}"));
        let mut etcd = Command::new(&programs().etcd);
        etcd.env_clear()
            .arg("--data-dir")
            .arg(scratch.path("etcd"))
            .arg("--unsafe-no-fsync");
        etcd.args([
            "--listen-client-urls",
            &clients,
            "--advertise-client-urls",
            &clients,
        ]);
        etcd.args([
            "--listen-peer-urls",
            &peers,
            "--initial-advertise-peer-urls",
            &peers,
        ]);
        etcd.args(["--initial-cluster", &format!("default={peers}")]);

        let mut secret = [0; 18];
        aws_lc_rs::rand::fill(&mut secret).expect("no source of randomness");
        let plane = Self {
            api_server: Mutex::new(None),
            _etcd: Process::spawn(&mut etcd, &scratch.path("etcd.log")),
            client: OnceLock::new(),
            secret: BASE64_STANDARD.encode(secret),
            forgotten: AtomicUsize::new(0),
            ports,
            scratch,
        };
        let users = [
            (User::Admin, "system:masters"),
            (User::Daemon, "system:masters"),
            (User::Limited, "limited"),
        ];
        let lines = users
            .map(|(user, group)| format!("{},{1},{1},{group}\n", plane.token(user), user.name()));
        plane.scratch.write("tokens.csv", lines.concat());
        plane.scratch.write("signing.key", signing_key());
        plane
            .scratch
            .write("audit.json", audit::policy().to_string());
        plane.start_api_server();
        plane.install_crds(crds);
        plane
    }

    /// Kills the API server. etcd keeps the objects.
    pub fn stop_api_server(&self) {
        *self.api_server.lock().unwrap() = None;
    }

    /// Starts the API server on its usual port, in place of any that runs, and waits until it is ready.
    pub fn start_api_server(&self) {
        self.stop_api_server();
        let mut command = Command::new(&programs().kube_apiserver);
        command.env_clear().arg(format!(
            "--etcd-servers=http://127.0.0.1:{}",
            self.ports.etcd
        ));
        command
            .arg(format!("--secure-port={}", self.ports.api))
            .args([
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--authorization-mode=RBAC",
                "--disable-admission-plugins=ServiceAccount",
                "--service-account-issuer=https://kubernetes.default.svc",
                "--service-cluster-ip-range=10.96.0.0/16",
                // In megabytes. A rotation would lose writes.
                "--audit-log-maxsize=100000",
            ]);
        for (flag, file) in [
            ("--cert-dir", "certs"),
            ("--token-auth-file", "tokens.csv"),
            ("--service-account-key-file", "signing.key"),
            ("--service-account-signing-key-file", "signing.key"),
            ("--audit-policy-file", "audit.json"),
            ("--audit-log-path", "audit.log"),
        ] {
            command.arg(flag).arg(self.scratch.path(file));
        }
        let mut process = Process::spawn(&mut command, &self.scratch.path("apiserver.log"));
        let logs = || {
            format!(
                "{}\netcd:\n{}",
                self.scratch.tail("apiserver.log"),
                self.scratch.tail("etcd.log")
            )
        };
        within(Duration::from_secs(180), "kube-apiserver is ready", || {
            assert!(
                process.exit_status().is_none(),
                "kube-apiserver ended:\n{}",
                logs()
            );
            self.connect()
                .filter(|client| client.is_ready())
                .map(drop)
                .ok_or_else(logs)
        });
        *self.api_server.lock().unwrap() = Some(process);
    }

    /// The client, once the API server has written its certificate and the authority that signed it.
    fn connect(&self) -> Option<&Client> {
        let roots =
            Certificate::from_pem_bundle(&fs::read(self.scratch.path(CERTIFICATE)).ok()?).ok()?;
        (roots.len() > 1).then(|| {
            self.client
                .get_or_init(|| Client::new(self.url(), roots, &self.token(User::Admin)))
        })
    }

    pub fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.ports.api)
    }

    pub fn kubeconfig(&self, user: User) -> PathBuf {
        self.write_kubeconfig(user.name(), &self.token(user), "default")
    }

    /// Credentials of an existing ServiceAccount, whose writes are audited.
    pub fn service_account_kubeconfig(&self, id: &str) -> PathBuf {
        let path = format!("{}/token", Kind::named("ServiceAccount").path(id));
        let issued = self.expect(
            "POST",
            &path,
            Some(&json!({"spec": {"expirationSeconds": 86_400}})),
        );
        let (namespace, name) = super::kinds::split(id);
        self.write_kubeconfig(
            &format!("{namespace}.{name}"),
            objects::text(&issued["status"]["token"]),
            namespace,
        )
    }

    /// `kubectl`, as the administrator.
    pub fn kubectl(&self) -> Command {
        let mut command = Command::new(&programs().kubectl);
        command
            .env("KUBECONFIG", self.kubeconfig(User::Admin))
            .env("KUBECACHEDIR", self.scratch.path("kubectl"));
        command
    }

    /// The writes of every user but the administrator, oldest first.
    pub fn writes(&self) -> Vec<Write> {
        audit::parse(&self.scratch.read("audit.log"))
            .split_off(self.forgotten.load(Ordering::SeqCst))
    }

    /// Deletes every object but the CRDs, and forgets the writes so far.
    pub(super) fn reset(&self) {
        sweep(self);
        self.forgotten
            .fetch_add(self.writes().len(), Ordering::SeqCst);
    }

    fn token(&self, user: User) -> String {
        format!("{}-{}", user.name(), self.secret)
    }

    fn write_kubeconfig(&self, user: &str, token: &str, namespace: &str) -> PathBuf {
        let cluster =
            json!({"server": self.url(), "certificate-authority": self.scratch.path(CERTIFICATE)});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "testbed", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": user, "namespace": namespace}}],
            "current-context": "testbed",
        });
        // Renamed into place, because a daemon that is starting may be reading the last copy.
        let (draft, path) = (
            self.scratch.write("draft", config.to_string()),
            self.scratch.path(&format!("{user}.conf")),
        );
        fs::rename(draft, &path).expect("cannot write a kubeconfig");
        path
    }
}

impl Deref for ControlPlane {
    type Target = Client;

    fn deref(&self) -> &Client {
        self.client.get().expect("a started plane has a client")
    }
}

fn programs() -> &'static Assets {
    assets::control_plane().unwrap_or_else(|advice| panic!("{advice}"))
}

/// The key that signs ServiceAccount tokens, as PEM.
fn signing_key() -> String {
    let der = rsa::KeyPair::generate(rsa::KeySize::Rsa2048)
        .and_then(|key| key.as_der())
        .expect("cannot make a key");
    format!(
        "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n",
        BASE64_STANDARD.encode(der.as_ref())
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{kubernetes::crds, objects::*, until};

    fn create_secret(plane: &ControlPlane, kubeconfig: PathBuf, name: &str) -> bool {
        let mut kubectl = plane.kubectl();
        kubectl.env("KUBECONFIG", kubeconfig).args([
            "create",
            "secret",
            "generic",
            name,
            "--namespace=shop",
        ]);
        kubectl.output().unwrap().status.success()
    }

    #[test]
    fn a_plane_audits_writes_survives_a_restart_and_is_swept_clean() {
        let plane = ControlPlane::start(crds::gateway_api());
        let held = route("shop/web", "shop.example.com", [rule("a", "/")])
            .with(json!({"metadata": {"finalizers": ["example.com/hold"]}}));
        let objects = [
            namespace("shop"),
            held,
            service("a"),
            object("ServiceAccount", "shop/robot", json!({})),
        ];
        plane.apply(objects.clone());
        plane.patch(
            "Namespace",
            "default",
            json!({"metadata": {"labels": {"team": "shop"}}}),
        );

        assert!(create_secret(
            &plane,
            plane.kubeconfig(User::Daemon),
            "allowed"
        ));
        assert!(!create_secret(
            &plane,
            plane.kubeconfig(User::Limited),
            "refused"
        ));
        assert!(!create_secret(
            &plane,
            plane.service_account_kubeconfig("shop/robot"),
            "refused"
        ));
        until("three writes are audited", || plane.writes().len() == 3);
        let created = Write {
            verb: "create".into(),
            resource: "secrets".into(),
            id: "shop/allowed".into(),
            status: 201,
        };
        assert_eq!(plane.writes()[0], created);
        assert!(plane.writes()[1..].iter().all(|write| write.status == 403));

        plane.stop_api_server();
        assert!(!plane.is_ready());
        plane.start_api_server();
        assert!(plane.get("HTTPRoute", "shop/web").is_some());

        plane.reset();
        for (kind, id) in [
            ("HTTPRoute", "shop/web"),
            ("Secret", "shop/allowed"),
            ("Service", "a"),
            ("Namespace", "shop"),
        ] {
            assert_eq!(plane.get(kind, id), None);
        }
        assert_eq!(
            plane.get("Namespace", "default").unwrap()["metadata"]["labels"]["team"],
            Value::Null
        );
        assert_eq!(plane.writes(), []);
        plane.apply(objects);
    }
}
