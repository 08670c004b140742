//! Everything that the cluster's objects should be and say, as one intent for each object: finalizers, statuses,
//! connectors, and the Secrets that take the tables to the proxies.

use std::{
    collections::{BTreeMap, BTreeSet},
    iter, mem,
};

use super::notices::Notices;
use crate::{
    api::{
        CLASS_FINALIZER, GATEWAY_FINALIZER, Key, Kind, Name, SERVICE_FINALIZER,
        finding::{ConditionType, Problem, Reason},
        owned::{Action, Owned},
        snapshot::Snapshot,
    },
    cluster::{Finalizer, Intent, Writer, events::Notice},
    reconcile::gateway::{Observed, Steps, TunnelView},
    routing::Hostname,
    status::{self, Facts},
};

pub struct Plan<'a> {
    snapshot: &'a Snapshot,
    observed: &'a Observed<'a>,
    steps: &'a Steps<'a>,
    /// Things to say once, for as long as they stay true.
    standing: Vec<Notice>,
    /// The same, of what a restart does not know at first.
    passing: Vec<Notice>,
    /// All but the statuses, which are composed on the way out.
    intents: BTreeMap<Key, Intent>,
}

impl<'a> Plan<'a> {
    pub fn new(
        snapshot: &'a Snapshot,
        observed: &'a Observed<'a>,
        steps: &'a Steps<'a>,
        writer: &Writer,
        installation: &str,
    ) -> Self {
        let mut plan = Self {
            snapshot,
            observed,
            steps,
            standing: Vec::new(),
            passing: Vec::new(),
            intents: BTreeMap::new(),
        };
        for class in &observed.translation.classes {
            let finalizer = Finalizer::new(CLASS_FINALIZER, class.in_use);
            plan.finalize(Kind::GatewayClass, &class.name, finalizer);
        }
        plan.add_exposure(writer);
        plan.add_connectors(installation, writer);
        plan.add_gateways(installation);
        plan
    }

    pub fn extend(&mut self, actions: impl IntoIterator<Item = (Key, Action)>) {
        for (key, action) in actions {
            self.intents.entry(key).or_default().action = Some(action);
        }
    }

    fn finalize(&mut self, kind: Kind, name: &Name, finalizer: Finalizer) {
        let intent = self.intents.entry(Key::new(kind, name)).or_default();
        intent.finalizer = Some(finalizer);
    }

    fn notice(&self, kind: Kind, name: &Name, problem: &Problem) -> Option<Notice> {
        let key = Key::new(kind, name);
        Some(Notice {
            uid: self.snapshot.get(&key)?.meta.uid.clone(),
            key,
            is_warning: true,
            reason: problem.reason,
            message: problem.to_string(),
        })
    }

