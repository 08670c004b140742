//! Other implementations' policies on objects of ours. One may be a login that its author counts on.

use std::collections::BTreeSet;

use crate::{
    api::{Key, Kind, Name, files::ForeignPolicy},
    translate::Translation,
};

/// Our Gateways, with their ListenerSets and routes.
pub struct Targets(BTreeSet<Key>);

impl Targets {
    pub fn of(translation: &Translation) -> Self {
        let routes = translation.routes.iter();
        let routes = routes.filter(|route| !route.parents.is_empty());
        let mut all: BTreeSet<Key> = routes.map(|route| route.key.clone()).collect();
        for gateway in &translation.gateways {
            all.insert(Key::new(Kind::Gateway, &gateway.name));
            all.extend(gateway.sets.iter().flatten().map(|set| set.key.clone()));
        }
        Self(all)
    }

    /// What to say of a policy, if it may apply to one of them.
    pub fn unenforced(&self, policy: &ForeignPolicy) -> Option<String> {
        let name = policy.name.as_deref().unwrap_or_default();
        let first = Key::new(policy.kind, &Name::new(&policy.namespace, name));
        let nearest = self.0.range(&first..).next()?;
        let target = match policy.name {
            Some(_) if *nearest == first => format!("targets {first}"),
            None if nearest.kind == first.kind && nearest.name.namespace() == policy.namespace => {
                format!("may select {nearest}")
            }
            _ => return None,
        };
        Some(format!(
            "{} {target}, and tunnelgate does not enforce it",
            policy.title
        ))
    }
}
