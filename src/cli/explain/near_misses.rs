//! The routes that name a request's hostname and do not serve it, each with the reason.

use serde::Serialize;

use super::trial::Trial;
use crate::{
    api::{
        Key, Kind, Object,
        finding::{ConditionType, list},
        ingress::IngressSpec,
        route::RouteSpec,
        snapshot::Snapshot,
    },
    cli::table,
    routing::{Found, Hostname, Match, Precedence, Request, RouteKind, Rule, RuleId},
    translate::{ParentReport, ParentState, Publication, Translation, path_pattern},
};

#[derive(PartialEq, Serialize)]
pub struct NearMiss {
    kind: &'static str,
    name: String,
    /// Null where the whole route is out.
    rule: Option<usize>,
    pub reason: String,
}

/// The index of the rule, unless the whole route is out, and the reason.
type Loss = (Option<usize>, String);

impl NearMiss {
    pub fn title(&self) -> String {
        match self.rule {
            Some(index) => format!("{} {} rules[{index}]", self.kind, self.name),
            None => format!("{} {}", self.kind, self.name),
        }
    }
}

/// `trials` line up with the translation's tunnels.
pub fn find(
    host: &Hostname,
    trials: &[Trial<'_>],
    snapshot: &Snapshot,
    translation: &Translation,
) -> Vec<NearMiss> {
    let parents_of = |key: &Key| {
        let report = translation.routes.iter().find(|report| report.key == *key);
        report.map_or(&[][..], |report| &report.parents)
    };
    let mut losers = Vec::new();
    for (kind, route) in snapshot.routes().filter(|(_, it)| names_host(it, host)) {
        let key = Key::new(kind, &route.meta.name);
        let losses = match parents_of(&key) {
            [] => Vec::from_iter(foreign_parents(route)),
            parents => losses(parents, trials),
        };
        losers.push((key, losses));
    }
    for ingress in snapshot.ingresses.values() {
        let key = Key::new(Kind::Ingress, &ingress.meta.name);
        let losses = ingress_losses(ingress, parents_of(&key), host, trials);
        losers.push((key, losses));
    }
    let mut misses = Vec::new();
    for (key, losses) in losers {
        let mut of_route = Vec::new();
        for (rule, reason) in losses {
            let miss = NearMiss {
                kind: key.kind.name(),
                name: key.name.to_string(),
                rule,
                reason,
            };
            if !of_route.contains(&miss) {
                of_route.push(miss);
            }
        }
        misses.append(&mut of_route);
    }
    misses
}

fn names_host(route: &Object<RouteSpec>, host: &Hostname) -> bool {
    let names = &route.spec.hostnames;
    names.is_empty() || names.iter().any(|it| Hostname::lenient(it).covers(host))
}

/// Another controller's route is a near miss only if it names the hostname itself.
fn foreign_parents(route: &Object<RouteSpec>) -> Option<Loss> {
    if route.spec.hostnames.is_empty() {
        return None;
    }
    let (parents, from) = (route.spec.parent_refs.iter(), route.meta.name.namespace());
    let parents = list(parents.map(|parent| parent.target(from)), ", ");
    Some((None, format!("none of its parents ({parents}) is ours")))
}

/// `parents` has one for each rule, or a single one that stands for all.
fn ingress_losses(
    ingress: &Object<IngressSpec>,
    parents: &[ParentReport],
    host: &Hostname,
    trials: &[Trial<'_>],
) -> Vec<Loss> {
    let mut all = Vec::new();
    for (index, rule) in ingress.spec.rules.iter().enumerate() {
        if !Hostname::lenient(&rule.host).covers(host) {
            continue;
        }
        match parents.get(index).or(parents.first()) {
            Some(parent) => all.extend(losses(std::slice::from_ref(parent), trials)),
            None if !rule.host.is_empty() => {
                all.push((None, "its IngressClass is not ours".to_owned()))
            }
            None => {}
        }
    }
    all
}

fn losses(parents: &[ParentReport], trials: &[Trial<'_>]) -> Vec<Loss> {
    let mut losses = Vec::new();
    for parent in parents {
        match &parent.state {
            ParentState::Judged {
                publication: Ok(own),
                ..
            } => {
                let Some(trial) = trials.get(own.tunnel) else {
                    continue;
                };
                let winner = trial.winner();
                let contest = Contest { trial, own, winner };
                for rule in &own.ranked {
                    losses.extend(contest.judge(rule).map(|why| (Some(rule.id.index), why)));
                }
            }
            ParentState::Judged {
                conditions,
                publication: Err(why),
            } => {
                let refusal = conditions
                    .iter()
                    .find(|it| it.kind == ConditionType::Accepted && it.is_problem());
                let reason = match refusal {
                    Some(refusal) => format!("{}: {}", refusal.reason, refusal.message),
                    None => why.to_string(),
                };
                losses.push((None, reason));
            }
            ParentState::Frozen(why) => losses.push((None, why.to_string())),
            ParentState::Sibling => {
                losses.push((None, "another instance serves its Gateway".to_owned()))
            }
        }
    }
    losses
}

/// An accepted route against the entry that won.
struct Contest<'a> {
    trial: &'a Trial<'a>,
    own: &'a Publication,
    winner: Option<Found<'a>>,
}

impl Contest<'_> {
    /// `None` for the rule that won, and for its siblings that simply do not match.
    fn judge(&self, rule: &Rule) -> Option<String> {
        let winner = self.winner.as_ref().map(|found| &found.rule.id);
        if winner == Some(&rule.id) {
            return None;
        }
        if let Some(scheme) = self.trial.other_scheme_of(&rule.id) {
            let scheme: &str = scheme.into();
            return Some(format!("it serves only visitors who came over {scheme}"));
        }
        let request = self.trial.request();
        let matching = rule.matches.iter().filter(|it| it.matches(&request));
        if let Some(best) = matching.min_by_key(|matched| matched.precedence()) {
            return Some(self.why_it_lost(rule, best));
        }
        let findings = self.own.dropped.iter();
        let dropped: Vec<String> = findings
            .filter(|finding| finding.part.is_match_of(rule.id.index))
            .map(|finding| format!("a match is dropped: {}", finding.problem))
            .collect();
        if dropped.is_empty() && winner.is_some_and(|winner| winner.has_same_route(&rule.id)) {
            return None;
        }
        if dropped.is_empty() && rule.matches.is_empty() {
            return Some(NO_RULE.to_owned());
        }
        let mismatches = rule.matches.iter().map(|it| mismatch(it, &request));
        Some(list(mismatches.chain(dropped), "; "))
    }

    fn why_it_lost(&self, rule: &Rule, matched: &Match) -> String {
        let host = self.trial.host();
        let hostnames = self.own.hostnames.iter().filter(|it| it.covers(host));
        let breadth = hostnames
            .chain(self.trial.hostnames_of(&rule.id))
            .map(Hostname::breadth)
            .min();
        if let Some(winner) = &self.winner {
            let id = &winner.rule.id;
            if breadth.is_some_and(|own| winner.hostname.breadth() < own) {
                return format!(
                    "{id} comes first under the narrower hostname {}",
                    winner.hostname
                );
            }
            // A match that could never be reached has no entry.
            let has_met = breadth.is_some() || self.own.shadowed_by.contains(id);
            let (theirs, ours) = (winner.matched.precedence(), matched.precedence());
            let is_grpc = |id: &RuleId| id.kind == RouteKind::Grpc;
            if theirs < ours && has_met && is_grpc(id) != is_grpc(&rule.id) {
                return format!(
                    "{id} comes first: gRPC matches that name a service rank above HTTP, and the others below"
                );
            }
            if theirs < ours && has_met {
                return if path_precedence(winner.matched) == path_precedence(matched) {
                    format!("{id} has a method, or more headers or query parameters, in its match")
                } else {
                    format!("{id} has the more specific path match")
                };
            }
            if has_met && matched.starts_before(winner.matched) && winner.rule.is_guarded() {
                return format!("{id} has a guard, which no pattern with a shorter start may pass");
            }
            if theirs == ours && id.has_same_route(&rule.id) {
                return format!("{id} ranks the same and comes earlier");
            }
            if theirs == ours && has_met {
                return format!("{id} ranks the same and is older, or first by name");
            }
        }
        match breadth {
            Some(_) => {
                "a narrower listener, or another namespace, has the hostname to itself".to_owned()
            }
            None => NO_RULE.to_owned(),
        }
    }
}

const NO_RULE: &str =
    "it has no rule for this hostname; see its listeners and its Degraded condition";

fn path_precedence(matched: &Match) -> Precedence {
    Match {
        conditions: None,
        ..matched.clone()
    }
    .precedence()
}

fn mismatch(matched: &Match, request: &Request<'_>) -> String {
    if matched.path.matches(request.path) {
        return format!("it asks for {}", table::conditions(matched).join(" and "));
    }
    let pattern = path_pattern(&matched.path).unwrap_or_default();
    format!("the path does not match {pattern}")
}
