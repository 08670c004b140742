//! Lookups that the whole stage shares. They note what was asked for, which is how the daemon knows the
//! Secrets to read and the changes to ignore.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeSet,
};

use foldhash::{HashMap, HashSet};

use super::{
    ask::UserFormat,
    policy::{login::Logins, traffic::TrafficPolicies},
    users::{self, UserList},
};
use crate::{
    api::{
        AnyObject, Key, Kind, Name, Object,
        backend::{ConfigMapData, ServiceSpec},
        endpoints::{EndpointSlice, SERVICE_LABEL},
        finding::{Problem, Reason},
        secret::SecretContent,
        snapshot::Snapshot,
    },
    routing::check::Trusted,
    translate::options::{Options, ProxyUse},
};

/// The objects, of kinds that mostly are not ours, that a translation depends on, whether or not they exist.
#[derive(Default)]
pub struct Reads {
    pub services: HashSet<Name>,
    pub secrets: BTreeSet<Name>,
    /// Those that hold headers.
    pub config_maps: HashSet<Name>,
    /// The Services whose pods are dialled, and the EndpointSlices that they have.
    pub sticky_services: HashSet<Name>,
    pub slices: HashSet<Name>,
    /// The names that exposed Services want for their routes and grants.
    pub generated: HashSet<Key>,
}

/// For the kind and namespace that refer, and the kind referred to: the namespaces that ReferenceGrants open,
/// each with the one name if that is all.
type Grants<'a> = HashMap<(&'a str, &'a str, &'a str), BTreeSet<(&'a str, Option<&'a str>)>>;
/// By the namespace and name of their Service.
type Slices<'a> = HashMap<(&'a str, &'a str), Vec<&'a Object<EndpointSlice>>>;

pub struct Context<'a> {
    pub snapshot: &'a Snapshot,
    pub options: &'a Options,
    pub installation: String,
    pub logins: Logins<'a>,
    pub traffic: TrafficPolicies<'a>,
    hostnames: OnceCell<HashSet<&'a str>>,
    users: RefCell<HashMap<(Name, UserFormat), Result<UserList, Problem>>>,
    slices: OnceCell<Slices<'a>>,
    grants: Grants<'a>,
    reads: RefCell<Reads>,
}

impl<'a> Context<'a> {
    pub fn new(snapshot: &'a Snapshot, options: &'a Options) -> Self {
        Self {
            snapshot,
            options,
            installation: options.installation(),
            logins: Logins::new(snapshot),
            traffic: TrafficPolicies::new(snapshot),
            hostnames: OnceCell::new(),
            users: RefCell::default(),
            slices: OnceCell::new(),
            grants: grants(snapshot),
            reads: RefCell::default(),
        }
    }

    /// Checks that an object in the namespace `from` may refer to a core object. Ask this before looking the target
    /// up: without a grant, not even its existence may be revealed.
    pub fn permit(
        &self,
        (kind, from): (Kind, &str),
        (to_kind, to): (&str, &Name),
    ) -> Result<(), Problem> {
        let granted = |name| {
            let open = self.grants.get(&(kind.name(), from, to_kind));
            open.is_some_and(|it| it.contains(&(to.namespace(), name)))
        };
        if from == to.namespace() || granted(None) || granted(Some(to.local())) {
            return Ok(());
        }
        let cause = format!("{to_kind} {to} is in another namespace");
        let cure = format!("add a ReferenceGrant there from {kind} in {from}");
        Err(Problem::new(Reason::RefNotPermitted, cause).cure(cure))
    }

    /// The object's own namespace, and what others grant it. Sorted.
    pub fn trusted_by(&self, from: &Key) -> Vec<Trusted> {
        let own = from.name.namespace();
        let asker = (from.kind.name(), own, Kind::Service.name());
        let mut all = self.grants.get(&asker).cloned().unwrap_or_default();
        all.insert((own, None));
        let trusted = all.into_iter().map(|(namespace, service)| Trusted {
            namespace: namespace.into(),
            service: service.map(|name| (&Name::new(namespace, name)).into()),
        });
        trusted.collect()
    }

    /// Whether some route or Ingress has this very hostname.
    pub fn is_routed(&self, hostname: &str) -> bool {
        let all = self.hostnames.get_or_init(|| {
            let mut all = HashSet::default();
            for (_, route) in self.snapshot.routes() {
                all.extend(route.spec.hostnames.iter().map(String::as_str));
            }
            for ingress in self.snapshot.ingresses.values() {
                all.extend(ingress.spec.rules.iter().map(|it| &*it.host));
            }
            all
        });
        all.contains(hostname)
    }

