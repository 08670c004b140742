//! The loop. It owns the snapshot and everything that is derived from it, so nothing is locked or copied.
//!
//! A change that matters starts a debounced *resync*, which translates the snapshot. That, news from a
//! task or a timer starts a *decision*, which gives the tasks their goals and the writer its intents.

use std::{sync::Arc, time::Duration};

use kube::Client;
use tokio::{
    sync::{mpsc, watch::Sender},
    time::Instant,
};

use super::{
    breather::Breather,
    caches::Caches,
    debounce::Debounce,
    gauges,
    plan::{Plan, write_failure},
    relevance::Relevance,
    settings::Settings,
    term::Term,
};
use crate::{
    api::{Kind, Name, snapshot::Change},
    cluster::{
        Writer,
        events::Recorder,
        secrets::Secrets,
        watch::{self, Event},
    },
    process::{
        leadership::Leadership,
        retry::sleep_until,
        telemetry::{Health, Metrics},
    },
    reconcile::{
        connector::{self, Deployed},
        gateway::{self, Observed, Policy, Reports},
        ledger::Ledger,
        task::Shared,
        tasks::Tasks,
    },
    translate::{Options, Translation, translate},
};

const HEARTBEAT: Duration = Duration::from_secs(30);
const EVENT_BUFFER: usize = 256;
/// How long Kubernetes writes in flight may delay an exit.
const WRITE_GRACE: Duration = Duration::from_secs(2);

pub struct Controller {
    client: Client,
    options: Options,
    policy: Policy,
    installation: String,
    ledger: Name,
    leadership: Leadership,
    metrics: Arc<Metrics>,
    caches: Caches,
    secrets: Secrets,
    debounce: Debounce,
    translation: Translation,
    role: Role,
    tasks: Tasks,
    writer: Writer,
    /// Every cache has listed once.
    is_filled: bool,
    /// The last resync met a Secret that is still being read, and left no translation to decide by.
    awaits_secrets: bool,
    needs_decision: bool,
    breather: Breather,
}

enum Role {
    Standby,
    /// It has been elected, and is reading the ledger.
    Elected,
    Leader(Box<Term>),
}

impl Controller {
    pub fn new(
        client: Client,
        settings: &Settings,
        options: Options,
        shared: Shared,
        recorder: Recorder,
    ) -> Self {
        let metrics = shared.metrics.clone();
        let writes = metrics.kubernetes_writes.clone();
        let installation = options.installation();
        Self {
            writer: Writer::new(
                client.clone(),
                options.controller.clone(),
                settings.dry_run,
                recorder,
                writes,
            ),
            policy: Policy {
                drain_time: settings.drain_time,
                cleanup_timeout: settings.cleanup_timeout,
                awaits_finalizers: !settings.dry_run,
            },
            ledger: Ledger::name(&options.namespace, &installation),
            leadership: shared.leadership.clone(),
            caches: Caches::new(metrics.watch_errors.clone()),
            secrets: Secrets::new(client.clone()),
            debounce: Debounce::new(settings.debounce),
            translation: Translation::default(),
            role: Role::Standby,
            tasks: Tasks::new(shared),
            is_filled: false,
            awaits_secrets: false,
            needs_decision: false,
            breather: Breather::default(),
            installation,
            client,
            options,
            metrics,
        }
    }

    /// Keeps `current` saying whether every cache is up to date.
    pub async fn run(&mut self, health: &Health, current: &Sender<bool>) {
        let mut inbox = self.fill_caches(health).await;
        self.follow_leadership();
        self.resync().await;

        let mut events = Vec::new();
        let mut heartbeat = tokio::time::interval(HEARTBEAT);
        loop {
            health.beat();
            let are_current = self.caches.are_current();
            current.send_if_modified(|was| std::mem::replace(was, are_current) != are_current);
            if self.follow_leadership() {
                self.resync().await;
                continue;
            }
            let wake_at = self.make_due_decisions();
            let resync_at = self.debounce.due_at();
            let may_write = self.term().is_some();
            let mut backlog = 0;
            if may_write {
                self.writer.pump(&self.caches.snapshot);
                backlog = self.writer.backlog();
            }
            self.metrics.status_queue.set(backlog as f64);
            tokio::select! {
                _ = inbox.recv_many(&mut events, EVENT_BUFFER) => {
                    for (kind, event) in events.drain(..) {
                        self.receive(kind, event);
                    }
                }
                () = sleep_until(resync_at), if !self.may_miss_a_login() => self.resync().await,
                () = self.secrets.changed(&mut self.caches.snapshot) => self.secret_was_read().await,
                () = self.tasks.news() => self.needs_decision = true,
                () = sleep_until(wake_at) => self.needs_decision = true,
                ended = self.writer.wait(may_write) => {
                    if let Some(ended) = ended {
                        self.needs_decision |= self.writer.conclude(ended, &self.caches.snapshot);
                    }
                }
                Ok(()) = self.leadership.changed() => {}
                _ = heartbeat.tick() => {}
            }
        }
    }

