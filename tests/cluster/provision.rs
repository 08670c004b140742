//! A tunnel for each Gateway: made once, and found again by its name whatever happened in between.

use serde_json::{Value, json};
use testbed::{
    Daemon, World,
    cloudflare::{ACCOUNT, Call, Fault, TUNNEL, Tunnel},
    conditions,
    objects::*,
    until,
};

use crate::{
    connector::{self, connector},
    dns::{records_are, site},
    world,
};

/// What [`provisioning`] calls the tunnel of [`GATEWAY`].
pub const NAME: &str = "prod.infra.edge";

/// The usual config, with provisioning, a connector and DNS.
pub fn provisioning() -> Value {
    let spec =
        json!({"provision": {"namePrefix": "prod"}, "cloudflared": null, "dns": {"enabled": true}});
    class_config(CLASS, spec)
}

pub fn named(world: &World, name: &str) -> Vec<Tunnel> {
    world
        .cloudflare
        .tunnels()
        .into_iter()
        .filter(|tunnel| tunnel.name == name)
        .collect()
}

/// Waits until [`GATEWAY`] serves `app.example.com` through the tunnel of this name, and returns the tunnel's id.
#[track_caller]
pub fn is_live(world: &World, name: &str) -> String {
    let tunnel = until(&format!("the tunnel {name} exists"), || {
        named(world, name).pop()
    });
    world.tunnel_serves(&tunnel.id, &[("app.example.com/", "a")]);
    connector::is_there(world, &connector(&tunnel.id));
    world.roll_out(&connector(&tunnel.id));
    records_are(world, &[("app.example.com", &tunnel.id)]);
    until("the Gateway has the tunnel's address", || {
        let gateway = world.has(
            "Gateway",
            GATEWAY,
            &["Programmed=True", "tunnelgate.dev/Adopted=True"],
        );
        gateway["status"]["addresses"][0]["value"] == tunnel.address()
    });
    tunnel.id
}

pub fn is_creation(call: &Call) -> bool {
    call.method == "POST" && call.path.ends_with("/cfd_tunnel")
}

fn creations(world: &World) -> usize {
    world
        .cloudflare
        .calls()
        .iter()
        .filter(|call| is_creation(call))
        .count()
}

/// Does `trigger`, and kills the daemon when `step` has taken effect at Cloudflare and nothing else has.
pub fn crash_after(
    world: &World,
    daemon: &Daemon,
    step: fn(&Call) -> bool,
    trigger: impl FnOnce(),
) {
    let (before, mut has_struck) = (world.cloudflare.calls().len(), false);
    world.cloudflare.inject(move |call| {
        if has_struck {
            return Some(Fault::Reset);
        }
        has_struck = step(call);
        has_struck.then_some(Fault::LoseAnswer)
    });
    trigger();
    until("a call follows the step", || {
        world.cloudflare.calls()[before..]
            .iter()
            .skip_while(|call| !step(call))
            .nth(1)
            .is_some()
    });
    daemon.kill();
    world.cloudflare.heal();
}

/// Writes a status that claims [`TUNNEL`] for [`GATEWAY`], as someone who may edit that Gateway could.
fn forge_status(world: &World) {
    let adopted = json!({
        "type": "tunnelgate.dev/Adopted", "status": "True", "reason": "Adopted", "message": "",
        "observedGeneration": 1, "lastTransitionTime": "2026-01-01T00:00:00Z",
    });
    let address = json!({"type": "Hostname", "value": format!("{TUNNEL}.cfargotunnel.com")});
    world.cluster.patch_status(
        "Gateway",
        GATEWAY,
        json!({"addresses": [address], "conditions": [adopted]}),
    );
}

