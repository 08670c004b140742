//! The flags of `proxy`.

use std::{net::SocketAddr, num::NonZeroUsize, path::PathBuf};

use clap::Args;

use super::shared::{FileArgs, namespaced};
use crate::{api::Name, routing::versioned};

const SIDECAR: &str = "As a sidecar";

#[derive(Args)]
#[command(mut_arg("files", |files| files.required_unless_present("table_secret")))]
pub struct ProxyArgs {
    #[command(flatten)]
    pub files: FileArgs,
    /// Where to serve HTTP/1.1 and h2c
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8000")]
    pub listen: SocketAddr,
    /// Serve this Gateway's tunnel, where the files have several
    #[arg(long, value_name = "NS/NAME")]
    pub gateway: Option<String>,
    /// Send a backend's requests to another address. Repeatable
    #[arg(long, value_name = "HOST:PORT=ADDR", value_parser = detour)]
    pub connect_to: Vec<((String, u16), SocketAddr)>,
    /// Threads that serve requests. By default one for each CPU, up to 8
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Log each request
    #[arg(long)]
    pub access_log: bool,
    /// The Secret that holds the table
    #[arg(long, value_name = "NS/NAME", value_parser = namespaced, help_heading = SIDECAR)]
    #[arg(requires = "table_file")]
    #[arg(conflicts_with_all = ["files", "listen", "gateway"])]
    pub table_secret: Option<Name>,
    /// The mounted copy of that table
    #[arg(long, value_name = "PATH", requires = "table_secret", help_heading = SIDECAR)]
    #[arg(conflicts_with = "files")]
    pub table_file: Option<PathBuf>,
    /// Refuse to start unless this proxy can read tables of that format
    #[arg(long, value_name = "N", requires = "table_secret", help_heading = SIDECAR)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(versioned::VERSION)))]
    pub table_format: Option<u32>,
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
