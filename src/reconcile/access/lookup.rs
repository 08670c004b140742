//! From the names in a policy to the rules that Cloudflare takes, with their ids.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    policy::{Decision, Rules},
    state::{Listing, State},
};
use crate::{
    api::finding::{Problem, Reason},
    cloudflare::access::{Collection, Policy},
    translate::logins::{Admits, AllowList, PolicySpec, USUAL_SESSION},
};

/// A policy, as far as its names were found.
#[derive(Default)]
pub struct Resolved {
    pub rules: Vec<Rules>,
    /// The ids of the reusable policies that it names, and of its identity providers.
    pub borrowed: Vec<String>,
    pub providers: Vec<String>,
    /// What must be read before a name can be called missing.
    pub unread: Option<Listing>,
    pub missing: Option<Problem>,
    /// The collections whose list is empty, as it is for a token that lacks the right.
    pub unseen: Vec<Collection>,
    /// The collections in which none of the names was found that were to restrict who gets in.
    pub lost_restrictions: Vec<Collection>,
    /// About a service token that admits nobody.
    pub lapsed: Option<Problem>,
}

struct Lookup<'a> {
    state: &'a State,
    /// The policies that the application has now.
    present: &'a [&'a Policy],
    resolved: Resolved,
}

pub fn resolve(spec: &PolicySpec, state: &State, present: &[&Policy]) -> Resolved {
    let mut lookup = Lookup {
        state,
        present,
        resolved: Resolved::default(),
    };
    let providers = lookup.ids(Collection::IdentityProviders, &spec.identity_providers);
    if providers.is_empty() && !spec.identity_providers.is_empty() {
        let lost = &mut lookup.resolved.lost_restrictions;
        lost.push(Collection::IdentityProviders);
    }
    lookup.resolved.providers = providers;
    match &spec.admits {
        Admits::Everyone => {
            let everyone = vec![json!({"everyone": {}})];
            lookup.add(Decision::Everyone, everyone, &[], USUAL_SESSION);
        }
        Admits::Listed(allowed) => lookup.add_listed(allowed, spec),
    }
    lookup.resolved
}

impl Lookup<'_> {
    fn add_listed(&mut self, allowed: &AllowList, spec: &PolicySpec) {
        let [emails, domains, groups, addresses, tokens] = self.entries(allowed);
        let required = self.entries(&spec.require);
        let [_, _, required_groups, required_addresses, _] = &required;
        if required_groups.is_empty() && !spec.require.groups.is_empty() {
            self.resolved.lost_restrictions.push(Collection::Groups);
        }
        let people = [emails, domains, groups, addresses].concat();
        self.add(Decision::People, people, &required, spec.session);
        let of_machines = std::slice::from_ref(required_addresses);
        self.add(Decision::Machines, tokens, of_machines, spec.session);
        self.resolved.borrowed = self.ids(Collection::Policies, &allowed.policies);
    }

    /// One policy for each way to pick an entry from every list that is required.
    fn add(
        &mut self,
        decision: Decision,
        include: Vec<Value>,
        required: &[Vec<Value>],
        session: Duration,
    ) {
        if include.is_empty() {
            return;
        }
        let mut combinations: Vec<Vec<Value>> = vec![Vec::new()];
        for list in required.iter().filter(|list| !list.is_empty()) {
            let mut longer = Vec::new();
            for earlier in &combinations {
                for entry in list {
                    longer.push([earlier.as_slice(), std::slice::from_ref(entry)].concat());
                }
            }
            combinations = longer;
        }
        let rules = combinations.into_iter().map(|require| Rules {
            decision,
            include: include.clone(),
            require,
            session,
        });
        self.resolved.rules.extend(rules);
    }

    fn entries(&mut self, list: &AllowList) -> [Vec<Value>; 5] {
        let groups = self.ids(Collection::Groups, &list.groups);
        let tokens = self
            .ids(Collection::ServiceTokens, &list.service_tokens)
            .into_iter();
        let (emails, domains) = (list.emails.iter(), list.email_domains.iter());
        [
            Vec::from_iter(emails.map(|it| json!({"email": {"email": it}}))),
            Vec::from_iter(domains.map(|it| json!({"email_domain": {"domain": it}}))),
            Vec::from_iter(groups.iter().map(|id| json!({"group": {"id": id}}))),
            Vec::from_iter(list.addresses.iter().map(|it| json!({"ip": {"ip": it}}))),
            Vec::from_iter(tokens.map(|id| json!({"service_token": {"token_id": id}}))),
        ]
    }

    fn ids<'n>(
        &mut self,
        collection: Collection,
        names: impl IntoIterator<Item = &'n String>,
    ) -> Vec<String> {
        names
            .into_iter()
            .filter_map(|name| self.id(collection, name))
            .collect()
    }

    /// Of several with one name, the one in use stays, as while a token is being replaced.
    fn id(&mut self, collection: Collection, name: &str) -> Option<String> {
        let mut ids = self.state.ids_named(collection, name);
        if ids.len() > 1
            && let Some(in_use) = ids.iter().copied().find(|id| self.is_in_use(id))
        {
            ids = vec![in_use];
        }
        if let [id] = ids[..] {
            if self.state.lapsed.contains(id) {
                let cause = format!(
                    "The service token {name:?} has expired or is disabled, so it admits nobody"
                );
                self.resolved.lapsed = Some(
                    Problem::new(Reason::Invalid, cause)
                        .cure("renew it, or take it off the policy"),
                );
            }
            return Some(id.to_owned());
        }
        if !self.state.was_sought(collection, name) {
            self.resolved.unread = Some(Listing::Of(collection));
        }
        if self.state.count(collection) == 0 {
            self.resolved.unseen.push(collection);
        }
        let what = match collection {
            Collection::Groups => "Access group",
            Collection::IdentityProviders => "identity provider",
            Collection::ServiceTokens => "service token",
            Collection::Apps | Collection::Policies | Collection::Tags => "reusable policy",
        };
        let problem = if ids.is_empty() {
            let cause = format!("The token sees no {what} named {name:?}");
            Problem::new(Reason::NotFound, cause).cure("create it, or mend the name")
        } else {
            let cause = format!("The account has more than one {what} named {name:?}");
            Problem::new(Reason::NameConflict, cause).cure("rename the others")
        };
        self.resolved.missing.get_or_insert(problem);
        None
    }

    fn is_in_use(&self, id: &str) -> bool {
        self.present.iter().any(|policy| {
            let mut entries = policy.include.iter().chain(&policy.require).flatten();
            policy.id == id
                || entries
                    .any(|it| it["group"]["id"] == id || it["service_token"]["token_id"] == id)
        })
    }
}
