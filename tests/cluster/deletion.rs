//! A Gateway that leaves its tunnel, by being deleted or by moving: what goes with it, and what stays.

use serde_json::{Value, json};
use testbed::{
    World,
    cloudflare::{ACCOUNT, Call, Cloudflare, Fault, OTHER_TUNNEL, TOKEN, TUNNEL, Tunnel},
    objects::*,
    until,
};

use crate::{
    connector::{self, connector},
    dns::{records_are, site},
    provision::{NAME, crash_after, is_live, named, provisioning},
    world,
};

/// The name of [`TUNNEL`].
const EXISTING: &str = "existing";
const IMPATIENT: &[(&str, &str)] = &[("CF_CLEANUP_TIMEOUT", "1s")];

/// A config with a connector and DNS, on a tunnel that we did not create.
pub fn on_tunnel(name: &str, tunnel: &str) -> Value {
    class_config(
        name,
        json!({"accountId": ACCOUNT, "tunnelID": tunnel, "cloudflared": null, "dns": {"enabled": true}}),
    )
}

fn app() -> Value {
    site("app.example.com")
}

fn is_tunnel_deletion(call: &Call) -> bool {
    call.is("DELETE", "/cfd_tunnel/")
}

fn writes_since(world: &World, start: usize) -> Vec<Call> {
    world
        .cloudflare
        .calls()
        .into_iter()
        .skip(start)
        .filter(Call::is_write)
        .collect()
}

#[track_caller]
fn delete_gateway(world: &World, id: &str) {
    world.cluster.delete("Gateway", id);
    world.gone("Gateway", id);
}

/// Does not wait, since the finalizer must have outlasted all of it.
#[track_caller]
fn assert_nothing_is_left(world: &World, tunnel: &str) {
    assert!(named(world, NAME).is_empty());
    assert_eq!(world.cloudflare.records(), []);
    for kind in ["Secret", "Deployment", "PodDisruptionBudget"] {
        assert_eq!(world.cluster.get(kind, &connector(tunnel)), None);
    }
}

#[test]
fn nothing_is_left_in_whatever_order_the_objects_go() {
    let objects = [
        ("Gateway", GATEWAY),
        ("GatewayClass", CLASS),
        ("GatewayClassConfig", CLASS),
        ("Secret", CREDENTIALS),
    ];
    let world = world();
    world.start(&[]);
    // What matters is which of the others have gone before the Gateway does.
    for earlier in 0..8 {
        world.cluster.apply(
            World::base()
                .into_iter()
                .filter(|it| it["kind"] != "Gateway")
                .chain([provisioning()]),
        );
        world.has("GatewayClassConfig", CLASS, &["Valid=True"]);
        world.cluster.apply([gateway(GATEWAY, CLASS), app()]);
        let tunnel = is_live(&world, NAME);

        let (before, after): (Vec<_>, Vec<_>) =
            (1..4).partition(|at| (earlier << 1) & (1 << at) != 0);
        before
            .iter()
            .for_each(|at| world.cluster.delete(objects[*at].0, objects[*at].1));
        world.barrier();
        [0].iter()
            .chain(&after)
            .for_each(|at| world.cluster.delete(objects[*at].0, objects[*at].1));
        world.gone("Gateway", GATEWAY);
        assert_nothing_is_left(&world, &tunnel);
        world.gone("GatewayClass", CLASS);
    }
    assert_eq!(
        world
            .cloudflare
            .calls()
            .iter()
            .filter(|call| is_tunnel_deletion(call))
            .count(),
        8
    );
}

#[test]
fn the_tunnel_goes_after_its_rules_records_and_connector() {
    let world = world();
    world.up([provisioning(), app()]);
    let tunnel = is_live(&world, NAME);

    world.cloudflare.fail("DELETE", "", 1, Fault::Hang);
    world.cluster.delete("Gateway", GATEWAY);
    until("a deletion is in flight", || {
        world.cloudflare.count("DELETE", "") == 1
    });
    assert_eq!(
        world.cloudflare.rules(&tunnel),
        [json!({"service": "http_status:404"})]
    );
    assert_eq!(
        (world.cloudflare.records(), world.cluster.list("Deployment")),
        (vec![], vec![])
    );

    // Further events must not send it a second time.
    world.cluster.patch(
        "Gateway",
        GATEWAY,
        json!({"metadata": {"labels": {"poked": "yes"}}}),
    );
    world.status_barrier();
    world.cloudflare.heal();
    world.gone("Gateway", GATEWAY);
    assert_nothing_is_left(&world, &tunnel);
    assert_eq!(world.cloudflare.count("DELETE", ""), 1);
}

