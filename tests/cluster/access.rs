//! AccessPolicies: a protected path is never served without its check, and nothing else in the account is touched.

use serde_json::{Value, json};
use testbed::{
    Daemon, World,
    cloudflare::{Access, Fault, OTHER_TUNNEL, TEAM, TOKEN, TUNNEL, Token, Tunnel},
    kubernetes::rbac,
    objects::*,
    until,
    way::End,
};

use crate::{
    both_planes::{Plane, on_both_planes},
    connector::connector,
    dns::records_are,
    world,
};

pub const APP: &str = "app.example.com";
pub const ADMIN: &str = "app.example.com/admin";
pub const OFTEN: &[(&str, &str)] = &[("CF_RESYNC_INTERVAL", "300ms")];
pub const IN_FORCE: &[&str] = &["Accepted=True", "Programmed=True"];

/// The Service `b` is behind this route alone.
pub fn admin() -> Value {
    route(
        "admin",
        APP,
        [rule("b", "/admin").with(naming("AccessPolicy", "admin"))],
    )
}

pub fn policy(spec: Value) -> Value {
    access_policy("admin").with(json!({"spec": spec}))
}

pub fn objects(plane: Plane) -> [Value; 4] {
    [
        plane.config(CLASS, TUNNEL),
        route("web", APP, [rule("a", "/")]),
        admin(),
        access_policy("admin"),
    ]
}

pub fn protected(plane: Plane, settings: &[(&str, &str)]) -> (World, Daemon) {
    let world = world();
    let daemon = world.up_with(objects(plane), settings);
    world.roll_out(&connector(TUNNEL));
    is_guarded(&world, TUNNEL, ADMIN);
    world.has("AccessPolicy", "admin", IN_FORCE);
    world.reaches(&[(APP, "a"), (ADMIN, "b behind a guard")]);
    (world, daemon)
}

/// Waits until the tunnel checks the audience of the domain's application, and returns that application.
#[track_caller]
pub fn is_guarded(world: &World, tunnel: &str, domain: &str) -> Value {
    until(&format!("{domain} is guarded"), || {
        let application = world.cloudflare.zero_trust().application(domain)?.clone();
        let End::Guarded(_, guard) = world.answer(tunnel, domain) else {
            return None;
        };
        let is_checked = guard.team == TEAM && guard.audiences.contains(&application["aud"]);
        is_checked.then_some(application)
    })
}

#[track_caller]
pub fn assert_never_open(world: &World) {
    for tunnel in world.cloudflare.tunnels() {
        let answers = world.answers_so_far(&tunnel.id, ADMIN);
        assert!(!answers.iter().any(End::is_open), "{answers:?}");
    }
}

/// No write has closed [`ADMIN`] on this tunnel since the first `earlier` ones.
#[track_caller]
pub fn assert_never_closed(world: &World, tunnel: &str, earlier: usize) {
    let answers = world.answers_so_far(tunnel, ADMIN).split_off(earlier);
    assert!(
        answers.iter().all(|it| it.backend() == Some("b")),
        "{answers:?}"
    );
}

#[track_caller]
fn is_all_gone(world: &World) {
    until("our applications and policies are gone", || {
        let left = world.cloudflare.zero_trust();
        (left.applications.is_empty() && left.policies.is_empty())
            .then_some(())
            .ok_or(format!("{left:?}"))
    });
}

pub fn admitted(world: &World) -> Vec<Value> {
    let all = world.cloudflare.zero_trust();
    let links = items(&all.application(ADMIN).unwrap_or(&Value::Null)["policies"]).iter();
    let policies = links.map(|link| {
        all.policies
            .iter()
            .find(|it| it["id"] == link["id"])
            .unwrap()
    });
    policies
        .map(|it| json!({text(&it["decision"]): it["include"]}))
        .collect()
}

