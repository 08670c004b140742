//! Joins a canary to its main Ingress, whose rules then lead to both.

use super::{annotated::OURS, index::Ingress, site::Site};
use crate::{
    api::{
        Key, Kind,
        finding::{Problem, Reason},
        ingress::{
            HttpPath,
            annotations::{self, Demand},
        },
        policy::TargetRef,
        snapshot::Snapshot,
    },
    translate::resolve::nginx::{Canary, catalogue::Stake},
};

impl<'i> Site<'i> {
    /// The oldest that has this path of ours, with its own.
    pub fn canary_of(
        &self,
        snapshot: &Snapshot,
        path: &HttpPath,
    ) -> Option<(&'i Ingress<'i>, &'i Canary, &'i HttpPath)> {
        self.own_neighbours().find_map(|other| {
            let canary = other.reading.annotated.canary.as_ref()?;
            let its_path = other.paths_on(self.host).find(|it| it.path == path.path)?;
            may_follow(snapshot, other, self.ingress).then_some((other, canary, its_path))
        })
    }

    /// For a canary: why it gets no requests.
    pub fn lack_of_main(&self, snapshot: &Snapshot) -> Option<Problem> {
        let leads = |main: &Ingress<'_>, path: &HttpPath| {
            let chosen = Site {
                ingress: main,
                ..*self
            }
            .canary_of(snapshot, path);
            main.paths_on(self.host).any(|it| it.path == path.path)
                && chosen.is_some_and(|(it, ..)| it.name() == self.ingress.name())
        };
        let mut mains = self
            .neighbours
            .members()
            .filter(|it| self.shares_namespace(it) && !it.is_canary());
        let has_main = mains.any(|main| self.paths.iter().any(|path| leads(main, path)));
        let cause = "It is a canary, and its namespace has no Ingress with the same host, path and guards that lacks one";
        (!has_main).then(|| {
            Problem::new(Reason::InvalidAnnotation, cause).cure(
                "add the main Ingress, or remove the guards and snippets that only the canary has",
            )
        })
    }
}

/// It is served under the main one's guards, so it must have none besides.
fn may_follow(snapshot: &Snapshot, canary: &Ingress<'_>, main: &Ingress<'_>) -> bool {
    let is_guard = |key: &str, value: &str| {
        OURS.contains(&key)
            || matches!(
                annotations::demand(key, value),
                Some(Demand::Login | Demand::AllowList | Demand::Snippet)
            )
    };
    let mut guards = canary
        .object
        .meta
        .annotations
        .iter()
        .filter(|(key, value)| is_guard(key, value));
    let has = |targets: &[TargetRef], policy, ingress: &Ingress<'_>| {
        let key = Key::new(Kind::Ingress, ingress.name());
        targets
            .iter()
            .any(|it| it.key(policy).as_ref() == Some(&key))
    };
    let of_access = snapshot
        .access_policies
        .iter()
        .map(|(name, it)| (name, &it.spec.target_refs));
    let of_traffic = snapshot
        .traffic_policies
        .iter()
        .map(|(name, it)| (name, &it.spec.target_refs));
    canary.reading.stake() == Stake::Nothing
        && guards.all(|(key, value)| main.object.meta.annotation(key) == Some(value))
        && of_access
            .chain(of_traffic)
            .all(|(name, targets)| !has(targets, name, canary) || has(targets, name, main))
}