#[test]
fn a_token_alone_gives_a_live_site_and_a_restart_writes_nothing() {
    let world = world();
    let daemon = world.up([provisioning(), site("app.example.com")]);
    let id = is_live(&world, NAME);
    assert!(!world.cloudflare.tunnel(&id, |tunnel| tunnel.local));
    world.has(
        "HTTPRoute",
        "app.example.com",
        &["Programmed=True", "tunnelgate.dev/DNSReady=True"],
    );
    let gateway = world.has("Gateway", GATEWAY, &["tunnelgate.dev/ConnectorReady=True"]);
    let programmed = conditions::find(&gateway, "Programmed=True").unwrap();
    assert!(text(&programmed["message"]).contains("Cloudflare has the tunnel's rules"));
    world.retire(&daemon);
    let (calls, writes) = (world.cloudflare.calls().len(), world.writes());

    world.start(&[("CF_RESYNC_INTERVAL", "200ms")]);
    world.drift_reads(3);
    world.barrier();
    assert!(!world.cloudflare.calls()[calls..].iter().any(Call::is_write));
    assert_eq!(world.writes(), writes);
}

#[test]
fn each_accepted_gateway_gets_a_tunnel_of_its_own() {
    let world = world();
    let config = provisioning().with(json!({"spec": {"gatewayNamespaces": ["infra"]}}));
    let inner = route("inner", "inner.example.com", [rule("b", "/")]).with(parent("infra/inner"));
    world.up([
        config,
        gateway("infra/inner", CLASS),
        gateway("default/rogue", CLASS),
        inner,
        site("app.example.com"),
    ]);
    world.has("Gateway", "default/rogue", &["Accepted=False/NotAllowed"]);

    let [edge, inner] =
        [NAME, "prod.infra.inner"].map(|name| until(name, || named(&world, name).pop()).id);
    world.tunnel_serves(
        &edge,
        &[("app.example.com/", "a"), ("inner.example.com/", "404")],
    );
    world.tunnel_serves(
        &inner,
        &[("app.example.com/", "404"), ("inner.example.com/", "b")],
    );
    records_are(
        &world,
        &[("app.example.com", &edge), ("inner.example.com", &inner)],
    );
    assert_eq!(creations(&world), 2);
}

#[test]
fn the_finalizer_is_in_place_before_the_tunnel_is_created() {
    let world = world();
    world.cloudflare.fail("POST", "/cfd_tunnel", 1, Fault::Hang);
    world.up([provisioning(), site("app.example.com")]);
    until("the creation is in flight", || creations(&world) == 1);
    assert_eq!(
        world.exists("Gateway", GATEWAY)["metadata"]["finalizers"],
        json!(["tunnelgate.dev/cleanup"])
    );

    // Resyncs while it is in flight must not send it again.
    world.status_barrier();
    world.status_barrier();
    world.cloudflare.heal();
    is_live(&world, NAME);
    assert_eq!(creations(&world), 1);
}

#[test]
fn a_creation_whose_answer_is_lost_is_not_repeated() {
    let world = world();
    world
        .cloudflare
        .fail("POST", "/cfd_tunnel", 1, Fault::LoseAnswer);
    world.up([provisioning(), site("app.example.com")]);
    is_live(&world, NAME);
    assert_eq!(creations(&world), 1);
}

#[test]
fn nothing_is_created_while_the_search_fails() {
    let world = world();
    world
        .cloudflare
        .fail("GET", "/cfd_tunnel", usize::MAX, Fault::html(502));
    world.up([provisioning(), site("app.example.com")]);
    world.has(
        "Gateway",
        GATEWAY,
        &["Accepted=True", "Programmed=False/ServerError"],
    );
    until("the search is repeated", || {
        world.cloudflare.count("GET", "/cfd_tunnel") > 1
    });
    assert_eq!(creations(&world), 0);

    world.cloudflare.heal();
    is_live(&world, NAME);
}

#[test]
fn a_crash_at_any_step_is_mended_by_starting_over() {
    let steps: [fn(&Call) -> bool; 4] = [
        is_creation,
        |it| it.is("PUT", "/configurations"),
        |it| it.is("GET", "/token"),
        |it| it.is("POST", "/batch"),
    ];
    let world = world();
    let objects = World::base()
        .into_iter()
        .filter(|object| object["kind"] != "Gateway");
    world
        .cluster
        .apply(objects.chain([provisioning(), site("app.example.com")]));
    let mut daemon = world.start(&[]);

    for (round, step) in steps.into_iter().enumerate() {
        crash_after(&world, &daemon, step, || {
            world.cluster.apply([gateway(GATEWAY, CLASS)])
        });
        daemon = world.start(&[]);
        is_live(&world, NAME);
        assert_eq!(creations(&world), round + 1);
        world.cluster.delete("Gateway", GATEWAY);
        world.gone("Gateway", GATEWAY);
    }
}

