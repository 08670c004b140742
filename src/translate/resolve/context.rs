//! Lookups that the whole stage shares. They note what was asked for, which is how the daemon knows the
//! Secrets to read and the changes to ignore.

use std::{cell::RefCell, collections::BTreeSet};

use foldhash::HashSet;

use super::policy::login::Logins;
use crate::{
    api::{
        AnyObject, GATEWAY_GROUP, Key, Kind, Name, Object,
        backend::ServiceSpec,
        finding::{Problem, Reason},
        secret::SecretContent,
        snapshot::Snapshot,
    },
    translate::options::Options,
};

/// The objects, of kinds that mostly are not ours, that a translation depends on, whether or not they exist.
#[derive(Default)]
pub struct Reads {
    pub services: HashSet<Name>,
    pub secrets: BTreeSet<Name>,
    /// The names that exposed Services want for their routes and grants.
    pub generated: HashSet<Key>,
}

/// One kind of reference that a ReferenceGrant allows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Permission<'a> {
    from_kind: &'a str,
    from_namespace: &'a str,
    to_kind: &'a str,
    to_namespace: &'a str,
    to_name: Option<&'a str>,
}

pub struct Context<'a> {
    pub snapshot: &'a Snapshot,
    pub options: &'a Options,
    pub installation: String,
    pub logins: Logins<'a>,
    permissions: HashSet<Permission<'a>>,
    reads: RefCell<Reads>,
}

impl<'a> Context<'a> {
    pub fn new(snapshot: &'a Snapshot, options: &'a Options) -> Self {
        let mut permissions = HashSet::default();
        for (name, grant) in &snapshot.grants {
            for from in grant
                .spec
                .from
                .iter()
                .filter(|from| from.group == GATEWAY_GROUP)
            {
                permissions.extend(grant.spec.to.iter().filter(|to| to.group.is_empty()).map(
                    |to| Permission {
                        from_kind: &from.kind,
                        from_namespace: &from.namespace,
                        to_kind: &to.kind,
                        to_namespace: name.namespace(),
                        to_name: to.name.as_deref(),
                    },
                ));
            }
        }
        Self {
            snapshot,
            options,
            installation: options.installation(),
            logins: Logins::new(snapshot),
            permissions,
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
        let any_name = Permission {
            from_kind: kind.name(),
            from_namespace: from,
            to_kind,
            to_namespace: to.namespace(),
            to_name: None,
        };
        let granted = |to_name| {
            self.permissions.contains(&Permission {
                to_name,
                ..any_name
            })
        };
        if from == to.namespace() || granted(None) || granted(Some(to.local())) {
            return Ok(());
        }
        let cause = format!("{to_kind} {to} is in another namespace");
        let cure = format!("add a ReferenceGrant there from {kind} in {from}");
        Err(Problem::new(Reason::RefNotPermitted, cause).cure(cure))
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
