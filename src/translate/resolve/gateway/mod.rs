//! Gateways: which are ours, whether each is accepted, and which tunnel it uses.

pub mod class;
pub mod listener;
pub mod listener_set;
pub mod tunnel;
pub mod version;

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use self::{
    class::{Class, Classes},
    listener::{Listener, Merged},
    listener_set::ListenerSet,
};
use super::{certificate, context::Context};
use crate::{
    api::{
        GATEWAY_FINALIZER, INSTALLATION_LABEL, Key, Kind, Name, Object,
        finding::{ConditionType, Problem, Reason, list},
        gateway::{Address, GatewaySpec, GatewayStatus, ListenerSpec},
        identity::TunnelId,
    },
    routing::KeyPair,
    translate::{
        desired::{GatewayPhase, TunnelKey},
        memory::Memory,
        settings::{ClassSettings, Target},
    },
};

pub type Gateways = BTreeMap<Name, Gateway>;

pub struct Gateway {
    pub name: Name,
    pub uid: Arc<str>,
    /// It is being deleted.
    pub is_leaving: bool,
    pub is_finalized: bool,
    /// It names this installation as the one that added the finalizer.
    pub is_marked: bool,
    /// Absent where the class has no valid settings.
    pub settings: Option<Arc<ClassSettings>>,
    /// Why its rules cannot be told, which freezes its tunnel.
    pub freeze: Option<Problem>,
    /// Why the Gateway as a whole is refused.
    pub rejection: Option<Problem>,
    /// Its own, and then those of its sets.
    pub listeners: Vec<Rc<Listener>>,
    /// The sets that name it, oldest first. Absent where we may not list them.
    pub sets: Option<Vec<ListenerSet>>,
    pub tunnel: Option<TunnelKey>,
    /// The index of its tunnel among the resolved ones.
    pub group: Option<usize>,
    pub provisioned_name: Option<String>,
    pub stored: Stored,
    pub addresses: Vec<Address>,
    pub client_certificate: Option<Arc<KeyPair>>,
    pub bad_client_certificate: Option<Problem>,
    pub optional_fields: Vec<OptionalField>,
    pub allows_insecure_fallback: bool,
}

/// A part of a Gateway's spec that an implementation need not serve.
#[derive(Clone, Copy)]
pub enum OptionalField {
    Infrastructure,
    ClientCertificate,
    TlsOptions,
}

/// What a Gateway's status says today. Whoever can write that status could have put it there, so the id
/// is only ever a reason to leave a tunnel alone.
#[derive(Clone)]
pub struct Stored {
    pub tunnel: Option<TunnelId>,
    pub adopted: bool,
    pub accepted: bool,
    has_sets: bool,
}

/// A Gateway that has our finalizer, though its class is not ours.
pub struct Departed {
    pub name: Name,
    pub uid: Arc<str>,
    pub address: Option<TunnelId>,
    /// It has our mark. Without one it is being deleted, and the finalizer may be another installation's.
    pub is_marked: bool,
}

pub fn resolve(cx: &Context<'_>, classes: &Classes, memory: &Memory) -> Gateways {
    let mut gateways = Gateways::new();
    for (name, object) in &cx.snapshot.gateways {
        let class_name = Name::of(&object.spec.gateway_class_name);
        let class = classes.get(&class_name);
        let is_finalized = object.meta.has_finalizer(GATEWAY_FINALIZER);
        let has_lost_its_class = is_finalized
            && !is_anothers(cx, object)
            && !cx.snapshot.classes.contains_key(&class_name)
            && cx.options.covers_class(class_name.as_str());
        let is_let_go = object.meta.deleting && !is_finalized;
        if (class.is_some() || has_lost_its_class) && !is_let_go {
            let gateway = Gateway::new(cx, object, gateways.len(), class, memory);
            gateways.insert(name.clone(), gateway);
        }
    }
    gateways
}