#[test]
fn a_crash_at_any_step_of_the_clean_up_leaves_nothing() {
    let steps: [fn(&Call) -> bool; 3] = [
        |it| it.is("PUT", "/configurations"),
        |it| it.is("POST", "/batch"),
        is_tunnel_deletion,
    ];
    let world = world();
    let mut daemon = world.up([provisioning(), app()]);
    for step in steps {
        world.cluster.apply([gateway(GATEWAY, CLASS)]);
        let tunnel = is_live(&world, NAME);
        crash_after(&world, &daemon, step, || {
            world.cluster.delete("Gateway", GATEWAY)
        });
        daemon = world.start(&[]);
        world.gone("Gateway", GATEWAY);
        assert_nothing_is_left(&world, &tunnel);
    }
}

#[test]
fn a_tunnel_that_we_did_not_create_or_must_retain_is_emptied_and_kept() {
    let retaining =
        provisioning().with(json!({"spec": {"provision": {"deletionPolicy": "Retain"}}}));
    for (config, name) in [(on_tunnel(CLASS, TUNNEL), EXISTING), (retaining, NAME)] {
        let world = world();
        world.up([config, app()]);
        let tunnel = is_live(&world, name);

        delete_gateway(&world, GATEWAY);
        assert_eq!(
            world.cloudflare.rules(&tunnel),
            [json!({"service": "http_status:404"})]
        );
        assert_eq!(
            (world.cloudflare.records(), world.cluster.list("Deployment")),
            (vec![], vec![])
        );
        assert_eq!(world.cloudflare.count("DELETE", ""), 0);
    }
}

fn with_two_gateways() -> World {
    let world = world();
    let inner = site("inner.example.com").with(parent("infra/inner"));
    world.up([
        on_tunnel(CLASS, TUNNEL),
        app(),
        gateway("infra/inner", CLASS),
        inner,
    ]);
    records_are(
        &world,
        &[("app.example.com", TUNNEL), ("inner.example.com", TUNNEL)],
    );
    world.has("Gateway", "infra/inner", &["tunnelgate.dev/Adopted=True"]);
    world
}

#[test]
fn one_of_two_gateways_takes_only_its_own_with_it() {
    let world = with_two_gateways();
    let deployment = world.exists("Deployment", &connector(TUNNEL));

    delete_gateway(&world, "infra/inner");
    assert_eq!(world.cloudflare.records().len(), 1);
    assert_eq!(
        world.rule("inner.example.com/")["service"],
        "http_status:404"
    );
    is_live(&world, EXISTING);
    let now = world.exists("Deployment", &connector(TUNNEL));
    assert_eq!(
        (&now["metadata"]["uid"], &now["spec"]),
        (&deployment["metadata"]["uid"], &deployment["spec"])
    );
}

#[test]
fn a_delete_answered_with_404_or_410_is_not_sent_again() {
    for status in [404, 410] {
        let world = world();
        world.up([provisioning(), app()]);
        is_live(&world, NAME);

        world.cloudflare.fail(
            "DELETE",
            "",
            usize::MAX,
            Fault::error(status, 1003, "Tunnel not found"),
        );
        delete_gateway(&world, GATEWAY);
        world.barrier();
        assert_eq!(world.cloudflare.count("DELETE", ""), 1);
    }
}

#[test]
fn a_tunnel_that_still_has_connections_is_tried_again_quietly() {
    let world = world();
    world.up([provisioning(), app()]);
    let tunnel = is_live(&world, NAME);
    world.has("Gateway", GATEWAY, &["tunnelgate.dev/ConnectorReady=True"]);
    world.cloudflare.tunnel(&tunnel, |it| it.connectors = 2);
    let warnings = || {
        let events = world.events().into_iter();
        Vec::from_iter(events.filter(|event| event["type"] == "Warning"))
    };
    let earlier = warnings();

    world.cluster.delete("Gateway", GATEWAY);
    until("the deletion is refused twice", || {
        let calls = world.cloudflare.calls();
        let deletions = calls.iter().filter(|call| is_tunnel_deletion(call));
        deletions.filter(|call| call.status == Some(400)).count() >= 2
    });
    world.has("Gateway", GATEWAY, &["Programmed=False/Pending"]);

    world.cloudflare.tunnel(&tunnel, |it| it.connectors = 0);
    world.gone("Gateway", GATEWAY);
    assert_nothing_is_left(&world, &tunnel);
    assert_eq!(warnings(), earlier);
}

