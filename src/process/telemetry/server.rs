//! Serves `/healthz`, `/readyz` and `/metrics`.

use std::{net::SocketAddr, sync::Arc};

use anyhow::Context;
use axum::{
    Router,
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use tokio::net::TcpListener;

use super::{Health, Metrics};

pub const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub async fn serve_health(addresses: &[SocketAddr], health: Arc<Health>) -> anyhow::Result<()> {
    let live = async |State(health): State<Arc<Health>>| verdict(health.liveness());
    let ready = async |State(health): State<Arc<Health>>| verdict(health.readiness());
    let routes = Router::new()
        .route("/healthz", get(live))
        .route("/readyz", get(ready));
    serve("health", addresses, routes.with_state(health))
        .await
        .context("cannot listen on CF_HEALTH_ADDR")
}

pub async fn serve_metrics(addresses: &[SocketAddr], metrics: Arc<Metrics>) -> anyhow::Result<()> {
    let scrape = async |State(metrics): State<Arc<Metrics>>| {
        ([(CONTENT_TYPE, OPENMETRICS)], metrics.encode())
    };
    let routes = Router::new().route("/metrics", get(scrape));
    serve("metrics", addresses, routes.with_state(metrics))
        .await
        .context("cannot listen on CF_METRICS_ADDR")
}

fn verdict(result: Result<(), String>) -> (StatusCode, String) {
    result.map_or_else(
        |why| (StatusCode::SERVICE_UNAVAILABLE, why + "\n"),
        |()| (StatusCode::OK, "ok\n".to_owned()),
    )
}

/// Binds the first of `addresses` that it can, and serves in the background.
pub async fn serve(
    endpoint: &str,
    addresses: &[SocketAddr],
    routes: Router,
) -> std::io::Result<()> {
    let listener = TcpListener::bind(addresses).await?;
    tracing::info!(endpoint, address = %listener.local_addr()?, "listening");
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(())
}