fn a_policy_admits_people_machines_and_what_it_borrows_and_then_is_quiet(plane: Plane) {
    let world = world();
    let theirs = json!({"id": "theirs", "name": "contractors", "decision": "allow", "include": [{"everyone": {}}]});
    world.cloudflare.state(|state| {
        state
            .zero_trust
            .groups
            .push(json!({"id": "g", "name": "staff"}));
        state
            .zero_trust
            .service_tokens
            .push(json!({"id": "t", "client_id": "t.access", "name": "ci"}));
        state.zero_trust.policies.push(theirs.clone());
    });
    let allow = json!({"emails": null, "emailDomains": ["Example.com"], "groups": ["staff"], "serviceTokens": ["ci"]});
    let everyone =
        policy(json!({"allow": allow, "policies": ["contractors"], "sessionDuration": "90m"}));
    let daemon = world.up(objects(plane).into_iter().chain([everyone]));
    world.roll_out(&connector(TUNNEL));
    assert_eq!(is_guarded(&world, TUNNEL, ADMIN)["session_duration"], "90m");
    let people =
        json!({"allow": [{"group": {"id": "g"}}, {"email_domain": {"domain": "example.com"}}]});
    let machines = json!({"non_identity": [{"service_token": {"token_id": "t"}}]});
    assert_eq!(
        admitted(&world),
        [people, machines, json!({"allow": [{"everyone": {}}]})]
    );
    world.reaches(&[(APP, "a"), (ADMIN, "b behind a guard")]);
    world.has("AccessPolicy", "admin", IN_FORCE);
    for name in ["web", "admin"] {
        world.has(
            "HTTPRoute",
            name,
            &["Programmed=True", "tunnelgate.dev/DNSReady=True"],
        );
    }
    world.retire(&daemon);

    let writes = (world.writes(), world.cloudflare.count_writes());
    world.start(OFTEN);
    world.drift_reads(3);
    world.barrier();
    assert_eq!((world.writes(), world.cloudflare.count_writes()), writes);

    world.cluster.delete("HTTPRoute", "admin");
    until("only their policy is left", || {
        world.cloudflare.zero_trust().policies == [theirs.clone()]
    });
    world.has("AccessPolicy", "admin", &["Accepted=False/TargetNotFound"]);
}

fn a_route_that_names_its_policy_is_closed_without_it_and_one_that_does_not_is_opened(
    plane: Plane,
) {
    let world = world();
    world.up([plane.config(CLASS, TUNNEL), admin()]);
    world.serves(&[(ADMIN, "503")]);
    world.has(
        "HTTPRoute",
        "admin",
        &["ResolvedRefs=False/BackendNotFound"],
    );
    world.cluster.apply([access_policy("admin")]);
    is_guarded(&world, TUNNEL, ADMIN);
    world.cluster.delete("AccessPolicy", "admin");
    world.serves(&[(ADMIN, "503")]);
    is_all_gone(&world);
    assert_never_open(&world);

    world.cluster.apply([
        access_policy("admin"),
        route("admin", APP, [rule("b", "/admin")]),
    ]);
    is_guarded(&world, TUNNEL, ADMIN);
    world.cluster.delete("AccessPolicy", "admin");
    is_all_gone(&world);
    assert_eq!(world.answer(TUNNEL, ADMIN).to_string(), "b");
}

#[test]
fn the_guard_comes_before_the_record_and_goes_before_the_application() {
    let world = world();
    let (sender, faults) = std::sync::mpsc::channel();
    world.cloudflare.observe_writes(move |state, call| {
        let has_guard = state.tunnels[0].config.to_string().contains("audTag");
        let is_early_record =
            call.is("POST", "/dns_records") && !state.records.is_empty() && !has_guard;
        if is_early_record || (call.is("DELETE", "/access/apps") && has_guard) {
            sender.send(call.to_string()).unwrap();
        }
    });
    world.up([
        Plane::Direct.config(CLASS, TUNNEL),
        admin(),
        access_policy("admin"),
    ]);
    world.roll_out(&connector(TUNNEL));
    world.has("HTTPRoute", "admin", &["tunnelgate.dev/DNSReady=True"]);

    world.cluster.delete("Gateway", GATEWAY);
    world.gone("Gateway", GATEWAY);
    let left = world.cloudflare.zero_trust();
    assert_eq!(
        (
            left.applications.len(),
            left.policies.len(),
            faults.try_recv().ok()
        ),
        (0, 0, None)
    );
}

fn an_edit_keeps_the_audience_and_closes_nothing(plane: Plane) {
    let (world, _) = protected(plane, &[]);
    let writes = world.answers_so_far(TUNNEL, ADMIN).len();
    world
        .cluster
        .apply([policy(json!({"allow": {"emails": ["new@example.com"]}}))]);
    until("the sessions end", || {
        world.cloudflare.count("POST", "/revoke_tokens") == 1
    });
    world.has("AccessPolicy", "admin", IN_FORCE);
    assert_eq!(
        admitted(&world),
        [json!({"allow": [{"email": {"email": "new@example.com"}}]})]
    );
    until("the old policy is gone", || {
        world.cloudflare.zero_trust().policies.len() == 1
    });
    assert_eq!(world.answers_so_far(TUNNEL, ADMIN).len(), writes);
}

