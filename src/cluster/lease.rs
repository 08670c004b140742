//! Leader election on a Lease. Clocks are never compared: each side times the lease from its own observation.

use std::time::Duration;

use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::Timestamp,
};
use kube::{
    Api, Client,
    api::{ObjectMeta, PostParams},
};
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;

use super::request::{self, Error};
use crate::{api::Name, process::leadership::Tenure};

const LEASE_SECONDS: i32 = 15;
/// A leader stops this long after its last renewal began, which leaves 5 s for a write in flight to end.
const CLAIM: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(2);
const ASK_EVERY: Duration = Duration::from_secs(1);
const CALL_TIMEOUT: Duration = Duration::from_secs(3);

/// How one attempt to take or renew the lease has ended.
#[derive(PartialEq)]
enum Round {
    Won { may_land_late: bool },
    Lost,
}

pub struct Elector {
    api: Api<Lease>,
    name: Name,
    identity: String,
    claim: watch::Sender<Tenure>,
    /// Whether every cache is up to date.
    is_current: watch::Receiver<bool>,
    /// The lease as last seen, and since when it has been like that.
    seen: Option<(Lease, Instant)>,
    last_error: Option<Error>,
}

impl Elector {
    pub fn new(
        client: Client,
        name: Name,
        claim: watch::Sender<Tenure>,
        is_current: watch::Receiver<bool>,
    ) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "tunnelgate".to_owned());
        let identity = format!("{host}_{:016x}", fastrand::u64(..));
        Self {
            api: Api::namespaced(client, name.namespace()),
            name,
            identity,
            claim,
            is_current,
            seen: None,
            last_error: None,
        }
    }

    /// Contends until `stop`.
    pub async fn run(mut self, stop: CancellationToken) -> Self {
        while !stop.is_cancelled() {
            let began = Instant::now();
            let result = self.contend().await;
            // An expired claim is given up before a new one is taken: someone else may have led in between.
            if !self.claim.borrow().holds() || result == Ok(Round::Lost) {
                self.claim.send_if_modified(|claim| {
                    std::mem::replace(claim, Tenure::Standby) != Tenure::Standby
                });
                tokio::task::yield_now().await;
            }
            match &result {
                Ok(Round::Won { may_land_late }) => self.claim.send_modify(|claim| {
                    let follows_another = match *claim {
                        Tenure::Standby => *may_land_late,
                        sitting => sitting.follows_another(),
                    };
                    *claim = Tenure::Elected {
                        until: began + CLAIM,
                        follows_another,
                    };
                }),
                Ok(Round::Lost) => {}
                Err(error) if error.code == 409 || self.last_error.as_ref() == Some(error) => {}
                Err(error) => {
                    tracing::warn!(lease = %self.name, "cannot take or renew the lease: {error}")
                }
            }
            let pause = if matches!(result, Ok(Round::Won { .. })) {
                RENEW_EVERY
            } else {
                ASK_EVERY
            };
            self.last_error = result.err();
            tokio::select! {
                () = tokio::time::sleep(pause) => {}
                Ok(()) = self.is_current.changed() => {}
                () = stop.cancelled() => {}
            }
        }
        self.claim.send_replace(Tenure::Standby);
        self
    }

    /// `is_settled`: no write of this term can still land, so the next leader need not watch for one.
    pub async fn resign(mut self, is_settled: bool) {
        if let Err(error) = self.release(is_settled).await {
            tracing::warn!(lease = %self.name, "cannot release the lease: {error}");
        }
    }

    fn is_ours(&self, lease: &Lease) -> bool {
        holder(lease) == Some(&self.identity)
    }

    async fn contend(&mut self) -> Result<Round, Error> {
        let found = request::within(CALL_TIMEOUT, self.api.get_opt(self.name.local())).await?;
        let (lease, unchanged_for) = self.observe(found.clone());
        let is_ours = self.is_ours(&lease);
        let is_held = holder(&lease).is_some();
        let old = lease.spec.unwrap_or_default();
        let seconds = old.lease_duration_seconds.unwrap_or(LEASE_SECONDS);
        let has_run_out = unchanged_for >= Duration::from_secs(seconds.unsigned_abs().into());
        if is_held && !is_ours && !has_run_out {
            return Ok(Round::Lost);
        }
        // Stale caches would undo a former leader's work. A sitting leader has none to undo.
        if !self.claim.borrow().holds() && !*self.is_current.borrow() {
            return Ok(Round::Lost);
        }
        let may_land_late = is_held || old.acquire_time.is_some();
        let written = self.write(found, self.renewed(old, is_ours)).await?;
        self.seen = Some((written, Instant::now()));
        Ok(Round::Won { may_land_late })
    }

    /// The lease to go by, and for how long it has been like that. One that was deleted is still its
    /// holder's until it would have run out.
    fn observe(&mut self, found: Option<Lease>) -> (Lease, Duration) {
        let (lease, since) = match (found, self.seen.take()) {
            (None, Some(seen)) => seen,
            (Some(found), Some((known, since))) if found == known => (found, since),
            (found, _) => (found.unwrap_or_default(), Instant::now()),
        };
        self.seen = Some((lease.clone(), since));
        (lease, since.elapsed())
    }

    fn renewed(&self, old: LeaseSpec, is_ours: bool) -> LeaseSpec {
        let now = Some(MicroTime(Timestamp::now()));
        let transitions = old
            .lease_transitions
            .map(|count| count.saturating_add(i32::from(!is_ours)));
        LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(LEASE_SECONDS),
            acquire_time: if is_ours {
                old.acquire_time
            } else {
                now.clone()
            },
            lease_transitions: transitions.or(Some(0)),
            renew_time: now,
            ..LeaseSpec::default()
        }
    }

    /// Fails with a conflict if someone else has written since `found` was read.
    async fn write(&self, found: Option<Lease>, spec: LeaseSpec) -> Result<Lease, Error> {
        let (name, params, spec) = (self.name.local(), PostParams::default(), Some(spec));
        if let Some(Lease { metadata, .. }) = found {
            let lease = Lease { metadata, spec };
            return request::within(CALL_TIMEOUT, self.api.replace(name, &params, &lease)).await;
        }
        let metadata = ObjectMeta {
            name: Some(name.to_owned()),
            ..ObjectMeta::default()
        };
        let lease = Lease { metadata, spec };
        request::within(CALL_TIMEOUT, self.api.create(&params, &lease)).await
    }

    /// A lease with neither a holder nor an `acquireTime` was left settled.
    async fn release(&mut self, is_settled: bool) -> Result<(), Error> {
        let Some((mut lease, _)) = self.seen.take().filter(|(lease, _)| self.is_ours(lease)) else {
            return Ok(());
        };
        let mut spec = lease.spec.take().unwrap_or_default();
        spec.holder_identity = None;
        if is_settled {
            spec.acquire_time = None;
        }
        self.write(Some(lease), spec).await?;
        Ok(())
    }
}

/// Who has renewed a lease lately. It goes by this machine's clock, so it is only for advice.
pub fn recent_holder(lease: &Lease) -> Option<&String> {
    let renewed = lease.spec.as_ref()?.renew_time.as_ref()?.0;
    let age = Timestamp::now().duration_since(renewed).as_secs();
    holder(lease).filter(|_| age <= i64::from(LEASE_SECONDS))
}

fn holder(lease: &Lease) -> Option<&String> {
    lease
        .spec
        .as_ref()?
        .holder_identity
        .as_ref()
        .filter(|holder| !holder.is_empty())
}
