//! The command line: the daemon, and the commands beside it.

mod args;
mod check;
mod diff;
mod explain;
mod filters;
mod finding;
mod foreign;
mod guards;
mod import;
mod live;
mod output;
mod preview;
mod problems;
mod proxy;
mod release;
mod remarks;
mod render;
mod status;
mod summary;
mod table;
mod view;
mod visible;

use std::{ffi::OsString, process::ExitCode};

use clap::FromArgMatches;

pub use self::preview::benchmark_translator;
use self::{
    args::{Cli, Command},
    output::{BAD, Report, aside},
};
use crate::{
    api,
    daemon::{self, settings::Settings},
    process::telemetry::logs,
};

/// The exit code of a command that could not do its job. 1 is for an answer of "no".
const ERROR: u8 = 2;

/// Runs the command line in `args`, whose first item is the program's name, as the `tunnelgate` binary does.
pub fn run(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    // kube and reqwest must agree on one provider, or rustls panics at the first connection.
    rustls::crypto::aws_lc_rs::default_provider()
        .install_default()
        .ok();
    let parsed = args::command()
        .try_get_matches_from(args)
        .and_then(|all| Ok((Cli::from_arg_matches(&all)?, all)));
    let (cli, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(usage) => {
            usage.print().ok();
            return ExitCode::from(if usage.use_stderr() { ERROR } else { 0 });
        }
    };
    match execute(cli, &matches).and_then(Report::print) {
        Ok(code) => code,
        Err(error) => {
            aside(BAD, "error", format_args!("{error:#}"));
            ExitCode::from(ERROR)
        }
    }
}

fn execute(Cli { command, config }: Cli, matches: &clap::ArgMatches) -> anyhow::Result<Report> {
    let settings = || Settings::load(config.as_deref(), args::settings(matches));
    match command {
        None => {
            let settings = settings()?;
            logs::init(settings.log_level, settings.log_format);
            block_on(daemon::run(settings)).map(|()| Report::default())
        }
        Some(Command::Crds { output }) => Report::manifests(output, &api::crds()),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut args::command(), "tunnelgate", &mut script);
            Ok(Report::data(String::from_utf8(script)?))
        }
        Some(Command::Proxy(args)) => {
            let settings = settings()?;
            logs::init(settings.log_level, settings.log_format);
            let config = proxy::configure(args, &settings)?;
            block_on(crate::proxy::run::run(config)).map(|()| Report::default())
        }
        Some(Command::Render(args)) => block_on(render::run(&args, &settings()?)),
        Some(Command::Status(args)) => block_on(status::run(&args, &settings()?)),
        Some(Command::Explain(args)) => block_on(explain::run(&args, &settings()?)),
        Some(Command::Diff(args)) => block_on(diff::run(&args, &settings()?)),
        Some(Command::Import(args)) => block_on(import::run(&args, &settings()?)),
        Some(Command::Check(args)) => block_on(check::run(&args, &settings()?)),
        Some(Command::Release(args)) => block_on(release::run(&args, &settings()?)),
    }
}

/// One thread is enough: a resync is short beside one call to Cloudflare, and all else waits on the network.
fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