fn what_is_edited_or_deleted_by_hand_is_restored(plane: Plane) {
    let (world, _) = protected(plane, OFTEN);
    let (before, people) = (is_guarded(&world, TUNNEL, ADMIN), admitted(&world));
    world.cloudflare.state(|state| {
        let edit = json!({"name": "mine now", "tags": [], "domain": APP, "destinations": [{"type": "public", "uri": APP}]});
        state.zero_trust.applications[0] = before.clone().with(edit);
        state.zero_trust.policies[0]["include"] = json!([{"everyone": {}}]);
    });
    until("both are restored", || {
        world.cloudflare.zero_trust().applications == [before.clone()] && admitted(&world) == people
    });

    world
        .cloudflare
        .state(|state| state.zero_trust.applications.clear());
    assert_ne!(is_guarded(&world, TUNNEL, ADMIN)["aud"], before["aud"]);
    assert_never_open(&world);
}

#[test]
fn whatever_keeps_an_application_from_being_made_closes_the_path_and_is_named() {
    let world = world();
    let is_closed = |reason: &str| {
        world.has(
            "AccessPolicy",
            "admin",
            &[&format!("Programmed=False/{reason}")],
        );
        world.serves(&[(APP, "a"), (ADMIN, "503")]);
    };
    world.cloudflare.state(|state| state.zero_trust.team = None);
    world.up_with(objects(Plane::Direct), OFTEN);
    is_closed("AccessNotEnabled");

    world.cloudflare.state(|state| {
        state.zero_trust.team = Some(TEAM.into());
        state.tokens.insert(
            TOKEN.into(),
            Token {
                access: Access::Read,
                ..Token::default()
            },
        );
    });
    is_closed("Forbidden");

    let filler = |number| json!({"id": format!("theirs-{number}"), "domain": format!("{number}.example.com")});
    world
        .cloudflare
        .state(|state| state.zero_trust.applications.extend((0..500).map(filler)));
    world.cloudflare.add_token(TOKEN, Token::default());
    is_closed("QuotaExceeded");

    let theirs = json!({"id": "theirs", "name": "by hand", "domain": "*.example.com"});
    world
        .cloudflare
        .state(|state| state.zero_trust.applications = vec![theirs]);
    is_closed("ApplicationConflict");

    world
        .cloudflare
        .state(|state| state.zero_trust.applications.clear());
    is_guarded(&world, TUNNEL, ADMIN);
    world.cluster.apply([policy(
        json!({"allow": {"emails": null, "groups": ["nobody"]}}),
    )]);
    is_closed("NotFound");
    assert_never_open(&world);
    assert_eq!(world.cloudflare.count("", "/access/apps/theirs"), 0);
}

fn a_class_without_consent_makes_no_access_call(plane: Plane) {
    let world = world();
    let no_consent = plane
        .config(CLASS, TUNNEL)
        .with(json!({"spec": {"access": null}}));
    world.up(objects(plane).into_iter().skip(1).chain([no_consent]));
    world.has("AccessPolicy", "admin", &["Accepted=False/NotAllowed"]);
    world.serves(&[(APP, "a"), (ADMIN, "503")]);
    world.barrier();
    assert_eq!(world.cloudflare.count("", "/access/"), 0);
}

fn a_restart_during_an_outage_changes_nothing_that_works(plane: Plane) {
    let (world, daemon) = protected(plane, &[]);
    world.retire(&daemon);
    world
        .cloudflare
        .inject(|call| call.is("", "/access/").then(|| Fault::html(502)));
    world.cluster.apply([site("new")]);
    world.start(&[]);
    world.serves(&[("new.example.com/", "a"), (ADMIN, "b")]);
    world.barrier();
    is_guarded(&world, TUNNEL, ADMIN);
    world.has("AccessPolicy", "admin", IN_FORCE);
}

#[test]
fn a_daemon_that_is_killed_after_any_write_is_carried_on_without_a_duplicate() {
    let world = world();
    world
        .cluster
        .apply(World::base().into_iter().chain(objects(Plane::Direct)));
    for write in ["/access/policies", "/access/tags", "/access/apps"] {
        world
            .cloudflare
            .inject(move |call| call.is("POST", write).then_some(Fault::LandLate));
        let daemon = world.start(&[]);
        until("the write is sent", || {
            world
                .cloudflare
                .calls()
                .iter()
                .any(|call| call.is("POST", write))
        });
        daemon.kill();
        until("the write lands", || world.cloudflare.land_late_calls() > 0);
    }
    world.cloudflare.heal();
    world.start(&[]);
    is_guarded(&world, TUNNEL, ADMIN);
    until("there is one of each", || {
        let all = world.cloudflare.zero_trust();
        (all.applications.len(), all.policies.len()) == (1, 1)
    });
    assert_never_open(&world);
}

