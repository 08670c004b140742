//! PrivateRoutes: only what the class allows is routed, for only as long as it is wanted.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use serde_json::{Value, json};
use testbed::{
    World,
    cloudflare::{ACCOUNT, Fault, OTHER_TUNNEL, TUNNEL, Tunnel},
    objects::*,
    until,
};

use crate::{
    access::OFTEN,
    provision::{NAME, named},
    world,
};

pub const DB: &str = "db.default.svc.cluster.local";
const PROGRAMMED: &[&str] = &["Accepted=True", "Programmed=True"];

pub fn consent(more: Value) -> Value {
    let network =
        json!({"enabled": true, "cidrs": ["10.0.0.0/8", "fd00::/8"], "hostnames": ["*.lan"]});
    let spec = json!({"accountId": ACCOUNT, "tunnelID": TUNNEL, "privateNetwork": network});
    class_config(CLASS, spec.with(more))
}

pub fn private(id: &str, to: Value) -> Value {
    let spec = json!({"parentRef": {"namespace": "infra", "name": "edge"}});
    object("PrivateRoute", id, json!({"spec": spec.with(to)}))
}

pub fn database() -> [Value; 2] {
    [
        service("db").with(json!({"spec": {"selector": {"app": "db"}}})),
        private("db", json!({"service": {"name": "db"}})),
    ]
}

pub fn address(world: &World) -> String {
    format!(
        "{}/32",
        text(&world.exists("Service", "db")["spec"]["clusterIP"])
    )
}

#[track_caller]
pub fn routes_are(world: &World, expected: &[&str]) {
    let mut expected = expected.to_vec();
    expected.sort();
    until(&format!("the private routes are {expected:?}"), || {
        let routes = world.cloudflare.private_routes();
        let mut found = Vec::from_iter(
            routes
                .iter()
                .map(|it| it["network"].as_str().unwrap_or(text(&it["hostname"]))),
        );
        found.sort();
        if found == expected {
            Ok(())
        } else {
            Err(format!("{found:?}"))
        }
    });
}

#[test]
fn a_route_follows_its_service_also_through_a_downtime() {
    let world = world();
    let daemon = world.up(database()
        .into_iter()
        .chain([consent(json!({"dns": {"enabled": true}}))]));
    let old = address(&world);
    routes_are(&world, &[&old, DB]);
    world.has("PrivateRoute", "db", PROGRAMMED);
    assert!(
        world.cloudflare.records().is_empty()
            && world
                .cloudflare
                .rules(TUNNEL)
                .iter()
                .all(|it| it["hostname"].is_null())
    );

    world.retire(&daemon);
    let writes = world.cloudflare.count_writes();
    let daemon = world.start(&[]);
    world.retire(&daemon);
    assert_eq!(world.cloudflare.count_writes(), writes);

    world.cluster.delete("Service", "db");
    // It takes the old address, so that the Service gets another.
    world.cluster.apply([
        service("other").with(json!({"spec": {"clusterIP": old.trim_end_matches("/32")}}))
    ]);
    world.cluster.apply(database());
    world.start(&[]);
    routes_are(&world, &[&address(&world), DB]);
    world.cluster.delete("Service", "db");
    routes_are(&world, &[]);
    world.has(
        "PrivateRoute",
        "db",
        &["Accepted=True", "Programmed=False/BackendNotFound"],
    );
}

#[test]
fn routes_go_with_the_consent_also_through_a_downtime() {
    let world = world();
    let daemon = world.up([
        consent(json!({})),
        private("infra/v6", json!({"cidr": "fd00:1::/64"})),
    ]);
    routes_are(&world, &["fd00:1::/64"]);
    world.retire(&daemon);
    world.up([]);
    routes_are(&world, &[]);
    world.has("PrivateRoute", "infra/v6", &["Accepted=False/NotAllowed"]);
}

#[test]
fn someone_elses_route_is_named_and_left_alone() {
    let world = world();
    world
        .cloudflare
        .add_private_route(OTHER_TUNNEL, "10.9.0.0/16");
    world.cloudflare.add_private_route(TUNNEL, "nas.lan");
    let theirs = world.cloudflare.private_routes();
    world.up_with(
        [
            consent(json!({})),
            private("infra/lan", json!({"cidr": "10.9.0.0/16"})),
            private("infra/nas", json!({"hostname": "nas.lan"})),
        ],
        OFTEN,
    );
    for (name, route) in ["infra/lan", "infra/nas"].into_iter().zip(&theirs) {
        let object = world.has("PrivateRoute", name, &["Programmed=False/RouteConflict"]);
        assert!(
            object["status"].to_string().contains(text(&route["id"])),
            "{object:#}"
        );
    }
    world.drift_reads(3);
    assert_eq!(
        (
            world.cloudflare.private_routes(),
            world.cloudflare.count("POST", "/routes")
        ),
        (theirs, 1)
    );

    // In a virtual network of its own, the range is free.
    world
        .cloudflare
        .state(|state| state.virtual_networks.push("prod".into()));
    world.cluster.apply([consent(
        json!({"privateNetwork": {"virtualNetwork": "prod"}}),
    )]);
    world.has("PrivateRoute", "infra/lan", PROGRAMMED);
    assert_eq!(
        world.cloudflare.private_routes()[2]["virtual_network_id"],
        "id-prod"
    );
    world.cluster.apply([consent(
        json!({"privateNetwork": {"virtualNetwork": "typo"}}),
    )]);
    world.has("PrivateRoute", "infra/lan", &["Programmed=False/NotFound"]);
    routes_are(&world, &["10.9.0.0/16", "nas.lan"]);
}

