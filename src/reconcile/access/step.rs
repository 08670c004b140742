//! The next step toward one application.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    application::{self, ApplicationDraft, PROVIDERS, REVOKING, Shape},
    inventory::{Group, Inventory},
    label::{Label, TAG},
    lookup::{self, Resolved},
    policy::{PolicyDraft, Rules},
    state::{Listing, State},
};
use crate::{
    api::finding::Problem,
    cloudflare::access::{Application, Collection, Policy},
    reconcile::tunnel::Freshness,
    translate::logins::Domain,
};

/// An `id` is that of the item to replace.
#[derive(Debug, PartialEq)]
pub enum Write {
    Tag(&'static str),
    Policy {
        id: Option<String>,
        draft: PolicyDraft,
    },
    Application {
        id: Option<String>,
        draft: ApplicationDraft,
    },
    Revocation(String),
}

impl Write {
    /// Whether it changes a policy in place, for all the applications that share it.
    fn is_mend(&self) -> bool {
        matches!(self, Self::Policy { id: Some(_), .. })
    }
}

/// What stands between a group and one of its applications.
pub(super) enum Step {
    Read(Listing),
    Write(Box<Write>),
    /// No call of ours will mend it.
    Blocked(Problem),
}

pub(super) struct Planned<'a> {
    /// The application, if it is as it should be.
    pub next: Result<&'a Application, Step>,
    /// It admits someone whom the policy no longer does.
    pub is_too_wide: bool,
    pub lapsed: Option<Problem>,
}

pub(super) struct Planner<'a> {
    pub state: &'a State,
    pub inventory: &'a Inventory<'a>,
    /// The ids of the policies that some application is to have.
    pub needed: BTreeSet<&'a str>,
}

