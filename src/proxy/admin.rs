//! Serves the proxy's probes and metrics.

use std::{net::SocketAddr, sync::Arc};

use anyhow::Context;
use axum::{
    Router,
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};

use super::{handler::Shared, liveness::Liveness};
use crate::process::telemetry::server::{self, OPENMETRICS};

/// Binds the first of `addresses` that it can, and serves in the background.
pub async fn serve(
    addresses: &[SocketAddr],
    shared: Arc<Shared>,
    liveness: Arc<Liveness>,
) -> anyhow::Result<()> {
    let health = async |State(liveness): State<Arc<Liveness>>| {
        if liveness.is_alive().await {
            (StatusCode::OK, "ok\n")
        } else {
            (
                StatusCode::SERVICE_UNAVAILABLE,
                "a serving thread is stuck\n",
            )
        }
    };
    let readiness = async |State(shared): State<Arc<Shared>>| {
        if shared.observer.has_table() {
            (StatusCode::OK, "ok\n")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "no table yet\n")
        }
    };
    let scrape = async |State(shared): State<Arc<Shared>>| {
        ([(CONTENT_TYPE, OPENMETRICS)], shared.observer.encode())
    };
    let routes = Router::new()
        .route("/healthz", get(health).with_state(liveness))
        .route("/readyz", get(readiness))
        .route("/metrics", get(scrape));
    server::serve("health and metrics", addresses, routes.with_state(shared))
        .await
        .with_context(|| format!("cannot serve probes and metrics on {addresses:?}"))
}
