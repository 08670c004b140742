//! Runs a scenario once on each data plane.

use serde_json::{Value, json};
use testbed::{
    World,
    cloudflare::{ACCOUNT, Tunnel},
    objects::*,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Plane {
    Direct,
    Proxy,
}

impl Plane {
    /// The change that puts a GatewayClassConfig on this plane, for [`With::with`].
    pub fn setting(self) -> Value {
        let mode = match self {
            Self::Direct => "Never",
            Self::Proxy => "Always",
        };
        json!({"spec": {"proxy": {"mode": mode, "image": "example.com/tunnelgate:test"}}})
    }

    /// A GatewayClassConfig with a connector, DNS and Access.
    pub fn config(self, class: &str, tunnel: &str) -> Value {
        let on = json!({"enabled": true});
        let spec = json!({"accountId": ACCOUNT, "tunnelID": tunnel, "cloudflared": on, "dns": on, "access": on});
        class_config(class, spec).with(self.setting())
    }

    /// Adds a tunnel, and returns a class for it with the Gateway `infra/<name>`.
    pub fn another_tunnel(self, world: &World, name: &str, tunnel: &str) -> [Value; 3] {
        world.cloudflare.add_tunnel(Tunnel::new(tunnel, name));
        let gateway = gateway(&format!("infra/{name}"), name);
        [self.config(name, tunnel), class(name), gateway]
    }
}

/// Makes two tests of each function that takes a [`Plane`]: `direct::<name>` and `proxy::<name>`.
macro_rules! on_both_planes {
    ($($scenario:ident),+ $(,)?) => {
        mod direct {
            $(#[test]
            fn $scenario() {
                super::$scenario($crate::both_planes::Plane::Direct);
            })+
        }

        mod proxy {
            $(#[test]
            fn $scenario() {
                super::$scenario($crate::both_planes::Plane::Proxy);
            })+
        }
    };
}

pub(crate) use on_both_planes;
