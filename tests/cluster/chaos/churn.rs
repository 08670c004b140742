//! The cluster's objects, and the random changes that users make to them.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};
use testbed::{
    World,
    cloudflare::{ACCOUNT, TUNNEL, Tunnel},
    objects::*,
};

use super::{cast, continuity::Continuity, logins};
use crate::both_planes::Plane;

/// The name of the class that provisions tunnels, and their prefix.
pub const PROVISIONING: &str = "own";
/// The first two are never deleted, so that both kinds of tunnel carry a route through the whole run.
const GATEWAYS: [(&str, &str); 6] = [
    (GATEWAY, CLASS),
    ("infra/lasting", PROVISIONING),
    ("infra/side", CLASS),
    ("infra/red", PROVISIONING),
    ("infra/green", PROVISIONING),
    ("infra/blue", PROVISIONING),
];
/// The class that moves between [`SPARE_TUNNELS`], and is paused now and then.
pub const SPARE: &str = "spare";
pub const SPARE_TUNNELS: [&str; 2] = [
    "33333333-3333-4333-8333-333333333333",
    "44444444-4444-4444-8444-444444444444",
];
pub const CLASSES: [&str; 3] = [CLASS, PROVISIONING, SPARE];
/// Gateways that move between the classes, and are never deleted.
pub const MOVING_GATEWAYS: [&str; 2] = ["infra/east", "infra/west"];
/// The Gateways that are never deleted, between which routes move.
const DESTINATIONS: [&str; 4] = [
    GATEWAYS[0].0,
    GATEWAYS[1].0,
    MOVING_GATEWAYS[0],
    MOVING_GATEWAYS[1],
];
/// Someone else's hostname on [`TUNNEL`].
pub const UNMANAGED: &str = "legacy.example.com";
const LASTING: usize = cast::LASTING.len();
const ROUTES: usize = 12;
const SERVICES: usize = 5;
const HOSTNAMES: usize = 8;

pub fn unmanaged_rule() -> Value {
    json!({"hostname": UNMANAGED, "service": "http://legacy:8080"})
}

/// Without `adopt`, a leader that dies between a new tunnel's first rules and the Gateway's `Adopted`
/// condition leaves a tunnel that its successor takes for an earlier cluster's, and keeps.
fn config(class: &str, spare_tunnel: &str) -> Value {
    let own = match class {
        PROVISIONING => json!({"provision": {"namePrefix": PROVISIONING}, "adopt": true}),
        SPARE => json!({"tunnelID": spare_tunnel, "adopt": true}),
        _ => json!({"tunnelID": TUNNEL, "unmanagedHostnames": [UNMANAGED]}),
    };
    let dns = json!({"enabled": true, "takeOver": [cast::hostname(cast::HANDED_OVER)]});
    let usual = json!({"accountId": ACCOUNT, "dns": dns, "access": {"enabled": true}, "cloudflared": {"enabled": true}});
    class_config(class, usual.with(own))
}

pub struct Churn<'a> {
    world: &'a World,
    continuity: Continuity,
    rng: Rng,
    /// The plane that each class starts on, and spends most of the run on.
    home: Plane,
    planes: BTreeMap<&'static str, Plane>,
    spare_tunnel: &'static str,
    /// How often each Gateway has been created.
    pub creations: BTreeMap<&'static str, usize>,
}

fn all_gateways() -> impl Iterator<Item = &'static str> {
    GATEWAYS
        .into_iter()
        .map(|(id, _)| id)
        .chain(MOVING_GATEWAYS)
}

impl<'a> Churn<'a> {
    pub fn new(world: &'a World, continuity: Continuity, home: Plane, rng: Rng) -> Self {
        for id in SPARE_TUNNELS {
            world.cloudflare.add_tunnel(Tunnel::new(id, id));
        }
        let rules = json!([unmanaged_rule(), {"service": "http_status:404"}]);
        world
            .cloudflare
            .set_config(TUNNEL, json!({"ingress": rules}));
        let mut churn = Self {
            world,
            continuity,
            rng,
            home,
            planes: CLASSES.map(|class| (class, home)).into(),
            spare_tunnel: SPARE_TUNNELS[0],
            creations: all_gateways().map(|id| (id, 1)).collect(),
        };
        churn.add_gateways();
        churn.add_routes();
        churn.settle();
        churn
    }

    fn add_gateways(&self) {
        let cluster = &self.world.cluster;
        cluster.apply(World::base());
        CLASSES.iter().for_each(|class| self.apply_config(class));
        cluster.apply(CLASSES.map(class));
        cluster.apply(MOVING_GATEWAYS.map(|id| gateway(id, SPARE)));
        cluster.apply(GATEWAYS.map(|(id, class)| gateway(id, class)));
        cluster.apply([
            logins::staff_policy("ops@example.com"),
            gateway(logins::STAFF, CLASS),
        ]);
    }