    async fn fill_caches(&mut self, health: &Health) -> mpsc::Receiver<(Kind, Event)> {
        let (sender, mut inbox) = mpsc::channel(EVENT_BUFFER);
        for kind in Kind::ALL {
            tokio::spawn(watch::run(self.client.clone(), kind, sender.clone()));
        }
        let mut events = Vec::new();
        while !self.is_filled {
            health.set_missing(self.caches.missing());
            tokio::time::timeout(HEARTBEAT, inbox.recv_many(&mut events, EVENT_BUFFER))
                .await
                .ok();
            for (kind, event) in events.drain(..) {
                self.receive(kind, event);
            }
            self.is_filled = self.caches.missing().is_empty();
            health.beat();
        }
        health.set_missing(Vec::new());
        inbox
    }

    /// A new route must not be published ahead of its policy just because that watch is behind. If it stays
    /// behind, the Gateways that may need it are frozen, and the others go on.
    fn may_miss_a_login(&self) -> bool {
        let snapshot = &self.caches.snapshot;
        let has_access = snapshot
            .configs
            .values()
            .any(|config| config.spec.access.enabled);
        let mut needed = Kind::ALL
            .into_iter()
            .filter(|kind| kind.is_guard() && (has_access || *kind != Kind::AccessPolicy));
        needed.any(|kind| !self.caches.is_current(kind) && !snapshot.withheld.contains(&kind))
    }

    /// Present while there is a translation to act on.
    fn term(&self) -> Option<&Term> {
        match &self.role {
            Role::Leader(term) if !self.awaits_secrets => Some(term),
            _ => None,
        }
    }

    /// Returns whether a term has begun or ended.
    fn follow_leadership(&mut self) -> bool {
        let is_leader = self.leadership.borrow_and_update().holds();
        self.role = match (&self.role, is_leader) {
            (Role::Standby, true) => Role::Elected,
            (Role::Elected | Role::Leader(_), false) => Role::Standby,
            _ => return false,
        };
        if is_leader {
            tracing::info!("leading");
        } else {
            tracing::info!("no longer leading");
        }
        self.metrics.leader.set(f64::from(is_leader));
        self.tasks.change_term();
        gauges::clear(&self.metrics);
        // Another leader may replace a provisioned tunnel, so each term searches anew.
        self.translation.memory.provisioned.clear();
        true
    }

    fn receive(&mut self, kind: Kind, event: Event) {
        if let Event::ListEnded(resource) = &event {
            self.writer.serve_at(kind, (**resource).clone());
        }
        let was_withheld = self.caches.snapshot.withheld.contains(&kind);
        let changes = self.caches.apply(kind, event);
        if self.is_filled && was_withheld != self.caches.snapshot.withheld.contains(&kind) {
            self.debounce.note_change(Instant::now());
        }
        for (key, change) in changes {
            if change == Change::None {
                continue;
            }
            let snapshot = &self.caches.snapshot;
            let unreadable = snapshot
                .get(&key)
                .and_then(|object| object.unreadable.as_ref());
            if let Some(why) = unreadable.filter(|_| change == Change::Material) {
                tracing::warn!(object = %key, "cannot read the object: {why}");
            }
            self.writer.touch(&key);
            let relevance = Relevance {
                snapshot,
                translation: &self.translation,
                options: &self.options,
                installation: &self.installation,
                ledger: &self.ledger,
            };
            self.needs_decision |= relevance.calls_for_decision(&key);
            if self.is_filled
                && relevance.calls_for_resync(&key, change, self.writer.has_intent(&key))
            {
                tracing::debug!(object = %key, "changed");
                if let (Role::Leader(term), Change::Material, true) =
                    (&mut self.role, change, key.kind.is_route())
                {
                    term.history.note_edit(key, Instant::now());
                }
                self.debounce.note_change(Instant::now());
            }
        }
    }

    async fn secret_was_read(&mut self) {
        if self.debounce.has_changes() {
            self.debounce.note_change(Instant::now());
        } else {
            self.resync().await;
        }
    }

    async fn resync(&mut self) {
        let began = Instant::now();
        let since = self.debounce.take().unwrap_or(began);
        self.secrets.forget_deleted(&mut self.caches.snapshot);
        let connectors = connector::deployed(&self.caches.snapshot, &self.installation);
        self.begin_term_if_ready(&connectors);
        self.translate(&connectors);
        if self.awaits_secrets {
            return;
        }
        self.assign_goals_early(&connectors, since);
        self.metrics
            .resync_duration
            .observe(began.elapsed().as_secs_f64());
        tracing::debug!(
            routes = self.translation.routes.len(),
            tunnels = self.translation.tunnels.len(),
            "resynced"
        );
        self.breather.note_work(began, Instant::now());
        // There is one thread, so the tasks' writes would otherwise wait for the plan.
        tokio::task::yield_now().await;
        self.make_decision();
    }

