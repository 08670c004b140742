//! The listeners of a Gateway and of its ListenerSets: which are valid, and what each admits.

use std::{collections::BTreeMap, rc::Rc};

use kube::core::{Selector, SelectorExt};

use crate::{
    api::{
        GATEWAY_GROUP, Key, Kind, Name, Object, Reference,
        finding::{Problem, Reason},
        gateway::{ClientValidation, GatewaySpec, ListenerSpec, Namespaces, RouteKind},
        snapshot::Snapshot,
    },
    routing::Hostname,
    translate::resolve::{certificate, context::Context},
};

/// Unique within a translation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ListenerId {
    gateway: usize,
    position: usize,
}

pub struct Listener {
    pub id: ListenerId,
    /// The Gateway or ListenerSet that lists it.
    pub owner: Key,
    pub name: String,
    pub port: i32,
    is_http: bool,
    /// Its protocol is `HTTP`, as opposed to `HTTPS`.
    pub is_cleartext: bool,
    /// `None` for a hostname that is not valid, which intersects nothing.
    pub hostname: Option<Hostname>,
    pub kinds: Vec<Kind>,
    pub admission: Admission,
    /// The hostnames within its own that other listeners on its port take from it.
    pub ceded: Vec<Hostname>,
    /// Why it serves nothing.
    pub rejection: Option<Problem>,
    pub conflict: Option<Problem>,
    pub overlap: Option<Problem>,
    pub bad_certificate: Option<Problem>,
    /// Its certificate's Secret is all that it lacks, as while that is being issued.
    pub awaits_certificate: bool,
    bad_kinds: Option<Problem>,
    /// They may hold a login, so no wider listener gets its hostname when it is refused for them.
    has_filters: bool,
}

/// The namespace that has each hostname under `exclusiveHostnames`.
type Held = BTreeMap<Hostname, Box<str>>;

/// The namespaces whose routes a listener admits, or whose ListenerSets a Gateway does.
pub enum Admission {
    /// That of this Gateway or ListenerSet.
    Same(Name),
    All,
    Selected(Selector),
    /// The setting is not valid.
    Nobody(Problem),
}

impl Admission {
    pub fn new(namespaces: &Namespaces, owner: &Name) -> Self {
        let nobody = |cause: String| Self::Nobody(Problem::unsupported(cause));
        match (namespaces.from.as_deref(), &namespaces.selector) {
            (None | Some("Same"), _) => Self::Same(owner.clone()),
            (Some("All"), _) => Self::All,
            (Some("Selector"), None) => nobody("from is Selector, but there is no selector".into()),
            (Some("Selector"), Some(selector)) => match Selector::try_from(selector.clone()) {
                Ok(selector) => Self::Selected(selector),
                Err(error) => nobody(format!("the selector is not valid: {error}")),
            },
            (Some(other), _) => {
                let problem = Problem::unsupported(format!("from is {other:?}"));
                Self::Nobody(problem.cure("use Same, All or Selector"))
            }
        }
    }

    pub fn admits(&self, snapshot: &Snapshot, namespace: &str) -> bool {
        match self {
            Self::Same(owner) => owner.namespace() == namespace,
            Self::All => true,
            Self::Selected(selector) => {
                let found = snapshot.namespaces.get(&Name::of(namespace));
                found.is_some_and(|found| selector.matches(&found.meta.labels))
            }
            Self::Nobody(_) => false,
        }
    }
}

/// A Gateway's effective listeners: its own, and then those of its sets, oldest first.
pub struct Merged<'a> {
    gateway: &'a Object<GatewaySpec>,
    /// Tells the Gateway from the others.
    number: usize,
    listeners: Vec<Listener>,
}

impl<'a> Merged<'a> {
    pub fn new(cx: &Context<'_>, gateway: &'a Object<GatewaySpec>, number: usize) -> Self {
        let mut merged = Self {
            gateway,
            number,
            listeners: Vec::new(),
        };
        let key = Key::new(Kind::Gateway, &gateway.meta.name);
        merged.add(cx, &key, &gateway.spec.listeners);
        merged
    }