#[test]
fn someone_elses_connector_is_not_cut_off() {
    let world = world();
    world.up_with([provisioning(), app()], &[("CF_CLEANUP_TIMEOUT", "3s")]);
    let tunnel = is_live(&world, NAME);
    world.cloudflare.tunnel(&tunnel, |it| it.connectors = 1);

    delete_gateway(&world, GATEWAY);
    let left = world
        .cloudflare
        .tunnel(&tunnel, |it| (it.deleted, it.connectors));
    assert_eq!(left, (false, 1));
    let event = world.event("Gateway", "edge", "CleanupTimedOut");
    assert!(text(&event["message"]).contains("connect"), "{event:#}");
}

#[test]
fn a_tunnel_with_private_routes_is_emptied_and_kept() {
    let signs: [fn(&Cloudflare, &str); 3] = [
        |cloudflare, tunnel| cloudflare.add_private_route(tunnel, "wiki.lan"),
        |cloudflare, tunnel| cloudflare.add_private_route(tunnel, "10.0.0.0/8"),
        |cloudflare, tunnel| {
            cloudflare.tunnel(tunnel, |it| {
                it.config["warp-routing"]["enabled"] = true.into()
            })
        },
    ];
    for sign in signs {
        let world = world();
        world.up([provisioning(), app()]);
        let tunnel = is_live(&world, NAME);
        sign(&world.cloudflare, &tunnel);

        delete_gateway(&world, GATEWAY);
        assert_eq!(world.cloudflare.count("DELETE", ""), 0);
        assert_eq!(
            world.cloudflare.rules(&tunnel),
            [json!({"service": "http_status:404"})]
        );
        assert_eq!(
            world.event("Gateway", "edge", "private routes")["reason"],
            "TunnelLeft"
        );
    }
}

#[test]
fn a_tunnel_whose_private_routes_cannot_be_listed_is_kept() {
    let world = world();
    world.up([provisioning(), app()]);
    is_live(&world, NAME);
    world.cloudflare.inject(|call| {
        call.is("GET", "/routes")
            .then(|| Fault::error(403, 10000, "Authentication error"))
    });
    delete_gateway(&world, GATEWAY);
    assert_eq!(world.cloudflare.count("DELETE", ""), 0);
    world.event("Gateway", "edge", "may not list its private routes");
}

#[test]
fn a_list_of_zones_that_has_become_empty_leaves_no_record_behind() {
    let world = world();
    world.up_with(
        crate::dns::with_dns(&["app.example.com"]),
        &[("CF_RESYNC_INTERVAL", "300ms")],
    );
    crate::dns::records_are(&world, &[("app.example.com", TUNNEL)]);
    world.cloudflare.state(|state| state.hides_zones = true);
    world.drift_reads(3);
    delete_gateway(&world, GATEWAY);
    assert!(world.cloudflare.records().is_empty());
}

#[test]
fn paused_and_retain_count_though_they_were_set_without_a_secret() {
    let retain = json!({"provision": {"deletionPolicy": "Retain"}});
    let paused = json!({"paused": true});
    for spec in [retain.clone().with(paused.clone()), retain, paused] {
        let world = world();
        world.up([provisioning(), app()]);
        is_live(&world, NAME);
        world.cluster.delete("Secret", CREDENTIALS);
        world.has("GatewayClassConfig", CLASS, &["Valid=False"]);
        world
            .cluster
            .patch("GatewayClassConfig", CLASS, json!({"spec": spec}));
        world.has("GatewayClassConfig", CLASS, &["Valid=False"]);
        world.cluster.delete("GatewayClassConfig", CLASS);
        world.barrier();

        delete_gateway(&world, GATEWAY);
        world.barrier();
        assert_eq!(named(&world, NAME).len(), 1, "{spec}");
    }
}

