//! The cluster's objects, and the random changes that users make to them.

use std::{collections::BTreeMap, time::Instant};

use fastrand::Rng;
use serde_json::{Value, json};
use testbed::{
    World,
    cloudflare::{ACCOUNT, TUNNEL, Tunnel},
    objects::*,
};

use super::logins;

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
/// Routes that move between the Gateways that are never deleted, each with a hostname of its own.
const MOVING_ROUTES: [&str; 4] = ["moving-0", "moving-1", "moving-2", "moving-3"];
const DESTINATIONS: [&str; 4] = [
    GATEWAYS[0].0,
    GATEWAYS[1].0,
    MOVING_GATEWAYS[0],
    MOVING_GATEWAYS[1],
];
/// Someone else's hostname on [`TUNNEL`].
pub const UNMANAGED: &str = "legacy.example.com";
const LASTING: usize = 2;
const ROUTES: usize = 20;
const SERVICES: usize = 5;
const HOSTNAMES: usize = 12;

/// When each object was first changed, by kind and id.
pub type Touched = BTreeMap<(&'static str, String), Instant>;

/// The hostnames that are wanted from start to end, and always go to the Service `a`.
pub fn lasting_hostnames() -> Vec<String> {
    let names = ["lasting-0", "lasting-1"].into_iter().chain(MOVING_ROUTES);
    names.map(|name| format!("{name}.example.com")).collect()
}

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
    let usual = json!({"accountId": ACCOUNT, "dns": {"enabled": true}, "access": {"enabled": true}, "cloudflared": {"enabled": true}});
    class_config(class, usual.with(own))
}

pub struct Churn<'a> {
    world: &'a World,
    rng: Rng,
    touched: Touched,
    spare_tunnel: &'static str,
    /// How often each Gateway has been created.
    pub creations: BTreeMap<&'static str, usize>,
}

impl<'a> Churn<'a> {
    pub fn new(world: &'a World, rng: Rng) -> Self {
        for id in SPARE_TUNNELS {
            world.cloudflare.add_tunnel(Tunnel::new(id, id));
        }
        let rules = json!([unmanaged_rule(), {"service": "http_status:404"}]);
        world
            .cloudflare
            .set_config(TUNNEL, json!({"ingress": rules}));
        world.cluster.apply(World::base());
        world
            .cluster
            .apply(CLASSES.map(|class| config(class, SPARE_TUNNELS[0])));
        world.cluster.apply(CLASSES.map(class));
        world
            .cluster
            .apply(MOVING_GATEWAYS.map(|id| gateway(id, SPARE)));
        for (name, destination) in MOVING_ROUTES.into_iter().zip(DESTINATIONS) {
            world.cluster.apply([site(name).with(parent(destination))]);
        }
        world
            .cluster
            .apply(GATEWAYS.map(|(id, class)| gateway(id, class)));
        world
            .cluster
            .apply((0..SERVICES).map(|n| service(&format!("service-{n}"))));
        for (n, (gateway, _)) in GATEWAYS[..LASTING].iter().enumerate() {
            let name = format!("lasting-{n}");
            world.cluster.apply([
                route(&name, &format!("{name}.example.com"), [rule("a", "/")])
                    .with(parent(gateway)),
            ]);
        }
        let mut churn = Self {
            world,
            rng,
            touched: Touched::new(),
            creations: GATEWAYS
                .iter()
                .map(|(id, _)| *id)
                .chain(MOVING_GATEWAYS)
                .map(|id| (id, 1))
                .collect(),
            spare_tunnel: SPARE_TUNNELS[0],
        };
        world
            .cluster
            .apply((0..ROUTES).map(|n| churn.random_route(&format!("route-{n}"))));
        world.cluster.apply([service(logins::VAULT)]);
        for name in logins::NAMES {
            churn.protect(name);
            churn.move_protected(name);
        }
        churn.mend_policies();
        churn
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
        route(name, &hostname, [backend]).with(parent(GATEWAYS[self.rng.usize(..GATEWAYS.len())].0))
    }