fn is_anothers(cx: &Context<'_>, gateway: &Object<GatewaySpec>) -> bool {
    let mark = gateway.meta.annotation(INSTALLATION_LABEL);
    mark.is_some_and(|mark| mark != cx.installation)
}

/// The frozen Gateways and those of a sibling instance, whose entries in a policy's status stay as they are.
pub fn unjudged(cx: &Context<'_>, ours: &Gateways) -> Vec<Name> {
    let is_unjudged = |name: &&Name| match ours.get(name) {
        Some(gateway) => gateway.settings.is_none(),
        None => cx.is_siblings(name),
    };
    let all = cx.snapshot.gateways.keys();
    all.filter(is_unjudged).cloned().collect()
}

pub fn departed(cx: &Context<'_>, ours: &Gateways) -> Vec<Departed> {
    let mut departed = Vec::new();
    for (name, object) in &cx.snapshot.gateways {
        let is_marked = object.meta.annotation(INSTALLATION_LABEL).is_some();
        let may_be_ours = !is_anothers(cx, object) && (is_marked || object.meta.deleting);
        if may_be_ours && object.meta.has_finalizer(GATEWAY_FINALIZER) && !ours.contains_key(name) {
            let uid = object.meta.uid.as_str().into();
            departed.push(Departed {
                name: name.clone(),
                uid,
                address: stored(object).tunnel,
                is_marked,
            });
        }
    }
    departed
}

impl Gateway {
    fn new(
        cx: &Context<'_>,
        object: &Object<GatewaySpec>,
        number: usize,
        class: Option<&Class>,
        memory: &Memory,
    ) -> Self {
        let Object { meta, spec, .. } = object;
        let class_name = Name::of(&spec.gateway_class_name);
        let mut stored = stored(object);
        let freeze =
            freeze(&class_name, class).or_else(|| withheld(cx, &meta.name, class, &stored, memory));
        // Clean-up goes on with what is remembered, so that objects can be deleted in any order.
        let settings = if meta.deleting {
            memory.settings.get(&class_name).cloned()
        } else {
            class.and_then(|class| class.settings.clone().ok())
        };
        // The status of a restored Gateway speaks of the cluster that it was copied from.
        if memory.is_restored && settings.as_ref().is_some_and(|it| it.owns_its_tunnels()) {
            stored.adopted = false;
        }
        let client_certificate = certificate::for_backends(cx, object);
        let rejection = settings
            .as_ref()
            .and_then(|settings| check(object, settings).err());
        let mut merged = Merged::new(cx, object, number);
        let is_accepted = rejection.is_none() && merged.any_is_accepted();
        let sets = listener_set::merge(cx, object, is_accepted, &mut merged);
        let mut gateway = Self {
            name: meta.name.clone(),
            uid: meta.uid.as_str().into(),
            is_leaving: meta.deleting,
            is_finalized: meta.has_finalizer(GATEWAY_FINALIZER),
            is_marked: meta.annotation(INSTALLATION_LABEL) == Some(&cx.installation),
            rejection,
            settings,
            freeze: freeze.filter(|_| !meta.deleting),
            listeners: merged.finish(memory.holders.exclusive.get(class_name.as_str())),
            sets: (!cx.snapshot.withheld.contains(&Kind::ListenerSet)).then_some(sets),
            tunnel: None,
            group: None,
            provisioned_name: None,
            stored,
            addresses: spec.addresses.clone(),
            bad_client_certificate: client_certificate.clone().err(),
            client_certificate: client_certificate.unwrap_or_default(),
            optional_fields: optional_fields(spec),
            allows_insecure_fallback: allows_insecure_fallback(spec),
        };
        gateway.choose_tunnel(memory);
        gateway
    }

