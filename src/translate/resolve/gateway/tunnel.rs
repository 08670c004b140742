//! Tunnels: which Gateways share each, whose settings it takes, and whether it is paused or frozen.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use super::{
    Gateway, Gateways,
    class::{Class, Classes},
    listener::Listener,
};
use crate::{
    api::{class_config::DeletionPolicy, finding::Problem, identity::TunnelId},
    routing::Hostname,
    translate::{
        connector::{self, Connector, Sidecar},
        desired::{Desired, Hold, Member, Provisioned, Tunnel, TunnelKey},
        memory::Memory,
        options::{Options, ProxyUse},
        plane::{NoProxy, Plane},
        resolve::context::Context,
        settings::{ClassSettings, Safeguards},
    },
};

/// A tunnel that has no rules yet.
pub struct TunnelGroup {
    pub tunnel: Tunnel,
    /// Those of its Gateways that are not being deleted.
    pub listeners: Vec<Rc<Listener>>,
    /// The oldest class that names the tunnel, which supplies what belongs to the tunnel as a whole.
    pub settings: Arc<ClassSettings>,
}

/// Sorted by key.
pub fn group(
    cx: &Context<'_>,
    classes: &Classes,
    gateways: &Gateways,
    memory: &Memory,
) -> Vec<TunnelGroup> {
    let mut members: BTreeMap<TunnelKey, Vec<&Gateway>> = BTreeMap::new();
    for gateway in gateways.values() {
        if let Some(key) = &gateway.tunnel {
            members.entry(key.clone()).or_default().push(gateway);
        }
    }
    for gateway in gateways.values() {
        if let Some(others) = gateway
            .awaited_tunnel()
            .and_then(|key| members.get_mut(&key))
        {
            others.push(gateway);
        }
    }
    let frozen = frozen(gateways);
    let mut groups = Vec::new();
    for (key, members) in members {
        let freeze = key.id().and_then(|id| frozen.get(id)).copied();
        let sharing = Sharing {
            key,
            members,
            classes,
        };
        groups.extend(sharing.into_group(cx, freeze, memory));
    }
    groups
}

pub fn index_of(groups: &[TunnelGroup], gateway: &Gateway) -> Option<usize> {
    let key = gateway
        .tunnel
        .clone()
        .or_else(|| gateway.awaited_tunnel())?;
    groups
        .binary_search_by_key(&&key, |group| &group.tunnel.key)
        .ok()
}

/// A Gateway whose rules we cannot tell freezes the tunnel that its address names: a write would drop them.
fn frozen(gateways: &Gateways) -> BTreeMap<&TunnelId, &Problem> {
    let addresses = gateways
        .values()
        .filter_map(|gateway| gateway.stored.tunnel.as_ref().zip(gateway.freezes()));
    addresses.collect()
}

/// The tunnels that nothing may touch, whether or not they are among `groups`.
pub fn held(groups: &[TunnelGroup], gateways: &Gateways) -> BTreeSet<TunnelId> {
    let mut held = BTreeSet::new();
    // Until a provisioned tunnel is found, its Gateway's address may be that very tunnel.
    for gateway in gateways.values() {
        if matches!(gateway.tunnel, Some(TunnelKey::Name(_))) && !gateway.is_leaving {
            held.extend(gateway.stored.tunnel.clone());
        }
    }
    held.extend(frozen(gateways).into_keys().cloned());
    for TunnelGroup { tunnel, .. } in groups {
        match (tunnel.key.id(), &tunnel.hold) {
            (Some(id), Some(_)) => held.insert(id.clone()),
            (Some(id), None) => held.remove(id),
            (None, _) => false,
        };
    }
    held
}

/// A command cannot see the daemon's settings. It assumes a running proxy, unless the daemon has said that it has no
/// image and none is given now. Returns the plane that is allowed, and the one that the tunnel had.
fn planes(settings: &ClassSettings, options: &Options, last: Plane) -> (Plane, Plane) {
    let has_image = options.proxy_image.is_some() || settings.spec.proxy.image.is_some();
    match (options.proxy, settings.plane, last) {
        (ProxyUse::Assumed, Plane::Proxy, Plane::Direct(NoProxy::NoImage)) if has_image => {
            (Plane::Proxy, Plane::Proxy)
        }
        (ProxyUse::Assumed, Plane::Proxy, Plane::Direct(NoProxy::NoImage)) => (last, last),
        (_, allowed, _) => (allowed, last),
    }
}

/// The Gateways and classes that name one tunnel.
struct Sharing<'a> {
    key: TunnelKey,
    members: Vec<&'a Gateway>,
    classes: &'a Classes,
}