#[test]
fn a_missing_right_is_named_and_a_lost_answer_makes_no_second_route() {
    let world = world();
    world.cloudflare.fail(
        "POST",
        "/routes",
        usize::MAX,
        Fault::error(403, 10000, "Authentication error"),
    );
    world.up([
        consent(json!({})),
        private("infra/nas", json!({"hostname": "nas.lan"})),
    ]);
    let route = world.has("PrivateRoute", "infra/nas", &["Programmed=False/Forbidden"]);
    assert!(
        route["status"]
            .to_string()
            .contains("Cloudflare Tunnel / Edit"),
        "{route:#}"
    );
    world
        .cloudflare
        .fail("POST", "/routes", 1, Fault::LoseAnswer);
    world.has("PrivateRoute", "infra/nas", PROGRAMMED);
    routes_are(&world, &["nas.lan"]);
}

#[test]
fn a_route_moves_with_its_gateway_in_one_write() {
    let world = world();
    world
        .cloudflare
        .add_tunnel(Tunnel::new(OTHER_TUNNEL, "other"));
    world.up([
        consent(json!({})),
        private("infra/nas", json!({"hostname": "nas.lan"})),
    ]);
    routes_are(&world, &["nas.lan"]);
    world
        .cluster
        .apply([consent(json!({"tunnelID": OTHER_TUNNEL}))]);
    until("it has moved", || {
        world
            .cloudflare
            .private_routes()
            .iter()
            .any(|it| it["tunnel_id"] == OTHER_TUNNEL)
    });
    assert_eq!(world.cloudflare.count("DELETE", "/routes"), 0);
}

#[test]
fn a_deleted_gateway_takes_its_routes_and_then_its_tunnel() {
    let world = world();
    let provisioned = consent(json!({"tunnelID": null, "provision": {"namePrefix": "prod"}}));
    world.up(database().into_iter().chain([provisioned]));
    world.has("PrivateRoute", "db", PROGRAMMED);
    world.cluster.delete("Gateway", GATEWAY);
    world.gone("Gateway", GATEWAY);
    assert!(world.cloudflare.private_routes().is_empty() && named(&world, NAME).is_empty());
    world.has("PrivateRoute", "db", &["Accepted=False/NoMatchingParent"]);
}

#[test]
fn a_guarded_route_never_exists_without_its_application() {
    let world = world();
    let was_open = Arc::new(AtomicBool::new(false));
    let seen = was_open.clone();
    world.cloudflare.observe_writes(move |state, _| {
        let destinations = || {
            state
                .zero_trust
                .applications
                .iter()
                .flat_map(|it| items(&it["destinations"]))
        };
        let is_covered = |route: &Value| {
            destinations()
                .any(|it| (&it["cidr"], &it["hostname"]) == (&route["network"], &route["hostname"]))
        };
        let mut live = state
            .private_routes
            .iter()
            .filter(|it| it["deleted_at"].is_null());
        seen.fetch_or(!live.all(is_covered), Ordering::Relaxed);
    });
    let target = json!({"group": "tunnelgate.dev", "kind": "PrivateRoute", "name": "db"});
    let policy = access_policy("db").with(json!({"spec": {"targetRefs": [target]}}));
    let daemon = world.up(database()
        .into_iter()
        .chain([policy, consent(json!({"access": {"enabled": true}}))]));
    routes_are(&world, &[&address(&world), DB]);
    world.has("AccessPolicy", "db", PROGRAMMED);
    world.retire(&daemon);
    let writes = world.cloudflare.count_writes();
    world.start(&[]);
    world.barrier();
    assert_eq!(world.cloudflare.count_writes(), writes);

    world.cloudflare.fail(
        "DELETE",
        "/routes",
        2,
        Fault::error(500, 1000, "Internal error"),
    );
    world.cluster.delete("PrivateRoute", "db");
    until("the applications are gone", || {
        world.cloudflare.zero_trust().applications.is_empty()
    });
    assert!(!was_open.load(Ordering::Relaxed));
}

#[test]
fn no_login_is_put_on_someone_elses_route_and_no_name_leads_round_one() {
    let world = world();
    world.cloudflare.add_private_route(OTHER_TUNNEL, "nas.lan");
    let policy = |name: &str| {
        let target = json!({"group": "tunnelgate.dev", "kind": "PrivateRoute", "name": name});
        access_policy(&format!("infra/{name}")).with(json!({"spec": {"targetRefs": [target]}}))
    };
    world.up(database().into_iter().chain([
        consent(json!({"access": {"enabled": true}})),
        private("infra/nas", json!({"hostname": "nas.lan"})),
        private("infra/all", json!({"cidr": "10.0.0.0/8"})),
        policy("nas"),
        policy("all"),
    ]));
    world.has(
        "AccessPolicy",
        "infra/nas",
        &["Programmed=False/RouteConflict"],
    );
    world.has("PrivateRoute", "db", &["Programmed=False/NotAllowed"]);
    routes_are(&world, &["10.0.0.0/8", "nas.lan"]);
    assert_eq!(world.cloudflare.zero_trust().applications.len(), 1);
}
