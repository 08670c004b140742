//! The faults that the test brings about, unlike those that wait for a call to Cloudflare.

use fastrand::Rng;
use serde_json::json;
use testbed::{
    World,
    cloudflare::{TOKEN, TUNNEL, Token},
    objects::*,
    until,
    way::table,
};

use super::{
    Run, cast,
    churn::{CLASSES, SPARE},
    deployments,
    invariants::{self, Bystanders},
    logins,
};
use crate::ledger;

#[derive(Clone, Copy, Debug)]
pub enum Upset {
    LeaderKilled,
    LeaderTerminated,
    BothKilled,
    RulesEdited,
    RecordDeleted,
    RecordGivenAway,
    ApplicationDeleted,
    ApplicationEdited,
    ConnectorDeleted,
    TableDamaged,
    LedgerDamaged,
    SecretDeleted,
    ConfigDeleted,
    Paused,
    TokenRevoked,
    ApiServerRestarted,
    LeaderStalled,
    LeaseRanOut,
}

impl Upset {
    /// Each storm has all the quick ones. Those that take many seconds come in turn, in every other storm.
    pub fn of_storm(storm: usize, rng: &mut Rng) -> Vec<Self> {
        use Upset::*;
        let mut all = vec![LeaderKilled, LeaderTerminated, BothKilled];
        all.extend([
            RulesEdited,
            RecordDeleted,
            RecordGivenAway,
            ApplicationDeleted,
            ApplicationEdited,
            ConnectorDeleted,
            TableDamaged,
            LedgerDamaged,
            SecretDeleted,
            ConfigDeleted,
            Paused,
            TokenRevoked,
        ]);
        all.extend(
            (storm % 2 == 1)
                .then(|| [ApiServerRestarted, LeaderStalled, LeaseRanOut][storm / 2 % 3]),
        );
        rng.shuffle(&mut all);
        all
    }
}

impl Run<'_> {
    /// `None` if there was nothing to hit.
    pub(super) fn strike(&mut self, upset: Upset) -> Option<()> {
        let World {
            cluster,
            cloudflare,
            ..
        } = self.world;
        match upset {
            Upset::LeaderKilled | Upset::BothKilled => {
                self.replicas.kill(matches!(upset, Upset::BothKilled));
                // Calls of the dead leader would not outlast a whole term either.
                self.weather.await_late_calls();
                self.replicas.shorten_term();
                self.change(2);
            }
            Upset::LeaseRanOut => {
                self.replicas.kill(false);
                self.change(4);
            }
            Upset::LeaderTerminated => self.replicas.terminate(),
            Upset::LeaderStalled => {
                let stalled = self.replicas.stall();
                self.change(4);
                self.replicas.leader();
                self.change(4);
                self.replicas.resume(stalled);
            }
            Upset::ApiServerRestarted => {
                let _no_watch = self.tables.version.lock();
                self.deployments
                    .suspended(|| self.continuity.suspended(|| cluster.start_api_server()));
            }
            Upset::RulesEdited => self.edit_rules(),
            Upset::RecordGivenAway => {
                cast::give_record_away(self.world, &format!("198.51.100.{}", self.rng.u8(..)))
            }
            Upset::RecordDeleted => {
                let ours: Vec<_> = cloudflare
                    .records()
                    .into_iter()
                    .filter(|it| {
                        !Bystanders::own(it)
                            && !cast::all().any(|name| cast::hostname(name) == it.name)
                    })
                    .collect();
                let victim = self.rng.choice(ours)?;
                cloudflare.state(|state| state.records.retain(|record| record.id != victim.id));
            }
            Upset::ApplicationDeleted | Upset::ApplicationEdited => cloudflare.state(|state| {
                let applications = &mut state.zero_trust.applications;
                let steady = cast::MOVING_GUARDED.map(logins::admin_url);
                let mut others = Vec::from_iter(0..applications.len());
                others.retain(|at| steady.iter().all(|it| applications[*at]["domain"] != *it));
                let victim = self.rng.choice(others)?;
                match upset {
                    Upset::ApplicationDeleted => drop(applications.remove(victim)),
                    _ => applications[victim]["policies"] = json!([]),
                }
                Some(())
            })?,
            Upset::ConnectorDeleted => self.delete_connector()?,
            Upset::TableDamaged => self.damage_table()?,
            Upset::LedgerDamaged => {
                // A leader must be at work. One that begins with no ledger closes guarded rules for a moment.
                self.world.status_barrier();
                ledger::damage(self.world).then_some(())?;
                until("the ledger is written again", || ledger::read(self.world));
            }
            Upset::ConfigDeleted => {
                let class = self.rng.choice(CLASSES)?;
                cluster.delete("GatewayClassConfig", class);
                self.change(4);
                self.churn.apply_config(class);
            }
            // No Gateway of this class is deleted, which during a pause would leave everything behind.
            Upset::Paused => {
                cluster.patch(
                    "GatewayClassConfig",
                    SPARE,
                    json!({"spec": {"paused": true}}),
                );
                self.change(4);
                cluster.patch(
                    "GatewayClassConfig",
                    SPARE,
                    json!({"spec": {"paused": null}}),
                );
            }
            Upset::SecretDeleted => {
                cluster.delete("Secret", CREDENTIALS);
                self.change(2);
                cluster.apply([secret(CREDENTIALS, &[("api-token", &self.token)])]);
            }
            Upset::TokenRevoked => {
                cloudflare.state(|state| state.tokens.clear());
                self.change(2);
                self.token = format!("{TOKEN}-{}", self.weather.total());
                cloudflare.add_token(&self.token, Token::default());
                cluster.apply([secret(CREDENTIALS, &[("api-token", &self.token)])]);
            }
        }
        self.replicas.leader();
        Some(())
    }

    /// Adds a rule, and drops those of the routes that are edited at random. Any other gap is the daemon's doing.
    fn edit_rules(&self) {
        self.continuity.release("Rules", TUNNEL);
        self.world.cloudflare.tunnel(TUNNEL, |tunnel| {
            let added = json!({"hostname": invariants::EDITED, "service": "http://elsewhere"});
            let mut rules = items(&tunnel.config["ingress"]).to_vec();
            rules.retain(|rule| !text(&rule["hostname"]).starts_with("site-"));
            rules.insert(0, added);
            tunnel.config = json!({"ingress": rules});
            tunnel.version += 1;
        });
    }

    fn delete_connector(&mut self) -> Option<()> {
        let cluster = &self.world.cluster;
        let victim = self.rng.choice(cluster.list("Deployment"))?;
        let name = text(&victim["metadata"]["name"]);
        let path = format!("/apis/apps/v1/namespaces/{SYSTEM}/deployments/{name}");
        let delete = || cluster.request("DELETE", &path, None).0 == 200;
        self.continuity
            .take_down(deployments::tunnel(&victim), delete)
            .then_some(())
    }

    fn damage_table(&mut self) -> Option<()> {
        let mut tables = self.world.cluster.list("Secret");
        tables.retain(|it| it["data"][table::KEY].is_string());
        let metadata = self.rng.choice(tables)?["metadata"].take();
        // The check reads the version that is about to be damaged, as the running proxies have.
        self.continuity.assert_unbroken(self.world, "the last step");
        let path = format!(
            "/api/v1/namespaces/{SYSTEM}/secrets/{}",
            text(&metadata["name"])
        );
        let damage = json!({
            "metadata": {"resourceVersion": metadata["resourceVersion"]},
            "data": {table::KEY: "eA=="},
        });
        (self.world.cluster.request("PATCH", &path, Some(&damage)).0 == 200).then_some(())
    }
}