fn a_move_renames_the_application_and_keeps_its_audience(plane: Plane) {
    let (world, _) = protected(plane, &[]);
    let before = is_guarded(&world, TUNNEL, ADMIN);
    world
        .cloudflare
        .add_tunnel(Tunnel::new(OTHER_TUNNEL, "other"));
    world.cluster.apply([plane.config(CLASS, OTHER_TUNNEL)]);
    assert_eq!(
        is_guarded(&world, OTHER_TUNNEL, ADMIN)["aud"],
        before["aud"]
    );
    world.barrier();
    world.assert_reaches(&[(APP, "a"), (ADMIN, "b behind a guard")]);

    world.roll_out(&connector(OTHER_TUNNEL));
    records_are(&world, &[(APP, OTHER_TUNNEL)]);
    world.assert_reaches(&[(APP, "a"), (ADMIN, "b behind a guard")]);
    until("nothing is named after the old tunnel", || {
        !format!("{:?}", world.cloudflare.zero_trust()).contains(TUNNEL)
    });
    assert_never_closed(&world, OTHER_TUNNEL, 0);
    assert_never_open(&world);
}

fn a_move_that_the_quota_has_no_room_for_closes_nothing(plane: Plane) {
    let (world, _) = protected(plane, &[]);
    world.cloudflare.state(|state| state.zero_trust.quota = 1);
    world
        .cloudflare
        .add_tunnel(Tunnel::new(OTHER_TUNNEL, "other"));
    world.cluster.apply([plane.config(CLASS, OTHER_TUNNEL)]);
    until("a second policy is refused", || {
        world.cloudflare.calls().iter().any(|call| {
            call.path.ends_with("/access/policies") && call.status.is_some_and(|it| it >= 400)
        })
    });
    world.cluster.apply([site("later")]);
    world.tunnel_serves(OTHER_TUNNEL, &[("later.example.com", "a")]);
    is_guarded(&world, OTHER_TUNNEL, ADMIN);
}

#[test]
fn a_domain_whose_writes_keep_failing_holds_up_no_other() {
    let world = world();
    world.cloudflare.inject(|call| {
        (call.body["domain"] == ADMIN).then(|| Fault::error(500, 10001, "internal error"))
    });
    world.up(objects(Plane::Direct)
        .into_iter()
        .chain([site("later"), access_policy("later")]));
    is_guarded(&world, TUNNEL, "later.example.com");
    world.serves(&[(ADMIN, "503")]);
}

fn a_public_path_closes_when_someone_puts_a_login_above_it(plane: Plane) {
    let world = world();
    let public = policy(json!({"allow": null, "public": true}));
    world.up_with([plane.config(CLASS, TUNNEL), admin(), public], OFTEN);
    world.serves(&[(ADMIN, "b")]);
    let theirs = json!({"id": "theirs", "name": "by hand", "domain": APP});
    world
        .cloudflare
        .state(|state| state.zero_trust.applications.push(theirs));
    world.has(
        "AccessPolicy",
        "admin",
        &["Programmed=False/ApplicationConflict"],
    );
    world.serves(&[(ADMIN, "503")]);
    until("only their application is left", || {
        let applications = world.cloudflare.zero_trust().applications;
        applications.iter().map(|it| text(&it["id"])).eq(["theirs"])
    });
}

fn an_older_route_on_another_tunnel_cannot_close_a_login(plane: Plane) {
    let world = world();
    let rival = |hostname| {
        route("ancient/rival", hostname, [rule("b", "/admin")]).with(parent("infra/second"))
    };
    let tenant = [
        namespace("ancient"),
        service("ancient/b"),
        rival("own.example.com"),
    ];
    world.up(tenant
        .into_iter()
        .chain(plane.another_tunnel(&world, "second", OTHER_TUNNEL))
        .chain(objects(plane)));
    world.roll_out(&connector(TUNNEL));
    let application = is_guarded(&world, TUNNEL, ADMIN);
    world.has("HTTPRoute", "admin", &["tunnelgate.dev/DNSReady=True"]);

    world.cluster.apply([rival(APP)]);
    world.tunnel_serves(OTHER_TUNNEL, &[("own.example.com/admin", "404")]);
    world.barrier();
    assert_eq!(is_guarded(&world, TUNNEL, ADMIN), application);
}

