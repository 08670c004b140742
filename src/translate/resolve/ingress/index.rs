//! Our Ingresses by host, since one's annotations can bear on another's paths.

use foldhash::{HashMap, HashSet};

use super::annotated::Reading;
use crate::{
    api::{
        Name, Object,
        ingress::{HttpPath, IngressClassSpec, IngressSpec},
        snapshot::Snapshot,
    },
    translate::{options::Options, resolve::nginx::Rewrite},
};

pub struct Ingress<'a> {
    pub object: &'a Object<IngressSpec>,
    pub reading: Reading,
    pub class: &'a Object<IngressClassSpec>,
}

pub struct Ingresses<'a> {
    /// Oldest first.
    all: Vec<Ingress<'a>>,
    by_name: HashMap<&'a Name, usize>,
    /// By class and host.
    hosts: HashMap<(&'a Name, &'a str), Host<'a>>,
}

#[derive(Default)]
struct Host<'a> {
    members: Vec<usize>,
    /// The namespaces for which ingress-nginx would read all its paths as expressions.
    with_patterns: HashSet<&'a str>,
    /// The members that are canaries, or have aliases or `location`s. Most are not.
    with_host_annotations: Vec<usize>,
    /// By length, and then alphabetically.
    paths: Vec<&'a str>,
}

/// The Ingresses of one class that name one host.
#[derive(Clone, Copy)]
pub struct Neighbours<'i> {
    index: &'i Ingresses<'i>,
    host: Option<&'i Host<'i>>,
}

impl<'a> Ingresses<'a> {
    pub fn new(snapshot: &'a Snapshot, options: &Options) -> Self {
        let ours = snapshot.ingresses.values().filter_map(|object| {
            let class = snapshot
                .class_of(object)
                .filter(|it| it.spec.controller == options.controller)?;
            Some(Ingress {
                object,
                reading: Reading::of(&object.meta),
                class,
            })
        });
        let mut all: Vec<Ingress<'_>> = ours.collect();
        all.sort_by_key(|it| (it.object.meta.deleting, it.object.meta.seniority()));
        let mut hosts: HashMap<_, Host<'_>> = HashMap::default();
        for (position, ingress) in all.iter().enumerate() {
            for rule in &ingress.object.spec.rules {
                let class = &ingress.class.meta.name;
                let host = hosts.entry((class, &*rule.host)).or_default();
                host.members.push(position);
                if ingress.asks_for_patterns(&rule.host) {
                    host.with_patterns.insert(ingress.name().namespace());
                }
                host.with_host_annotations
                    .extend(ingress.has_host_annotations().then_some(position));
                host.paths
                    .extend(rule.http.paths.iter().map(|it| &*it.path));
            }
        }
        for host in hosts.values_mut() {
            host.paths.sort_unstable_by_key(|path| (path.len(), *path));
        }
        let by_name = all
            .iter()
            .enumerate()
            .map(|(position, it)| (it.name(), position))
            .collect();
        Self {
            all,
            by_name,
            hosts,
        }
    }

    pub fn all(&self) -> &[Ingress<'a>] {
        &self.all
    }

    pub fn get(&self, name: &Name) -> Option<&Ingress<'a>> {
        self.all.get(*self.by_name.get(name)?)
    }

    pub fn on<'i>(&'i self, ingress: &Ingress<'i>, host: &'i str) -> Neighbours<'i> {
        let hosts: &HashMap<(&Name, &str), Host<'_>> = &self.hosts;
        Neighbours {
            index: self,
            host: hosts.get(&(&ingress.class.meta.name, host)),
        }
    }
}

impl<'a> Ingress<'a> {
    pub fn name(&self) -> &'a Name {
        &self.object.meta.name
    }

    pub fn is_canary(&self) -> bool {
        self.reading.annotated.canary.is_some()
    }

    pub fn paths_on(&self, host: &str) -> impl Iterator<Item = &'a HttpPath> {
        let rules = self.object.spec.rules.iter();
        let own = rules.filter(move |rule| &*rule.host == host);
        own.flat_map(|rule| &rule.http.paths)
    }

    /// Whether ingress-nginx reads all paths of the host as expressions because of it.
    fn asks_for_patterns(&self, host: &str) -> bool {
        let annotated = &self.reading.annotated;
        let rewrites = |it: &Rewrite| self.paths_on(host).any(|path| it.changes(&path.path));
        annotated.uses_regex || annotated.rewrite.as_ref().is_some_and(rewrites)
    }

    fn has_host_annotations(&self) -> bool {
        let annotated = &self.reading.annotated;
        self.is_canary() || !annotated.aliases.is_empty() || !annotated.locations.is_empty()
    }
}

impl<'i> Neighbours<'i> {
    pub fn have_patterns(self, namespace: &str) -> bool {
        self.host
            .is_some_and(|it| it.with_patterns.contains(namespace))
    }

    pub fn members(self) -> impl Iterator<Item = &'i Ingress<'i>> {
        let positions = self.host.into_iter().flat_map(|host| &host.members);
        positions.map(|position| &self.index.all[*position])
    }

    pub fn with_host_annotations(self) -> impl Iterator<Item = &'i Ingress<'i>> {
        let positions = self
            .host
            .into_iter()
            .flat_map(|it| &it.with_host_annotations);
        positions.map(|position| &self.index.all[*position])
    }

    /// nginx tries the paths of one length in reverse alphabetical order.
    pub fn turn_of(self, path: &str) -> usize {
        let paths = self.host.map_or(&[][..], |host| &host.paths);
        let end = paths.partition_point(|other| other.len() <= path.len());
        end - paths.partition_point(|other| (other.len(), *other) <= (path.len(), path))
    }
}
