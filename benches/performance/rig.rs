//! Starts a backend, and our proxy or nginx in front of it. The proxies have the second CPU, and the rest the first.

use std::{
    env,
    ffi::OsStr,
    fs,
    net::{SocketAddr, TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use tempfile::TempDir;
use testbed::{Daemon, objects::*, until, visit::Visitor};

use crate::program;

pub const LOAD_CPU: &str = "0";
pub const PROXY_CPU: &str = "1";
/// The Service that every site names.
const SERVICE: &str = "a.default.svc.cluster.local:80";
/// Where the product's rules expect the proxy.
const SIDECAR: &str = "127.0.0.1:2001";
/// nginx sets memory aside for each, so the one that is measured has few.
const PEER_CONNECTIONS: u64 = 2048;
/// cloudflared has a pool for each rule.
const BACKEND_CONNECTIONS: u64 = 16_384;

pub struct Server {
    pub process: Daemon,
    pub address: SocketAddr,
}

pub struct Rig {
    pub backend: Server,
    folder: TempDir,
}

impl Rig {
    /// `backend` goes into the `http` block of an nginx.
    pub fn start(backend: &str) -> Self {
        rlimit::increase_nofile_limit(BACKEND_CONNECTIONS).expect("cannot allow more open files");
        let folder = tempfile::tempdir().expect("cannot make a folder");
        let backend = nginx(folder.path(), LOAD_CPU, BACKEND_CONNECTIONS, backend);
        Self { backend, folder }
    }

    /// A file that the backend can serve.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn proxy(&self, sites: &str, backend: SocketAddr) -> Server {
        let process = Daemon::spawn(
            self.offline("proxy", sites)
                .args(["--threads=1", "--listen=127.0.0.1:0"])
                .arg(format!("--connect-to={SERVICE}={backend}")),
        );
        let address = Visitor::of(&process).proxy;
        Server { process, address }
    }

    /// nginx, with a map of hostnames. `filters` goes into its `location` block.
    pub fn peer(&self, hostnames: usize, filters: &str) -> Server {
        let sites: String = (0..hostnames)
            .map(|number| format!("site{number}.example.com site{number};\n"))
            .collect();
        let config = include_str!("rig/peer.conf")
            .replace("@SITES@", &sites)
            .replace("@FILTERS@", filters)
            .replace("@BACKEND@", &self.backend.address.to_string());
        nginx(self.folder.path(), PROXY_CPU, PEER_CONNECTIONS, &config)
    }

    /// The rules that the product writes for cloudflared, with `next` as the address of the proxy or the Service.
    pub fn rules(&self, sites: &str, next: SocketAddr) -> Vec<Value> {
        let output = self.offline("render", sites).arg("--output=json").output();
        let output = output.expect("cannot run taskset");
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "render failed: {said}");
        let rendered = String::from_utf8_lossy(&output.stdout)
            .replace(SIDECAR, SERVICE)
            .replace(SERVICE, &next.to_string());
        let rendered: Value = serde_json::from_str(&rendered).expect("not JSON");
        items(&rendered["tunnels"][0]["config"]["ingress"]).to_vec()
    }

    /// A command that reads `sites`. It needs no cluster and no Cloudflare, and is given the backend for both.
    fn offline(&self, name: &str, sites: &str) -> Command {
        let (file, kubeconfig) = (self.path("sites.yaml"), self.path("kubeconfig"));
        let url = format!("http://{}", self.backend.address);
        let cluster = json!({
            "current-context": "rig",
            "contexts": [{"name": "rig", "context": {"cluster": "rig"}}],
            "clusters": [{"name": "rig", "cluster": {"server": url}}],
        });
        fs::write(&kubeconfig, cluster.to_string()).expect("cannot write the kubeconfig");
        fs::write(&file, sites).expect("cannot write the manifests");
        let mut command = pinned(PROXY_CPU, program());
        command
            .env("CF_API_BASE_URL", url)
            .env("KUBECONFIG", kubeconfig);
        command.args([name, "--filename"]).arg(file);
        command
    }
}

fn nginx(folder: &Path, cpu: &str, connections: u64, config: &str) -> Server {
    let free = TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr());
    let address = free.expect("no port is free");
    let whole = include_str!("rig/nginx.conf")
        .replace("@CONNECTIONS@", &connections.to_string())
        .replace("@HTTP@", config)
        .replace("@LISTEN@", &address.to_string());
    let file = folder.join(format!("{}.conf", address.port()));
    fs::write(&file, whole).expect("cannot write nginx's config");
    let process = Daemon::spawn(
        pinned(cpu, "nginx")
            .args(["-e", "stderr", "-p"])
            .arg(folder)
            .arg("-c")
            .arg(file),
    );
    until("nginx listens", || {
        assert!(
            process.exit_status().is_none(),
            "nginx has ended: {}",
            process.log()
        );
        TcpStream::connect(address).is_ok()
    });
    Server { process, address }
}

pub fn pinned(cpu: &str, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("taskset");
    command
        .env_clear()
        .envs(env::var_os("PATH").map(|path| ("PATH", path)));
    command.args(["--cpu-list", cpu]).arg(program);
    command
}

/// Moves this process, and so whatever it starts from now on.
pub fn move_to(cpu: &str) {
    let moved = Command::new("taskset")
        .args(["--all-tasks", "--pid", "--cpu-list", cpu])
        .arg(std::process::id().to_string())
        .output()
        .expect("cannot run taskset");
    assert!(
        moved.status.success(),
        "cannot move to CPU {cpu}: {moved:?}"
    );
}
