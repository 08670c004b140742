//! The installation's decision, on real translations of one class, Gateway and route.

mod finalizers;
mod moves;

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use super::{History, Observed, Policy, Reports, Tables, account, decide, learn, tunnel};
use crate::{
    api::{Key, Kind, Name},
    cloudflare::Config,
    files::Manifests,
    finding::Problem,
    identity::{Credentials, Token, TunnelId},
    settings::Settings,
    translate::{Options, Translation, TunnelKey, translate},
    workloads::{Deployed, SidecarState},
};

const OLD: &str = "11111111-1111-1111-1111-111111111111";
const NEW: &str = "22222222-2222-2222-2222-222222222222";
const DRAIN: u64 = 120;
const TIMEOUT: u64 = 60;

fn id(text: &str) -> TunnelId {
    TunnelId::parse(text).unwrap()
}

fn credentials() -> Credentials {
    Credentials {
        token: Token::parse("x").unwrap(),
        account: None,
    }
}

fn has(case: &str, word: &str) -> bool {
    case.split(' ').any(|it| it == word)
}

/// The Gateway has our finalizer and has adopted [`OLD`], except where `case` says otherwise.
fn manifests(settings: &str, case: &str) -> String {
    let when = |word, then, otherwise| if has(case, word) { then } else { otherwise };
    let finalizer = when("new", "", "tunnelgate.dev/cleanup");
    let deletion = when("deleting", "deletionTimestamp: '2026-01-01T00:00:00Z'", "");
    let adopted = when("unadopted", "False", "True");
    let second = when(
        "shared",
        "---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: second, uid: second, finalizers: [tunnelgate.dev/cleanup]}
spec: {gatewayClassName: edge, listeners: [{name: http, protocol: HTTP, port: 80}]}",
        "",
    );
    format!(
        "
apiVersion: tunnelgate.dev/v1alpha1
kind: GatewayClassConfig
metadata: {{name: edge}}
spec: {{cloudflareCredentialsSecretRef: {{name: token}}, proxy: {{mode: Never}}, {settings}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {{name: edge}}
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef: {{group: tunnelgate.dev, kind: GatewayClassConfig, name: edge}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {{name: edge, uid: uid, finalizers: [{finalizer}], {deletion}}}
spec: {{gatewayClassName: edge, listeners: [{{name: http, protocol: HTTP, port: 80}}]}}
status:
  addresses: [{{type: Hostname, value: {OLD}.cfargotunnel.com}}]
  conditions:
  - {{type: Accepted, status: 'True'}}
  - {{type: tunnelgate.dev/Adopted, status: '{adopted}'}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {{name: web}}
spec:
  parentRefs: [{{name: edge}}]
  hostnames: [a.com]
  rules: [{{backendRefs: [{{name: web, port: 80}}]}}]
---
apiVersion: v1
kind: Service
metadata: {{name: web}}
spec: {{ports: [{{port: 80}}]}}
{second}"
    )
}

struct Installation {
    files: Manifests,
    has_token: bool,
    translation: Translation,
    reports: Reports,
    connectors: Vec<Deployed>,
    history: History,
    start: Instant,
}

/// What was decided about the Gateway `edge`.
struct Decided {
    runs_connector: bool,
    removes_connector: bool,
    holds: bool,
    releases: bool,
    keeps_address: bool,
    warnings: Vec<Problem>,
    /// For [`OLD`].
    goal: Option<Arc<tunnel::Goal>>,
    wake_at: Option<u64>,
}

impl Installation {
    /// A tunnel that is provisioned with the prefix `t` is [`OLD`].
    fn new(settings: &str, case: &str) -> Self {
        let mut installation = Self {
            files: Manifests::default(),
            has_token: true,
            translation: Translation::default(),
            reports: Reports::default(),
            connectors: Vec::new(),
            history: History::default(),
            start: Instant::now(),
        };
        let provisioned = &mut installation.translation.memory.provisioned;
        provisioned.insert("t.default.edge".to_owned(), id(OLD));
        installation.apply(settings, case);
        installation
    }

    fn apply(&mut self, settings: &str, case: &str) {
        self.files = Manifests::default();
        self.files
            .add_text("scenario", &manifests(settings, case))
            .unwrap();
        self.has_token = !has(case, "tokenless");
        self.translate();
    }

    fn translate(&mut self) {
        let options = Options {
            offline: true,
            ..Settings::defaults().unwrap().for_preview("default")
        };
        self.translation = translate(&self.files.snapshot, &options, &self.translation.memory);
        for tunnel in &mut self.translation.tunnels {
            tunnel.credentials = self.has_token.then(credentials);
        }
    }

    fn tunnel(&mut self, tunnel: &str) -> &mut tunnel::Report {
        let key = TunnelKey::Id(id(tunnel));
        self.reports.tunnels.entry(key).or_default()
    }

    fn account(&mut self) -> &mut account::Report {
        let key = credentials().fingerprint();
        self.reports.accounts.entry(key).or_default()
    }

    /// Cloudflare has the rules of the Gateway's tunnel.
    fn publish(&mut self) {
        let tunnel = &self.translation.tunnels[0];
        let mut state = tunnel::State::new(tunnel.key.clone());
        state.observe(tunnel::Event::Written(Config {
            rules: tunnel.desired.rules.clone(),
            ..Config::default()
        }));
        state.observe(tunnel::Event::GotToken(credentials().token));
        let report = tunnel::Report {
            served: ["uid".into()].into(),
            ..tunnel::Report::new(&state, None, None)
        };
        self.reports.tunnels.insert(state.key, report);
    }

    fn deploy(&mut self, tunnel: &str, ready_pods: u32) {
        let name = Name::new("default", &format!("cloudflared-{tunnel}"));
        self.connectors.retain(|connector| connector.name != name);
        self.connectors.push(Deployed {
            keys: vec![Key::new(Kind::Deployment, &name)],
            name,
            tunnel: id(tunnel),
            class: Name::of("edge"),
            gateways: vec![Name::of("default/edge")],
            ready_pods: Some(ready_pods),
            wants_sidecar: false,
            sidecar: SidecarState::Absent,
            table_revision: None,
            sidecar_keys: Vec::new(),
        });
    }

    fn decide_at(&mut self, seconds: u64) -> Decided {
        let now = self.start + Duration::from_secs(seconds);
        let policy = Policy {
            drain_time: Duration::from_secs(DRAIN),
            cleanup_timeout: Duration::from_secs(TIMEOUT),
            awaits_finalizers: true,
        };
        if learn(&self.reports, &self.history, &mut self.translation) {
            self.translate();
        }
        let tables = Tables::default();
        let observed = Observed::new(
            &self.translation,
            &self.reports,
            &self.connectors,
            &tables,
            now,
        );
        let mut steps = decide(&observed, &mut self.history, policy);
        let gateway = Name::of("default/edge");
        let assignment = steps.tunnels.remove(&TunnelKey::Id(id(OLD))).flatten();
        Decided {
            runs_connector: !steps.run.is_empty(),
            removes_connector: !steps.remove.is_empty(),
            holds: steps.hold.contains(&&gateway),
            releases: steps.release.contains(&&gateway),
            keeps_address: steps.moving.contains(&gateway),
            warnings: steps.warnings.into_iter().map(|(_, it)| it).collect(),
            goal: assignment.map(|assignment| assignment.goal),
            wake_at: steps.wake_at.map(|at| (at - self.start).as_secs()),
        }
    }
}