    /// A Gateway that was accepted once keeps its tunnel when it is refused later, so that its rules are
    /// withdrawn.
    fn choose_tunnel(&mut self, memory: &Memory) {
        let Some(settings) = &self.settings else {
            return;
        };
        let was_there = match &settings.target {
            Target::Existing(id) => self.stored.tunnel.as_ref() == Some(id),
            Target::Provision { .. } => self.stored.tunnel.is_some(),
        };
        let has_had_one =
            (self.is_finalized && was_there) || (self.is_leaving && self.rejection.is_none());
        if !self.is_accepted() && !has_had_one {
            return;
        }
        match &settings.target {
            Target::Existing(id) => self.tunnel = Some(TunnelKey::Id(id.clone())),
            Target::Provision { prefix } => {
                let name = format!("{prefix}.{}.{}", self.name.namespace(), self.name.local());
                self.tunnel = Some(match memory.provisioned.get(&name) {
                    Some(id) if self.is_leaving || !memory.deleted.contains(id) => {
                        TunnelKey::Id(id.clone())
                    }
                    _ => TunnelKey::Name(name.clone()),
                });
                self.provisioned_name = Some(name);
            }
        }
    }

    pub fn is_accepted(&self) -> bool {
        self.rejection.is_none() && self.listeners.iter().any(|listener| listener.is_accepted())
    }

    pub fn key(&self) -> Key {
        Key::new(Kind::Gateway, &self.name)
    }

    /// The listeners of the Gateway itself, or of one of its sets.
    pub fn listeners_of(&self, owner: &Key) -> Vec<&Rc<Listener>> {
        let own = self.listeners.iter().filter(|it| it.owner == *owner);
        own.collect()
    }

    pub fn tunnel_id(&self) -> Option<&TunnelId> {
        self.tunnel.as_ref()?.id()
    }

    pub fn standing(&self) -> GatewayPhase {
        match (self.is_accepted(), self.is_finalized) {
            _ if self.is_leaving => GatewayPhase::Leaving,
            (true, true) => GatewayPhase::Accepted,
            (true, false) => GatewayPhase::New,
            (false, _) => GatewayPhase::Refused,
        }
    }

    /// What freezes its tunnel. One that was refused has no rules to lose, so it freezes nothing.
    pub fn freezes(&self) -> Option<&Problem> {
        let may_have_rules = match self.settings {
            Some(_) => self.is_accepted(),
            None => self.stored.accepted,
        };
        self.freeze.as_ref().filter(|_| may_have_rules)
    }

    /// Whether its status says that this very tunnel is adopted.
    pub fn has_adopted_its_tunnel(&self) -> bool {
        let id = self.tunnel_id();
        self.stored.adopted && id.is_some() && id == self.stored.tunnel.as_ref()
    }

    /// For one that is deleted with no known settings: the tunnel whose next sync, if others use it,
    /// drops its rules.
    pub fn awaited_tunnel(&self) -> Option<TunnelKey> {
        let is_unknown = self.is_leaving && self.tunnel.is_none();
        let stored = self.stored.tunnel.clone().filter(|_| is_unknown);
        stored.map(TunnelKey::Id)
    }

    /// The tunnel that its status should name.
    pub fn address(&self) -> Option<&TunnelId> {
        match (&self.freeze, &self.tunnel) {
            (Some(_), _) => self.stored.tunnel.as_ref().or(self.tunnel_id()),
            (None, Some(_)) => self.tunnel_id().or(self.stored.tunnel.as_ref()),
            (None, None) => None,
        }
    }

    /// Whether an object is this Gateway, or one of its ListenerSets.
    pub fn is_or_has(&self, object: &Key) -> bool {
        *object == self.key() || self.sets.iter().flatten().any(|set| set.key == *object)
    }

    pub fn unsupported_address(reason: Reason) -> Problem {
        Problem::new(reason, "A tunnel has only an address of type Hostname")
            .cure("remove the others from spec.addresses")
    }
}

fn freeze(name: &Name, class: Option<&Class>) -> Option<Problem> {
    let cause = match class {
        Some(class) => class.problem()?.clone().with_reason(Reason::Frozen),
        None => Problem::new(Reason::Frozen, "it does not exist").cure("create it"),
    };
    Some(cause.within(format_args!(
        "The tunnel stays as it is until GatewayClass {name} is usable"
    )))
}

