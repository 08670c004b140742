//! The next step toward one application.

use std::collections::BTreeSet;

use super::{
    application::{self, ApplicationDraft, REVOKING, Shape},
    inventory::{Group, Inventory},
    label::{Label, TAG},
    lookup::{self, Resolved},
    narrowing::shuts_someone_out,
    policy::{PolicyDraft, Rules},
    state::{Listing, State},
};
use crate::{
    api::finding::Problem,
    cloudflare::access::{Application, Collection, Policy},
    reconcile::task::Freshness,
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
            existing.is_some_and(|it| shuts_someone_out(&resolved, it, &present, self.inventory));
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
            .find(|it| !self.state.has_read(*it));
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
        let shared = self.inventory.policies_by_name.get(new.name.as_str());
        let write = |id, draft| Step::Write(Box::new(Write::Policy { id, draft }));
        let Some(stored) = same.map(|(it, _)| it).or(shared.copied()) else {
            return Err(write(None, new));
        };
        self.needed.insert(&stored.id);
        let draft = PolicyDraft::over(rules, stored);
        if !draft.is_met_by(stored) {
            return Err(write(Some(stored.id.clone()), draft));
        }
        Ok(stored.id.clone())
    }

    fn awaits_revocation(&self, application: &Application) -> bool {
        Label::has_note(application.name.as_deref(), REVOKING)
            && !self.state.revoked.contains(&application.id)
    }
}

/// That of any Gateway that serves the group will do, so an application keeps the one that it has.
fn owner_word<'g>(group: &Group<'g>, existing: Option<&Application>) -> &'g str {
    let present = existing.and_then(|it| Label::of(it.name.as_deref()));
    let mut words = group.wants.values().flat_map(|want| &want.marks);
    let kept = present.and_then(|label| words.clone().find(|word| *word == label.word));
    kept.or(words.next()).map_or("", String::as_str)
}
