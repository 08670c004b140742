//! The commands and their flags.

mod proxy;
mod shared;

use std::path::PathBuf;

use clap::{Arg, ArgMatches, Args, CommandFactory, Parser, Subcommand, ValueEnum};

use self::shared::{label, namespaced};
pub use self::{proxy::ProxyArgs, shared::FileArgs};
use crate::{
    api::Name,
    daemon::settings::{Reach, SETTINGS, Setting, Texts, variable},
};

/// Publishes Gateway API routes and Ingresses through Cloudflare Tunnel. With no command, it runs the daemon.
#[derive(Parser)]
#[command(
    name = "tunnelgate",
    version,
    after_help = "\
CF_API_TOKEN is the API token of a class that has no parametersRef. It has no flag.

Example:
  tunnelgate --dry-run --log-format text"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// A YAML file of settings, by the names of their flags. Variables and flags outrank it
    #[arg(long, value_name = "PATH", global = true, help_heading = "Settings")]
    pub config: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show what is public, who can get in, and what is broken
    #[command(after_help = "\
It reads only the cluster, and as much of that as you may.

Exit codes: 0 nothing is broken; 1 a problem; 2 an error.

Example:
  tunnelgate status -A")]
    Status(StatusArgs),
    /// Translate manifests into tunnel rules and statuses, with no cluster or token
    #[command(after_help = "\
With --class and no -f it reads the cluster, to show what a move here would do.

Exit codes: 0 rendered; 1 with --strict, a problem other than Degraded; 2 an error.

Example:
  helm template shop ./chart | tunnelgate render --strict -f gateway.yaml -f -")]
    Render(RenderArgs),
    /// Show which route serves a URL, and why the others do not
    #[command(after_help = "\
Without -f it reads the cluster, and also looks for the DNS record, the remote rule, a connector and a ready endpoint.

Exit codes: 0 explained, whether or not the URL is served; 1 with --strict, it is not served; 2 an error.

Example:
  tunnelgate explain -X POST -H 'X-Canary: yes' https://shop.example.com/cart")]
    Explain(ExplainArgs),
    /// Compare the desired rules with those that Cloudflare has
    #[command(after_help = "\
With -f the API token comes from a Secret among the files, else (without --overlay) from CF_API_TOKEN, else from the cluster.

Exit codes: 0 equal; 1 different; 2 an error.

Example:
  tunnelgate diff --overlay -f shop/route.yaml")]
    Diff(DiffArgs),
    /// Print the routes that do what a cloudflared config does
    #[command(after_help = "\
It reads -f, or else the remote config of --tunnel-id. The API token comes from CF_API_TOKEN, else from the Gateway's class.
Exit codes: 0 every rule is carried over; 1 some are not; 2 an error.

Example:
  tunnelgate import -f config.yaml --gateway tunnelgate-system/edge > routes.yaml")]
    Import(ImportArgs),
    /// Try the CRDs, permissions, daemon, token, account, tunnel, connector, zones and Access
    #[command(after_help = "\
Exit codes: 0 nothing failed; 1 a check failed; 2 an error.

Example:
  tunnelgate check --namespace tunnelgate-system --service-account tunnelgate")]
    Check(CheckArgs),
    /// Serve manifests on this machine, with no cluster or token
    #[command(after_help = "\
With -f, probes and metrics are served only if --health-addr or --metrics-addr is given.

Exit codes: 0 stopped by a signal; 2 an error.

Example:
  tunnelgate proxy -f manifests/ --connect-to web.shop.svc.cluster.local:80=127.0.0.1:3000")]
    Proxy(ProxyArgs),
    /// Remove our finalizers from classes, Gateways and Services, for an uninstall
    #[command(after_help = "\
Stop the daemon first, or it puts them back. Nothing changes at Cloudflare.

Exit codes: 0 none is left; 1 some could not be removed; 2 an error.

