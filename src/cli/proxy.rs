//! `proxy`: serves manifests on this machine, or a tunnel's table as a connector's sidecar.

use std::{
    net::{Ipv4Addr, Ipv6Addr},
    sync::Arc,
};

use anyhow::{Context, bail};

use super::{args::ProxyArgs, preview::Preview, problems};
use crate::{
    daemon::settings::Settings,
    proxy::{
        run::{Config, Tables},
        source::Source,
        upstream,
    },
    routing::{
        Table, ports,
        versioned::{PackedTable, VersionedTable},
    },
    translate::{Options, ProxyUse},
};

pub fn configure(args: ProxyArgs, settings: &Settings) -> anyhow::Result<Config> {
    let (threads, logs_access) = (args.threads, args.access_log);
    let options = Options {
        proxy: ProxyUse::Alone,
        ..settings.for_preview("default")
    };
    let access_certs_url = options.access_certs_url.clone();
    let dialling = upstream::Settings {
        connect_to: args.connect_to.into_iter().collect(),
        allows_loopback: false,
    };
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
            dialling,
            access_certs_url,
            logs_access,
        });
    }
    let preview = Preview::read(&args.files, &[], options)?;
    problems::report(&preview);
    let table = choose_table(&preview, args.gateway.as_deref())?;
    // Packed as for a sidecar, so that no part of it pins the memory that the manifests took.
    let packed = PackedTable::of(table, 0);
    drop(preview);
    let versioned = VersionedTable::decode(&packed.bytes)
        .context("cannot serve the routing table; give fewer routes")?;
    Ok(Config {
        tables: Tables::Fixed(versioned.table),
        plain: args.listen,
        tls: None,
        admin: settings.given_admin_addresses.clone(),
        threads,
        dialling,
        access_certs_url,
        logs_access,
    })
}

fn choose_table<'a>(preview: &'a Preview, gateway: Option<&str>) -> anyhow::Result<&'a Arc<Table>> {
    let tunnels = &preview.translation.tunnels;
    let mut chosen = tunnels.iter().filter(|tunnel| {
        gateway.is_none_or(|name| tunnel.gateways().any(|it| it.name.as_str() == name))
    });
    if let (Some(tunnel), None) = (chosen.next(), chosen.next()) {
        return Ok(&tunnel.desired.table);
    }
    let gateways = tunnels.iter().flat_map(|tunnel| tunnel.gateways());
    let names: Vec<_> = gateways.map(|member| member.name.as_str()).collect();
    if names.is_empty() {
        bail!("the files have no Gateway that is served; add one, with its GatewayClass");
    }
    bail!("choose a Gateway with --gateway: {}", names.join(", "))
}