    fn add_routes(&mut self) {
        let cluster = &self.world.cluster;
        cluster.apply((0..SERVICES).map(|n| service(&format!("service-{n}"))));
        cast::give_record_away(self.world, "192.0.2.9");
        cluster.apply([
            service(logins::VAULT),
            logins::office_policy("203.0.113.0/24"),
            logins::preview(logins::PREVIEWS[0]),
            cast::route_of(cast::HANDED_OVER, GATEWAY),
            cast::route_of(cast::STAMPED, GATEWAY),
        ]);
        let names = cast::LASTING.into_iter().chain(cast::movers());
        let places = DESTINATIONS.into_iter().cycle();
        cluster.apply(
            names
                .zip(places)
                .map(|(name, place)| cast::route_of(name, place)),
        );
        cluster.apply(cast::MOVING_GUARDED.map(logins::sound_policy));
        cluster.apply([access_policy(cast::FICKLE[0])]);
        cluster.apply((0..ROUTES).map(|n| self.random_route(&format!("route-{n}"))));
        for name in logins::NAMES {
            self.move_protected(name);
        }
        cluster.apply(edited_policies().iter().map(|it| logins::sound_policy(it)));
    }

    /// Each route has a path of its own, so that none takes another's requests where they share a hostname.
    fn random_route(&mut self, name: &str) -> Value {
        let hostname = match self.rng.usize(..HOSTNAMES) {
            0 => "taken.example.com".to_owned(),
            n => format!("site-{n}.example.{}", ["com", "org"][n % 2]),
        };
        let backend = rule(
            &format!("service-{}", self.rng.usize(..SERVICES)),
            &format!("/{name}"),
        );
        route(name, &hostname, [backend]).with(parent(self.pick(GATEWAYS).0))
    }

    /// Makes one change, and says which.
    pub fn change(&mut self) -> String {
        match self.rng.usize(..59) {
            0..8 => self.edit_route(),
            8..10 => {
                let route = format!("route-{}", self.rng.usize(..ROUTES));
                self.delete("HTTPRoute", &route);
                format!("deleting {route}")
            }
            10..12 => {
                let name = format!("service-{}", self.rng.usize(..SERVICES));
                self.toggle(service(&name))
            }
            12..15 => self.toggle_gateway(),
            15..19 => self.edit_listener(),
            19..28 => self.move_route(),
            28..32 => self.move_guarded_path(),
            32..35 => self.move_gateway(),
            35 => self.move_class(),
            36..39 => self.change_plane(),
            39..41 => {
                let name = self.pick(logins::NAMES);
                self.move_protected(name)
            }
            41 => {
                let name = self.pick(logins::NAMES);
                self.delete("HTTPRoute", name);
                format!("deleting {name}")
            }
            42..46 => {
                let name = self.pick(edited_policies());
                let policy = logins::random_policy(&name, &mut self.rng);
                self.world.cluster.apply([policy]);
                format!("editing the policy {name}")
            }
            46..48 => {
                let name = self.pick(edited_policies());
                self.delete("AccessPolicy", &name);
                format!("deleting the policy {name}")
            }
            48..51 => {
                let name = self.pick(logins::PREVIEWS);
                self.toggle(logins::preview(name))
            }
            55..59 => {
                let range = self.pick(["203.0.113.0/24", "203.0.113.0/24", "not a range"]);
                self.toggle(logins::office_policy(range))
            }
            51..53 => {
                let email = format!("{}@example.com", self.rng.usize(..3));
                self.world.cluster.apply([logins::staff_policy(&email)]);
                "editing the Gateway's policy".to_owned()
            }
            _ => {
                let name = self.pick(cast::FICKLE);
                self.toggle(access_policy(name))
            }
        }
    }

    fn edit_route(&mut self) -> String {
        let name = format!("route-{}", self.rng.usize(..ROUTES));
        self.continuity.release("HTTPRoute", &name);
        self.world.cluster.apply([self.random_route(&name)]);
        format!("editing {name}")
    }

    fn toggle_gateway(&mut self) -> String {
        let (id, class) = GATEWAYS[self.rng.usize(LASTING..GATEWAYS.len())];
        if self.delete("Gateway", id) {
            return format!("deleting {id}");
        }
        self.world.cluster.apply([gateway(id, class)]);
        *self.creations.entry(id).or_default() += 1;
        format!("creating {id}")
    }

