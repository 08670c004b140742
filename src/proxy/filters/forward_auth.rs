//! Asks a login service about a request, as nginx's `auth_request` does.

use std::time::Duration;

use http::{
    HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode,
    header::{AUTHORIZATION, HOST, LOCATION, SET_COOKIE, WWW_AUTHENTICATE},
};

use super::{
    admission::drain,
    claims::Claim,
    headers::{self, look_alike},
    tools::Tools,
};
use crate::{
    proxy::{
        answer,
        body::{self, Body},
        forward,
        hops::is_framing,
        original_url::OriginalUrl,
        outage::{self, Outage},
        routed::{self, Routed},
        upstream::Failure,
        values::Values,
    },
    routing::{
        Dial, Origin, Scheme,
        check::{ForwardAuth, LoginService, Question, Trusted},
    },
};

const PATIENCE: Duration = Duration::from_secs(60);
const CLAIMS: [&str; 9] = [
    "x-original-url",
    "x-original-method",
    "x-auth-request-redirect",
    "x-real-ip",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-forwarded-method",
    "x-forwarded-uri",
];

/// Who is asked.
enum Asked<'a> {
    Origin(&'a Origin),
    Rule(Routed, OriginalUrl),
}

/// Gives the headers of an answer that admits, or else what the visitor gets.
pub async fn check(
    auth: &ForwardAuth,
    tools: Tools<'_>,
    route: &str,
    visit: &OriginalUrl,
    head: &Request<()>,
) -> Result<HeaderMap, Box<Response<Body>>> {
    let values = Values::new(visit, head);
    let mut request = request(&auth.question, values, head)
        .ok_or_else(|| answer::refusal(StatusCode::BAD_REQUEST))?;
    let asked = choose(&auth.service, tools, visit, &mut request);
    let verdict = match (asked, tools.inside) {
        (Some(Asked::Origin(origin)), _) => {
            if origin.dial == Dial::Public {
                // An edge refuses a request that bears the marks of having passed it.
                headers::remove_where(request.headers_mut(), |name| {
                    name.as_str().starts_with("cf-") || name == "cdn-loop"
                });
            }
            forward::send(tools.upstream, route, origin, &mut request, Some(PATIENCE)).await
        }
        (Some(Asked::Rule(routed, url)), Some(serve)) => serve(routed, url, request).await,
        (Some(Asked::Rule(..)), None) => {
            outage::report(route, "the login service", Failure::LoginLoop)
        }
        (None, _) => outage::report(route, "the login service", Failure::NoLoginService),
    };
    let (verdict, body) = verdict.into_parts();
    drain(body);
    if verdict.status.is_success() {
        return Ok(verdict.headers);
    }
    let values = Values {
        verdict: Some(&verdict.headers),
        ..values
    };
    let mut refusal = refusal(&auth.question, verdict.status, values);
    let cookies = auth.question.always_sets_cookies.then_some(SET_COOKIE);
    let challenge = (refusal.status() == StatusCode::UNAUTHORIZED).then_some(WWW_AUTHENTICATE);
    for name in cookies.into_iter().chain(challenge) {
        for value in verdict.headers.get_all(&name) {
            refusal.headers_mut().append(&name, value.clone());
        }
    }
    if let Some(outage) = verdict.extensions.get::<Outage>() {
        refusal.extensions_mut().insert(outage.clone());
    }
    Err(Box::new(refusal))
}

fn request(question: &Question, values: Values<'_>, head: &Request<()>) -> Option<Request<Body>> {
    let mut request = Request::new(body::empty());
    *request.uri_mut() = values.url(&question.target).try_into().ok()?;
    *request.method_mut() = Method::try_from(&*question.method).ok()?;
    let sent = request.headers_mut();
    sent.clone_from(head.headers());
    headers::remove_where(sent, |name| {
        let mut of_service = question.response_headers.iter();
        let is_the_services = name != AUTHORIZATION && of_service.any(|own| look_alike(own, name));
        let could_pass_for_another = name.as_str().contains(['_', '.']);
        is_framing(name)
            || Claim::made_by(name).is_some()
            || is_the_services
            || could_pass_for_another
    });
    for name in CLAIMS.map(HeaderName::from_static) {
        let truth = Claim::made_by(&name).and_then(|claim| claim.truth(values.visit, head));
        sent.extend(truth.map(|value| (name, value)));
    }
    let authority = question.authority.as_deref();
    sent.insert(HOST, authority.unwrap_or(&values.visit.authority).clone());
    for (name, edit) in &question.edits {
        headers::edit_request(name, headers::fill(edit, values), sent);
    }
    Some(request)
}

fn choose<'a>(
    service: &'a LoginService,
    tools: Tools<'_>,
    visit: &OriginalUrl,
    request: &mut Request<Body>,
) -> Option<Asked<'a>> {
    let matcher = tools.matcher.load();
    let mut find_rule = || {
        let url = OriginalUrl {
            scheme: Scheme::Https,
            ..OriginalUrl::read(request)?
        };
        let (routed, hostname) = routed::route(&matcher, &url, request).ok()?;
        Some((routed, hostname, url))
    };
    let is_among =
        |trusted: &[Trusted], routed: &Routed| trusted.iter().any(|it| it.covers(&routed.rule));
    match service {
        LoginService::Backend(origin) => Some(Asked::Origin(origin)),
        LoginService::SameHost(trusted) => {
            let (routed, _, url) = find_rule()?;
            is_among(trusted, &routed).then_some(Asked::Rule(routed, url))
        }
        LoginService::Named {
            hostname,
            trusted,
            public,
        } => match find_rule() {
            // Anyone can write a route for a vendor's hostname, and no visitor would ever come to it.
            Some((routed, found, url))
                if found == hostname
                    && (is_among(trusted, &routed) || domain(&url.host) == domain(&visit.host)) =>
            {
                Some(Asked::Rule(routed, url))
            }
            _ => public.as_ref().map(Asked::Origin),
        },
    }
}

/// The part of a hostname that someone has registered.
fn domain(host: &str) -> &str {
    psl::domain_str(host).unwrap_or(host)
}

fn refusal(question: &Question, status: StatusCode, values: Values<'_>) -> Response<Body> {
    let sign_in = question.sign_in.as_ref();
    let location = sign_in.and_then(|url| HeaderValue::try_from(values.url(url)).ok());
    match (status, location) {
        (StatusCode::UNAUTHORIZED, Some(location)) => {
            let mut redirect = answer::refusal(StatusCode::FOUND);
            redirect.headers_mut().insert(LOCATION, location);
            redirect
        }
        (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => answer::refusal(status),
        _ => answer::refusal(StatusCode::INTERNAL_SERVER_ERROR),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_public_suffix_is_nobodys_domain() {
        assert_eq!(domain("sso.example.com"), domain("a.shop.example.com"));
        assert_ne!(domain("sso.vendor.co.uk"), domain("shop.co.uk"));
    }
}