    /// Adds the listeners of one object. In a conflict with an earlier object's, they lose.
    pub fn add(&mut self, cx: &Context<'_>, owner: &Key, specs: &[ListenerSpec]) {
        let earlier = self.listeners.len();
        for (index, spec) in specs.iter().enumerate() {
            let id = ListenerId {
                gateway: self.number,
                position: self.listeners.len(),
            };
            let siblings = on_same_port(specs, index, spec);
            let mut listener = Listener::new(cx, self.gateway, owner, id, spec, siblings);
            let rivals = self.listeners.iter().take(earlier);
            let mut rivals =
                rivals.filter(|it| it.port == spec.port && it.is_http && it.conflict.is_none());
            if rivals.clone().any(|rival| listener.overlaps(rival)) {
                let cause = "The hostname overlaps that of an earlier listener of the Gateway; requests go by their Host";
                listener
                    .overlap
                    .get_or_insert(Problem::new(Reason::OverlappingHostnames, cause));
            }
            if let Some(conflict) = rivals.find_map(|rival| listener.loses_to(spec, rival)) {
                listener.rejection = Some(conflict.clone());
                listener.conflict = Some(conflict);
            }
            self.listeners.push(listener);
        }
    }

    pub fn any_is_accepted(&self) -> bool {
        self.listeners.iter().any(Listener::is_accepted)
    }

    pub fn finish(self, held: Option<&Held>) -> Vec<Rc<Listener>> {
        // The hostnames that no wider listener gets, each with its port.
        let mut claimed = Vec::new();
        for it in &self.listeners {
            if (it.is_accepted() || it.has_filters) && !it.would_take_anothers(held) {
                claimed.extend(it.hostname.clone().map(|hostname| (it.port, hostname)));
            }
        }
        let finish = |mut listener: Listener| {
            listener.ceded = listener.narrower(&claimed);
            Rc::new(listener)
        };
        self.listeners.into_iter().map(finish).collect()
    }
}

