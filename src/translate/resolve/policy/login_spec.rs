//! From an AccessPolicy as written to what it asks. It checks what the CRD's schema also does, since files get
//! past that.

use std::{collections::BTreeSet, time::Duration};

use crate::{
    api::{
        Kind, Object,
        access_policy::{AccessPolicySpec, Allow, LONGEST_ENTRY, MOST_ENTRIES},
        finding::{Problem, Reason},
    },
    routing::network::parse_range,
    translate::logins::{Admits, AllowList, PolicySpec, USUAL_SESSION},
};

/// Cloudflare's month.
const LONGEST_SESSION: Duration = Duration::from_secs(730 * 3600);
/// Access has no "one of" among its requirements, so each combination is a policy of its own.
const MOST_COMBINATIONS: usize = 16;

pub fn check(policy: &Object<AccessPolicySpec>) -> Result<PolicySpec, Problem> {
    if let Some(why) = &policy.unreadable {
        return Err(invalid(why.clone()));
    }
    let spec = &policy.spec;
    if let Some(target) = spec
        .target_refs
        .iter()
        .find(|it| !Kind::find(&it.group, &it.kind).is_some_and(Kind::can_be_target))
    {
        let cause = format!(
            "targetRefs has a {:?} of the group {:?}",
            target.kind, target.group
        );
        return Err(invalid(cause).cure(
            "name a route, an Ingress, a PrivateRoute, a Gateway or a ListenerSet, with its group",
        ));
    }
    let allowed = AllowList {
        policies: entries("policies", &spec.policies)?.collect(),
        ..lists("allow", &spec.allow)?
    };
    let admits = match (spec.public == Some(true), allowed == AllowList::default()) {
        (true, true) => Admits::Everyone,
        (false, false) => Admits::Listed(allowed),
        _ => {
            return Err(
                invalid("It must say who may enter").cure("set allow or policies, or else public")
            );
        }
    };
    let require = lists("require", &spec.require)?;
    check_require(&require, &admits)?;
    let session = match &spec.session_duration {
        Some(text) => humantime::parse_duration(text).map_err(|_| {
            invalid(format!("sessionDuration is {text:?}")).cure("write a duration, such as 12h")
        })?,
        None => USUAL_SESSION,
    };
    Ok(PolicySpec {
        policy: policy.meta.name.clone(),
        created: policy.meta.created,
        admits,
        require,
        identity_providers: entries("identityProviders", &spec.identity_providers)?.collect(),
        session: session.min(LONGEST_SESSION),
    })
}

fn check_require(require: &AllowList, admits: &Admits) -> Result<(), Problem> {
    let has_only_our_lists =
        matches!(admits, Admits::Listed(allowed) if allowed.policies.is_empty());
    if *require != AllowList::default() && !has_only_our_lists {
        return Err(
            invalid("require can narrow only allow").cure("remove it, or else policies or public")
        );
    }
    let lengths = [
        require.emails.len(),
        require.email_domains.len(),
        require.groups.len(),
        require.addresses.len(),
        require.service_tokens.len(),
    ];
    let combinations: usize = lengths.into_iter().map(|length| length.max(1)).product();
    if combinations > MOST_COMBINATIONS {
        let cause = format!(
            "The lists of require make {combinations} combinations, and may make {MOST_COMBINATIONS}"
        );
        return Err(invalid(cause).cure("put a long list into an Access group"));
    }
    Ok(())
}

fn lists(field: &str, written: &Option<Allow>) -> Result<AllowList, Problem> {
    let Some(written) = written else {
        return Ok(AllowList::default());
    };
    let list = |name: &str, list| entries(&format!("{field}.{name}"), list);
    let lowercase = |name, written| {
        Ok::<BTreeSet<_>, Problem>(list(name, written)?.map(|it| it.to_lowercase()).collect())
    };
    let address = |text: String| {
        parse_range(&text).map_err(|_| {
            invalid(format!("{field}.addresses has {text:?}"))
                .cure("write an address or a range, such as 203.0.113.0/24")
        })
    };
    Ok(AllowList {
        emails: lowercase("emails", &written.emails)?,
        email_domains: lowercase("emailDomains", &written.email_domains)?,
        groups: list("groups", &written.groups)?.collect(),
        addresses: list("addresses", &written.addresses)?
            .map(address)
            .collect::<Result<_, _>>()?,
        service_tokens: list("serviceTokens", &written.service_tokens)?.collect(),
        policies: Vec::new(),
    })
}

fn entries(
    field: &str,
    written: &Option<Vec<String>>,
) -> Result<std::vec::IntoIter<String>, Problem> {
    let written = written.clone().unwrap_or_default();
    let fits = |entry: &String| (1..=LONGEST_ENTRY).contains(&entry.len());
    if written.len() > MOST_ENTRIES || !written.iter().all(fits) {
        let cause =
            format!("{field} may have {MOST_ENTRIES} entries, of 1 to {LONGEST_ENTRY} bytes");
        return Err(invalid(cause));
    }
    Ok(written.into_iter())
}

fn invalid(cause: impl Into<String>) -> Problem {
    Problem::new(Reason::Invalid, cause.into())
}
