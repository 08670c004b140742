//! Logins as a browser and a team need them: one application for a hostname, and edits that lose nothing.

use serde_json::{Value, json};
use testbed::{
    World,
    cloudflare::{Fault, TUNNEL, ZONE},
    objects::*,
    until,
    way::End,
};

use crate::{
    access::{
        ADMIN, APP, IN_FORCE, OFTEN, admitted, assert_never_closed, assert_never_open, is_guarded,
        objects, policy, protected,
    },
    both_planes::{Plane, on_both_planes},
    connector::connector,
    world,
};

fn emails(all: &[&str]) -> Value {
    policy(json!({"allow": {"emails": all}}))
}

fn on_prefixes(prefixes: &[&str]) -> Value {
    route(
        "admin",
        APP,
        prefixes.iter().map(|prefix| rule("b", prefix)),
    )
}

#[track_caller]
fn destinations_are(world: &World, expected: &[&str]) {
    let paths = |application: &Value| {
        let uris = items(&application["destinations"]).iter();
        Vec::from_iter(uris.map(|it| text(&it["uri"]).trim_start_matches(APP))).join(" ")
    };
    until("the applications have their destinations", || {
        let mut found =
            Vec::from_iter(world.cloudflare.zero_trust().applications.iter().map(paths));
        found.sort();
        (found == expected)
            .then_some(())
            .ok_or(format!("{found:?}"))
    });
}

fn a_policy_has_one_application_on_a_hostname_until_it_has_six_prefixes(plane: Plane) {
    let world = world();
    world.up([
        plane.config(CLASS, TUNNEL),
        access_policy("admin"),
        on_prefixes(&["/admin", "/api", "/api/v2"]),
    ]);
    world.roll_out(&connector(TUNNEL));
    destinations_are(&world, &["/admin /api"]);
    let first = is_guarded(&world, TUNNEL, ADMIN);
    let writes = world.answers_so_far(TUNNEL, ADMIN).len();

    world
        .cluster
        .apply([on_prefixes(&["/a", "/admin", "/api", "/b", "/c", "/d"])]);
    destinations_are(&world, &["/a /admin /api /b /c", "/d"]);
    world.has(
        "HTTPRoute",
        "admin",
        &["tunnelgate.dev/Degraded=True/UnsupportedValue"],
    );
    is_guarded(&world, TUNNEL, &format!("{APP}/d"));

    // The rules take the tokens of the application that stays before the other goes.
    world
        .cluster
        .apply([on_prefixes(&["/admin", "/api", "/d"])]);
    destinations_are(&world, &["/admin /api /d"]);
    assert_eq!(
        is_guarded(&world, TUNNEL, &format!("{APP}/d"))["aud"],
        first["aud"]
    );
    assert_never_closed(&world, TUNNEL, writes);
}

fn a_gateways_policy_covers_every_namespace_and_is_not_replaced_from_another(plane: Plane) {
    let world = world();
    let target = json!({"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": "edge"});
    let wide = access_policy("infra/all").with(json!({"spec": {"targetRefs": [target]}}));
    let astray = json!({"spec": {"parentRefs": [{"namespace": "infra", "name": "edge", "sectionName": "typo"}]}});
    world.up([
        plane.config(CLASS, TUNNEL),
        wide.clone(),
        site("refused").with(astray),
    ]);
    world.roll_out(&connector(TUNNEL));
    world.has("AccessPolicy", "infra/all", IN_FORCE);
    world.cluster.apply([on_prefixes(&["/admin"])]);
    world.reaches(&[(ADMIN, "b behind a guard")]);
    destinations_are(&world, &[""]);

    world
        .cluster
        .apply([policy(json!({"allow": null, "public": true}))]);
    world.has("AccessPolicy", "admin", &["Accepted=False/NotAllowed"]);
    world.reaches(&[(ADMIN, "503")]);
    assert_never_open(&world);

    world
        .cluster
        .apply([wide.with(json!({"spec": {"overridable": true}}))]);
    world.reaches(&[(ADMIN, "b")]);
}