impl Listener {
    /// `siblings` are its owner's other listeners on the same port.
    fn new<'a>(
        cx: &Context<'_>,
        gateway: &Object<GatewaySpec>,
        owner: &Key,
        id: ListenerId,
        spec: &ListenerSpec,
        siblings: impl Iterator<Item = &'a ListenerSpec> + Clone,
    ) -> Self {
        let hostname = match &spec.hostname {
            Some(text) => Hostname::parse(text),
            None => Ok(Hostname::default()),
        };
        let admission = Admission::new(&spec.allowed_routes.namespaces, &owner.name);
        let validation = gateway
            .spec
            .tls
            .frontend
            .validation(spec.port)
            .filter(|_| spec.protocol == "HTTPS");
        let conflict = siblings.clone().find_map(|other| conflict(spec, other));
        let rejection = unsupported_protocol(spec)
            .or_else(|| conflict.clone())
            .or_else(|| hostname.clone().err().map(Problem::unsupported))
            .or_else(|| unsupported_value(spec, &admission, validation));
        let bad_certificate =
            check_certificates(cx, &gateway.meta.name, owner, spec, validation).err();
        let mut certificates = spec.tls.iter().flat_map(|tls| &tls.certificate_refs);
        let is_absent = |it: &Reference| {
            let name = it.target(owner.name.namespace());
            it.is(Kind::Secret) && !cx.snapshot.secrets.contains_key(&name)
        };
        Self {
            id,
            owner: owner.clone(),
            name: spec.name.clone(),
            port: spec.port,
            is_http: is_http(spec),
            is_cleartext: spec.protocol == "HTTP",
            hostname: hostname.ok(),
            kinds: route_kinds(spec),
            admission,
            ceded: Vec::new(),
            rejection,
            conflict,
            overlap: siblings.clone().find_map(|other| overlap(spec, other)),
            awaits_certificate: bad_certificate
                .as_ref()
                .is_some_and(|it| it.reason == Reason::InvalidCertificateRef)
                && certificates.any(is_absent),
            bad_certificate,
            has_filters: spec.has_filters(),
            bad_kinds: bad_kinds(spec),
        }
    }

    /// The message names nothing of the winner, which may be another team's.
    fn loses_to(&self, spec: &ListenerSpec, winner: &Self) -> Option<Problem> {
        let port = self.port;
        if spec.protocol == "UDP" {
            return None;
        }
        if !is_http(spec) || winner.is_cleartext != self.is_cleartext {
            let cause =
                format!("An earlier listener of the Gateway uses port {port} for another protocol");
            return Some(Problem::new(Reason::ProtocolConflict, cause).cure("use another port"));
        }
        (winner.hostname == self.hostname).then(|| {
            let cause =
                format!("An earlier listener of the Gateway has the same hostname on port {port}");
            Problem::new(Reason::HostnameConflict, cause).cure("use another hostname")
        })
    }

    fn overlaps(&self, other: &Self) -> bool {
        let hostnames = self.hostname.as_ref().zip(other.hostname.as_ref());
        let are_https = [self, other]
            .iter()
            .all(|it| it.is_http && !it.is_cleartext);
        are_https && hostnames.is_some_and(|(one, other)| one.intersect(other).is_some())
    }

    fn narrower(&self, claimed: &[(i32, Hostname)]) -> Vec<Hostname> {
        let Some(own) = &self.hostname else {
            return Vec::new();
        };
        let mut ceded = Vec::new();
        for (port, other) in claimed {
            if *port == self.port && other != own && own.covers(other) {
                ceded.push(other.clone());
            }
        }
        ceded
    }

    fn would_take_anothers(&self, held: Option<&Held>) -> bool {
        let (Kind::ListenerSet, Some(own), Some(held)) = (self.owner.kind, &self.hostname, held)
        else {
            return false;
        };
        let namespace = self.owner.name.namespace();
        held.iter()
            .any(|(name, holder)| **holder != *namespace && own.intersect(name).is_some())
    }

    pub fn is_accepted(&self) -> bool {
        self.rejection.is_none()
    }

    /// Whether a request for `host`, which this listener's hostname covers, is this listener's to serve.
    pub fn serves(&self, host: &Hostname) -> bool {
        self.is_accepted() && !self.ceded.iter().any(|narrower| narrower.covers(host))
    }

    pub fn unresolved(&self) -> Option<&Problem> {
        self.bad_certificate.as_ref().or(self.bad_kinds.as_ref())
    }
}

/// Whether a parentRef's `sectionName` and `port` pick a listener.
pub fn is_selected(name: &str, port: i32, parent: &Reference) -> bool {
    let section = parent.section_name.as_deref();
    section.is_none_or(|it| it == name) && parent.port.is_none_or(|it| it == port)
}

/// What a Gateway and a ListenerSet both need. `unreadable` is why the object's spec could not be read.
pub fn check_listeners(
    unreadable: Option<&str>,
    listeners: &[ListenerSpec],
) -> Result<(), Problem> {
    if let Some(why) = unreadable {
        return Err(Problem::new(Reason::Invalid, why));
    }
    if listeners.is_empty() {
        let problem = Problem::new(Reason::Invalid, "spec.listeners is empty");
        return Err(problem.cure("add an HTTP or HTTPS listener"));
    }
    Ok(())
}

fn is_http(spec: &ListenerSpec) -> bool {
    matches!(spec.protocol.as_str(), "HTTP" | "HTTPS")
}

/// The other listeners that this one must be told from. One of another protocol is refused anyway.
fn on_same_port<'a>(
    all: &'a [ListenerSpec],
    position: usize,
    spec: &'a ListenerSpec,
) -> impl Iterator<Item = &'a ListenerSpec> + Clone {
    let others = all
        .iter()
        .take(position)
        .chain(all.iter().skip(position + 1));
    others.filter(|other| other.port == spec.port && is_http(other) && is_http(spec))
}

fn unsupported_protocol(spec: &ListenerSpec) -> Option<Problem> {
    if is_http(spec) {
        return None;
    }
    let cause = format!("A tunnel does not serve protocol {:?}", spec.protocol);
    Some(Problem::new(Reason::UnsupportedProtocol, cause).cure("use HTTP or HTTPS"))
}

