//! The next step toward one domain's application.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde_json::{Value, json};

use super::{
    draft::{ApplicationDraft, Label, PolicyDraft, TAG},
    goal::{Goal, Want},
    state::{Listing, State},
};
use crate::{
    api::finding::{Problem, Reason},
    cloudflare::access::{Application, Collection, Policy},
    reconcile::tunnel::Freshness,
    translate::logins::{Admits, Domain},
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
}

/// What stands between a domain and its application.
pub(super) enum Step {
    Read(Listing),
    Write(Write),
    /// No call of ours will mend it.
    Blocked(Problem),
}

pub(super) struct Planner<'a> {
    state: &'a State,
    goal: &'a Goal,
    /// Our applications by their audience, and by each domain and namespace.
    by_audience: HashMap<&'a str, &'a Application>,
    by_domain: HashMap<(&'a str, &'a str), &'a Application>,
    policies_by_name: HashMap<&'a str, &'a Policy>,
    /// The ids of the policies that some domain is to have.
    pub needed: BTreeSet<&'a str>,
}

impl<'a> Planner<'a> {
    pub fn new(state: &'a State, goal: &'a Goal) -> Self {
        let mut by_domain = HashMap::default();
        for application in state.applications.iter().filter(|it| it.has_tag(TAG)) {
            if let Some(label) =
                Label::of(application.name.as_deref()).filter(|it| goal.peers.made(&it.mark))
            {
                by_domain.extend(
                    application
                        .uris()
                        .into_iter()
                        .map(|uri| ((uri, label.scope), application)),
                );
            }
        }
        // Of two policies with one name, the choice must not follow the order of the listing.
        let mut policies: Vec<&Policy> = state.policies.iter().collect();
        policies.sort_by_key(|policy| &policy.id);
        Self {
            state,
            goal,
            by_audience: state
                .applications
                .iter()
                .filter_map(|it| Some((it.aud.as_deref()?, it)))
                .collect(),
            by_domain,
            policies_by_name: policies
                .into_iter()
                .filter_map(|it| Some((it.name.as_deref()?, it)))
                .collect(),
            needed: BTreeSet::new(),
        }
    }