    /// Only the routes that name the listener can tell.
    fn edit_listener(&mut self) -> String {
        let (id, name) = (self.pick(DESTINATIONS), self.pick(["http", "renamed"]));
        let port = self.rng.u16(80..90);
        self.set_listener(id, json!({"name": name, "port": port}));
        format!("naming the listener of {id} {name}")
    }

    fn set_listener(&self, id: &str, change: Value) {
        let listener = gateway(id, CLASS)["spec"]["listeners"][0]
            .take()
            .with(change);
        let class = self.world.exists("Gateway", id)["spec"]["gatewayClassName"].take();
        let edited = gateway(id, text(&class)).with(json!({"spec": {"listeners": [listener]}}));
        self.world.cluster.apply([edited]);
    }

    /// There are few places to go, so many a move is a move back.
    fn move_route(&mut self) -> String {
        let (name, place) = (self.pick(cast::movers()), self.pick(DESTINATIONS));
        self.world.cluster.apply([cast::route_of(name, place)]);
        format!("moving {name} to {place}")
    }

    fn move_guarded_path(&mut self) -> String {
        let (name, place) = (self.pick(cast::SPLIT), self.pick(DESTINATIONS));
        self.world.cluster.apply([cast::admin_route(name, place)]);
        format!("moving /admin of {name} to {place}")
    }

    fn move_protected(&mut self, name: &str) -> String {
        let place = self.pick(all_gateways());
        let route = logins::random_route(name, place, &mut self.rng);
        self.world.cluster.apply([route]);
        format!("putting {name} on {place}")
    }

    fn move_gateway(&mut self) -> String {
        let (id, class) = (self.pick(MOVING_GATEWAYS), self.pick(CLASSES));
        self.world.cluster.apply([gateway(id, class)]);
        format!("moving {id} to the class {class}")
    }

    fn move_class(&mut self) -> String {
        self.spare_tunnel = self.pick(SPARE_TUNNELS);
        self.apply_config(SPARE);
        format!("moving the class {SPARE} to {}", self.spare_tunnel)
    }

    fn change_plane(&mut self) -> String {
        let class = self.pick(CLASSES);
        let plane = self.pick([self.home, Plane::Direct, Plane::Proxy]);
        if plane == Plane::Direct {
            self.continuity.release("Plane", class);
        }
        self.planes.insert(class, plane);
        self.apply_config(class);
        format!("putting the class {class} on {plane:?}")
    }

    /// Undoes what `render` cannot judge: a group that does not exist, and a path that is apart from its record.
    pub fn settle(&self) {
        let cluster = &self.world.cluster;
        for policy in cluster.list("AccessPolicy") {
            if policy["spec"]["allow"]["groups"].is_array() {
                cluster.apply([logins::sound_policy(text(&policy["metadata"]["name"]))]);
            }
        }
        for id in DESTINATIONS {
            self.set_listener(id, json!({}));
        }
        for name in cast::SPLIT {
            let open = self.world.exists("HTTPRoute", name);
            let place = format!("infra/{}", text(&open["spec"]["parentRefs"][0]["name"]));
            cluster.apply([cast::admin_route(name, &place)]);
        }
    }

    pub fn apply_config(&self, class: &str) {
        let config = config(class, self.spare_tunnel).with(self.planes[class].setting());
        self.world.cluster.apply([config]);
    }

    pub fn delete_gateways(&self) {
        for id in all_gateways().chain([logins::STAFF]) {
            self.delete("Gateway", id);
        }
    }

    fn toggle(&self, object: Value) -> String {
        let (kind, id) = (text(&object["kind"]), id(&object));
        if self.delete(kind, &id) {
            return format!("deleting {kind} {id}");
        }
        self.world.cluster.apply([object.clone()]);
        format!("creating {kind} {id}")
    }

    /// Returns whether there was such an object. What rests on it ends either way, as its caller may create it.
    fn delete(&self, kind: &str, id: &str) -> bool {
        self.continuity.release(kind, id);
        let found = self.world.cluster.get(kind, id);
        if found
            .as_ref()
            .is_some_and(|object| object["metadata"]["deletionTimestamp"].is_null())
        {
            self.world.cluster.delete(kind, id);
        }
        found.is_some()
    }

    fn pick<T>(&mut self, choices: impl IntoIterator<Item = T>) -> T {
        self.rng.choice(Vec::from_iter(choices)).unwrap()
    }
}

fn edited_policies() -> Vec<String> {
    let whole = logins::NAMES.map(String::from);
    [whole, cast::SPLIT.map(cast::admin_name)].concat()
}
