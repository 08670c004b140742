//! The annotations that decide who gets in.

use ipnet::IpNet;

use super::{
    reader::Reader,
    snippet::{self, Block, everyone},
    variables::Scope,
};
use crate::{
    api::Name,
    routing::{
        FieldName,
        check::Entrance,
        filter::{Edit, Filter},
        network::parse_range,
    },
    translate::resolve::ask::{Ask, Guard, LoginUrl, UserFormat, challenge, sign_in},
};

/// `ranges` are those of the configuration snippet, and `login` is the login's snippet.
pub fn read(
    reader: &mut Reader<'_>,
    scope: &Scope,
    ranges: Vec<(Entrance, IpNet)>,
    login: Block,
) -> Vec<Ask> {
    let is_any_enough = reader.get("satisfy", |text| match text {
        "any" | "all" => Ok(text == "any"),
        _ => Err(format!("it is {text:?}; write any or all")),
    });
    let ranges = [listed_ranges(reader), ranges].concat();
    let mut guards = Vec::from_iter(basic(reader));
    guards.extend(forward(reader, scope, login));
    if is_any_enough != Some(true) || guards.is_empty() {
        guards.splice(..0, snippet::addresses(ranges).map(Guard::Ready));
        return guards.into_iter().map(Ask::Guard).collect();
    }
    // Only an address that is listed as allowed spares the login.
    if ranges.iter().any(|(it, _)| *it == Entrance::Allow) {
        let closed = [ranges, everyone(Entrance::Deny).into()].concat();
        guards.splice(..0, snippet::addresses(closed).map(Guard::Ready));
    }
    vec![Ask::Guard(Guard::Any(guards))]
}

fn listed_ranges(reader: &mut Reader<'_>) -> Vec<(Entrance, IpNet)> {
    let mut list = |name, entrance| reader.list(name, |text| Ok((entrance, parse_range(text)?)));
    let denied = list("denylist-source-range", Entrance::Deny).unwrap_or_default();
    let allowed = list("allowlist-source-range", Entrance::Allow)
        .or(list("whitelist-source-range", Entrance::Allow));
    let [all_of_v4, _] = everyone(Entrance::Allow);
    match allowed {
        // Whoever writes that means everyone, and through the edge many come by IPv6.
        Some(allowed) if allowed.contains(&all_of_v4) => denied,
        Some(allowed) => [denied, allowed, everyone(Entrance::Deny).into()].concat(),
        None => denied,
    }
}

fn basic(reader: &mut Reader<'_>) -> Option<Guard> {
    let namespace = reader.name().namespace();
    let kind = reader.text("auth-type");
    let secret = reader.text("auth-secret");
    let secret = secret.map(|it| it.split_once('/').unwrap_or((namespace, it)));
    let secret = match (kind, secret) {
        (None, None) => return None,
        (Some("basic"), Some((its_own, name))) if its_own == namespace => {
            Ok(Name::new(namespace, name))
        }
        (Some("basic"), Some(_)) => Err((
            "auth-secret",
            "the Secret must be in the Ingress's namespace",
        )),
        (Some("basic"), None) => Err(("auth-type", "it needs auth-secret")),
        (Some(_), _) => Err(("auth-type", "only basic is served")),
        (None, Some(_)) => Err(("auth-secret", "it needs auth-type")),
    };
    let format = reader.get("auth-secret-type", |text| match text {
        "auth-file" => Ok(UserFormat::File),
        "auth-map" => Ok(UserFormat::Map),
        _ => Err(format!("it is {text:?}; write auth-file or auth-map")),
    });
    Some(Guard::Basic {
        secret: secret
            .map_err(|(name, cause)| reader.fail(name, cause.to_owned()))
            .ok()?,
        format: format.unwrap_or(UserFormat::File),
        challenge: reader.get("auth-realm", challenge).or(challenge("").ok())?,
    })
}

fn forward(reader: &mut Reader<'_>, scope: &Scope, snippet: Block) -> Option<Guard> {
    if reader.text("auth-url").is_none() && reader.text("auth-signin").is_some() {
        let cause = "it needs auth-url, as no global login is known here";
        reader.fail("auth-signin", cause.to_owned());
    }
    let (url, mut question) =
        reader.get("auth-url", |text| LoginUrl::parse(&scope.template(text)?))?;
    let parameter = reader.text("auth-signin-redirect-param").unwrap_or("rd");
    question.sign_in = reader.get("auth-signin", |text| {
        Ok(sign_in(scope.template(text)?, parameter))
    });
    question.method = snippet
        .method
        .or(reader.get("auth-method", method))
        .unwrap_or(question.method);
    question.response_headers = reader
        .list("auth-response-headers", FieldName::parse)
        .unwrap_or_default();
    question.always_sets_cookies = reader.switch("auth-always-set-cookie") == Some(true);
    let redirect = reader.get("auth-request-redirect", |text| {
        let name = FieldName::parse("x-auth-request-redirect")?;
        Ok((name, Edit::Set(scope.template(text)?)))
    });
    question.edits.extend(redirect);
    for filter in snippet.edits {
        if let Filter::RequestEdit(name, edit) = filter {
            question.edits.push((name, edit));
        }
    }
    Some(Guard::Forward(url, Box::new(question)))
}

pub fn method(text: &str) -> Result<Box<str>, String> {
    let known = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
    let method = known.into_iter().find(|it| *it == text);
    method
        .map(Into::into)
        .ok_or_else(|| format!("the method {text:?} is not served"))
}
