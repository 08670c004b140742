//! What the proxy's table says about reaching a backend: its CAs, the client certificate and the port.

use serde_json::{Value, json};
use testbed::objects::{With, items, object, text};

use crate::{program::render, shop};

/// A certificate and its key, in PEM.
fn key_pair() -> (String, String) {
    let made = rcgen::generate_simple_self_signed(["web.internal".to_owned()]).unwrap();
    (made.cert.pem(), made.signing_key.serialize_pem())
}

fn bundle(name: &str, pem: &str) -> Value {
    object(
        "ConfigMap",
        name,
        json!({"data": {"ca.crt": pem, "other": "text"}}),
    )
}

fn policy(references: &[(&str, &str)]) -> Value {
    let references = references
        .iter()
        .map(|(kind, name)| json!({"group": "", "kind": kind, "name": name}));
    let spec = json!({
        "targetRefs": [{"group": "", "kind": "Service", "name": "web"}],
        "validation": {"hostname": "web.internal", "caCertificateRefs": Value::from_iter(references)},
    });
    object("BackendTLSPolicy", "web", json!({"spec": spec}))
}

fn shop_with(mode: &str, objects: impl IntoIterator<Item = Value>) -> String {
    let shop = shop::yaml().replace("mode: Never", &format!("mode: {mode}"));
    objects
        .into_iter()
        .fold(shop, |all, object| format!("{all}---\n{object}\n"))
}

fn origin(rendering: &Value) -> &str {
    text(&rendering["tunnels"][0]["table"][0]["backends"][0]["origin"])
}

/// Of `Accepted`, then of `ResolvedRefs`.
fn policy_reasons(rendering: &Value) -> Vec<&str> {
    let mut statuses = items(&rendering["statuses"]).iter();
    let policy = statuses
        .find(|it| it["kind"] == "BackendTLSPolicy")
        .unwrap();
    let conditions = items(&policy["status"]["ancestors"][0]["conditions"]);
    conditions.iter().map(|it| text(&it["reason"])).collect()
}

#[test]
fn a_policy_trusts_its_valid_bundles_and_fails_its_backend_with_none() {
    let (certificate, _) = key_pair();
    let not_x509 = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    let bundles = [
        bundle("good", &certificate),
        bundle("empty", ""),
        bundle("junk", not_x509),
        bundle("other/far", &certificate),
    ];
    let map = |name| ("ConfigMap", name);
    let refused = ["NoValidCACertificate", "InvalidCACertificateRef"];
    for (references, reasons) in [
        (vec![map("good")], ["Accepted", "ResolvedRefs"]),
        (
            vec![map("absent"), map("good")],
            ["Accepted", "InvalidCACertificateRef"],
        ),
        (vec![map("absent")], refused),
        (vec![map("empty")], refused),
        (vec![map("junk")], refused),
        (vec![map("far")], refused),
        (
            vec![("Secret", "good")],
            ["NoValidCACertificate", "InvalidKind"],
        ),
    ] {
        let outcome = render(shop_with(
            "Auto",
            bundles.iter().cloned().chain([policy(&references)]),
        ));
        let rendering = outcome.json();
        assert_eq!(policy_reasons(&rendering), reasons, "{references:?}");
        if reasons[0] == "Accepted" {
            let expected =
                "https://web.default.svc.cluster.local:80, verified as web.internal, CA ";
            assert!(origin(&rendering).starts_with(expected), "{rendering}");
        } else {
            assert_eq!(
                rendering["tunnels"][0]["table"][0]["status"], 500,
                "{references:?}"
            );
        }
    }
}

#[test]
fn without_the_proxy_a_policy_with_its_own_ca_is_refused() {
    let objects = [bundle("ca", &key_pair().0), policy(&[("ConfigMap", "ca")])];
    let outcome = render(shop_with("Never", objects));
    assert_eq!(
        policy_reasons(&outcome.json()),
        ["NoValidCACertificate", "InvalidKind"]
    );
    assert_eq!(outcome.rules()[0]["service"], "http_status:500");
}

#[test]
fn the_client_certificate_goes_to_tls_backends_and_its_key_is_never_shown() {
    let (certificate, key) = key_pair();
    let secret = object(
        "Secret",
        "client",
        json!({"type": "kubernetes.io/tls", "stringData": {"tls.crt": certificate, "tls.key": key}}),
    );
    let gateway = shop::objects()
        .swap_remove(2)
        .with(json!({"spec": {"tls": {"backend": {"clientCertificateRef": {"name": "client"}}}}}));
    for (mode, protocol, is_shown) in [("Auto", "https", true), ("Always", "http", false)] {
        let service = object(
            "Service",
            "web",
            json!({"spec": {"ports": [{"port": 80, "appProtocol": protocol}]}}),
        );
        let outcome = render(shop_with(mode, [secret.clone(), gateway.clone(), service]));
        let rendering = outcome.json();
        assert!(
            origin(&rendering).starts_with(&format!("{protocol}://web")),
            "{rendering}"
        );
        assert_eq!(origin(&rendering).contains("client certificate"), is_shown);
        assert!(key.lines().all(|line| !outcome.stdout.contains(line)));
    }
}

#[test]
fn a_headless_service_with_a_named_target_goes_by_the_name_of_its_own_port() {
    let port = json!({"name": "site", "port": 80, "targetPort": "container"});
    let service = object(
        "Service",
        "web",
        json!({"spec": {"clusterIP": "None", "ports": [port]}}),
    );
    assert_eq!(
        origin(&render(shop_with("Auto", [service])).json()),
        r#"http://web.default.svc.cluster.local, each pod's port for "site", headless"#
    );
}

#[test]
fn a_config_map_that_is_no_bundle_cannot_spoil_the_input() {
    let odd = [
        json!({"kind": "ConfigMap"}),
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "a-"}}),
        object("ConfigMap", "text", json!({"data": "text"})),
        object("ConfigMap", "number", json!({"data": {"ca.crt": 7}})),
    ];
    shop::assert_served(&render(shop_with("Never", odd)));
}