    /// The domain's application, as it is. A remembered audience finds one whose name or tag was edited by hand.
    pub fn existing(&self, domain: &Domain, want: &Want) -> Result<Option<&'a Application>, Step> {
        let namespace = want.terms.policy.namespace();
        let known = self
            .goal
            .peers
            .known
            .get(domain)
            .filter(|known| known.namespace() == namespace);
        let found = self.by_domain.get(&(domain.as_str(), namespace));
        match found.or_else(|| self.by_audience.get(known?.audience.as_str())) {
            Some(application) => Ok(Some(application)),
            None => self
                .was_sought(Collection::Apps, domain.as_str())
                .map(|()| None),
        }
    }

    /// The application, if it is as it should be.
    pub fn plan(
        &mut self,
        domain: &Domain,
        want: &Want,
        existing: Option<&'a Application>,
    ) -> Result<&'a Application, Step> {
        self.has_read(Listing::Team)?;
        self.has_read(Listing::Of(Collection::Policies))?;
        // A login of ours that works is kept. A bypass must not undo one that someone has put above it since.
        if existing.is_none() || want.terms.admits == Admits::Everyone {
            self.check_vacant(domain, existing)?;
        }
        let present = existing
            .and_then(|it| Label::of(it.name.as_deref()))
            .map(|label| label.word);
        let mark = want
            .marks
            .iter()
            .find(|mark| Some(mark.as_str()) == present)
            .or(want.marks.first());
        let mark = mark.map_or("", String::as_str);

        let (drafts, borrowed) = self.policies(&want.terms.admits, mark)?;
        let mut ids = Vec::new();
        for draft in drafts {
            let stored = self.policies_by_name.get(draft.name.as_str()).copied();
            self.needed.extend(stored.map(|it| it.id.as_str()));
            match stored {
                Some(stored) if draft.is_met_by(stored) => ids.push(stored.id.clone()),
                _ => {
                    return Err(Step::Write(Write::Policy {
                        id: stored.map(|it| it.id.clone()),
                        draft,
                    }));
                }
            }
        }
        for id in borrowed {
            if !ids.contains(&id) {
                ids.push(id);
            }
        }
        let draft = ApplicationDraft::new(
            domain,
            want.terms.policy.namespace(),
            mark,
            ids,
            want.terms.session,
        );
        if let Some(stored) = existing.filter(|stored| draft.is_met_by(stored)) {
            return Ok(stored);
        }
        self.check_tag()?;
        Err(Step::Write(Write::Application {
            id: existing.map(|it| it.id.clone()),
            draft,
        }))
    }

    /// The most specific application decides alone, so ours would override one that covers its path.
    fn check_vacant(&self, domain: &Domain, own: Option<&Application>) -> Result<(), Step> {
        let all = self.state.applications.iter();
        for other in all.filter(|other| own.is_none_or(|own| own.id != other.id)) {
            let Some(uri) = other.uris().into_iter().find(|uri| domain.lies_under(uri)) else {
                continue;
            };
            let is_ours = self.by_domain.values().any(|ours| ours.id == other.id);
            if is_ours && uri == domain.as_str() {
                let cause =
                    format!("The application for {domain} is still that of another namespace");
                return Err(Step::Blocked(
                    Problem::new(Reason::Pending, cause).cure("it goes when its rules have"),
                ));
            }
            if !is_ours && other.r#type.as_deref() != Some("bookmark") {
                let name = other.name.as_deref().unwrap_or_default();
                let cause =
                    format!("The Access application {name:?} covers {domain}, and is not ours");
                let cure = "delete or narrow it, or use its audience in an OriginSettings in place of this policy";
                return Err(Step::Blocked(
                    Problem::new(Reason::ApplicationConflict, cause).cure(cure),
                ));
            }
        }
        Ok(())
    }

    /// Our own policies, and the ids of those that are named. Service tokens need a decision of their own.
    fn policies(
        &self,
        admits: &Admits,
        mark: &str,
    ) -> Result<(Vec<PolicyDraft>, Vec<String>), Step> {
        let Admits::Listed(allowed) = admits else {
            return Ok((
                vec![PolicyDraft::new(
                    "Everyone",
                    "bypass",
                    vec![json!({"everyone": {}})],
                    mark,
                )],
                Vec::new(),
            ));
        };
        let mut people: Vec<Value> = allowed
            .emails
            .iter()
            .map(|email| json!({"email": {"email": email}}))
            .collect();
        people.extend(
            allowed
                .email_domains
                .iter()
                .map(|domain| json!({"email_domain": {"domain": domain}})),
        );
        for name in &allowed.groups {
            people.push(
                json!({"group": {"id": self.id_of(Collection::Groups, "Access group", name)?}}),
            );
        }
        let mut tokens = Vec::new();
        for name in &allowed.service_tokens {
            tokens.push(json!({"service_token": {"token_id": self.id_of(Collection::ServiceTokens, "service token", name)?}}));
        }
        let borrowed = allowed
            .policies
            .iter()
            .map(|name| self.id_of(Collection::Policies, "reusable policy", name));
        let drafts = [
            ("People", "allow", people),
            ("Machines", "non_identity", tokens),
        ]
        .into_iter();
        let drafts = drafts.filter(|(_, _, include)| !include.is_empty());
        let drafts = drafts
            .map(|(title, decision, include)| PolicyDraft::new(title, decision, include, mark));
        Ok((drafts.collect(), borrowed.collect::<Result<_, _>>()?))
    }

    fn id_of(&self, collection: Collection, what: &str, name: &str) -> Result<String, Step> {
        let is_it = |own: &Option<String>| own.as_deref() == Some(name);
        let ids: Vec<&String> = match collection {
            Collection::Policies => self
                .state
                .policies
                .iter()
                .filter(|it| is_it(&it.name))
                .map(|it| &it.id)
                .collect(),
            _ => self
                .state
                .named
                .get(&collection)
                .into_iter()
                .flatten()
                .filter(|it| is_it(&it.name))
                .map(|it| &it.id)
                .collect(),
        };
        if let [id] = ids[..] {
            return Ok(id.clone());
        }
        self.was_sought(collection, name)?;
        Err(Step::Blocked(match ids.len() {
            0 => Problem::new(
                Reason::NotFound,
                format!("The account has no {what} named {name:?}"),
            )
            .cure("create it, or mend the name"),
            _ => Problem::new(
                Reason::NameConflict,
                format!("The account has more than one {what} named {name:?}"),
            )
            .cure("rename the others"),
        }))
    }

    fn check_tag(&self) -> Result<(), Step> {
        if self.state.freshness(Collection::Tags) == Freshness::Stale {
            return Err(Step::Read(Listing::Of(Collection::Tags)));
        }
        let mut tags = self
            .state
            .named
            .get(&Collection::Tags)
            .into_iter()
            .flatten();
        if tags.any(|tag| tag.name.as_deref() == Some(TAG)) {
            Ok(())
        } else {
            Err(Step::Write(Write::Tag(TAG)))
        }
    }

    fn has_read(&self, listing: Listing) -> Result<(), Step> {
        self.state
            .freshness
            .contains_key(&listing)
            .then_some(())
            .ok_or(Step::Read(listing))
    }

    fn was_sought(&self, collection: Collection, name: &str) -> Result<(), Step> {
        let sought = self.state.sought.get(&collection);
        sought
            .is_some_and(|names| names.contains(name))
            .then_some(())
            .ok_or(Step::Read(Listing::Of(collection)))
    }
}