impl<'a> Sharing<'a> {
    fn into_group(
        self,
        cx: &Context<'_>,
        freeze: Option<&Problem>,
        memory: &Memory,
    ) -> Option<TunnelGroup> {
        let by_age = self.settings_by_age();
        let settings = *by_age.first()?;
        let unmanaged = self.safeguards().flat_map(|it| &it.unmanaged);
        let mut known = memory.of_tunnel(&self.key).cloned().unwrap_or_default();
        let (allowed, last) = planes(settings, cx.options, known.plane);
        known.plane = last;
        let desired = Desired {
            unmanaged: unmanaged.map(|name| Hostname::lenient(name)).collect(),
            adopt: settings.spec.adopt,
            ..known.blank(allowed)
        };
        let tunnel = Tunnel {
            key: self.key.clone(),
            class: settings.class.clone(),
            provisioned: self.provisioned(),
            members: self.members.iter().map(|gateway| member(gateway)).collect(),
            credentials: by_age.iter().find_map(|class| class.credentials.clone()),
            hold: self.hold(freeze),
            is_adopted: self.members.iter().any(|it| it.has_adopted_its_tunnel()),
            connector: self.connector(cx, settings),
            desired: Arc::new(desired),
            has_access: settings.spec.access.enabled,
            dns: None,
            private: None,
        };
        let listeners = self.live().flat_map(|gateway| &gateway.listeners);
        Some(TunnelGroup {
            tunnel,
            listeners: listeners.cloned().collect(),
            settings: settings.clone(),
        })
    }

    fn live(&self) -> impl Iterator<Item = &'a Gateway> {
        self.members.iter().copied().filter(|it| !it.is_leaving)
    }

    /// Every class that names the tunnel by its id, whether or not it has a Gateway.
    fn naming_classes(&self) -> impl Iterator<Item = &'a Class> {
        let id = self.key.id();
        self.classes
            .values()
            .filter(move |class| id.is_some() && class.safeguards.tunnel.as_ref() == id)
    }

    fn member_settings(&self) -> impl Iterator<Item = &'a Arc<ClassSettings>> {
        self.members.iter().filter_map(|it| it.settings.as_ref())
    }

    fn settings_by_age(&self) -> Vec<&'a Arc<ClassSettings>> {
        let of_classes = self.naming_classes().flat_map(|class| &class.settings);
        let mut all: Vec<_> = self.member_settings().chain(of_classes).collect();
        all.sort_by_key(|class| (class.created, &class.class));
        all
    }

    fn safeguards(&self) -> impl Iterator<Item = &'a Safeguards> {
        let of_members = self.member_settings().map(|it| &it.safeguards);
        of_members.chain(self.naming_classes().map(|class| &class.safeguards))
    }

    fn hold(&self, freeze: Option<&Problem>) -> Option<Hold> {
        if self.safeguards().any(|safeguards| safeguards.is_paused) {
            return Some(Hold::Paused);
        }
        let cause = self.live().find_map(Gateway::freezes).or(freeze)?;
        Some(Hold::Frozen(cause.clone()))
    }

    /// A class that names the tunnel by its id may need it yet.
    fn provisioned(&self) -> Option<Provisioned> {
        let mut members = self.members.iter();
        let (name, settings) =
            members.find_map(|it| it.provisioned_name.as_ref().zip(it.settings.as_ref()))?;
        let is_retained = self
            .safeguards()
            .any(|it| it.retains || it.tunnel.is_some());
        Some(Provisioned {
            name: name.clone(),
            policy: match is_retained {
                true => DeletionPolicy::Retain,
                false => DeletionPolicy::Delete,
            },
            has_only_our_connectors: settings.owns_its_tunnels(),
        })
    }

    fn connector(&self, cx: &Context<'_>, settings: &ClassSettings) -> Option<Connector> {
        let (tunnel, spec) = (self.key.id()?, &settings.spec.cloudflared);
        let gateways: Vec<_> = self.live().map(|gateway| gateway.name.clone()).collect();
        if spec.enabled == Some(false) || gateways.is_empty() {
            return None;
        }
        let name = connector::connector_name(tunnel, spec, &cx.options.namespace);
        cx.note_secret(&name);
        Some(Connector {
            name,
            tunnel: tunnel.clone(),
            class: settings.class.clone(),
            gateways,
            installation: cx.installation.clone(),
            spec: spec.clone(),
            carries_grpc: false,
            sidecar: sidecar(cx, settings),
            token: settings.tunnel_token.clone(),
        })
    }
}

fn sidecar(cx: &Context<'_>, settings: &ClassSettings) -> Option<Sidecar> {
    let (spec, options) = (&settings.spec.proxy, cx.options);
    let image = spec.image.as_ref().or(options.proxy_image.as_ref())?;
    settings.has_proxy().then(|| Sidecar {
        image: image.clone(),
        resources: spec.resources.clone(),
        access_log: spec.access_log,
        pull_secrets: options.proxy_pull_secrets.clone(),
        access_certs_url: options.access_certs_url.clone(),
    })
}

fn member(gateway: &Gateway) -> Member {
    Member {
        name: gateway.name.clone(),
        uid: gateway.uid.clone(),
        standing: gateway.standing(),
    }
}
