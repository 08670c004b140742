//! A Gateway's client certificate is checked before it reaches the proxy's table.

use serde_json::json;
use testbed::objects::{With, items, object, text};

use crate::{program::render, shop};

#[test]
fn a_client_certificate_that_the_proxy_could_not_load_is_refused() {
    let make = || rcgen::generate_simple_self_signed(["client".to_owned()]).unwrap();
    let (own, other) = (make(), make());
    let junk = |label| format!("-----BEGIN {label}-----\nAAAA\n-----END {label}-----\n");
    let gateway = shop::objects()
        .swap_remove(2)
        .with(json!({"spec": {"tls": {"backend": {"clientCertificateRef": {"name": "client"}}}}}));
    let ports = json!([{"port": 80, "appProtocol": "https"}]);
    let service = object("Service", "web", json!({"spec": {"ports": ports}}));
    for (certificate, key, cause) in [
        (
            own.cert.pem(),
            other.signing_key.serialize_pem(),
            "does not match the certificate",
        ),
        (
            own.cert.pem(),
            junk("PRIVATE KEY"),
            "tls.key that is damaged",
        ),
        (
            junk("CERTIFICATE"),
            own.signing_key.serialize_pem(),
            "not valid X.509",
        ),
    ] {
        let data = json!({"tls.crt": certificate, "tls.key": key});
        let secret = object(
            "Secret",
            "client",
            json!({"type": "kubernetes.io/tls", "stringData": data}),
        );
        let outcome = render(format!(
            "{}---\n{gateway}\n---\n{service}\n---\n{secret}\n",
            shop::yaml()
        ));
        let rendering = outcome.json();
        let mut statuses = items(&rendering["statuses"]).iter();
        let status = &statuses.find(|it| it["kind"] == "Gateway").unwrap()["status"];
        let mut conditions = items(&status["conditions"]).iter();
        let resolved = conditions.find(|it| it["type"] == "ResolvedRefs").unwrap();
        assert_eq!(resolved["reason"], "InvalidClientCertificateRef");
        let message = text(&resolved["message"]);
        assert!(
            message.contains("Secret default/client") && message.contains(cause),
            "{message}"
        );
        assert!(
            !rendering["tunnels"]
                .to_string()
                .contains("client certificate")
        );
    }
}
