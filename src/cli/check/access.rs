//! Tries the token on the Access calls that a class's policies need.

use serde::de::IgnoredAny;

use super::right::with_right;
use crate::{
    cli::{finding::Finding, view::View},
    cloudflare::{Error, Session, access::Collection},
};

const CHECK: &str = "Access";
const APPS: &str = "Access: Apps and Policies / Edit";
const ORGANIZATION: &str = "Access: Organizations, Identity Providers, and Groups / Read";
const TOKENS: &str = "Access: Service Tokens / Read";

pub async fn check(view: &View, session: &Session) -> Finding {
    let organization = match session.organization().await {
        Ok(organization) => organization,
        Err(error) => return failed(&error, ORGANIZATION),
    };
    let (team, translation) = (organization.team, &view.translation);
    let remembered = translation.memory.applications.values();
    let of_team = remembered.filter(|it| it.team == team);
    let known = Vec::from_iter(of_team.filter_map(|it| it.id.as_deref()));
    if let Err(error) = session.applications(&known).await {
        return failed(&error, APPS);
    }
    let specs = || translation.applications.values().map(|it| &it.terms);
    let names_tokens = specs()
        .flat_map(|it| it.lists())
        .any(|it| !it.service_tokens.is_empty());
    let names_providers = specs().any(|it| !it.identity_providers.is_empty());
    let needed = [
        (Collection::Policies, APPS, true),
        (Collection::Tags, APPS, true),
        (Collection::Groups, ORGANIZATION, true),
        (Collection::IdentityProviders, ORGANIZATION, names_providers),
        (Collection::ServiceTokens, TOKENS, names_tokens),
    ];
    for (collection, right, _) in needed.into_iter().filter(|(.., is_needed)| *is_needed) {
        if let Err(error) = session.list_access::<IgnoredAny>(collection).await {
            return failed(&error, right);
        }
    }
    if organization.denies_by_default {
        let message = format!(
            "team {team} denies unmatched requests, so a hostname with no AccessPolicy gets error 1050; give each one, which may be public"
        );
        return Finding::warning(CHECK, message);
    }
    let message =
        format!("the token sees the applications of team {team} (editing them is not tried)");
    Finding::ok(CHECK, message)
}

fn failed(error: &Error, right: &str) -> Finding {
    let right = format!("The token needs Account / {right}");
    Finding::failed(CHECK, with_right(error, &right))
}