#[test]
fn an_edit_keeps_what_was_set_by_hand_and_ends_sessions_only_when_someone_loses_their_place() {
    let (world, _) = protected(Plane::Direct, &[]);
    let of_application = json!({"allowed_idps": ["okta"], "enable_binding_cookie": true});
    let of_policy =
        json!({"require": [{"geo": {"country_code": "DE"}}], "approval_required": true});
    world.cloudflare.state(|state| {
        let all = &mut state.zero_trust;
        all.applications[0] = all.applications[0].clone().with(of_application.clone());
        all.policies[0] = all.policies[0].clone().with(of_policy.clone());
    });
    world
        .cluster
        .apply([emails(&["new@example.com", "ops@example.com"])
            .with(json!({"spec": {"sessionDuration": "1h"}}))]);
    let all = until("the new policy has replaced the old", || {
        Some(world.cloudflare.zero_trust())
            .filter(|all| all.policies.len() == 1 && all.policies[0]["session_duration"] == "1h")
    });
    assert_eq!(
        all.applications[0].clone().with(of_application),
        all.applications[0]
    );
    assert_eq!(all.policies[0].clone().with(of_policy), all.policies[0]);
    assert_eq!(world.cloudflare.count("POST", "/revoke_tokens"), 0);
}

#[test]
fn sessions_are_revoked_though_the_daemon_dies_first() {
    let (world, daemon) = protected(Plane::Direct, &[]);
    world
        .cloudflare
        .inject(|call| call.is("POST", "/revoke_tokens").then(|| Fault::html(502)));
    world.cluster.apply([emails(&["new@example.com"])]);
    until("a revocation fails", || {
        world.cloudflare.count("POST", "/revoke_tokens") > 0
    });
    daemon.kill();
    world.cloudflare.heal();
    world.start(&[]);
    until("one passes", || {
        let calls = world.cloudflare.calls();
        calls
            .iter()
            .any(|call| call.is("POST", "/revoke_tokens") && call.status == Some(200))
    });
}

#[test]
fn an_edit_that_only_widens_closes_nothing_whatever_becomes_of_it() {
    let (world, _) = protected(Plane::Direct, &[]);
    let writes = world.answers_so_far(TUNNEL, ADMIN).len();
    world.cloudflare.inject(|call| {
        call.is("POST", "/access/")
            .then(|| Fault::error(409, 12130, "conflict"))
    });
    world
        .cluster
        .apply([emails(&["new@example.com", "ops@example.com"])]);
    world.has("AccessPolicy", "admin", &["Programmed=False/Refused"]);
    world
        .cluster
        .apply([policy(json!({"allow": {"groups": ["misspelt"]}}))]);
    world.has("AccessPolicy", "admin", &["Programmed=False/NotFound"]);
    world.barrier();
    assert_never_closed(&world, TUNNEL, writes);

    world.cluster.apply([emails(&["new@example.com"])]);
    world.serves(&[(ADMIN, "503")]);
}

#[test]
fn a_restriction_that_names_nothing_closes_the_route() {
    let (world, _) = protected(Plane::Direct, &[]);
    for spec in [
        json!({"require": {"groups": ["misspelt"]}}),
        json!({"identityProviders": ["misspelt"]}),
    ] {
        world.cluster.apply([policy(spec)]);
        world.serves(&[(ADMIN, "503")]);
        world.cluster.apply([access_policy("admin")]);
        is_guarded(&world, TUNNEL, ADMIN);
    }
}

