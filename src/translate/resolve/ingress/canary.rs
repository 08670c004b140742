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
    },
    translate::resolve::{
        context::Context,
        nginx::{Canary, catalogue::Stake},
    },
};

impl<'i> Site<'i> {
    /// The oldest that has this path of ours, with its own.
    pub fn canary_of(
        &self,
        cx: &Context<'_>,
        path: &HttpPath,
    ) -> Option<(&'i Ingress<'i>, &'i Canary, &'i HttpPath)> {
        self.own_neighbours().find_map(|other| {
            let canary = other.reading.annotated.canary.as_ref()?;
            let its_path = other.paths_on(self.host).find(|it| it.path == path.path)?;
            may_follow(cx, other, self.ingress).then_some((other, canary, its_path))
        })
    }

    /// For a canary: why it gets no requests.
    pub fn lack_of_main(&self, cx: &Context<'_>) -> Option<Problem> {
        let leads = |main: &Ingress<'_>, path: &HttpPath| {
            let chosen = Site {
                ingress: main,
                ..*self
            }
            .canary_of(cx, path);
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
fn may_follow(cx: &Context<'_>, canary: &Ingress<'_>, main: &Ingress<'_>) -> bool {
    let is_guard = |key: &str, value: &str| {
        OURS.contains(&key)
            || matches!(
                annotations::demand(key, value),
                Some(Demand::Login | Demand::AllowList | Demand::Snippet)
            )
    };
    let annotations = canary.object.meta.annotations.iter();
    let mut guards = annotations.filter(|(key, value)| is_guard(key, value));
    let [own, mains] = [canary, main].map(|it| Key::new(Kind::Ingress, it.name()));
    canary.reading.stake() == Stake::Nothing
        && guards.all(|(key, value)| main.object.meta.annotation(key) == Some(value))
        && cx.logins.targets.are_within(&own, &mains)
        && cx.traffic.targets.are_within(&own, &mains)
}
