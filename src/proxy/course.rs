//! Chooses where one request is to go, among its rule's backends.

use http::Request;

use super::{affinity::Session, original_url::OriginalUrl, values::Values};
use crate::routing::{Backend, Origin, Rule, filter::Filter};

pub struct Course<'a> {
    pub rule: &'a Rule,
    pub backend: Option<&'a Backend>,
    pub session: Option<Session<'a>>,
}

impl<'a> Course<'a> {
    /// A session outranks the weights.
    pub fn new<B>(rule: &'a Rule, visit: &OriginalUrl, request: &Request<B>) -> Self {
        let session = rule.filters.iter().find_map(|filter| match filter {
            Filter::Affinity(affinity) => Some(Session::new(affinity, Values::new(visit, request))),
            _ => None,
        });
        let backends = rule.backends();
        let pod = session.as_ref().and_then(|session| session.known);
        let of_session = pod.and_then(|pod| backends.iter().find(|it| it.name == pod.backend));
        let backend = of_session.or_else(|| choose(backends, |total| fastrand::u64(..total)));
        Self {
            rule,
            backend,
            session,
        }
    }

    pub fn origin(&self) -> Option<&Origin> {
        let own = self.backend.and_then(|backend| backend.origin.as_deref());
        own.filter(|origin| origin.stream.is_none())
            .or_else(|| self.fallback())
    }

    pub fn fallback(&self) -> Option<&Origin> {
        self.rule.filters.iter().find_map(|filter| match filter {
            Filter::Fallback(origin) => Some(&**origin),
            _ => None,
        })
    }

    /// Whether a try has one place to go, and no limit of time.
    pub fn is_plain(&self) -> bool {
        self.rule.timeouts.backend_request.is_none()
            && self.rule.timeouts.silence.is_none()
            && self.session.is_none()
            && self.fallback().is_none()
    }
}

/// Picks by weight. `draw` gives a number below the one that it is given.
fn choose(backends: &[Backend], draw: impl FnOnce(u64) -> u64) -> Option<&Backend> {
    let weight = |backend: &Backend| u64::from(backend.weight);
    let total: u64 = backends.iter().map(weight).sum();
    let drawn = (total > 0).then(|| draw(total))?;
    let mut passed = 0;
    backends.iter().find(|backend| {
        passed += weight(backend);
        drawn < passed
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_backend_gets_as_many_draws_as_its_weight() {
        let backends = [("a", 2), ("b", 1), ("c", 3)].map(|(name, weight)| Backend {
            name: name.into(),
            weight,
            filters: Vec::new(),
            origin: None,
        });
        let chosen: String = (0..6)
            .map(|drawn| &*choose(&backends, |_| drawn).unwrap().name)
            .collect();
        assert_eq!(chosen, "aabccc");
        assert_eq!(choose(&[], |total| fastrand::u64(..total)), None);
    }
}