#[test]
fn a_requirement_of_ours_joins_one_that_was_set_by_hand() {
    let (world, _) = protected(Plane::Direct, &[]);
    let country = json!({"geo": {"country_code": "DE"}});
    world
        .cloudflare
        .state(|state| state.zero_trust.policies[0]["require"] = json!([country]));
    for range in ["203.0.113.0/25", "203.0.113.0/24"] {
        world
            .cluster
            .apply([policy(json!({"require": {"addresses": [range]}}))]);
        until("one policy has both", || {
            let all = world.cloudflare.zero_trust().policies;
            all.len() == 1 && all[0]["require"] == json!([{"ip": {"ip": range}}, country])
        });
        world.has("AccessPolicy", "admin", IN_FORCE);
    }
    // The second range only lets more people in.
    assert_eq!(world.cloudflare.count("POST", "/revoke_tokens"), 1);
}

#[test]
fn a_policy_that_was_widened_by_hand_costs_the_sessions() {
    let (world, _) = protected(Plane::Direct, OFTEN);
    world
        .cloudflare
        .state(|state| state.zero_trust.policies[0]["include"] = json!([{"everyone": {}}]));
    until("they are revoked", || {
        world.cloudflare.count("POST", "/revoke_tokens") > 0
    });
    assert_eq!(
        admitted(&world),
        [json!({"allow": [{"email": {"email": "ops@example.com"}}]})]
    );
}

#[test]
fn applications_that_merge_keep_the_restrictions_of_both() {
    let world = world();
    let six = on_prefixes(&["/a", "/admin", "/api", "/b", "/c", "/d"]);
    world.up([
        Plane::Direct.config(CLASS, TUNNEL),
        access_policy("admin"),
        six,
    ]);
    destinations_are(&world, &["/a /admin /api /b /c", "/d"]);
    is_guarded(&world, TUNNEL, &format!("{APP}/d"));
    world.cloudflare.state(|state| {
        let mut all = state.zero_trust.applications.iter_mut();
        let last = all
            .find(|it| items(&it["destinations"]).len() == 1)
            .unwrap();
        last["allowed_idps"] = json!(["okta"]);
    });
    world
        .cluster
        .apply([on_prefixes(&["/admin", "/api", "/d"])]);
    destinations_are(&world, &["/admin /api /d"]);
    assert_eq!(
        is_guarded(&world, TUNNEL, ADMIN)["allowed_idps"],
        json!(["okta"])
    );
}

#[test]
fn a_login_stays_when_a_wider_prefix_cannot_have_one() {
    let world = world();
    world.up([
        Plane::Direct.config(CLASS, TUNNEL),
        access_policy("admin"),
        on_prefixes(&["/admin"]),
    ]);
    let before = is_guarded(&world, TUNNEL, ADMIN);
    let theirs =
        json!({"id": "theirs", "name": "Theirs", "aud": "x", "type": "self_hosted", "domain": APP});
    world
        .cloudflare
        .state(|state| state.zero_trust.applications.push(theirs));
    world.cluster.apply([on_prefixes(&["/admin", "/"])]);
    world.has(
        "AccessPolicy",
        "admin",
        &["Programmed=False/ApplicationConflict"],
    );
    world.barrier();
    assert!(world.cloudflare.zero_trust().applications.contains(&before));
    assert!(matches!(world.answer(TUNNEL, ADMIN), End::Guarded(..)));
}

#[test]
fn a_list_that_hides_an_application_closes_nothing_and_fails_the_check() {
    let (world, daemon) = protected(Plane::Direct, &[]);
    let writes = (
        world.answers_so_far(TUNNEL, ADMIN).len(),
        world.cloudflare.count("POST", "/access/"),
    );
    world.retire(&daemon);
    world
        .cloudflare
        .state(|state| state.zero_trust.hides_applications = true);
    world.start(OFTEN);
    until("it is asked for twice", || {
        world.cloudflare.count("GET", "/access/apps/") >= 2
    });
    world.barrier();
    assert_never_closed(&world, TUNNEL, writes.0);
    assert_eq!(world.cloudflare.count("POST", "/access/"), writes.1);

    let said = world.command().arg("check").output().unwrap().stdout;
    let said = String::from_utf8_lossy(&said);
    assert!(
        said.contains("the list leaves out one that exists"),
        "{said}"
    );
}