    /// A translation names the Secrets that it needs, and is void while one has had no answer.
    fn translate(&mut self, connectors: &[Deployed]) {
        let mut memory = std::mem::take(&mut self.translation).memory;
        match &self.role {
            Role::Leader(term) => memory.next_revision = term.tables.next_revision(),
            // Only a leader learns what its tunnels serve.
            Role::Standby | Role::Elected => memory.tunnels.clear(),
        }
        let snapshot = &mut self.caches.snapshot;
        let mut translation = translate(snapshot, &self.options, &memory);
        let secrets = &mut translation.reads.secrets;
        let is_elected = matches!(self.role, Role::Elected);
        if is_elected {
            secrets.extend(Term::secrets(&self.ledger, connectors));
        }
        self.awaits_secrets = !self.secrets.request(snapshot, secrets) || is_elected;
        self.translation = match self.awaits_secrets {
            true => Translation {
                memory,
                reads: translation.reads,
                ..Translation::default()
            },
            false => translation,
        };
    }

    /// A decision with no plan. The history must know a translation's tunnels before [`Self::learn`] goes by it.
    fn assign_goals_early(&mut self, connectors: &[Deployed], since: Instant) {
        let Role::Leader(term) = &mut self.role else {
            return;
        };
        let (reports, now) = (self.tasks.reports(), Instant::now());
        term.tables.update(&self.translation, connectors);
        let observed = Observed::new(&self.translation, &reports, connectors, &term.tables, now);
        let steps = gateway::decide(&observed, &mut term.history, self.policy);
        self.tasks.assign(&steps, Some(since));
    }

    fn begin_term_if_ready(&mut self, connectors: &[Deployed]) {
        let (snapshot, memory) = (&self.caches.snapshot, &mut self.translation.memory);
        if matches!(self.role, Role::Elected)
            && let Some(mut term) =
                Term::begin(snapshot, &self.ledger, connectors, memory, &mut self.writer)
        {
            term.note_missed_edits(snapshot, &self.options.controller);
            self.role = Role::Leader(Box::new(term));
        }
    }

    /// Returns when the next is due.
    fn make_due_decisions(&mut self) -> Option<Instant> {
        while self.needs_decision {
            if let Some(end) = self.breather.ends_at(Instant::now()) {
                return Some(end);
            }
            self.make_decision();
        }
        self.term().and_then(|term| term.wake_at)
    }

    fn make_decision(&mut self) {
        let began = Instant::now();
        self.needs_decision = false;
        if self.term().is_some() {
            let reports = self.tasks.reports();
            self.learn(&reports);
            self.decide_and_plan(&reports);
        }
        self.breather.note_work(began, Instant::now());
    }

    /// Puts what the tasks know into the translation's memory, and asks for a resync if that would change it.
    fn learn(&mut self, reports: &Reports) {
        let Role::Leader(term) = &self.role else {
            return;
        };
        let has_new_logins = gateway::learn_logins(&reports.access, &mut self.translation);
        let mut is_outdated = gateway::learn(reports, &term.history, &mut self.translation);
        // More may follow. They do not count as changes, which would hold back the plan.
        match self.breather.ends_at(Instant::now()) {
            Some(end) if has_new_logins => self.debounce.ask_for(end),
            _ => is_outdated |= has_new_logins,
        }
        if is_outdated && !self.debounce.has_changes() {
            self.debounce.note_change(Instant::now());
        }
    }

    fn decide_and_plan(&mut self, reports: &Reports) {
        let Role::Leader(term) = &mut self.role else {
            return;
        };
        let snapshot = &self.caches.snapshot;
        let connectors = connector::deployed(snapshot, &self.installation);
        term.tables.update(&self.translation, &connectors);
        let now = Instant::now();
        let observed = Observed::new(&self.translation, reports, &connectors, &term.tables, now);
        let steps = gateway::decide(&observed, &mut term.history, self.policy);
        self.tasks.assign(&steps, None);
        term.wake_at = steps.wake_at;
        self.needs_decision |= steps.has_news;
        // The snapshot is ahead of the translation, and the resync that is coming will plan.
        if self.debounce.has_changes() {
            return;
        }

        let mut plan = Plan::new(
            snapshot,
            &observed,
            &steps,
            &self.writer,
            &self.installation,
        );
        let ledger_failure = write_failure(&self.writer, &term.ledger.key())
            .map(|problem| (problem, term.ledger.unsaved()));
        let facts = plan.facts(&self.writer, ledger_failure.as_ref());
        for notice in plan.take_news(&facts, &mut term.notices) {
            self.writer.warn(notice);
        }
        let ledger = term.wanted_ledger(&self.translation, &self.options.cluster_domain);
        term.ledger.want(ledger);
        plan.extend(
            term.ledger
                .write(snapshot, &self.installation, &self.writer),
        );
        self.needs_decision |= term.history.note_saved(term.ledger.stored());
        let mut routes = gauges::RouteCounts::default();
        let intents = plan
            .into_intents(&facts)
            .inspect(|(key, intent)| routes.count(key, intent));
        self.needs_decision |= self.writer.set(intents, snapshot);
        gauges::publish(&self.metrics, &routes, &facts);
    }

    /// Lets the writes in flight end. Returns whether none of them can still land in Cloudflare.
    pub async fn finish(mut self) -> bool {
        let is_settled = self.tasks.finish().await;
        tokio::time::timeout(WRITE_GRACE, self.writer.finish())
            .await
            .ok();
        is_settled
    }
}