fn unsupported_value(
    spec: &ListenerSpec,
    admission: &Admission,
    validation: Option<&ClientValidation>,
) -> Option<Problem> {
    if let Admission::Nobody(problem) = admission {
        return Some(problem.clone().within("allowedRoutes.namespaces"));
    }
    let refuse = |cause: &str, cure: &'static str| Some(Problem::unsupported(cause).cure(cure));
    if spec.has_filters() {
        let cure = "put an AccessPolicy on the listener, or the filters on its routes";
        return refuse("A listener's filters are not served", cure);
    }
    let mode = spec.tls.as_ref().and_then(|tls| tls.mode.as_deref());
    if mode.is_some_and(|mode| mode != "Terminate") {
        return refuse("Cloudflare's edge always terminates TLS", "remove tls.mode");
    }
    // Serving it regardless would let in clients that have no certificate.
    let cure = "check them there, and remove spec.tls.frontend";
    validation.and_then(|_| refuse("Client certificates end at Cloudflare's edge", cure))
}

fn check_certificates(
    cx: &Context<'_>,
    gateway: &Name,
    owner: &Key,
    spec: &ListenerSpec,
    validation: Option<&ClientValidation>,
) -> Result<(), Problem> {
    for reference in spec.tls.iter().flat_map(|tls| &tls.certificate_refs) {
        certificate::tls_secret(cx, owner, reference, Reason::InvalidCertificateRef)?;
    }
    match validation {
        Some(validation) => certificate::check_authorities(cx, gateway, validation),
        None => Ok(()),
    }
}

fn served_kind(spec: &ListenerSpec, listed: &RouteKind) -> Option<Kind> {
    let group = listed.group.as_deref().unwrap_or(GATEWAY_GROUP);
    let kind = Kind::find(group, &listed.kind)?;
    (matches!(kind, Kind::HttpRoute | Kind::GrpcRoute) && is_http(spec)).then_some(kind)
}

fn route_kinds(spec: &ListenerSpec) -> Vec<Kind> {
    let listed = &spec.allowed_routes.kinds;
    let is_listed = |kind| listed.iter().any(|it| served_kind(spec, it) == Some(kind));
    let mut kinds = vec![Kind::HttpRoute, Kind::GrpcRoute];
    kinds.retain(|kind| is_http(spec) && (listed.is_empty() || is_listed(*kind)));
    kinds
}

fn bad_kinds(spec: &ListenerSpec) -> Option<Problem> {
    let mut listed = spec.allowed_routes.kinds.iter();
    let RouteKind { group, kind } = listed.find(|it| served_kind(spec, it).is_none())?;
    let cause = match group.as_deref() {
        None | Some(GATEWAY_GROUP) => format!("allowedRoutes.kinds lists {kind:?}"),
        Some(group) => format!("allowedRoutes.kinds lists {kind:?} of group {group:?}"),
    };
    let cure = "HTTP and HTTPS serve HTTPRoute and GRPCRoute";
    Some(Problem::new(Reason::InvalidRouteKinds, cause).cure(cure))
}

fn conflict(spec: &ListenerSpec, other: &ListenerSpec) -> Option<Problem> {
    let (name, port, protocol) = (&other.name, other.port, &other.protocol);
    if spec.protocol != *protocol {
        let cause = format!("Listener {name} uses port {port} for {protocol}");
        return Some(Problem::new(Reason::ProtocolConflict, cause).cure("move one of the two"));
    }
    if spec.hostname == other.hostname {
        let cause = format!("Listener {name} has the same hostname on port {port}");
        return Some(Problem::new(Reason::HostnameConflict, cause).cure("remove one of the two"));
    }
    None
}

fn overlap(spec: &ListenerSpec, other: &ListenerSpec) -> Option<Problem> {
    if spec.protocol != "HTTPS" || other.protocol != "HTTPS" {
        return None;
    }
    let pattern =
        |spec: &ListenerSpec| Hostname::lenient(spec.hostname.as_deref().unwrap_or_default());
    pattern(spec).intersect(&pattern(other))?;
    let cause = format!(
        "The hostname overlaps that of listener {}; requests go by their Host",
        other.name
    );
    Some(Problem::new(Reason::OverlappingHostnames, cause))
}
