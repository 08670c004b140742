//! The HTTP side: logs each call, lets a fault strike, and hands the call to its endpoint.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{self, DefaultBodyLimit},
    http::request::Parts,
    response::Response,
};
use tokio::sync::Notify;

use super::{
    Call, Fault, State, access, accounts, dns, networks,
    reply::{Refusal, Reply},
    tunnels,
};

type Chooser = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;
type Observer = Box<dyn FnMut(&State, &Call) + Send>;

#[derive(Default)]
pub(super) struct Shared {
    pub state: Mutex<State>,
    pub calls: Mutex<Vec<Call>>,
    pub faults: Mutex<Option<Chooser>>,
    pub healed: Notify,
    pub late: Mutex<Vec<Call>>,
    pub observer: Mutex<Option<Observer>>,
}

/// Ignores poison, so that a failed test can still report the calls.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn router(shared: Arc<Shared>) -> Router {
    Router::new()
        .fallback(handle)
        .layer(DefaultBodyLimit::disable())
        .with_state(shared)
}

async fn handle(
    extract::State(shared): extract::State<Arc<Shared>>,
    head: Parts,
    body: Bytes,
) -> Response {
    let call = Call::new(&head, &body);
    // Both come before the call is logged, so a test that has seen it can heal without a race.
    let healed = shared.healed.notified();
    let fault = lock(&shared.faults)
        .as_mut()
        .and_then(|choose| choose(&call));
    let index = {
        let mut calls = lock(&shared.calls);
        calls.push(call.clone());
        calls.len() - 1
    };
    let response = match fault {
        None => Some(perform(&shared, &call)),
        Some(Fault::Answer {
            status,
            headers,
            body,
        }) => Some(response(status, headers, body)),
        Some(Fault::Delay(delay)) => {
            let shared = shared.clone();
            let detached = tokio::spawn(async move {
                tokio::time::sleep(delay).await;
                perform(&shared, &call)
            });
            detached.await.ok()
        }
        Some(Fault::Hang) => {
            healed.await;
            Some(perform(&shared, &call))
        }
        Some(Fault::Reset) => None,
        Some(Fault::LandLate) => {
            lock(&shared.late).push(call);
            None
        }
        Some(Fault::LoseAnswer) => {
            perform(&shared, &call);
            None
        }
    };
    lock(&shared.calls)[index].status =
        response.as_ref().map(|response| response.status().as_u16());
    response.unwrap_or_else(cut_connection)
}

/// A body that fails at once makes hyper close the connection before it has sent the head.
fn cut_connection() -> Response {
    Response::new(Body::from_stream(futures::stream::iter([Err::<Bytes, _>(
        io::Error::other("injected"),
    )])))
}

pub(super) fn perform(shared: &Shared, call: &Call) -> Response {
    let mut state = lock(&shared.state);
    let reply = route(&mut state, call);
    if call.is_write()
        && let Some(observe) = lock(&shared.observer).as_mut()
    {
        observe(&state, call);
    }
    let (status, envelope) = match reply {
        Ok(envelope) => (200, envelope),
        Err(refusal) => (refusal.status, refusal.envelope()),
    };
    response(
        status,
        vec![("content-type", "application/json".into())],
        envelope.to_string(),
    )
}

fn response(status: u16, headers: Vec<(&'static str, String)>, body: String) -> Response {
    let head = headers
        .into_iter()
        .fold(Response::builder().status(status), |head, (k, v)| {
            head.header(k, v)
        });
    head.body(body.into())
        .expect("a fault has a bad status or header")
}

fn route(state: &mut State, call: &Call) -> Reply {
    let token = accounts::authenticate(state, call)?;
    let takes_body = matches!(call.method.as_str(), "POST" | "PUT" | "PATCH")
        && !call.path.ends_with("/revoke_tokens");
    if takes_body && !call.body.is_object() {
        return Err(Refusal::new(400, 1030, "Could not parse input as JSON"));
    }
    let segments: Vec<_> = call.path.split('/').skip(1).collect();
    match (call.method.as_str(), segments.as_slice()) {
        ("GET", ["user", "tokens", "verify"]) => accounts::verify(&token, None),
        ("GET", ["accounts", account, "tokens", "verify"]) => {
            accounts::verify(&token, Some(account))
        }
        ("GET", ["accounts"]) => accounts::list(&token, call),
        ("GET", ["zones"]) => accounts::zones(state, &token, call),
        (_, ["accounts", account, "cfd_tunnel", rest @ ..]) => {
            tunnels::route(state, &token, account, rest, call)
        }
        (_, ["accounts", account, "access", rest @ ..]) => {
            access::route(state, &token, account, rest, call)
        }
        (_, ["accounts", account, rest @ ..]) => {
            networks::route(state, &token, account, rest, call)
        }
        (_, ["zones", zone, "dns_records", rest @ ..]) => {
            dns::route(state, &token, zone, rest, call)
        }
        _ => Err(Refusal::no_route(call)),
    }
}
