//! One host of an Ingress, and the names that it is served under.

use super::index::{Ingress, Ingresses, Neighbours};
use crate::api::ingress::{HttpPath, IngressBackend};

#[derive(Clone, Copy)]
pub struct Site<'i> {
    /// Empty for every host.
    pub host: &'i str,
    /// Of its rule in the Ingress.
    pub index: usize,
    pub paths: &'i [HttpPath],
    pub default_backend: Option<&'i IngressBackend>,
    pub ingress: &'i Ingress<'i>,
    pub neighbours: Neighbours<'i>,
    pub all: &'i Ingresses<'i>,
}

/// The default backend serves the hosts that are named, and every host only if none is.
pub fn sites<'i>(all: &'i Ingresses<'i>, ingress: &'i Ingress<'i>) -> Vec<Site<'i>> {
    let spec = &ingress.object.spec;
    let names_a_host = spec.rules.iter().any(|rule| !rule.host.is_empty());
    let site = |index, host: &'i str, paths| Site {
        host,
        index,
        paths,
        default_backend: spec
            .default_backend
            .as_deref()
            .filter(|_| !names_a_host || !host.is_empty()),
        ingress,
        neighbours: all.on(ingress, host),
        all,
    };
    if spec.rules.is_empty() {
        return vec![site(0, "", &[])];
    }
    let rules = spec.rules.iter().enumerate();
    rules
        .map(|(index, rule)| site(index, &rule.host, &rule.http.paths))
        .collect()
}

impl<'i> Site<'i> {
    /// With the aliases that its namespace gives the host. Empty for every host.
    pub fn hostnames(&self) -> Vec<String> {
        if self.host.is_empty() {
            return Vec::new();
        }
        let mut names = vec![self.host.to_owned()];
        let mains = self.own_neighbours().filter(|it| !it.is_canary());
        for alias in mains.flat_map(|it| &it.reading.annotated.aliases) {
            if self.is_free(alias) && !names.contains(alias) {
                names.push(alias.clone());
            }
        }
        names
    }

    /// The name with or without `www.`, if that is to redirect here.
    pub fn twin(&self) -> Option<String> {
        let is_asked = self.ingress.reading.annotated.has_www_twin && !self.ingress.is_canary();
        let twin = match self.host.strip_prefix("www.") {
            _ if !is_asked || self.host.is_empty() || self.host.starts_with('*') => return None,
            Some(bare) => bare.to_owned(),
            None => format!("www.{}", self.host),
        };
        let mut askers = self
            .neighbours
            .members()
            .filter(|it| it.reading.annotated.has_www_twin && self.shares_namespace(it));
        let is_first = askers
            .next()
            .is_some_and(|first| first.name() == self.ingress.name());
        (is_first && self.is_free(&twin) && !self.hostnames().contains(&twin)).then_some(twin)
    }

    /// The Ingresses of its namespace and host that are canaries, or have aliases or `location`s. It can be among them.
    pub fn own_neighbours(&self) -> impl Iterator<Item = &'i Ingress<'i>> {
        self.neighbours
            .with_host_annotations()
            .filter(|it| self.shares_namespace(it))
    }

    pub fn shares_namespace(&self, other: &Ingress<'_>) -> bool {
        other.name().namespace() == self.ingress.name().namespace()
    }

    /// A real host of its namespace wins. With another's, it is ranked as any hostname is.
    fn is_free(&self, name: &str) -> bool {
        !self
            .all
            .on(self.ingress, name)
            .members()
            .any(|it| self.shares_namespace(it))
    }
}
