//! `proxy`: serves manifests on this machine, or a tunnel's table as a connector's sidecar.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    num::NonZeroUsize,
    path::PathBuf,
    sync::Arc,
};

use anyhow::bail;
use clap::Args;

use super::{
    args::{FileArgs, namespaced},
    preview::Preview,
    problems,
};
use crate::{
    api::Name,
    proxy::{
        run::{Config, Tables},
        source::Source,
        upstream,
    },
    routing::{Table, ports},
    settings::Settings,
    translate::{Options, ProxyUse},
};

const SIDECAR: &str = "As a sidecar";

#[derive(Args)]
#[command(mut_arg("files", |files| files.required_unless_present("table_secret")))]
pub struct ProxyArgs {
    #[command(flatten)]
    files: FileArgs,
    /// Where to serve HTTP/1.1 and h2c
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8000")]
    listen: SocketAddr,
    /// Serve this Gateway's tunnel, where the files have several
    #[arg(long, value_name = "NS/NAME")]
    gateway: Option<String>,
    /// Send a backend's requests to another address. Repeatable
    #[arg(long, value_name = "HOST:PORT=ADDR", value_parser = detour)]
    connect_to: Vec<((String, u16), SocketAddr)>,
    /// Threads that serve requests. By default one for each CPU, up to 8
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Log each request
    #[arg(long)]
    access_log: bool,
    /// The Secret that holds the table
    #[arg(long, value_name = "NS/NAME", value_parser = namespaced, help_heading = SIDECAR)]
    #[arg(requires = "table_file")]
    #[arg(conflicts_with_all = ["files", "listen", "gateway", "connect_to"])]
    table_secret: Option<Name>,
    /// The mounted copy of that table
    #[arg(long, value_name = "PATH", requires = "table_secret", help_heading = SIDECAR)]
    #[arg(conflicts_with = "files")]
    table_file: Option<PathBuf>,
}

fn detour(text: &str) -> Result<((String, u16), SocketAddr), &'static str> {
    let parse = || {
        let (backend, address) = text.split_once('=')?;
        let (host, port) = backend.rsplit_once(':')?;
        let backend = (host.to_ascii_lowercase(), port.parse().ok()?);
        Some((backend, address.parse().ok()?))
    };
    parse().ok_or("use a form such as web.shop.svc.cluster.local:80=127.0.0.1:3000")
}

pub fn configure(args: ProxyArgs, settings: &Settings) -> anyhow::Result<Config> {
    let (threads, logs_access) = (args.threads, args.access_log);
    let options = Options {
        proxy: ProxyUse::Alone,
        ..settings.for_preview("default")
    };
    let access_certs_url = options.access_certs_url.clone();
    if let Some((secret, file)) = args.table_secret.zip(args.table_file) {
        return Ok(Config {
            tables: Tables::Followed(Source {
                namespace: secret.namespace().to_owned(),
                secret: secret.local().to_owned(),
                file,
            }),
            plain: (Ipv4Addr::LOCALHOST, ports::PLAIN).into(),
            tls: Some((Ipv4Addr::LOCALHOST, ports::TLS).into()),
            // The kubelet probes the pod's address, which may be of either family.
            admin: vec![vec![
                (Ipv6Addr::UNSPECIFIED, ports::ADMIN).into(),
                (Ipv4Addr::UNSPECIFIED, ports::ADMIN).into(),
            ]],
            threads,
            dialling: upstream::Settings::default(),
            access_certs_url,
            logs_access,
        });
    }
    let preview = Preview::read(&args.files, &[], options)?;
    problems::report(&preview);
    Ok(Config {
        tables: Tables::Fixed(choose_table(&preview, args.gateway.as_deref())?),
        plain: args.listen,
        tls: None,
        admin: settings.given_admin_addresses.clone(),
        threads,
        dialling: upstream::Settings {
            connect_to: args.connect_to.into_iter().collect(),
            allows_loopback: false,
        },
        access_certs_url,
        logs_access,
    })
}

fn choose_table(preview: &Preview, gateway: Option<&str>) -> anyhow::Result<Arc<Table>> {
    let tunnels = &preview.translation.tunnels;
    let mut chosen = tunnels.iter().filter(|tunnel| {
        gateway.is_none_or(|name| tunnel.gateways().any(|it| it.name.as_str() == name))
    });
    if let (Some(tunnel), None) = (chosen.next(), chosen.next()) {
        return Ok(tunnel.table.clone());
    }
    let gateways = tunnels.iter().flat_map(|tunnel| tunnel.gateways());
    let names: Vec<_> = gateways.map(|member| member.name.as_str()).collect();
    if names.is_empty() {
        bail!("the files have no Gateway that is served; add one, with its GatewayClass");
    }
    bail!("choose a Gateway with --gateway: {}", names.join(", "))
}
