//! What must be true at every moment: checked after each write to Cloudflare, and each time that a
//! connector goes.

use std::{collections::BTreeSet, sync::Arc};

use parking_lot::Mutex;
use testbed::{
    cloudflare::{Cloudflare, State, TUNNEL},
    cloudflared,
    objects::items,
};

use super::{churn::unmanaged_rule, logins};

#[derive(Clone, Default)]
pub struct Continuity(Arc<Mutex<Watch>>);

#[derive(Default)]
struct Watch {
    hostnames: Vec<String>,
    /// The ids of the tunnels that have a ready connector.
    connected: BTreeSet<String>,
    first_gap: Option<String>,
}

impl Continuity {
    pub fn watch(cloudflare: &Cloudflare) -> Self {
        let continuity = Self::default();
        let watch = continuity.0.clone();
        cloudflare.observe_writes(move |state, call| {
            let cause = format!("{} {} {}", call.method, call.path, call.body);
            watch.lock().check(state, &cause);
        });
        continuity
    }

    /// From now on, just these hostnames must reach the Service `a`.
    pub fn require(&self, hostnames: Vec<String>) {
        self.0.lock().hostnames = hostnames;
    }

    pub fn connect(&self, tunnel: &str) {
        self.0.lock().connected.insert(tunnel.into());
    }

    pub fn disconnect(&self, state: &State, tunnel: &str) {
        let mut watch = self.0.lock();
        watch.connected.remove(tunnel);
        watch.check(state, &format!("the deletion of the connector of {tunnel}"));
    }

    #[track_caller]
    pub fn assert_unbroken(&self) {
        assert_eq!(self.0.lock().first_gap, None);
    }
}

impl Watch {
    fn check(&mut self, state: &State, cause: &str) {
        let served = self
            .hostnames
            .iter()
            .try_for_each(|name| self.serves(state, name));
        let guarded = state
            .history
            .last()
            .map_or(Ok(()), |it| logins::check_config(it.rules()));
        if let Err(gap) = served.and(keeps_unmanaged_rule(state)).and(guarded) {
            self.first_gap
                .get_or_insert(format!("{gap}, after {cause}"));
        }
    }

    fn serves(&self, state: &State, name: &str) -> Result<(), String> {
        let record = state.records.iter().find(|record| record.name == name);
        let record = record.ok_or(format!("{name} has no record"))?;
        let mut tunnels = state.tunnels.iter();
        let tunnel = tunnels.find(|it| !it.deleted && it.address() == record.content);
        let tunnel = tunnel.ok_or(format!("{name} leads to {}, which is gone", record.content))?;
        match cloudflared::backend(items(&tunnel.config["ingress"]), name) {
            "a" if self.connected.contains(&tunnel.id) => Ok(()),
            "a" => Err(format!(
                "{name} leads to {}, with no ready connector",
                tunnel.id
            )),
            other => Err(format!(
                "{name} leads to {}, and there to {other}",
                tunnel.id
            )),
        }
    }
}

fn keeps_unmanaged_rule(state: &State) -> Result<(), String> {
    let shared = state.tunnels.iter().find(|it| it.id == TUNNEL).unwrap();
    let is_kept = items(&shared.config["ingress"]).contains(&unmanaged_rule());
    is_kept
        .then_some(())
        .ok_or("the unmanaged rule is lost".into())
}