    /// A preview takes a Secret that is not among its files to be fine, and knows no user of it.
    pub fn users(&self, name: &Name, format: UserFormat) -> Result<UserList, Problem> {
        let unusable =
            |why| Problem::new(Reason::SecretNotResolved, format!("Secret {name}: {why}"));
        let read = || match self.secret(name)? {
            Some(secret) => users::read(secret, format)
                .map_err(|why| unusable(why).cure("make it with htpasswd -B")),
            None if self.options.proxy == ProxyUse::Alone => {
                Err(unusable("it is not among the files".to_owned()))
            }
            None => Ok(UserList::default()),
        };
        let mut known = self.users.borrow_mut();
        known
            .entry((name.clone(), format))
            .or_insert_with(read)
            .clone()
    }

    pub fn config_map(&self, name: &Name) -> Option<&'a ConfigMapData> {
        self.reads.borrow_mut().config_maps.insert(name.clone());
        self.snapshot.config_maps.get(name).map(|it| &it.spec)
    }

    pub fn slices<'s>(&'s self, service: &'s Name) -> Vec<&'s EndpointSlice> {
        let all = self.slices.get_or_init(|| slices(self.snapshot));
        let own = all.get(&(service.namespace(), service.local()));
        let own = own.map_or(&[][..], Vec::as_slice);
        let mut reads = self.reads.borrow_mut();
        reads.sticky_services.insert(service.clone());
        reads
            .slices
            .extend(own.iter().map(|it| it.meta.name.clone()));
        own.iter().map(|slice| &slice.spec).collect()
    }

    pub fn service(&self, name: &Name) -> Option<&'a Object<ServiceSpec>> {
        self.reads.borrow_mut().services.insert(name.clone());
        self.snapshot.services.get(name).map(AsRef::as_ref)
    }

    /// The object that has a name which we want to generate one under.
    pub fn occupant(&self, key: &Key) -> Option<&'a AnyObject> {
        self.reads.borrow_mut().generated.insert(key.clone());
        self.snapshot.get(key)
    }

    /// Has a Secret read that the translation itself does not look into.
    pub fn note_secret(&self, name: &Name) {
        self.reads.borrow_mut().secrets.insert(name.clone());
    }

    /// `Ok(None)` offline, for a Secret that is not among the files.
    pub fn secret(&self, name: &Name) -> Result<Option<&'a SecretContent>, Problem> {
        self.note_secret(name);
        let unresolved = |cause: String| Problem::new(Reason::SecretNotResolved, cause);
        match self.snapshot.secret_contents.get(name) {
            Some(Ok(content)) => Ok(Some(content)),
            Some(Err(why)) => Err(unresolved(format!("Secret {name} cannot be read: {why}"))),
            None if self.options.offline => Ok(None),
            None => Err(unresolved(format!("Secret {name} does not exist")).cure("create it")),
        }
    }

    /// Whether a Gateway is served by an instance that has our controller name and another class.
    pub fn is_siblings(&self, gateway: &Name) -> bool {
        self.snapshot.gateways.get(gateway).is_some_and(|gateway| {
            let name = &gateway.spec.gateway_class_name;
            let same_controller = || {
                let class = self.snapshot.classes.get(&Name::of(name));
                class.is_none_or(|class| class.spec.controller_name == self.options.controller)
            };
            !self.options.covers_class(name) && same_controller()
        })
    }

    pub fn into_reads(self) -> Reads {
        self.reads.into_inner()
    }
}

fn grants(snapshot: &Snapshot) -> Grants<'_> {
    let mut grants = Grants::default();
    for (name, grant) in &snapshot.grants {
        for from in &grant.spec.from {
            let is_known = Kind::find(&from.group, &from.kind).is_some();
            for to in grant
                .spec
                .to
                .iter()
                .filter(|to| is_known && to.group.is_empty())
            {
                let open = grants.entry((&from.kind, &from.namespace, &to.kind));
                open.or_default()
                    .insert((name.namespace(), to.name.as_deref()));
            }
        }
    }
    grants
}

fn slices(snapshot: &Snapshot) -> Slices<'_> {
    let mut slices = Slices::default();
    for (name, slice) in &snapshot.endpoint_slices {
        if let Some(service) = slice.meta.label(SERVICE_LABEL) {
            let own = slices.entry((name.namespace(), service)).or_default();
            own.push(slice);
        }
    }
    slices
}