    pub fn change(&mut self) {
        let route = format!("route-{}", self.rng.usize(..ROUTES));
        let protected = logins::NAMES[self.rng.usize(..logins::NAMES.len())];
        match self.rng.usize(..38) {
            0..11 => {
                let edited = self.random_route(&route);
                self.touch("HTTPRoute", &route);
                self.world.cluster.apply([edited]);
            }
            11..13 => drop(self.delete("HTTPRoute", &route)),
            13..15 => {
                let name = format!("service-{}", self.rng.usize(..SERVICES));
                if !self.delete("Service", &name) {
                    self.world.cluster.apply([service(&name)]);
                }
            }
            // An edit that leaves the Gateway's routes as valid as they were.
            15 => {
                let (id, class) = GATEWAYS[self.rng.usize(..LASTING)];
                let mut edited = gateway(id, class);
                edited["spec"]["listeners"][0]["port"] = self.rng.u16(80..90).into();
                self.world.cluster.apply([edited]);
            }
            // There are few places to go, so many a move is a move back.
            16..20 => {
                let name = MOVING_ROUTES[self.rng.usize(..MOVING_ROUTES.len())];
                let destination = DESTINATIONS[self.rng.usize(..DESTINATIONS.len())];
                self.touch("HTTPRoute", name);
                self.world
                    .cluster
                    .apply([site(name).with(parent(destination))]);
            }
            20..23 => {
                let id = MOVING_GATEWAYS[self.rng.usize(..MOVING_GATEWAYS.len())];
                let class = CLASSES[self.rng.usize(..CLASSES.len())];
                self.touch("Gateway", id);
                self.world.cluster.apply([gateway(id, class)]);
            }
            23 => {
                self.spare_tunnel = SPARE_TUNNELS[self.rng.usize(..SPARE_TUNNELS.len())];
                for id in MOVING_GATEWAYS {
                    self.touch("Gateway", id);
                }
                self.apply_config(SPARE);
            }
            28..32 => self.move_protected(protected),
            32..35 => self.protect(protected),
            35..37 => drop(self.delete("AccessPolicy", protected)),
            37 => drop(self.delete("HTTPRoute", protected)),
            _ => {
                let (id, class) = GATEWAYS[self.rng.usize(LASTING..GATEWAYS.len())];
                if !self.delete("Gateway", id) {
                    self.world.cluster.apply([gateway(id, class)]);
                    *self.creations.entry(id).or_default() += 1;
                }
            }
        }
    }

    fn move_protected(&mut self, name: &str) {
        let gateways: Vec<&str> = GATEWAYS
            .iter()
            .map(|(id, _)| *id)
            .chain(MOVING_GATEWAYS)
            .collect();
        let gateway = gateways[self.rng.usize(..gateways.len())];
        self.world
            .cluster
            .apply([logins::random_route(name, gateway, &mut self.rng)]);
    }

    fn protect(&mut self, name: &str) {
        self.world
            .cluster
            .apply([logins::random_policy(name, &mut self.rng)]);
    }

    /// `render` cannot know that a group does not exist, so none is named in a calm.
    pub fn mend_policies(&self) {
        for policy in self
            .world
            .cluster
            .list("AccessPolicy")
            .iter()
            .filter(|it| it["spec"]["allow"]["groups"].is_array())
        {
            self.world.cluster.apply([logins::policy(
                text(&policy["metadata"]["name"]),
                json!({"emails": ["ops@example.com"]}),
            )]);
        }
    }

    pub fn apply_config(&self, class: &str) {
        self.world.cluster.apply([config(class, self.spare_tunnel)]);
    }

    /// Returns whether there was such an object.
    fn delete(&mut self, kind: &'static str, id: &str) -> bool {
        self.touch(kind, id);
        let found = self.world.cluster.get(kind, id);
        if found
            .as_ref()
            .is_some_and(|object| object["metadata"]["deletionTimestamp"].is_null())
        {
            self.world.cluster.delete(kind, id);
        }
        found.is_some()
    }

    fn touch(&mut self, kind: &'static str, id: &str) {
        self.touched
            .entry((kind, id.into()))
            .or_insert_with(Instant::now);
    }

    pub fn take_touched(&mut self) -> Touched {
        std::mem::take(&mut self.touched)
    }

    pub fn delete_gateways(&mut self) {
        for id in GATEWAYS.iter().map(|(id, _)| *id).chain(MOVING_GATEWAYS) {
            self.delete("Gateway", id);
        }
    }
}