    /// The warnings that have not been given yet.
    pub fn take_news(&mut self, facts: &[Facts<'_>], given: &mut Notices) -> Vec<Notice> {
        self.warn_ingresses(facts);
        given.news_among(mem::take(&mut self.standing), mem::take(&mut self.passing))
    }

    /// An Ingress has no conditions, so what they would say goes into Events.
    fn warn_ingresses(&mut self, facts: &[Facts<'_>]) {
        for (name, condition) in status::ingress_warnings(self.observed.translation, facts) {
            let problem = Problem::new(condition.reason, condition.message);
            let notice = self.notice(Kind::Ingress, name, &problem);
            match condition.kind {
                ConditionType::Programmed | ConditionType::DnsReady => self.passing.extend(notice),
                _ => self.standing.extend(notice),
            }
        }
    }

    fn add_exposure(&mut self, writer: &Writer) {
        let exposure = &self.observed.translation.exposure;
        for (service, is_held) in &exposure.finalizers {
            let finalizer = Finalizer::new(SERVICE_FINALIZER, *is_held);
            self.finalize(Kind::Service, service, finalizer);
        }
        for warning in &exposure.warnings {
            let notice = self.notice(Kind::Service, &warning.object.name, &warning.problem);
            self.standing.extend(notice);
        }
        for (service, key, action) in &exposure.actions {
            self.extend([(key.clone(), action.clone())]);
            if let Some(problem) = write_failure(writer, key) {
                self.standing
                    .extend(self.notice(Kind::Service, service, &problem));
            }
        }
    }

    fn add_connectors(&mut self, installation: &str, writer: &Writer) {
        let (steps, snapshot) = (self.steps, self.snapshot);
        let (mut due, mut tables) = (Vec::new(), Vec::new());
        for run in &steps.run {
            if run.connector.may_run(run.token, snapshot) {
                due.extend(run.connector.due(run.token, snapshot));
                tables.extend(run.table.as_ref());
            }
        }
        for table in tables.into_iter().chain(&steps.tables) {
            let is_untouched = writer.is_untouched(&table.key(), snapshot);
            due.extend(table.due(installation, snapshot, is_untouched));
        }
        self.extend(due.into_iter().map(Owned::apply));
        let removed = steps.remove.iter();
        self.extend(removed.map(|key| (Key::clone(key), Action::Delete)));
    }

    fn add_gateways(&mut self, installation: &str) {
        let steps = self.steps;
        for gateway in &steps.hold {
            let finalizer = Finalizer::Marked(GATEWAY_FINALIZER, installation.into());
            self.finalize(Kind::Gateway, gateway, finalizer);
        }
        for gateway in &steps.release {
            self.finalize(Kind::Gateway, gateway, Finalizer::Absent(GATEWAY_FINALIZER));
        }
        for (gateway, problem) in &steps.warnings {
            self.passing
                .extend(self.notice(Kind::Gateway, gateway, problem));
        }
    }

    /// They line up with the translation's tunnels.
    pub fn facts(
        &self,
        writer: &Writer,
        ledger_failure: Option<&'a (Problem, BTreeSet<Hostname>)>,
    ) -> Vec<Facts<'a>> {
        let facts = |view| Facts {
            view,
            connector: self.connector(view, writer),
            moving: &self.steps.moving,
            observed: self.observed,
            table_failure: self.table_failure(view, writer),
            ledger_failure,
        };
        self.observed.tunnels.iter().map(facts).collect()
    }

    fn table_failure(&self, view: &TunnelView<'_>, writer: &Writer) -> Option<Problem> {
        let mut tables = self.steps.run.iter().flat_map(|run| &run.table);
        let secret = tables.find(|it| view.tunnel.key.id() == Some(it.marks.tunnel))?;
        write_failure(writer, &secret.key()).or_else(|| secret.problem())
    }

    /// `None` where the tunnel has no managed connector, or it is too early to say.
    fn connector(&self, view: &TunnelView<'_>, writer: &Writer) -> Option<Result<(), Problem>> {
        let connector = view.tunnel.connector.as_ref()?;
        let refused = connector.keys().find_map(|key| write_failure(writer, &key));
        if let Some(problem) = refused.or_else(|| self.table_failure(view, writer)) {
            return Some(Err(problem));
        }
        if let Some(readiness) = connector.readiness(self.snapshot) {
            return Some(readiness);
        }
        let no_token = match &view.report.token {
            Some(Err(problem)) if connector.token.is_none() => Some(problem.clone()),
            _ => None,
        };
        view.obstacle().or(no_token).map(Err)
    }

    pub fn into_intents(
        mut self,
        facts: &'a [Facts<'a>],
    ) -> impl Iterator<Item = (Key, Intent)> + 'a {
        let mut statuses = status::compose(self.observed.translation, facts);
        iter::from_fn(move || match statuses.next() {
            Some((key, status)) => {
                let intent = Intent {
                    status: Some(status),
                    ..self.intents.remove(&key).unwrap_or_default()
                };
                Some((key, intent))
            }
            None => self.intents.pop_first(),
        })
    }
}

pub fn write_failure(writer: &Writer, key: &Key) -> Option<Problem> {
    let cause = format!("Cannot write {key}: {}", writer.failure(key)?);
    Some(Problem::new(Reason::WriteFailed, cause))
}