#[test]
fn a_tunnel_that_is_already_deleted_holds_nothing_up() {
    for restarts in [false, true] {
        let world = world();
        let daemon = world.up([provisioning(), app()]);
        let tunnel = is_live(&world, NAME);
        if restarts {
            daemon.kill();
        }
        world
            .cloudflare
            .tunnel(&tunnel, |tunnel| tunnel.deleted = true);
        world.cluster.delete("Gateway", GATEWAY);
        if restarts {
            world.start(&[]);
        } else {
            records_are(&world, &[]);
        }
        world.gone("Gateway", GATEWAY);
        connector::is_gone(&world, &connector(&tunnel));
        assert!(named(&world, NAME).is_empty());
    }
}

#[test]
fn the_timeout_lets_go_and_says_what_is_left() {
    let world = world();
    world.up_with([provisioning(), app()], IMPATIENT);
    let tunnel = is_live(&world, NAME);

    world.cloudflare.fail("", "", usize::MAX, Fault::html(502));
    world.cluster.apply([site("new.example.com")]);
    world.has("Gateway", GATEWAY, &["Programmed=False/ServerError"]);
    delete_gateway(&world, GATEWAY);
    let event = world.event("Gateway", "edge", "CleanupTimedOut");
    assert_eq!(event["type"], "Warning");
    for part in ["rules and DNS records", "the tunnel itself", &tunnel, "502"] {
        assert!(text(&event["message"]).contains(part), "{part}: {event:#}");
    }
}

#[test]
fn credentials_that_a_restart_has_lost_end_in_the_timeout() {
    for (kind, id) in [("Secret", CREDENTIALS), ("GatewayClassConfig", CLASS)] {
        let world = world();
        let daemon = world.up([provisioning(), app()]);
        let tunnel = is_live(&world, NAME);
        daemon.kill();
        world.cluster.delete(kind, id);
        world.cluster.delete("Gateway", GATEWAY);

        world.start(IMPATIENT);
        world.gone("Gateway", GATEWAY);
        world.event("Gateway", "edge", "no credentials are known");
        connector::is_gone(&world, &connector(&tunnel));
    }
}

#[test]
fn a_paused_class_lets_go_at_once_and_leaves_everything() {
    let world = world();
    world.up([provisioning(), app()]);
    let tunnel = is_live(&world, NAME);
    world.cluster.patch(
        "GatewayClassConfig",
        CLASS,
        json!({"spec": {"paused": true}}),
    );
    world.has("Gateway", GATEWAY, &["Programmed=False/Paused"]);
    let calls = world.cloudflare.calls().len();

    delete_gateway(&world, GATEWAY);
    world.barrier();
    assert!(writes_since(&world, calls).is_empty());
    assert!(
        world
            .cluster
            .get("Deployment", &connector(&tunnel))
            .is_some()
    );
}

#[test]
fn a_freeze_outranks_clean_up_until_it_ends() {
    let world = with_two_gateways();
    world.cluster.delete("Secret", CREDENTIALS);
    world.has("Gateway", GATEWAY, &["Programmed=False/Frozen"]);
    let calls = world.cloudflare.calls().len();

    world.cluster.delete("Gateway", "infra/inner");
    world.has("Gateway", "infra/inner", &["Programmed=False/Frozen"]);
    world.barrier();
    assert!(writes_since(&world, calls).is_empty());

    world
        .cluster
        .apply([secret(CREDENTIALS, &[("api-token", TOKEN)])]);
    world.gone("Gateway", "infra/inner");
    is_live(&world, EXISTING);
}

#[test]
fn a_tunnel_that_was_never_adopted_is_not_touched() {
    for (config, is_provisioned) in [(on_tunnel(CLASS, TUNNEL), false), (provisioning(), true)] {
        let world = world();
        let rules = json!([{"hostname": "legacy.example.com", "service": "http://legacy"}, {"service": "http_status:404"}]);
        world
            .cloudflare
            .tunnel(TUNNEL, |tunnel| tunnel.name = NAME.into());
        world
            .cloudflare
            .set_config(TUNNEL, json!({"ingress": rules}));
        world.up([config, app()]);
        world.has(
            "Gateway",
            GATEWAY,
            &["tunnelgate.dev/Adopted=False/TunnelInUse"],
        );

        delete_gateway(&world, GATEWAY);
        if is_provisioned {
            world.event("Gateway", "edge", "never adopted");
        }
        assert!(writes_since(&world, 0).is_empty());
        assert!(
            world
                .writes()
                .iter()
                .all(|write| write.id != connector(TUNNEL))
        );
    }
}