Example:
  tunnelgate release --context production")]
    Release(ClusterArgs),
    /// Print our CustomResourceDefinitions
    #[command(after_help = "Example:\n  tunnelgate crds | kubectl apply --server-side -f -")]
    Crds {
        /// The output format
        #[arg(short, long, default_value = "yaml")]
        output: DataFormat,
    },
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(tunnelgate completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DataFormat {
    Yaml,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

const CLASS_HELP: &str =
    "Treat this GatewayClass or IngressClass as ours, with default settings. Repeatable";

#[derive(Args)]
#[command(mut_arg("files", |files| files.required_unless_present("classes")))]
pub struct RenderArgs {
    #[command(flatten)]
    pub files: FileArgs,
    #[arg(long = "class", value_name = "NAME", help = CLASS_HELP)]
    pub classes: Vec<String>,
    /// The output format
    #[arg(short, long, default_value = "yaml")]
    pub output: DataFormat,
    /// Exit 1 if there is a problem other than Degraded
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    pub kube: KubeArgs,
}

#[derive(Args)]
pub struct StatusArgs {
    /// Show this namespace's routes, in place of the context's
    #[arg(id = "scope", short = 'n', long = "namespace", value_name = "NAME", value_parser = label)]
    pub namespace: Option<String>,
    /// Show every namespace's
    #[arg(short = 'A', long, conflicts_with = "scope")]
    pub all_namespaces: bool,
    #[command(flatten)]
    pub cluster: ClusterArgs,
}

#[derive(Args)]
pub struct KubeArgs {
    /// The kubeconfig file, in place of KUBECONFIG
    #[arg(long, value_name = "PATH")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context, in place of its current one
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
}

/// What the commands that read a cluster share.
#[derive(Args)]
pub struct ClusterArgs {
    #[command(flatten)]
    pub kube: KubeArgs,
    /// The output format
    #[arg(short, long, default_value = "text")]
    pub output: Format,
}

#[derive(Args)]
pub struct ExplainArgs {
    /// The URL. With no scheme, it is https
    pub url: String,
    /// The request's method
    #[arg(
        short = 'X',
        long = "request",
        value_name = "METHOD",
        default_value = "GET"
    )]
    pub method: http::Method,
    /// A header of the request, as 'Name: value'. It repeats
    #[arg(short = 'H', long = "header", value_name = "HEADER")]
    pub headers: Vec<String>,
    #[command(flatten)]
    pub files: FileArgs,
    #[arg(long = "class", value_name = "NAME", help = CLASS_HELP, requires = "files")]
    pub classes: Vec<String>,
    /// Exit 1 unless a backend gets the request
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    pub cluster: ClusterArgs,
}

#[derive(Args)]
pub struct DiffArgs {
    #[command(flatten)]
    pub files: FileArgs,
    /// Lay the files over the cluster's objects, in place of taking them for all there is
    #[arg(long, requires = "files")]
    pub overlay: bool,
    #[command(flatten)]
    pub cluster: ClusterArgs,
}

#[derive(Args)]
pub struct ImportArgs {
    /// cloudflared's config.yaml, a ConfigMap or chart values that hold it, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    pub file: Option<PathBuf>,
    /// The Gateway that the routes attach to. They are put in its namespace
    #[arg(long, value_name = "NS/NAME", value_parser = namespaced)]
    pub gateway: Name,
    #[command(flatten)]
    pub cluster: ClusterArgs,
}

#[derive(Args)]
pub struct CheckArgs {
    /// Try the permissions of this ServiceAccount in --namespace, in place of your own
    #[arg(long, value_name = "NAME")]
    pub service_account: Option<String>,
    #[command(flatten)]
    pub cluster: ClusterArgs,
}

/// The whole command line, with a flag for each setting.
pub fn command() -> clap::Command {
    let of_daemon = SETTINGS.iter().filter(|it| it.reach != Reach::VariableOnly);
    let mut all = Cli::command().args(of_daemon.map(flag));
    for name in [
        "proxy", "status", "render", "explain", "diff", "import", "check", "release",
    ] {
        let shared = SETTINGS.iter().filter(|it| takes(name, it));
        let flags = shared.map(|it| flag(it).hide_short_help(true));
        all = all.mut_subcommand(name, |command| command.args(flags));
    }
    all
}

fn takes(command: &str, setting: &Setting) -> bool {
    match setting.reach {
        // `status` has a `--namespace` of its own.
        Reach::Everywhere => (command, setting.name) != ("status", "namespace"),
        Reach::Servers => command == "proxy",
        Reach::Daemon | Reach::VariableOnly => false,
    }
}

fn flag(setting: &Setting) -> Arg {
    let default = if setting.default.is_empty() {
        String::new()
    } else {
        format!(", default {}", setting.default)
    };
    let help = format!("{} [{}{default}]", setting.help, variable(setting.name));
    let flag = Arg::new(setting.name)
        .long(setting.name)
        .help(help)
        .help_heading("Settings")
        .overrides_with(setting.name);
    match setting.name {
        _ if setting.is_switch() => flag
            .value_name("BOOL")
            .num_args(0..=1)
            .default_missing_value("true"),
        "namespace" => flag.value_name("VALUE").short('n'),
        _ => flag.value_name("VALUE"),
    }
}

/// The settings that were given as flags, before the command's name or after it.
pub fn settings(matches: &ArgMatches) -> Texts {
    let mut given = Texts::new();
    let of_command = matches.subcommand().map(|(_, own)| own);
    for level in [matches].into_iter().chain(of_command) {
        for setting in &SETTINGS {
            if let Ok(Some(text)) = level.try_get_one::<String>(setting.name) {
                given.insert(setting.name.to_owned(), text.clone());
            }
        }
    }
    given
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_taken_on_both_sides_of_the_command() {
        command().debug_assert();
        let matches = command()
            .get_matches_from("x --adopt --max-rules 1 render -f - --max-rules 2".split(' '));
        assert_eq!(
            settings(&matches),
            Texts::from([
                ("adopt".into(), "true".into()),
                ("max-rules".into(), "2".into())
            ])
        );
    }
}
