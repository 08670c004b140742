//! Which of a connector's objects to apply next, and whether it is up.

use super::{delivery, objects, progress::Progress};
use crate::{
    api::{
        INSTALLATION_LABEL, Key, Kind,
        finding::{Problem, Reason},
        identity::Token,
        owned::Owned,
        snapshot::Snapshot,
    },
    translate::connector::{Connector, TOKEN_KEY},
};

impl Connector {
    /// The objects to apply now. `snapshot.secret_contents` must hold the connector's own Secret.
    pub fn due(&self, token: &Token, snapshot: &Snapshot) -> Vec<Owned> {
        if !self.may_run(token, snapshot) {
            return Vec::new();
        }
        let sidecar = self.sidecar.as_ref();
        let mut due = sidecar.map_or_else(Vec::new, |_| delivery::due(self, snapshot));

        // Pods that rolled before their Secret had changed would start with the old token.
        let secret = objects::secret(self, token);
        if self.stored_token(snapshot).as_ref() != Some(token) || !secret.is_in_step(snapshot) {
            due.push(secret);
            return due;
        }
        // A proxy without a table would never start, and cloudflared waits for it.
        if sidecar.is_some() && !delivery::is_set_up(self, snapshot) {
            return due;
        }
        let workload = [
            objects::deployment(self, token, sidecar, snapshot),
            objects::disruption_budget(self),
        ];
        due.extend(workload.into_iter().filter(|it| !it.is_in_step(snapshot)));
        due
    }

    pub fn may_run(&self, token: &Token, snapshot: &Snapshot) -> bool {
        self.name_conflict(snapshot).is_none() && self.wrong_token(token).is_none()
    }

    /// `None` while there is no Deployment and nothing is known to be wrong.
    pub fn readiness(&self, snapshot: &Snapshot) -> Option<Result<(), Problem>> {
        let wrong_token = || self.wrong_token(self.token.as_ref()?);
        if let Some(problem) = self.name_conflict(snapshot).or_else(wrong_token) {
            return Some(Err(problem));
        }
        let key = Key::new(Kind::Deployment, &self.name);
        let progress: Progress = snapshot.get(&key)?.status();
        let (reason, cause) = match (progress.obstacle(), progress.ready_replicas) {
            (None, 1..) => return Some(Ok(())),
            (None, 0) => (Reason::NoReadyPods, format!("{key} has no ready pod")),
            (Some(why), 0) => (
                Reason::NoReadyPods,
                format!("{key} has no ready pod ({why})"),
            ),
            (Some(why), 1..) => (
                Reason::RolloutStuck,
                format!(
                    "{key} cannot finish its roll-out ({why}), and its ready pods keep serving"
                ),
            ),
        };
        Some(Err(Problem::new(reason, cause).cure("see its pods")))
    }

    fn stored_token(&self, snapshot: &Snapshot) -> Option<Token> {
        let content = snapshot.secret_contents.get(&self.name)?.as_ref().ok()?;
        Token::parse(content.get(TOKEN_KEY)?).ok()
    }

    /// The objects work only together, so one that is another installation's holds back all.
    fn name_conflict(&self, snapshot: &Snapshot) -> Option<Problem> {
        self.keys().find_map(|key| {
            let owner = snapshot.get(&key)?.meta.label(INSTALLATION_LABEL)?;
            (owner != self.installation).then(|| {
                let cause =
                    format!("{key} belongs to another installation ({INSTALLATION_LABEL}={owner})");
                Problem::new(Reason::NameConflict, cause)
                    .cure("give each installation its own tunnel")
                    .or_cure("delete the object if that installation is gone")
            })
        })
    }

    fn wrong_token(&self, token: &Token) -> Option<Problem> {
        let other = token.tunnel().filter(|id| *id != self.tunnel)?;
        let cause = format!(
            "The Secret that tunnelTokenSecretRef names holds the token of tunnel {other}, not of {}",
            self.tunnel
        );
        let problem = Problem::new(Reason::TokenMismatch, cause)
            .cure("put this tunnel's token there")
            .or_cure("remove tunnelTokenSecretRef");
        Some(problem)
    }
}