#[test]
fn a_rebuilt_cluster_finds_its_tunnel_and_waits_for_its_routes() {
    let world = world();
    let daemon = world.up([provisioning(), site("app.example.com")]);
    let id = is_live(&world, NAME);
    daemon.kill();
    let (calls, records) = (world.cloudflare.calls().len(), world.cloudflare.records());
    world.cluster.patch(
        "Gateway",
        GATEWAY,
        json!({"metadata": {"finalizers": null}}),
    );
    world.cluster.delete("Gateway", GATEWAY);
    world.cluster.delete("HTTPRoute", "app.example.com");
    world.cluster.delete("Deployment", &connector(&id));

    world.up([provisioning()]);
    world.has(
        "Gateway",
        GATEWAY,
        &["tunnelgate.dev/Adopted=False/TunnelInUse"],
    );
    assert_eq!(world.cluster.get("Deployment", &connector(&id)), None);

    world.cluster.apply([site("app.example.com")]);
    assert_eq!(is_live(&world, NAME), id);
    world.has(
        "HTTPRoute",
        "app.example.com",
        &["tunnelgate.dev/DNSReady=True"],
    );
    assert!(!world.cloudflare.calls()[calls..].iter().any(Call::is_write));
    assert_eq!(world.cloudflare.records(), records);
}

#[test]
fn a_tunnel_deleted_at_cloudflare_is_made_again() {
    let world = world();
    let settings = [("CF_RESYNC_INTERVAL", "200ms")];
    let daemon = world.up_with([provisioning(), site("app.example.com")], &settings);
    let first = is_live(&world, NAME);

    world
        .cloudflare
        .tunnel(&first, |tunnel| tunnel.deleted = true);
    let second = is_live(&world, NAME);
    connector::is_gone(&world, &connector(&first));

    daemon.kill();
    world
        .cloudflare
        .tunnel(&second, |tunnel| tunnel.deleted = true);
    world.start(&settings);
    is_live(&world, NAME);
    connector::is_gone(&world, &connector(&second));
    assert_eq!(creations(&world), 3);
}

#[test]
fn a_gateway_that_is_replaced_within_one_debounce_does_not_inherit_the_deleted_tunnel() {
    let world = world();
    world.up_with(
        [provisioning(), site("app.example.com")],
        &[("CF_DEBOUNCE", "500ms")],
    );
    let first = is_live(&world, NAME);
    world.cluster.delete("Gateway", GATEWAY);
    world.gone("Gateway", GATEWAY);
    let calls = world.cloudflare.count("", &first);

    world.cluster.apply([gateway(GATEWAY, CLASS)]);
    assert_ne!(is_live(&world, NAME), first);
    assert_eq!(world.cloudflare.count("", &first), calls);
    assert!(
        world
            .events()
            .iter()
            .all(|event| event["reason"] != "TunnelLeft")
    );
}

#[test]
fn a_gateway_that_is_replaced_within_one_debounce_keeps_a_tunnel_that_still_exists() {
    let world = world();
    let daemon = world.up_with(
        [provisioning(), site("app.example.com")],
        &[("CF_DEBOUNCE", "500ms")],
    );
    is_live(&world, NAME);
    // Nothing is searched for during a pause, so the address can only come from memory.
    world.cluster.patch(
        "GatewayClassConfig",
        CLASS,
        json!({"spec": {"paused": true}}),
    );
    let addresses = || {
        world.has("Gateway", GATEWAY, &["Programmed=False/Paused"])["status"]["addresses"].take()
    };
    let before = addresses();

    daemon.signal("STOP");
    world.cluster.patch(
        "Gateway",
        GATEWAY,
        json!({"metadata": {"finalizers": null}}),
    );
    world.cluster.delete("Gateway", GATEWAY);
    world.cluster.apply([gateway(GATEWAY, CLASS)]);
    daemon.signal("CONT");
    assert_eq!(addresses(), before);
}

