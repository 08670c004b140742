//! Starts the proxy on a sandbox's `shop.yaml`.

use std::net::SocketAddr;

use testbed::Daemon;

use crate::program::Sandbox;

pub fn start(sandbox: &Sandbox, backends: &[(&str, SocketAddr)], flags: &str) -> Daemon {
    let mut command = sandbox.command(&format!("proxy -f shop.yaml --listen 127.0.0.1:0 {flags}"));
    for (name, address) in backends {
        command.arg(format!(
            "--connect-to={name}.default.svc.cluster.local:80={address}"
        ));
    }
    Daemon::spawn(&mut command)
}
