//! What is known of one tunnel, and how each event changes that.

use std::sync::Arc;

use super::{
    goal::Goal,
    plane::Connectors,
    published::Published,
    refusals::{self, Progress, Refusals},
};
use crate::{
    api::{
        finding::{Problem, Reason},
        identity::{Token, TunnelId},
    },
    cloudflare::{
        Config,
        cloudflared::{Rule, Rules, Size},
    },
    reconcile::task::Freshness,
    routing::Hostname,
    translate::{Plane, TunnelKey},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Existence {
    /// It has an id, and Cloudflare has not said otherwise.
    #[default]
    Presumed,
    /// It has no id yet, or Cloudflare does not know that id.
    Missing,
    /// Cloudflare says that the tunnel of that id is deleted.
    Deleted,
    /// No tunnel has its name: none was found, or we deleted it.
    Absent,
    /// Its name belongs to this id, which is news.
    Found(TunnelId),
    /// A dry run would have created it.
    DryRun,
    /// It is due for deletion, and nothing stands in the way.
    Dispensable,
    /// It was due for deletion, and stays for this reason.
    Retained(Problem),
}

impl Existence {
    pub fn retained(cause: String, cure: &'static str) -> Self {
        Self::Retained(Problem::new(Reason::TunnelLeft, cause).cure(cure))
    }

    pub fn with_private_routes(id: &TunnelId) -> Self {
        let cause =
            format!("Tunnel {id} is emptied and kept, since its private routes would go with it");
        Self::retained(cause, "delete it when they are unused")
    }

    pub fn is_gone(&self) -> bool {
        matches!(self, Self::Missing | Self::Deleted)
    }

    pub fn was_due_for_deletion(&self) -> bool {
        matches!(self, Self::Dispensable | Self::Retained(_))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Adoption {
    #[default]
    Undecided,
    Refused(Problem),
    Adopted,
}

pub struct State {
    pub key: TunnelKey,
    pub existence: Existence,
    /// Cloudflare has called the tunnel of this id deleted, which is final.
    pub is_deleted: bool,
    pub adoption: Adoption,
    /// The config as last read or written, less what a trial has left in it.
    pub remote: Option<Config>,
    pub has_trial: bool,
    pub freshness: Freshness,
    pub published: Option<Arc<Published>>,
    /// The rules of the last write that failed, which may have landed all the same.
    pub attempted: Option<Rules>,
    pub refusals: Refusals,
    pub token: Option<Token>,
    pub token_freshness: Freshness,
    pub foreign: Option<Size>,
    /// As last judged, where its class leaves that open.
    pub plane: Option<Plane>,
    pub connectors: Connectors,
    /// As counted for the adoption.
    pub rival: Connectors,
    /// For each of the last eight reads, a bit that says whether someone else had written.
    drifts: u8,
    /// The names whose records lead here. Only the adoption of rules for a proxy needs them.
    pub record_names: Option<Vec<Hostname>>,
    /// The newest goal that left nothing to do about the rules.
    pub settled: Option<Arc<Goal>>,
}

/// What a call has shown, what [`super::decide`] has concluded, or the passing of time.
pub enum Event {
    /// By a search, a creation, a read or a deletion.
    Exists(Existence),
    Read(Config),
    Written(Config),
    /// `needs_read`: it may have landed, or the tunnel may be gone.
    WriteFailed {
        rules: Rules,
        needs_read: bool,
    },
    WriteRefused {
        rules: Rules,
        cause: Problem,
    },
    TrialPassed {
        version: u64,
    },
    TrialRefused,
    GotToken(Token),
    Counted(Connectors),
    RivalSought(Connectors),
    Compared {
        has_drifted: bool,
    },
    RecordsListed(Vec<Hostname>),
    Judged(Adoption),
    /// `is_counting`: the count of its connectors has a bearing on that.
    PlaneJudged {
        plane: Option<Plane>,
        is_counting: bool,
    },
    Measured(Size),
    Settled(Arc<Goal>),
    /// Someone else may have written since the last read.
    Aged,
    /// A write of ours, or of an earlier leader's, may have landed since.
    LateWriteFeared,
    /// It is time to read everything back.
    ReadBackDue,
}

impl State {
    pub fn new(key: TunnelKey) -> Self {
        Self {
            existence: if key.id().is_some() {
                Existence::Presumed
            } else {
                Existence::Missing
            },
            key,
            is_deleted: false,
            adoption: Adoption::default(),
            remote: None,
            has_trial: false,
            freshness: Freshness::Stale,
            published: None,
            attempted: None,
            refusals: Refusals::default(),
            token: None,
            token_freshness: Freshness::Stale,
            foreign: None,
            plane: None,
            connectors: Connectors::Uncounted,
            rival: Connectors::Uncounted,
            drifts: 0,
            record_names: None,
            settled: None,
        }
    }

    pub fn is_adopted(&self) -> bool {
        self.adoption == Adoption::Adopted
    }

    /// A person edits the rules once or twice. Another daemon never stops.
    pub fn contest(&self) -> Option<Problem> {
        let cause = "Someone keeps replacing the tunnel's rules, perhaps another cluster with the same tunnelID or namePrefix";
        (self.drifts.count_ones() >= 3).then(|| {
            Problem::new(Reason::RulesReplaced, cause).cure("give each cluster a tunnel of its own")
        })
    }

    /// Whether a config that was just read has rules in our part which no write of ours explains.
    pub fn has_drifted(&self, config: &Config, goal: &Goal) -> bool {
        let Some(known) = self.remote.as_ref().filter(|_| self.is_adopted()) else {
            return false;
        };
        let managed = |rules: &Rules| {
            let mut managed = rules.clone();
            managed.retain(|rule| !rule.is_among(&goal.desired.unmanaged));
            refusals::remove_trial(&mut managed);
            managed
        };
        let found = managed(&config.rules);
        found != managed(&known.rules) && self.attempted.as_ref().map(managed) != Some(found)
    }

    /// [`Progress::Stalled`] calls for a back-off.
    pub fn observe(&mut self, event: Event) -> Progress {
        match event {
            Event::Exists(existence) => self.exists(existence),
            Event::Read(config) => self.read(config),
            Event::Written(config) => {
                self.refusals.write_passed(&config.rules);
                self.attempted = None;
                self.has_trial = false;
                self.judge(Adoption::Adopted);
                self.remember(config, Freshness::Aging);
            }
            Event::WriteFailed { rules, needs_read } => {
                self.write_failed(rules);
                if needs_read {
                    self.freshness = Freshness::Stale;
                }
                return Progress::Stalled;
            }
            Event::WriteRefused { rules, cause } => return self.write_refused(rules, cause),
            Event::TrialPassed { version } => {
                self.has_trial = true;
                self.freshness.age();
                if let Some(remote) = &mut self.remote {
                    remote.version = version;
                }
                return self.refusals.trial_passed();
            }
            Event::TrialRefused => return self.refusals.trial_refused(),
            Event::GotToken(token) => {
                (self.token, self.token_freshness) = (Some(token), Freshness::Aging)
            }
            Event::Counted(connectors) => self.connectors = connectors,
            Event::RivalSought(connectors) => self.rival = connectors,
            Event::Compared { has_drifted } => {
                self.drifts = self.drifts << 1 | u8::from(has_drifted)
            }
            Event::RecordsListed(names) => self.record_names = Some(names),
            Event::Judged(adoption) => self.judge(adoption),
            Event::PlaneJudged { plane, is_counting } => {
                self.plane = plane;
                if !is_counting && plane != Some(Plane::Proxy) {
                    self.connectors = Connectors::Uncounted;
                }
            }
            Event::Measured(foreign) => self.foreign = Some(foreign),
            Event::Settled(goal) => {
                self.refusals.keep_only(&goal.desired.rules);
                self.settled = Some(goal);
            }
            Event::Aged => self.freshness.age(),
            Event::LateWriteFeared => self.freshness = Freshness::Stale,
            Event::ReadBackDue => {
                (self.freshness, self.token_freshness) = (Freshness::Stale, Freshness::Stale);
                self.refusals.retry();
                self.record_names = None;
                if self.rival == Connectors::OnlyOurs {
                    self.rival = Connectors::Uncounted;
                }
            }
        }
        Progress::Made
    }

    fn exists(&mut self, existence: Existence) {
        if existence.is_gone() || existence == Existence::Absent {
            self.freshness = Freshness::Stale;
            self.published = self.key.id().map(|_| Arc::default());
        }
        self.is_deleted |= existence == Existence::Deleted;
        self.existence = existence;
    }

    fn judge(&mut self, adoption: Adoption) {
        if self.adoption != adoption {
            self.adoption = adoption;
            self.settled = None;
        }
    }

    fn read(&mut self, mut config: Config) {
        if !self.existence.was_due_for_deletion() {
            self.existence = Existence::Presumed;
        }
        self.has_trial = refusals::remove_trial(&mut config.rules);
        if self.attempted.as_ref() == Some(&config.rules) {
            self.judge(Adoption::Adopted);
        }
        self.remember(config, Freshness::JustRead);
    }

    fn remember(&mut self, config: Config, freshness: Freshness) {
        self.published = Some(Published::of(&config));
        self.remote = Some(config);
        self.freshness = freshness;
    }

    fn write_failed(&mut self, rules: Rules) {
        self.attempted = Some(rules);
        self.freshness.age();
    }

    fn write_refused(&mut self, rules: Rules, cause: Problem) -> Progress {
        // A trial would take a locally managed tunnel over, with rules that its connectors may not have.
        let may_try = self.remote.as_ref().is_some_and(|remote| !remote.is_local);
        let published = self.published.clone().unwrap_or_default();
        let is_no_suspect = |rule: &Rule| !may_try || published.has(rule);
        let progress = self.refusals.write_refused(&rules, is_no_suspect, cause);
        self.write_failed(rules);
        progress
    }
}
