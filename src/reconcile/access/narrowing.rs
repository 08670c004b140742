//! Whether an edit takes someone's place away. If so, the application's sessions must end.

use serde_json::Value;

use super::{application::PROVIDERS, inventory::Inventory, label::Label, lookup::Resolved};
use crate::cloudflare::access::{Application, Collection, Policy};

/// `present` are the policies that the application has now.
pub fn shuts_someone_out(
    new: &Resolved,
    application: &Application,
    present: &[&Policy],
    inventory: &Inventory<'_>,
) -> bool {
    let providers = application.others.get(PROVIDERS).and_then(Value::as_array);
    let providers = providers.map_or(&[][..], Vec::as_slice);
    !present.iter().all(|old| still_admits(new, old))
        || loses_a_restriction(new, present, providers)
        || !keeps_providers(new, providers)
        || adds_a_denial(new, present, inventory)
}

fn still_admits(new: &Resolved, old: &Policy) -> bool {
    let is_admitted = |entry: &Value| {
        let is_unseen =
            |kind: &str, collection| entry.get(kind).is_some() && new.unseen.contains(&collection);
        is_unseen("group", Collection::Groups)
            || is_unseen("service_token", Collection::ServiceTokens)
            || new.rules.iter().any(|rules| rules.admit(entry, old))
    };
    let is_ours = Label::of(old.name.as_deref()).is_some();
    new.borrowed.contains(&old.id) || (is_ours && old.include.iter().flatten().all(is_admitted))
}

/// A list that the token cannot see proves nothing against a restriction that is in place.
fn loses_a_restriction(new: &Resolved, present: &[&Policy], providers: &[Value]) -> bool {
    new.lost_restrictions.iter().any(|collection| {
        let mut required = present.iter().flat_map(|it| &it.require).flatten();
        let is_in_place = match collection {
            Collection::IdentityProviders => !providers.is_empty(),
            _ => required.any(|entry| entry.get("group").is_some()),
        };
        !(is_in_place && new.unseen.contains(collection))
    })
}

/// An empty list is every provider.
fn keeps_providers(new: &Resolved, old: &[Value]) -> bool {
    let is_kept = |old: &Value| new.providers.iter().any(|own| old == own);
    new.providers.is_empty() || (!old.is_empty() && old.iter().all(is_kept))
}

fn adds_a_denial(new: &Resolved, present: &[&Policy], inventory: &Inventory<'_>) -> bool {
    new.borrowed
        .iter()
        .filter(|id| present.iter().all(|old| old.id != **id))
        .filter_map(|id| inventory.policies_by_id.get(id.as_str()))
        .any(|added| added.decision.as_deref() == Some("deny"))
}
