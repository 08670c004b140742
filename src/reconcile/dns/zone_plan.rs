//! Decides which records of one zone to create and delete, and says where each wanted name stands.

use std::collections::BTreeMap;

use tokio::time::Instant;

use super::{
    failover::{self, Evidence, Rank},
    goal::{Goal, Readiness, Takeover, Want},
    records::{Listed, Records},
};
use crate::{
    api::{
        finding::{Problem, Reason},
        identity::TunnelId,
    },
    cloudflare::{NewRecord, Record, Zone},
    reconcile::owner_tag::{self, OwnerTag},
    routing::Hostname,
};

/// Ends a loop of CNAMEs.
const MOST_HOPS: usize = 8;

/// The change to one name. A record is replaced, never edited, so that a deletion which was decided on
/// under other credentials cannot hit the new one.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub name: Hostname,
    pub delete: Vec<Record>,
    pub create: Option<NewRecord>,
}

/// Where one wanted name stands.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordState {
    /// The tunnel that it should lead to.
    pub wanted: TunnelId,
    pub lead: Lead,
    /// With a note, if there is more to know.
    pub verdict: Result<Option<String>, Problem>,
    /// Someone else's records, which are replaced once the ledger has them.
    pub to_take_over: Option<String>,
}

impl RecordState {
    pub(super) fn new(want: &Want, lead: Lead, verdict: Result<Option<String>, Problem>) -> Self {
        Self {
            wanted: want.tunnel.clone(),
            lead,
            verdict,
            to_take_over: None,
        }
    }

    pub fn is_in_conflict(&self) -> bool {
        self.verdict
            .as_ref()
            .is_err_and(|problem| problem.reason == Reason::RecordConflict)
    }
}

/// Where a name leads today.
#[derive(Clone, Debug, PartialEq)]
pub enum Lead {
    Unknown,
    Tunnel(TunnelId),
    Elsewhere,
    /// The token sees no zone for it.
    NoZone,
}

pub struct Plan {
    pub edits: Vec<Edit>,
    /// One for each wanted name. `None` where its record is still to be made.
    pub states: Vec<Option<RecordState>>,
}

pub struct Planner<'a> {
    pub goal: &'a Goal,
    pub zone: &'a Zone,
    /// The zone's records that exclude a CNAME.
    pub records: &'a Records,
    /// Those of all listed zones.
    pub all_records: &'a [&'a Records],
    pub evidence: &'a Evidence,
    pub now: Instant,
}

enum Outcome {
    /// In place of these records.
    Create(Vec<Record>),
    AwaitsLedger(Lead, String),
    Stands(Lead, Result<(), Problem>),
    /// Its rule comes first.
    Waits,
}