#[test]
fn requirements_providers_and_preflights_reach_cloudflare_and_are_taken_back() {
    let world = world();
    world.cloudflare.state(|state| {
        state
            .zero_trust
            .identity_providers
            .push(json!({"id": "i", "name": "Okta"}))
    });
    let spec = json!({"require": {"addresses": ["203.0.113.7/24", "2001:db8::1"]}, "identityProviders": ["Okta"]});
    let cors =
        json!({"filters": [{"type": "CORS", "cors": {"allowOrigins": ["https://a.example.com"]}}]});
    world.up([
        Plane::Proxy.config(CLASS, TUNNEL),
        policy(spec),
        route("admin", APP, [rule("b", "/admin").with(cors)]),
    ]);
    world.roll_out(&connector(TUNNEL));
    let application = is_guarded(&world, TUNNEL, ADMIN);
    assert_eq!(application["allowed_idps"], json!(["i"]));
    assert_eq!(application["options_preflight_bypass"], true);
    let required = || {
        Value::from_iter(
            world
                .cloudflare
                .zero_trust()
                .policies
                .iter()
                .map(|it| it["require"].clone()),
        )
    };
    assert_eq!(
        required(),
        json!([[{"ip": {"ip": "203.0.113.0/24"}}], [{"ip": {"ip": "2001:db8::1/128"}}]])
    );

    world
        .cluster
        .apply([access_policy("admin"), on_prefixes(&["/admin"])]);
    until("all three are gone", || {
        let application = is_guarded(&world, TUNNEL, ADMIN);
        application["allowed_idps"] == json!([])
            && application["options_preflight_bypass"].is_null()
            && required() == json!([[]])
    });
}

#[test]
fn a_service_token_stays_in_use_beside_a_namesake_and_is_reported_once_it_lapses() {
    let world = world();
    world.cloudflare.state(|state| {
        state
            .zero_trust
            .service_tokens
            .push(json!({"id": "old", "name": "ci"}))
    });
    let machines = policy(json!({"allow": {"emails": null, "serviceTokens": ["ci"]}}));
    world.up_with(objects(Plane::Direct).into_iter().chain([machines]), OFTEN);
    is_guarded(&world, TUNNEL, ADMIN);
    world.cloudflare.state(|state| {
        let tokens = &mut state.zero_trust.service_tokens;
        tokens[0]["expires_at"] = "2020-01-01T00:00:00Z".into();
        tokens.insert(0, json!({"id": "new", "name": "ci"}));
    });
    world.has("AccessPolicy", "admin", &["Programmed=False/Invalid"]);
    assert_eq!(
        admitted(&world),
        [json!({"non_identity": [{"service_token": {"token_id": "old"}}]})]
    );
    assert!(matches!(world.answer(TUNNEL, ADMIN), End::Guarded(..)));
}

#[test]
fn someone_elses_site_gets_no_login_until_it_is_to_be_taken_over() {
    let world = world();
    world.cloudflare.add_record(ZONE, "A", APP, "192.0.2.7");
    world.up(objects(Plane::Direct));
    world.roll_out(&connector(TUNNEL));
    world.has(
        "AccessPolicy",
        "admin",
        &["Programmed=False/RecordConflict"],
    );
    assert_eq!(world.cloudflare.count("POST", "/access/apps"), 0);

    world.cluster.patch(
        "GatewayClassConfig",
        CLASS,
        json!({"spec": {"dns": {"takeOver": [APP]}}}),
    );
    world.reaches(&[(APP, "a"), (ADMIN, "b behind a guard")]);
}

on_both_planes!(
    a_policy_has_one_application_on_a_hostname_until_it_has_six_prefixes,
    a_gateways_policy_covers_every_namespace_and_is_not_replaced_from_another,
);
