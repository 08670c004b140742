//! Tries the token on the Access calls that a class's policies need.

use serde::de::IgnoredAny;

use crate::{
    cli::{
        output::{Finding, Verdict},
        view::View,
    },
    cloudflare::{Error, ErrorKind, Session, access::Collection},
    translate::logins::Admits,
};

const CHECK: &str = "Access";
const APPS: &str = "Access: Apps and Policies / Edit";
const ORGANIZATION: &str = "Access: Organizations, Identity Providers, and Groups / Read";
const TOKENS: &str = "Access: Service Tokens / Read";

pub async fn check(view: &View, session: &Session) -> Finding {
    let team = match session.team().await {
        Ok(team) => team,
        Err(error) => return failed(&error, ORGANIZATION),
    };
    let mut admitted = view
        .translation
        .applications
        .values()
        .map(|it| &it.terms.admits);
    let names_tokens = admitted
        .any(|it| matches!(it, Admits::Listed(allowed) if !allowed.service_tokens.is_empty()));
    let needed = [
        (Collection::Apps, APPS),
        (Collection::Policies, APPS),
        (Collection::Tags, APPS),
        (Collection::Groups, ORGANIZATION),
    ];
    for (collection, right) in needed
        .into_iter()
        .chain(names_tokens.then_some((Collection::ServiceTokens, TOKENS)))
    {
        if let Err(error) = session.list_access::<IgnoredAny>(collection).await {
            return failed(&error, right);
        }
    }
    Finding::new(
        CHECK,
        Verdict::Ok,
        format!("the token sees the applications of team {team} (editing them is not tried)"),
    )
}

fn failed(error: &Error, right: &str) -> Finding {
    let message = match error.failure {
        ErrorKind::Unauthorized | ErrorKind::Forbidden => {
            format!("{error}. The token needs Account / {right}")
        }
        _ => error.to_string(),
    };
    Finding::new(CHECK, Verdict::Failed, message)
}
