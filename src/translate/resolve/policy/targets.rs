//! Which policies of one kind target each object.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::api::{Key, Name, Object, policy::TargetRef};

/// Where a route is served.
pub struct Place<'p> {
    pub gateway: &'p Name,
    /// Each by its Gateway or ListenerSet, and its name.
    pub listeners: BTreeSet<(&'p Key, &'p str)>,
}

/// A policy, with the rule or listener if it names one.
type Targeting<'a, S> = (&'a Object<S>, Option<&'a str>);

pub struct Targets<'a, S>(HashMap<Key, Vec<Targeting<'a, S>>>);

impl<'a, S> Targets<'a, S> {
    pub fn new(
        policies: &'a BTreeMap<Name, Box<Object<S>>>,
        target_refs: fn(&S) -> &[TargetRef],
    ) -> Self {
        let mut by_target: HashMap<_, Vec<_>> = HashMap::default();
        for (name, policy) in policies {
            for target in target_refs(&policy.spec) {
                if let Some(key) = target.key(name) {
                    let targeting = (&**policy, target.section_name.as_deref());
                    by_target.entry(key).or_default().push(targeting);
                }
            }
        }
        Self(by_target)
    }

    /// In the order of their names.
    pub fn of(&self, target: &Key) -> &[Targeting<'a, S>] {
        self.0.get(target).map_or(&[], Vec::as_slice)
    }

    /// Whether each policy of one object targets the other too.
    pub fn are_within(&self, one: &Key, other: &Key) -> bool {
        let is_shared = |name: &Name| self.of(other).iter().any(|(it, _)| it.meta.name == *name);
        self.of(one).iter().all(|(it, _)| is_shared(&it.meta.name))
    }
}
