//! Runs the guards that the proxy keeps by itself.

use futures::{FutureExt, future::BoxFuture};
use http::{HeaderMap, Request, Response, StatusCode, header::AUTHORIZATION};

use super::{admission::Admission, forward_auth, tools::Tools};
use crate::{
    proxy::{
        answer,
        body::Body,
        original_url::OriginalUrl,
        values::{Values, client_address},
    },
    routing::check::Check,
};

/// A request's head, which unlike its body can be shared while a check waits.
pub type Head = Request<()>;
/// The headers of the login service's answer, or what a visitor gets who is not admitted.
pub type Verdict = Result<HeaderMap, Box<Response<Body>>>;

pub struct Checker<'a, 't> {
    pub tools: Tools<'t>,
    pub route: &'a str,
    pub visit: &'a OriginalUrl,
    pub head: &'a Head,
}

impl Checker<'_, '_> {
    pub async fn run(&self, check: &Check) -> Verdict {
        let headers = self.head.headers();
        let is_admitted = match check {
            Check::Addresses(addresses) => {
                client_address(headers).is_some_and(|it| addresses.admit(it))
            }
            Check::Countries(countries) => {
                let country = headers.get("cf-ipcountry").and_then(|it| it.to_str().ok());
                country.is_some_and(|it| countries.admit(it))
            }
            Check::Basic(basic) => {
                self.tools.logins.check(basic, self.route, headers).await?;
                true
            }
            Check::Forward(auth) => {
                return forward_auth::check(auth, self.tools, self.route, self.visit, self.head)
                    .boxed()
                    .await;
            }
            Check::Any(all) => return self.any(all).await,
            Check::When(tests, check) => match Values::new(self.visit, self.head).may_hold(tests) {
                true => return self.any(std::slice::from_ref(check)).await,
                false => true,
            },
            Check::Refusal(status) => {
                return Err(Box::new(answer::refusal(answer::status(*status))));
            }
        };
        match is_admitted {
            true => Ok(HeaderMap::new()),
            false => Err(Box::new(answer::refusal(StatusCode::FORBIDDEN))),
        }
    }

    /// Of the refusals, one that leads to a login outranks a 403.
    fn any<'s>(&'s self, all: &'s [Check]) -> BoxFuture<'s, Verdict> {
        Box::pin(async move {
            let mut refusal = Box::new(answer::refusal(StatusCode::FORBIDDEN));
            for check in all {
                match self.run(check).await {
                    Ok(verdict) => return Ok(verdict),
                    Err(other) if refusal.status() == StatusCode::FORBIDDEN => refusal = other,
                    Err(_) => {}
                }
            }
            Err(refusal)
        })
    }
}

/// The backend gets a login's headers from that login or not at all, whichever check has admitted the visitor.
pub fn admission(check: &Check, verdict: HeaderMap) -> Option<Admission> {
    if matches!(check, Check::Addresses(_) | Check::Countries(_)) {
        return None;
    }
    let mut names = Vec::new();
    for leaf in check.leaves() {
        match leaf {
            Check::Basic(_) => names.push(AUTHORIZATION),
            Check::Forward(auth) => {
                let listed = auth.question.response_headers.iter();
                names.extend(listed.map(|name| (**name).clone()));
            }
            _ => {}
        }
    }
    Some(Admission::of(names, verdict))
}