/// Objects that we may not list any more must not read as deleted.
fn withheld(
    cx: &Context<'_>,
    gateway: &Name,
    class: Option<&Class>,
    stored: &Stored,
    memory: &Memory,
) -> Option<Problem> {
    let settings = class.and_then(|class| class.settings.as_ref().ok());
    let was_used = |kind: &&Kind| match kind {
        Kind::ListenerSet => stored.has_sets,
        Kind::Ingress | Kind::IngressClass => memory.with_ingresses.contains(gateway.as_str()),
        Kind::PrivateRoute => memory.with_private_routes.contains(gateway.as_str()),
        Kind::AccessPolicy => settings.is_some_and(|it| it.spec.access.enabled),
        kind => {
            kind.guards_any_class() && cx.snapshot.crds.contains_key(&Name::of(&kind.crd_name()))
        }
    };
    let resource = cx.snapshot.withheld.iter().find(was_used)?.plural();
    let cause = format!("The tunnel stays as it is, since {resource} cannot be listed");
    let cure = "grant list and watch on them, or see the daemon's log";
    Some(Problem::new(Reason::Frozen, cause).cure(cure))
}

fn stored(object: &Object<GatewaySpec>) -> Stored {
    let status: GatewayStatus = object.status();
    let holds = |kind: ConditionType| {
        let mut conditions = status.conditions.iter();
        conditions.any(|it| it.r#type == kind.as_str() && it.status == "True")
    };
    Stored {
        tunnel: status.tunnel(),
        adopted: holds(ConditionType::Adopted),
        accepted: holds(ConditionType::Accepted),
        has_sets: status.attached_listener_sets.is_some(),
    }
}

fn check(object: &Object<GatewaySpec>, settings: &ClassSettings) -> Result<(), Problem> {
    let spec = &object.spec;
    let allowed = &settings.spec.gateway_namespaces;
    let namespace = object.meta.name.namespace();
    if !allowed.is_empty() && !allowed.iter().any(|it| it == namespace) {
        let cause = format!(
            "GatewayClass {} allows Gateways only in {}",
            settings.class,
            list(allowed, ", ")
        );
        return Err(Problem::new(Reason::NotAllowed, cause));
    }
    listener::check_listeners(object.unreadable.as_deref(), &spec.listeners)?;
    if spec.infrastructure.parameters_ref.is_some() {
        let cause = "Settings belong to the GatewayClass";
        let problem = Problem::new(Reason::InvalidParameters, cause);
        return Err(problem.cure("remove spec.infrastructure.parametersRef"));
    }
    if let Some(reach) = spec.addresses.iter().find_map(Address::narrower_reach) {
        let cause = format!(
            "An address asks for the routability {reach:?}, and a tunnel's is the internet"
        );
        return Err(Problem::new(Reason::UnsupportedAddress, cause).cure("use another class"));
    }
    if !spec.addresses.iter().all(Address::is_hostname) {
        return Err(Gateway::unsupported_address(Reason::UnsupportedAddress));
    }
    Ok(())
}

fn optional_fields(spec: &GatewaySpec) -> Vec<OptionalField> {
    let mut fields = Vec::new();
    if !spec.infrastructure.labels.is_empty() || !spec.infrastructure.annotations.is_empty() {
        fields.push(OptionalField::Infrastructure);
    }
    if spec.tls.backend.client_certificate_ref.is_some() {
        fields.push(OptionalField::ClientCertificate);
    }
    if spec.listeners.iter().any(ListenerSpec::has_tls_options) {
        fields.push(OptionalField::TlsOptions);
    }
    fields
}

fn allows_insecure_fallback(spec: &GatewaySpec) -> bool {
    let mut checks = spec
        .listeners
        .iter()
        .filter_map(|listener| spec.tls.frontend.validation(listener.port));
    checks.any(|check| check.mode.as_deref() == Some("AllowInsecureFallback"))
}