impl Planner<'_> {
    pub fn plan(&self, wanted: &[(&Hostname, &Want)]) -> Plan {
        let (mut states, mut creations) = (Vec::with_capacity(wanted.len()), BTreeMap::new());
        for (name, want) in wanted.iter().copied() {
            states.push(match self.judge(name, want) {
                Outcome::Create(delete) => {
                    creations.insert(name, creation(name, want, delete));
                    None
                }
                Outcome::Stands(lead, verdict) => {
                    let verdict = verdict.and_then(|()| self.reach(name));
                    Some(RecordState::new(want, lead, verdict))
                }
                Outcome::AwaitsLedger(lead, records) => {
                    let cause =
                        format!("{name} is taken over once the ledger keeps its old records");
                    let problem = Problem::new(Reason::Pending, cause);
                    Some(RecordState {
                        to_take_over: Some(records),
                        ..RecordState::new(want, lead, Err(problem))
                    })
                }
                Outcome::Waits => None,
            });
        }
        let records = self.records.iter();
        let mut edits = Vec::from_iter(records.filter_map(|(name, it)| self.deletion(name, it)));
        edits.retain(|edit| !creations.contains_key(&edit.name));
        edits.sort_by(|one, other| one.name.cmp(&other.name));
        edits.extend(creations.into_values());
        Plan { edits, states }
    }

    /// Of a record of ours that nobody wants.
    fn deletion(&self, name: &Hostname, listed: &Listed) -> Option<Edit> {
        let want = self.goal.wanted.get(name);
        if want.map(|want| &want.tunnel) == listed.owner.as_ref() {
            return None;
        }
        let mark = OwnerTag::of(&listed.record)?;
        self.goal
            .is_obsolete(&mark, name, &self.zone.name)
            .then(|| Edit {
                name: name.clone(),
                delete: vec![(*listed.record).clone()],
                create: None,
            })
    }

    fn judge(&self, name: &Hostname, want: &Want) -> Outcome {
        if let Some(problem) = self.delegation(name) {
            return Outcome::Stands(Lead::Elsewhere, Err(problem));
        }
        let has_rule = want.readiness >= Readiness::SomeRules;
        let records = self.records.named(name.as_str());
        let listed = match records {
            [] if has_rule => return Outcome::Create(Vec::new()),
            [] => return waits(name, want),
            [listed, ..] => listed,
        };
        let (record, lead) = (&*listed.record, self.follow(listed));
        let has_its_rank =
            listed.rank == Rank::wanted(want) || listed.owner.as_ref() != Some(&want.tunnel);
        if lead == Lead::Tunnel(want.tunnel.clone()) && (!has_rule || has_its_rank) {
            return Outcome::Stands(lead, Ok(()));
        }
        let peers = &self.goal.peers;
        let problem = match OwnerTag::of(record) {
            Some(mark) if mark.tunnel == want.tunnel && has_rule => {
                return Outcome::Create(vec![record.clone()]);
            }
            Some(mark) if mark.tunnel == want.tunnel => return waits(name, want),
            Some(mark) if peers.may_take(&mark) => {
                let needed = if peers.may_serve(&mark.tunnel, name) {
                    Readiness::Serving
                } else {
                    Readiness::AllRules
                };
                if want.readiness >= needed {
                    return Outcome::Create(vec![record.clone()]);
                }
                let cause = format!(
                    "{name} stays on tunnel {} until this one has its rules and a ready connector",
                    mark.tunnel
                );
                Problem::new(Reason::Pending, cause)
            }
            Some(mark)
                if !peers.held.contains(&mark.tunnel)
                    && let Some(verdict) =
                        self.evidence.judge(&self.zone.id, record, want, self.now) =>
            {
                match verdict {
                    Ok(()) => return Outcome::Create(vec![record.clone()]),
                    Err(problem) => problem,
                }
            }
            Some(mark) => {
                let cause = format!(
                    "{name} points at tunnel {}, which is frozen, paused or another installation's",
                    mark.tunnel
                );
                Problem::new(Reason::RecordConflict, cause)
            }
            None if want.takeover != Takeover::Forbidden
                && records.iter().all(|it| may_be_taken(&it.record)) =>
            {
                return take_over(name, want, records, lead);
            }
            None => {
                let cause = format!("{name} has a record that is not ours ({record})");
                Problem::new(Reason::RecordConflict, cause)
                    .cure("delete it in Cloudflare")
                    .or_cure("list the name in dns.takeOver")
            }
        };
        Outcome::Stands(lead, Err(problem))
    }

    /// Where a record sends visitors, through any further CNAMEs of the account.
    fn follow(&self, first: &Listed) -> Lead {
        let mut hop = first.is_proxied.then_some(first);
        for _ in 0..MOST_HOPS {
            let Some(listed) = hop else { break };
            if let Some(tunnel) = &listed.target {
                return Lead::Tunnel(tunnel.clone());
            }
            hop = listed
                .record
                .cname_target()
                .and_then(|name| self.first_named(name));
        }
        Lead::Elsewhere
    }

    /// In any zone.
    fn first_named(&self, name: &str) -> Option<&Listed> {
        let mut zones = self.all_records.iter();
        zones.find_map(|records| records.named(name).first())
    }

    /// Cloudflare takes a record below an NS record, and nobody ever asks it for that.
    fn delegation(&self, name: &Hostname) -> Option<Problem> {
        let mut above = name.domains().filter(|domain| *domain != name.as_str());
        let domain = above.find(|domain| self.records.is_delegated(domain))?;
        let cause = format!(
            "{name} lies below {domain}, which zone {} delegates to other name servers",
            self.zone.name
        );
        let cure = "remove those NS records, or use another name";
        Some(Problem::new(Reason::Delegated, cause).cure(cure))
    }

    /// Whether visitors reach a record that leads to its tunnel.
    fn reach(&self, name: &Hostname) -> Result<Option<String>, Problem> {
        let zone = &self.zone.name;
        if self.zone.paused {
            let cause = format!("{name} is in zone {zone}, which is paused");
            return Err(Problem::new(Reason::ZoneNotActive, cause).cure("enable Cloudflare on it"));
        }
        if !self.zone.is_active() {
            let status = self.zone.status.as_deref().unwrap_or("not active");
            let cause = format!("{name} is in zone {zone}, which is {status}");
            return Err(Problem::new(Reason::ZoneNotActive, cause)
                .cure("point its name servers at Cloudflare"));
        }
        let dots = |name: &str| name.bytes().filter(|byte| *byte == b'.').count();
        let is_too_deep = dots(name.as_str()) > dots(zone) + 1 && !self.zone.is_partial();
        Ok(is_too_deep.then(|| {
            format!("the free certificate of {zone} does not cover {name}; order an advanced one")
        }))
    }
}

fn creation(name: &Hostname, want: &Want, delete: Vec<Record>) -> Edit {
    let record = NewRecord {
        name: name.clone(),
        content: want.tunnel.address(),
        comment: failover::comment(want),
    };
    Edit {
        name: name.clone(),
        delete,
        create: Some(record),
    }
}

fn waits(name: &Hostname, want: &Want) -> Outcome {
    if want.readiness != Readiness::AwaitsGuard {
        return Outcome::Waits;
    }
    let cause = format!("{name} gets its record once its login is in force");
    Outcome::Stands(Lead::Elsewhere, Err(Problem::new(Reason::Pending, cause)))
}

fn may_be_taken(record: &Record) -> bool {
    let comment = record.comment.as_deref().unwrap_or_default();
    record.r#type != "NS" && !comment.contains(owner_tag::PREFIX)
}

fn take_over(name: &Hostname, want: &Want, records: &[Listed], lead: Lead) -> Outcome {
    let saved = match &want.takeover {
        Takeover::Allowed(saved) if want.readiness >= Readiness::Serving => saved.as_ref(),
        _ => {
            let cause = format!(
                "{name} is taken over once all its routes are served, with their backends and logins, by a ready connector"
            );
            return Outcome::Stands(lead, Err(Problem::new(Reason::Pending, cause)));
        }
    };
    let records = Vec::from_iter(records.iter().map(|it| (*it.record).clone()));
    let mut described: Vec<String> = records.iter().map(ToString::to_string).collect();
    described.sort();
    match described.join("; ") {
        all if saved == Some(&all) => Outcome::Create(records),
        all => Outcome::AwaitsLedger(lead, all),
    }
}
