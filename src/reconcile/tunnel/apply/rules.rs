//! The calls that read and write a tunnel's rules.

use std::sync::Arc;

use foldhash::HashSet;
use tokio::time::Instant;

use super::{TunnelSync, log, rechecks::Rechecks};
use crate::{
    api::{finding::Problem, identity::TunnelId},
    cloudflare::{
        Config, Error, ErrorKind, Session,
        cloudflared::{self, Rule, Rules},
    },
    reconcile::{
        task::{Effect, Failure, Mode},
        tunnel::{Event, Existence, Goal, Progress},
    },
};

impl TunnelSync {
    pub(super) async fn read(
        &mut self,
        session: &Session,
        goal: &Goal,
        id: &TunnelId,
        is_for_adoption: bool,
    ) -> Result<Effect, Failure> {
        let began = Instant::now();
        let result = self.fetch(session, id, is_for_adoption).await;
        self.count("read", began, result.as_ref().err());
        if let Err(error) = &result
            && error.means_no_tunnel()
        {
            self.observe(Event::Exists(match error.failure {
                ErrorKind::TunnelDeleted => Existence::Deleted,
                _ => Existence::Missing,
            }));
        }
        let mut config = result?;
        let has_drifted =
            !std::mem::take(&mut self.has_pretended) && self.state.has_drifted(&config, goal);
        self.observe(Event::Compared { has_drifted });
        if has_drifted {
            tracing::warn!(
                version = config.version,
                "someone else has changed the tunnel's rules"
            );
            self.metrics.count_drift();
        }
        self.use_our_copies(&mut config.rules, goal);
        self.observe(Event::Read(config));
        self.is_confirmed = true;
        Ok(Effect::Learned)
    }

    async fn fetch(
        &self,
        session: &Session,
        id: &TunnelId,
        is_for_adoption: bool,
    ) -> Result<Config, Error> {
        // The config comes last, so that no wait lies between it and a write.
        let is_local = is_for_adoption && session.tunnel(id).await?.is_local();
        let mut config = session.config(id).await?;
        config.is_local |= is_local;
        let known = self.state.remote.as_ref();
        let had_one = known.is_some_and(|known| known.version > 0) && !self.has_pretended;
        if had_one && self.state.is_adopted() && config.version == 0 && config.rules.is_empty() {
            // Believing it would drop the unmanaged rules and every other key.
            return Err(Error::new(
                ErrorKind::BadResponse,
                "read the tunnel's config",
                "it had one, and now has none",
            ));
        }
        Ok(config)
    }

    /// Our own copy of a rule says which route it came from, and that we wrote it.
    fn use_our_copies(&self, rules: &mut Rules, goal: &Goal) {
        let known = self.state.remote.iter().flat_map(|known| &known.rules);
        let attempted = self.state.attempted.iter().flatten();
        let all = goal.desired.rules.iter().chain(known).chain(attempted);
        let ours: HashSet<&Arc<Rule>> = all.filter(|rule| rule.verbatim.is_none()).collect();
        for rule in rules {
            if !goal.desired.unmanaged.contains(&rule.hostname)
                && let Some(own) = ours.get(rule)
                && own.origin_request.fields() == rule.origin_request.fields()
            {
                *rule = Arc::clone(own);
            }
        }
    }

    pub(super) async fn write(
        &mut self,
        session: &Session,
        id: &TunnelId,
        rules: Rules,
    ) -> Result<Effect, Failure> {
        let mut config = self.successor(rules);
        if let Err(error) = self.put(session, id, &mut config).await {
            let event = match error.failure {
                ErrorKind::ConfigRefused => Event::WriteRefused {
                    rules: config.rules,
                    cause: Problem::from(&error),
                },
                _ => write_failed(config, &error),
            };
            return self.go_on(event, error);
        }
        if let Some(since) = self.behind_since.take() {
            self.metrics.count_published(since.elapsed());
        }
        self.written(Mode::Live, config);
        self.is_confirmed = true;
        Ok(Effect::Changed)
    }

    pub(super) async fn try_out(
        &mut self,
        session: &Session,
        id: &TunnelId,
        rules: Rules,
    ) -> Result<Effect, Failure> {
        let mut config = self.successor(rules);
        if let Err(error) = self.put(session, id, &mut config).await {
            let event = match error.failure {
                ErrorKind::ConfigRefused => Event::TrialRefused,
                _ => write_failed(config, &error),
            };
            return self.go_on(event, error);
        }
        let version = config.version;
        if self.observe(Event::TrialPassed { version }) == Progress::Made {
            return Ok(Effect::Learned);
        }
        // Each rule passes by itself, so the list as a whole is at fault.
        let cause = self.state.refusals.last_cause.clone();
        Err(cause.map_or(Failure::Silent, Failure::Failed))
    }

    fn go_on(&mut self, event: Event, error: Error) -> Result<Effect, Failure> {
        match self.observe(event) {
            Progress::Made => Ok(Effect::Learned),
            Progress::Stalled => Err(error.into()),
        }
    }

    /// The known config, with other rules.
    pub(super) fn successor(&self, rules: Rules) -> Config {
        let old = self.state.remote.as_ref();
        Config {
            rules,
            others: old.map(|old| old.others.clone()).unwrap_or_default(),
            version: old.map_or(0, |old| old.version) + 1,
            is_local: false,
        }
    }

    /// Gives `config` the version that it got.
    async fn put(
        &mut self,
        session: &Session,
        id: &TunnelId,
        config: &mut Config,
    ) -> Result<(), Error> {
        let began = Instant::now();
        let published = self.state.published.clone().unwrap_or_default();
        let is_known = |rule: &Rule| rule.verbatim.is_some() || published.has(rule);
        let result = match cloudflared::validate(&config.rules, is_known) {
            Ok(()) => session.put_config(id, config).await,
            Err(why) => Err(Error::new(
                ErrorKind::ConfigRefused,
                "write a config that cloudflared would refuse",
                why,
            )),
        };
        self.count("write", began, result.as_ref().err());
        if result.as_ref().is_err_and(Error::may_land_later) {
            self.rechecks = Rechecks::after_lost_write();
        }
        let version = result?.unwrap_or(config.version);
        if version > config.version {
            tracing::warn!(
                version,
                "someone else wrote the tunnel's config since it was read, and that is now replaced"
            );
            self.metrics.count_drift();
        }
        config.version = version;
        Ok(())
    }

    pub(super) fn written(&mut self, mode: Mode, config: Config) {
        let old = self.state.remote.as_ref().map(|old| old.rules.clone());
        self.observe(Event::Written(config));
        if let Some(new) = &self.state.remote {
            log::rules_written(mode, &old.unwrap_or_default(), new);
        }
    }

    fn count(&self, step: &str, began: Instant, error: Option<&Error>) {
        let reason = error.map(|error| error.failure.reason().as_str());
        self.metrics.count_sync(step, began.elapsed(), reason);
    }
}

fn write_failed(config: Config, error: &Error) -> Event {
    let needs_read = error.may_have_landed() || error.failure == ErrorKind::NotFound;
    Event::WriteFailed {
        rules: config.rules,
        needs_read,
    }
}