#[test]
fn a_tunnel_with_a_similar_name_is_not_taken_for_ours() {
    let world = world();
    world
        .cloudflare
        .tunnel(TUNNEL, |tunnel| tunnel.name = NAME.to_uppercase());
    world.up([provisioning(), site("app.example.com")]);
    assert_ne!(is_live(&world, NAME), TUNNEL);
    assert_eq!(world.cloudflare.count("", TUNNEL), 0);
}

#[test]
fn a_tunnel_that_only_a_status_names_is_never_called() {
    let world = world();
    world.cluster.apply(
        World::base()
            .into_iter()
            .chain([provisioning(), site("app.example.com")]),
    );
    forge_status(&world);
    let daemon = world.start(&[]);
    is_live(&world, NAME);

    daemon.kill();
    forge_status(&world);
    world.cluster.delete("Gateway", GATEWAY);
    world.start(&[]);
    world.gone("Gateway", GATEWAY);
    assert_eq!(world.cloudflare.count("", TUNNEL), 0);
    assert!(
        world
            .writes()
            .iter()
            .all(|write| write.id != connector(TUNNEL))
    );
}

#[test]
fn a_dry_run_creates_nothing() {
    let world = world();
    let config = provisioning().with(json!({"spec": {"accountId": ACCOUNT}}));
    let daemon = world.up_with([config, site("app.example.com")], &[("CF_DRY_RUN", "true")]);
    daemon.logs("would create the tunnel");
    assert!(daemon.terminate().success());
    assert!(!world.cloudflare.calls().iter().any(Call::is_write));
    assert_eq!(world.writes(), []);
}

#[test]
fn a_restart_lists_zones_and_records_once_for_all_tunnels() {
    let world = world();
    let mut objects = vec![provisioning()];
    let mut zones = Vec::new();
    for name in ["red", "green", "blue", "grey"] {
        zones.push(
            world
                .cloudflare
                .add_zone(&format!("{name}.example"), ACCOUNT),
        );
        let id = format!("infra/{name}");
        objects.push(gateway(&id, CLASS));
        objects.push(site(&format!("app.{name}.example")).with(parent(&id)));
    }
    let daemon = world.up(objects);
    for route in world.cluster.list("HTTPRoute") {
        world.has("HTTPRoute", &id(&route), &["tunnelgate.dev/DNSReady=True"]);
    }
    world.retire(&daemon);
    let before = world.cloudflare.calls().len();
    let count = |end: &str| {
        let calls = world.cloudflare.calls();
        calls[before..]
            .iter()
            .filter(|call| call.path.ends_with(end))
            .count()
    };

    world.start(&[]);
    until("every tunnel and zone is read", || {
        count("/configurations") >= 5 && count("/dns_records") >= 5
    });
    world.barrier();
    assert_eq!(count("/zones"), 1);
    for zone in zones {
        assert_eq!(count(&format!("{zone}/dns_records")), 1);
    }
}

#[test]
fn a_route_made_during_a_downtime_goes_before_the_other_tunnels_checks() {
    let world = world();
    let others: Vec<String> = (0..12).map(|it| format!("infra/a{it}")).collect();
    let gateways = others.iter().map(|id| gateway(id, CLASS));
    let daemon = world.up(gateways.chain([provisioning()]));
    for id in others.iter().map(String::as_str).chain([GATEWAY]) {
        until(&format!("{id} has an address"), || {
            world.exists("Gateway", id)["status"]["addresses"][0].is_object()
        });
    }
    world.retire(&daemon);
    let before = world.cloudflare.calls().len();

    world.cluster.apply([site("new.example.com")]);
    world.start(&[("CF_API_RATE", "2"), ("CF_API_BURST", "10")]);
    let reads_until_record = until("the record is made", || {
        let calls = world.cloudflare.calls().split_off(before);
        let record = calls.iter().position(|it| it.is("POST", "/dns_records"))?;
        let earlier = calls[..record].iter();
        Some(earlier.filter(|it| it.is("GET", "/configurations")).count())
    });
    assert!(reads_until_record < others.len(), "{reads_until_record}");
}