#[test]
fn a_provisioned_tunnel_that_forwards_nothing_is_deleted_though_never_adopted() {
    let world = world();
    world
        .cloudflare
        .tunnel(TUNNEL, |tunnel| tunnel.name = NAME.into());
    let finalized = json!({"metadata": {"finalizers": ["tunnelgate.dev/cleanup"]}});
    world.cluster.apply(
        World::base()
            .into_iter()
            .chain([provisioning(), gateway(GATEWAY, CLASS).with(finalized)]),
    );
    world.cluster.delete("Gateway", GATEWAY);

    world.start(&[]);
    world.gone("Gateway", GATEWAY);
    assert_nothing_is_left(&world, TUNNEL);
}

#[test]
fn another_controllers_finalizer_is_kept() {
    let world = world();
    let theirs = json!(["example.com/hold"]);
    world.up([
        provisioning(),
        app(),
        gateway(GATEWAY, CLASS).with(json!({"metadata": {"finalizers": theirs}})),
    ]);
    let tunnel = is_live(&world, NAME);

    world.cluster.delete("Gateway", GATEWAY);
    until("ours is removed", || {
        world.exists("Gateway", GATEWAY)["metadata"]["finalizers"] == theirs
    });
    world.barrier();
    assert_nothing_is_left(&world, &tunnel);
}

fn give_to_another_controller(world: &World) {
    let theirs = json!({"spec": {"controllerName": "example.com/other", "parametersRef": null}});
    world
        .cluster
        .apply([class("theirs").with(theirs), gateway(GATEWAY, "theirs")]);
}

#[test]
fn a_gateway_that_goes_to_another_controller_is_let_go_and_its_tunnel_kept() {
    let world = world();
    world.up([provisioning(), app()]);
    let tunnel = is_live(&world, NAME);
    let calls = world.cloudflare.calls().len();

    give_to_another_controller(&world);
    until("the finalizer goes", || {
        world.exists("Gateway", GATEWAY)["metadata"]["finalizers"].is_null()
    });
    connector::is_gone(&world, &connector(&tunnel));
    assert!(text(&world.event("Gateway", "edge", "TunnelLeft")["message"]).contains(&tunnel));
    assert!(writes_since(&world, calls).is_empty());
}

#[test]
fn one_that_went_there_while_we_were_down_is_let_go_too() {
    let world = world();
    let daemon = world.up([provisioning(), app()]);
    is_live(&world, NAME);
    daemon.kill();
    give_to_another_controller(&world);

    world.start(&[]);
    until("the finalizer goes", || {
        world.exists("Gateway", GATEWAY)["metadata"]["finalizers"].is_null()
    });
    delete_gateway(&world, GATEWAY);
    assert_eq!(named(&world, NAME).len(), 1);
}

