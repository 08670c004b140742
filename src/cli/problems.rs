//! What is wrong with a set of files, on standard error.

use std::collections::BTreeSet;

use super::{
    foreign::Targets,
    output::{BAD, CAUTION, aside},
    preview::Preview,
    remarks,
};
use crate::{
    api::{Key, Name, finding::ConditionType},
    status::{self, Status},
};

/// Returns whether there is a problem other than `Degraded`.
pub fn report(preview: &Preview) -> bool {
    let has_bad_input = remarks::report(&remarks::find(preview));
    let problems = find(preview, |line| aside(CAUTION, "degraded", line));
    for problem in &problems {
        aside(BAD, "problem", problem);
    }
    has_bad_input || !problems.is_empty()
}

/// Of a cluster that files are laid over, only the files' objects are judged.
pub fn find(preview: &Preview, mut degraded: impl FnMut(String)) -> Vec<String> {
    let (manifests, translation) = (&preview.manifests, &preview.translation);
    let about = |key: &Key| match manifests.places.get(key) {
        Some(place) => Some(format!("{place}: {key}")),
        None => (!manifests.is_overlay).then(|| key.to_string()),
    };
    let (mut problems, mut judged) = (Vec::new(), BTreeSet::new());
    for (key, status) in status::compose(translation, &[]) {
        let Some(about) = about(&key) else { continue };
        let (faults, degradations) = lines(&about, &status);
        degradations.into_iter().for_each(&mut degraded);
        if !faults.is_empty() {
            judged.insert(key);
        }
        problems.extend(faults);
    }
    for (key, place) in &manifests.places {
        if !judged.contains(key)
            && let Some(object) = manifests.snapshot.get(key)
            && let Some(why) = &object.unreadable
        {
            problems.push(format!("{place}: {key}: cannot be read: {why}"));
        }
    }
    for warning in &translation.exposure.warnings {
        if let Some(about) = about(&warning.object) {
            problems.push(format!("{about}: {}: {warning}", warning.problem.reason));
        }
    }
    problems.extend(unserved_routes(preview));
    let targets = Targets::of(translation);
    for (place, policy) in &manifests.policies {
        if let Some(text) = targets.unenforced(policy) {
            problems.push(format!("{place}: {text}"));
        }
    }
    problems
}

/// One object's faults, and its degradations.
fn lines(about: &str, status: &Status) -> (Vec<String>, Vec<String>) {
    let (mut faults, mut degradations) = (Vec::new(), Vec::new());
    for condition in status.conditions().filter(|it| it.is_problem()) {
        let lines = match condition.kind {
            ConditionType::Degraded => &mut degradations,
            // "Not programmed" only follows from whatever was said before it.
            ConditionType::Programmed if !faults.is_empty() => continue,
            _ => &mut faults,
        };
        let line = format!(
            "{about}: {}/{}: {}",
            condition.kind, condition.reason, condition.message
        );
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    (faults, degradations)
}

fn unserved_routes(preview: &Preview) -> Vec<String> {
    let (manifests, translation) = (&preview.manifests, &preview.translation);
    let is_ours = |gateway: &Name| translation.gateways.iter().any(|it| it.name == *gateway);
    let mut problems = Vec::new();
    for route in &manifests.unserved {
        let (kind, name) = (route.kind, &route.name);
        let gateway_of = |parent| manifests.snapshot.gateway_of(parent, name.namespace());
        if let Some(gateway) = route.parents.iter().filter_map(gateway_of).find(is_ours) {
            problems.push(format!(
                "{}: {kind} {name} points at Gateway {gateway}, which serves no {kind}; {}",
                route.place,
                kind.cure()
            ));
        }
    }
    problems
}
