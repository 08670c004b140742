//! The small cluster that the tests of input and of the commands start from.

use serde_json::{Value, json};
use testbed::{manifests, objects::With};

use crate::program::Outcome;

pub const GATEWAY: &str = "\
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: cf}
spec:
  controllerName: tunnelgate.dev/controller
  parametersRef: {group: tunnelgate.dev, kind: GatewayClassConfig, name: cf}
---
apiVersion: tunnelgate.dev/v1alpha1
kind: GatewayClassConfig
metadata: {name: cf}
spec:
  cloudflareCredentialsSecretRef: {name: cloudflare}
  tunnelID: 11111111-1111-4111-8111-111111111111
  proxy: {mode: Never}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: cf
  listeners: [{name: http, protocol: HTTP, port: 80}]
";

pub const APPLICATION: &str = "\
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  ports: [{port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  hostnames: [shop.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
";

pub fn yaml() -> String {
    format!("{GATEWAY}---\n{APPLICATION}")
}

pub fn with_proxy() -> String {
    yaml().replace("mode: Never", "mode: Auto")
}

pub fn objects() -> Vec<Value> {
    manifests::parse(&yaml())
}

/// A document with another route like the shop's, under a JSON merge patch.
pub fn route(name: &str, change: Value) -> String {
    format!(
        "---\n{}\n",
        objects()
            .pop()
            .unwrap()
            .with(json!({"metadata": {"name": name}}))
            .with(change)
    )
}

#[track_caller]
pub fn assert_served(outcome: &Outcome) {
    let served = json!({"hostname": "shop.example.com", "service": "http://web.default.svc.cluster.local:80"});
    assert_eq!(
        outcome.rules(),
        [served, json!({"service": "http_status:404"})],
        "{}",
        outcome.stderr
    );
}