/// Each way to move [`GATEWAY`], one after the other, with the name of the tunnel that it leads to.
fn moves() -> [(Vec<Value>, &'static str); 4] {
    let renamed = provisioning().with(json!({"spec": {"provision": {"namePrefix": "next"}}}));
    [
        (vec![on_tunnel(CLASS, OTHER_TUNNEL)], "other"),
        (vec![provisioning()], NAME),
        (vec![renamed], "next.infra.edge"),
        (
            vec![
                on_tunnel("second", TUNNEL),
                class("second"),
                gateway(GATEWAY, "second"),
            ],
            EXISTING,
        ),
    ]
}

fn make_every_move(while_down: bool) {
    let world = world();
    world
        .cloudflare
        .add_tunnel(Tunnel::new(OTHER_TUNNEL, "other"));
    let mut daemon = world.up([on_tunnel(CLASS, TUNNEL), app()]);
    let mut old = is_live(&world, EXISTING);
    for (edit, name) in moves() {
        if while_down {
            daemon.kill();
        }
        world.cluster.apply(edit);
        if while_down {
            daemon = world.start(&[]);
        }
        let new = is_live(&world, name);
        connector::is_gone(&world, &connector(&old));
        world.event("Gateway", "edge", &format!("Tunnel {old} has no Gateway"));
        world.tunnel_serves(&old, &[("app.example.com/", "a")]);
        old = new;
    }
    assert_eq!(world.cloudflare.count("DELETE", ""), 0);
}

#[test]
fn a_move_takes_the_records_along_and_deletes_no_tunnel() {
    make_every_move(false);
}

#[test]
fn a_move_made_while_we_were_down_ends_the_same() {
    make_every_move(true);
}

#[test]
fn the_old_connector_stays_until_rules_and_records_have_moved() {
    for (method, path) in [("PUT", "/configurations"), ("POST", "/batch")] {
        let world = world();
        world
            .cloudflare
            .add_tunnel(Tunnel::new(OTHER_TUNNEL, "other"));
        world.up([on_tunnel(CLASS, TUNNEL), app()]);
        is_live(&world, EXISTING);
        let tries = world.cloudflare.count(method, path);

        world
            .cloudflare
            .fail(method, path, usize::MAX, Fault::html(502));
        world.cluster.apply([on_tunnel(CLASS, OTHER_TUNNEL)]);
        if method == "POST" {
            world.roll_out(&connector(OTHER_TUNNEL));
        }
        until("the move has failed twice", || {
            world.cloudflare.count(method, path) >= tries + 2
        });
        world.barrier();
        assert!(
            world
                .cluster
                .get("Deployment", &connector(TUNNEL))
                .is_some(),
            "{method} {path}"
        );
        records_are(&world, &[("app.example.com", TUNNEL)]);

        world.cloudflare.heal();
        is_live(&world, "other");
        connector::is_gone(&world, &connector(TUNNEL));
    }
}

#[test]
fn a_move_off_a_shared_tunnel_withdraws_only_its_rules() {
    let world = world();
    world
        .cloudflare
        .add_tunnel(Tunnel::new(OTHER_TUNNEL, "other"));
    let inner = site("inner.example.com").with(parent("infra/inner"));
    let second = [on_tunnel("second", OTHER_TUNNEL), class("second")];
    world.up([
        on_tunnel(CLASS, TUNNEL),
        app(),
        gateway("infra/inner", CLASS),
        inner,
    ]
    .into_iter()
    .chain(second));
    records_are(
        &world,
        &[("app.example.com", TUNNEL), ("inner.example.com", TUNNEL)],
    );

    world.cluster.apply([gateway("infra/inner", "second")]);
    world.roll_out(&connector(OTHER_TUNNEL));
    records_are(
        &world,
        &[
            ("app.example.com", TUNNEL),
            ("inner.example.com", OTHER_TUNNEL),
        ],
    );
    world.serves(&[("app.example.com/", "a"), ("inner.example.com/", "404")]);
    world.barrier();
    assert!(
        world
            .writes()
            .iter()
            .all(|write| write.verb != "delete" || write.id != connector(TUNNEL))
    );
    assert!(
        world
            .events()
            .iter()
            .all(|event| event["reason"] != "TunnelLeft")
    );
}

#[test]
fn a_route_on_two_tunnels_can_move_its_record_while_both_serve_it() {
    let world = world();
    world
        .cloudflare
        .add_tunnel(Tunnel::new(OTHER_TUNNEL, "other"));
    let second = [
        on_tunnel("second", OTHER_TUNNEL),
        class("second"),
        gateway("infra/next", "second"),
    ];
    world.up([on_tunnel(CLASS, TUNNEL), app()].into_iter().chain(second));
    is_live(&world, EXISTING);
    world.roll_out(&connector(OTHER_TUNNEL));
    let attach = |names: &[&str]| {
        let parents = Value::from_iter(
            names
                .iter()
                .map(|name| json!({"namespace": "infra", "name": name})),
        );
        world
            .cluster
            .apply([app().with(json!({"spec": {"parentRefs": parents}}))]);
    };

    for (parents, target) in [(["edge", "next"], TUNNEL), (["next", "edge"], OTHER_TUNNEL)] {
        attach(&parents);
        let wanted = [
            "tunnelgate.dev/DNSReady=True",
            "tunnelgate.dev/DNSReady=False/RecordConflict",
        ];
        world.has("HTTPRoute", "app.example.com", &wanted);
        records_are(&world, &[("app.example.com", target)]);
        [TUNNEL, OTHER_TUNNEL]
            .into_iter()
            .for_each(|id| world.tunnel_serves(id, &[("app.example.com/", "a")]));
    }
    let records = world.cloudflare.records();

    attach(&["next"]);
    delete_gateway(&world, GATEWAY);
    assert_eq!(world.cloudflare.records(), records);
    assert_eq!(world.cloudflare.count("POST", "/batch"), 2);
}