impl<'a> Planner<'a> {
    pub fn plan(
        &mut self,
        group: &Group<'_>,
        destinations: Vec<Domain>,
        existing: Option<&'a Application>,
        surplus: &[&Application],
    ) -> Planned<'a> {
        let present = self.inventory.policies_of(existing);
        let resolved = lookup::resolve(group.spec, self.state, &present);
        let is_too_wide =
            existing.is_some_and(|it| self.shuts_someone_out(&resolved, it, &present));
        let shape = Shape {
            destinations,
            policies: Vec::new(),
            session: group.spec.session,
            providers: resolved.providers.clone(),
            inherited: application::restrictions_of(surplus),
            answers_preflights: group.wants.values().any(|want| want.answers_preflights),
            is_revoking: is_too_wide || existing.is_some_and(|it| self.awaits_revocation(it)),
        };
        Planned {
            lapsed: resolved.lapsed.clone(),
            is_too_wide,
            next: self.next(group, resolved, shape, existing),
        }
    }

    /// Keeps the policies of an application that has to wait, or they would be deleted and made again.
    pub fn reserve_policies(&mut self, group: &Group<'_>, existing: Option<&'a Application>) {
        let present = self.inventory.policies_of(existing);
        let resolved = lookup::resolve(group.spec, self.state, &present);
        self.policies(resolved, owner_word(group, existing), &present)
            .ok();
    }

    fn next(
        &mut self,
        group: &Group<'_>,
        resolved: Resolved,
        mut shape: Shape,
        existing: Option<&'a Application>,
    ) -> Result<&'a Application, Step> {
        let unread = [Listing::Team, Listing::Of(Collection::Policies)]
            .into_iter()
            .find(|it| !self.state.freshness.contains_key(it));
        if let Some(listing) = unread.or(resolved.unread) {
            self.reserve_policies(group, existing);
            return Err(Step::Read(listing));
        }
        if let Some(problem) = resolved.missing {
            return Err(Step::Blocked(problem));
        }
        let word = owner_word(group, existing);
        let present = self.inventory.policies_of(existing);
        let unnoted = existing.filter(|it| !Label::has_note(it.name.as_deref(), REVOKING));
        shape.policies = match (self.policies(resolved, word, &present), unnoted) {
            // A mend leaves no trace of who was let in, so the revocation is noted first.
            (Err(Step::Write(write)), Some(stored)) if write.is_mend() && shape.is_revoking => {
                stored.policy_ids().into_iter().map(Into::into).collect()
            }
            (policies, _) => policies?,
        };
        let is_revoking = shape.is_revoking;
        let draft = ApplicationDraft::new(shape, group.spec.policy.namespace(), word, existing);
        let write = match existing.filter(|stored| draft.is_met_by(stored)) {
            Some(stored) if is_revoking => Write::Revocation(stored.id.clone()),
            Some(stored) => return Ok(stored),
            None if self.state.freshness(Collection::Tags) == Freshness::Stale => {
                return Err(Step::Read(Listing::Of(Collection::Tags)));
            }
            None if self.state.ids_named(Collection::Tags, TAG).is_empty() => Write::Tag(TAG),
            None => Write::Application {
                id: existing.map(|it| it.id.clone()),
                draft,
            },
        };
        Err(Step::Write(write.into()))
    }

    fn policies(
        &mut self,
        resolved: Resolved,
        word: &str,
        present: &[&'a Policy],
    ) -> Result<Vec<String>, Step> {
        let mut ids = Vec::new();
        for rules in resolved.rules {
            ids.push(self.policy(rules, word, present)?);
        }
        for id in resolved.borrowed {
            if !ids.contains(&id) {
                ids.push(id);
            }
        }
        Ok(ids)
    }

    /// The id of the policy that has these rules.
    fn policy(&mut self, rules: Rules, word: &str, present: &[&'a Policy]) -> Result<String, Step> {
        let digest = rules.digest();
        let mut own = present
            .iter()
            .copied()
            .filter_map(|it| Some((it, Label::of(it.name.as_deref())?)));
        let same = own
            .clone()
            .find(|(_, label)| label.scope == digest && label.word == word);
        let predecessor = own.find(|(it, _)| rules.decides_like(it));
        let new = PolicyDraft::new(rules.clone(), word, predecessor.map(|(it, _)| it));
        let shared = || {
            self.inventory
                .policies_by_name
                .get(new.name.as_str())
                .copied()
        };
        let Some(stored) = same.map(|(it, _)| it).or_else(shared) else {
            return Err(Step::Write(
                Write::Policy {
                    id: None,
                    draft: new,
                }
                .into(),
            ));
        };
        self.needed.insert(&stored.id);
        match PolicyDraft::over(rules, stored) {
            draft if draft.is_met_by(stored) => Ok(stored.id.clone()),
            draft => Err(Step::Write(
                Write::Policy {
                    id: Some(stored.id.clone()),
                    draft,
                }
                .into(),
            )),
        }
    }

    fn awaits_revocation(&self, application: &Application) -> bool {
        Label::has_note(application.name.as_deref(), REVOKING)
            && !self.state.revoked.contains(&application.id)
    }

    fn shuts_someone_out(
        &self,
        new: &Resolved,
        application: &Application,
        present: &[&Policy],
    ) -> bool {
        let is_unknown = |entry: &Value| {
            let kinds = [
                ("group", Collection::Groups),
                ("service_token", Collection::ServiceTokens),
            ];
            kinds.iter().any(|(kind, collection)| {
                entry.get(kind).is_some() && new.unseen.contains(collection)
            })
        };
        let is_kept = |old: &&Policy| {
            let is_admitted =
                |entry| is_unknown(entry) || new.rules.iter().any(|rules| rules.admit(entry, old));
            new.borrowed.contains(&old.id)
                || (Label::of(old.name.as_deref()).is_some()
                    && old.include.iter().flatten().all(is_admitted))
        };
        let added = new
            .borrowed
            .iter()
            .filter(|id| present.iter().all(|old| old.id != **id));
        let mut added = added.filter_map(|id| self.inventory.policies_by_id.get(id.as_str()));
        let providers = application
            .others
            .get(PROVIDERS)
            .and_then(Value::as_array)
            .filter(|all| !all.is_empty());
        let keeps_providers = new.providers.is_empty()
            || providers.is_some_and(|all| {
                all.iter()
                    .all(|old| new.providers.iter().any(|own| old == own))
            });
        // A list that the token cannot see proves nothing against a restriction that is in place.
        let may_be_in_place = |collection: &Collection| {
            let mut required = present.iter().flat_map(|it| &it.require).flatten();
            new.unseen.contains(collection)
                && match collection {
                    Collection::IdentityProviders => providers.is_some(),
                    _ => required.any(|entry| entry.get("group").is_some()),
                }
        };
        !present.iter().all(is_kept)
            || !new.lost_restrictions.iter().all(may_be_in_place)
            || !keeps_providers
            || added.any(|it| it.decision.as_deref() == Some("deny"))
    }
}

/// That of any Gateway that serves the group will do, so an application keeps the one that it has.
fn owner_word<'g>(group: &Group<'g>, existing: Option<&Application>) -> &'g str {
    let present = existing
        .and_then(|it| Label::of(it.name.as_deref()))
        .map(|label| label.word);
    let mut words = group
        .wants
        .values()
        .flat_map(|want| &want.marks)
        .map(String::as_str);
    words
        .clone()
        .find(|word| Some(*word) == present)
        .or(words.next())
        .unwrap_or_default()
}
