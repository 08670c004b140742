//! The daemon: starts the parts, runs the loop, and stops cleanly.

mod breather;
mod caches;
mod controller;
mod debounce;
mod gauges;
mod ledger_state;
mod notices;
mod plan;
mod relevance;
pub mod settings;
mod term;

use std::{panic, process, sync::Arc, time::Duration};

use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use self::{controller::Controller, settings::Settings};
use crate::{
    cloudflare,
    cluster::{self, events::Recorder, lease::Elector},
    process::{
        leadership::Tenure,
        signals::Signals,
        telemetry::{Health, Metrics, server},
    },
    reconcile::task::Shared,
};

/// How long queued Events may delay an exit.
const EVENT_GRACE: Duration = Duration::from_secs(1);

pub async fn run(settings: Settings) -> anyhow::Result<()> {
    abort_on_panic();
    // Work comes in bursts, and what one has freed would otherwise add to the peak of the next.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    let mut signals = Signals::new()?;
    let (health, metrics) = (Arc::new(Health::default()), Arc::new(Metrics::default()));
    let client = cluster::connect(None, None).await?;
    let options = settings.for_cluster(client.default_namespace());
    let cloudflare = cloudflare::Client::new(
        &settings.api_base_url,
        settings.api_pace,
        metrics.cloudflare_requests.clone(),
    )?;
    server::serve_health(&settings.health_addr, health.clone()).await?;
    server::serve_metrics(&settings.metrics_addr, metrics.clone()).await?;
    let (version, dry_run) = (env!("CARGO_PKG_VERSION"), settings.dry_run);
    tracing::info!(
        version,
        controller = options.controller,
        namespace = options.namespace,
        dry_run,
        "starting"
    );

    if let Some(warning) = settings.api_pace.warning() {
        tracing::warn!("{warning}");
    }

    let lease = settings.lease(&options.namespace);
    let (claim, leadership) = watch::channel(if lease.is_some() {
        Tenure::Standby
    } else {
        Tenure::Uncontested
    });
    let (recorder, events) = Recorder::new(client.clone(), leadership.clone());
    let events = tokio::spawn(events);
    let (current, is_current) = watch::channel(false);
    let resign = CancellationToken::new();
    let election = lease.map(|name| {
        let elector = Elector::new(client.clone(), name, claim, is_current);
        tokio::spawn(elector.run(resign.clone()))
    });

    let resync_interval = settings.resync_interval;
    let shared = Shared {
        client: cloudflare,
        metrics,
        leadership,
        resync_interval,
        dry_run,
        news: Notify::new(),
    };
    let mut controller = Controller::new(client, &settings, options, shared, recorder);
    tokio::select! {
        () = controller.run(&health, &current) => {}
        () = signals.next() => {}
    }

    tracing::info!("shutting down");
    let is_settled = controller.finish().await;
    tokio::time::timeout(EVENT_GRACE, events).await.ok();
    resign.cancel();
    if let Some(election) = election {
        election.await?.resign(is_settled).await;
    }
    Ok(())
}

/// A task that died alone would leave its tunnel unsynced behind a healthy probe.
fn abort_on_panic() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        report(info);
        process::abort();
    }));
}
