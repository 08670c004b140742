//! All that talks to Kubernetes: watches and Secrets in, and status, finalizers, owned objects, Events and the lease out.

pub mod events;
mod intent;
pub mod lease;
mod list;
pub mod request;
pub mod secrets;
pub mod watch;
mod writer;

use std::{net::IpAddr, path::Path};

use anyhow::Context;
use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

pub use self::{
    intent::{Finalizer, Intent},
    list::list,
    writer::Writer,
};

const NO_CLUSTER: &str = "cannot find a cluster; check KUBECONFIG and the context";

/// Uses the given kubeconfig, else `KUBECONFIG` or `~/.kube/config`, else the pod's ServiceAccount.
pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> anyhow::Result<Client> {
    let options = KubeConfigOptions {
        context: context.map(str::to_owned),
        ..KubeConfigOptions::default()
    };
    let named = match kubeconfig {
        Some(path) => Kubeconfig::read_from(path).map(Some),
        None => Kubeconfig::from_env(),
    };
    // A parser's error quotes the file, which may hold a token, so only its first line is shown.
    let brief = |error: kube::config::KubeconfigError| {
        anyhow::anyhow!("{}", error.to_string().lines().next().unwrap_or_default())
    };
    let file = match named.map_err(brief).context("cannot read the kubeconfig")? {
        Some(file) => Some(file),
        None if context.is_none() && std::env::var_os("KUBERNETES_SERVICE_HOST").is_some() => None,
        None => Some(Kubeconfig::read().map_err(brief).context(NO_CLUSTER)?),
    };
    let mut config = match file {
        Some(file) => {
            let named_proxy = named_proxy(&file, context).map(str::parse).transpose();
            let mut config = Config::from_custom_kubeconfig(file, &options)
                .await
                .map_err(brief)
                .context(NO_CLUSTER)?;
            config.proxy_url = match named_proxy.context("the proxy-url is not a URL")? {
                Some(proxy) => Some(proxy),
                None => ambient_proxy(&config.cluster_url, config.proxy_url.take(), &no_proxy()),
            };
            config
        }
        None => Config::incluster()?,
    };
    // Every caller has its own back-off.
    config.default_retry = false;
    Client::try_from(config).context("cannot use the kubeconfig")
}

/// The `proxy-url` of the context's cluster. As for kubectl, the environment has no say in it.
fn named_proxy<'a>(file: &'a Kubeconfig, context: Option<&str>) -> Option<&'a str> {
    let name = context.or(file.current_context.as_deref())?;
    let context = file.contexts.iter().find(|it| it.name == name)?;
    let name = &context.context.as_ref()?.cluster;
    let cluster = file.clusters.iter().find(|it| it.name == *name)?;
    let url = cluster.cluster.as_ref()?.proxy_url.as_deref();
    url.filter(|url| !url.is_empty())
}

fn no_proxy() -> String {
    let given = |name| std::env::var(name).ok().filter(|list| !list.is_empty());
    given("NO_PROXY")
        .or_else(|| given("no_proxy"))
        .unwrap_or_default()
}

/// Narrows what kube made of `HTTPS_PROXY` and `NO_PROXY` to where kubectl would use it.
fn ambient_proxy(server: &Uri, proxy: Option<Uri>, no_proxy: &str) -> Option<Uri> {
    let host = server.host()?.trim_matches(['[', ']']);
    let is_loopback = host.eq_ignore_ascii_case("localhost")
        || host
            .parse()
            .is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback());
    let proxy = proxy.filter(|_| !is_loopback)?;
    // Unlike kube's matcher, this one lets a domain stand for its subdomains.
    let matcher = Matcher::builder().https(proxy.to_string()).no(no_proxy);
    matcher.build().intercept(server)?;
    match proxy.scheme() {
        Some(_) => Some(proxy),
        None => format!("http://{proxy}").parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_environments_proxy_is_for_https_beyond_loopback() {
        let proxy = Uri::from_static("http://proxy.test:3128");
        for (server, is_proxied) in [
            ("https://cluster.test", true),
            ("https://api.corp.test", false),
            ("http://cluster.test", false),
            ("https://localhost:6443", false),
            ("https://127.0.0.2:6443", false),
            ("https://[::1]:6443", false),
        ] {
            for given in ["http://proxy.test:3128", "proxy.test:3128"] {
                let chosen =
                    ambient_proxy(&Uri::from_static(server), given.parse().ok(), "corp.test");
                assert_eq!(
                    chosen,
                    is_proxied.then(|| proxy.clone()),
                    "{server} {given}"
                );
            }
        }
    }
}