fn a_second_hostname_is_closed_by_itself_until_it_has_an_application(plane: Plane) {
    let (world, _) = protected(plane, &[]);
    let writes = world.answers_so_far(TUNNEL, ADMIN).len();
    world
        .cluster
        .apply([admin().with(json!({"spec": {"hostnames": [APP, "app.example.net"]}}))]);
    world.has("AccessPolicy", "admin", &["Programmed=False/Refused"]);
    world.serves(&[("app.example.net/admin", "503")]);
    assert_never_closed(&world, TUNNEL, writes);
}

fn a_daemon_that_may_not_see_policies_publishes_nothing_new(plane: Plane) {
    let (world, daemon) = protected(plane, &[]);
    world.retire(&daemon);
    world.cluster.apply([access_policy("new"), site("new")]);
    world.start_without(&["accesspolicies"], &[]);
    world.has("Gateway", GATEWAY, &["Programmed=False/Frozen"]);
    world.barrier();
    world.serves(&[(ADMIN, "b"), ("new.example.com/", "404")]);

    world.cluster.apply(rbac::all_but(&[]));
    is_guarded(&world, TUNNEL, "new.example.com");
}

#[test]
fn a_hundred_protected_routes_take_a_quarter_of_the_rate_limit_at_most() {
    let world = world();
    let names = || (0..100).map(|number| format!("site-{number}"));
    let routes = names().flat_map(|name| [access_policy(&name), site(&name)]);
    let bare = json!({"spec": {"dns": null, "cloudflared": {"enabled": false}}});
    world.up(routes.chain([Plane::Direct.config(CLASS, TUNNEL).with(bare)]));
    for name in names() {
        world.has("AccessPolicy", &name, IN_FORCE);
    }
    let all = world.cloudflare.zero_trust();
    assert_eq!((all.applications.len(), all.policies.len()), (100, 1));
    let calls = world.cloudflare.count("", "");
    println!("{calls} calls");
    assert!(calls <= 300, "{calls} calls");
}

#[test]
fn a_round_of_writes_ends_when_they_are_no_longer_wanted() {
    let world = world();
    let bare = json!({"spec": {"dns": null, "cloudflared": {"enabled": false}}});
    let names = ["one", "two", "three"];
    let routes = names
        .into_iter()
        .flat_map(|name| [access_policy(name), site(name)]);
    world
        .cloudflare
        .fail("POST", "/access/apps", 1, Fault::Hang);
    world.up(routes.chain([Plane::Direct.config(CLASS, TUNNEL).with(bare)]));
    until("the first application is sent", || {
        world.cloudflare.count("POST", "/access/apps") == 1
    });

    for name in names {
        world.cluster.delete("HTTPRoute", name);
    }
    world.status_barrier();
    world.cloudflare.heal();
    world.barrier();
    assert_eq!(world.cloudflare.count("POST", "/access/apps"), 1);
}

#[test]
fn the_api_server_refuses_a_policy_that_makes_no_sense() {
    let world = world();
    for spec in [
        json!({"allow": null}),
        json!({"allow": {"emails": null}}),
        json!({"public": true}),
        json!({"allow": {"emails": ["example.com"]}}),
        json!({"sessionDuration": "a day"}),
        json!({"targetRefs": []}),
        json!({"targetRefs": [{"group": "", "kind": "Service", "name": "a"}]}),
        json!({"targetRefs": [{"group": "gateway.networking.k8s.io", "kind": "Ingress", "name": "a"}]}),
    ] {
        assert!(
            world.cluster.try_apply(&policy(spec.clone())).is_err(),
            "{spec}"
        );
    }
    world
        .cluster
        .apply([policy(json!({"allow": null, "public": true}))]);
}

on_both_planes!(
    a_policy_admits_people_machines_and_what_it_borrows_and_then_is_quiet,
    a_route_that_names_its_policy_is_closed_without_it_and_one_that_does_not_is_opened,
    an_edit_keeps_the_audience_and_closes_nothing,
    what_is_edited_or_deleted_by_hand_is_restored,
    a_class_without_consent_makes_no_access_call,
    a_restart_during_an_outage_changes_nothing_that_works,
    a_move_renames_the_application_and_keeps_its_audience,
    a_move_that_the_quota_has_no_room_for_closes_nothing,
    a_public_path_closes_when_someone_puts_a_login_above_it,
    an_older_route_on_another_tunnel_cannot_close_a_login,
    a_second_hostname_is_closed_by_itself_until_it_has_an_application,
    a_daemon_that_may_not_see_policies_publishes_nothing_new,
);
