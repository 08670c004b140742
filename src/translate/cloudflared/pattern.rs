//! From a path match to the regular expression that cloudflared tries.

use crate::{
    cloudflared::expression,
    finding::Problem,
    routing::{CallPart, Expression, Match, PathMatch},
};

/// Empty for every path.
pub fn path_pattern(path: &PathMatch) -> Result<String, Problem> {
    Ok(match path {
        PathMatch::WholeHost | PathMatch::Otherwise => String::new(),
        PathMatch::Prefix(prefix) if prefix.is_empty() => String::new(),
        PathMatch::Prefix(prefix) => format!("^{}(/|$)", expression::literal(prefix)),
        PathMatch::Exact(path) => format!("^{}$", expression::literal(path)),
        PathMatch::Expression(written) => {
            format!(
                "^{}$",
                expression::group(written).map_err(|why| unusable(written, &why))?
            )
        }
        PathMatch::Call(parts) => {
            let [service, method] = &**parts;
            format!("^/{}/{}$", element(service)?, element(method)?)
        }
    })
}

/// Checks the finished pattern. Only one that holds a user's expression can fail.
pub fn check(path: &PathMatch) -> Result<(), Problem> {
    if path.expression_size() == 0 {
        return Ok(());
    }
    let pattern = path_pattern(path)?;
    expression::check(&pattern).map_err(|why| match path {
        PathMatch::Expression(written) => unusable(written, &why),
        _ => Problem::unsupported(why).within("service and method cannot be used together"),
    })
}

/// The narrowest match that cloudflared can make, and which takes every request that this one does.
pub fn covering_path(matched: &Match) -> Match {
    match check(&matched.path) {
        Ok(()) => Match {
            conditions: None,
            ..matched.clone()
        },
        Err(_) => Match::whole_host(),
    }
}

fn element(part: &CallPart) -> Result<String, Problem> {
    match part {
        CallPart::Any => Ok("[^/]+".to_owned()),
        CallPart::Exact(name) => Ok(expression::literal(name)),
        CallPart::Expression(written) => {
            expression::element_group(written).map_err(|why| unusable(written, &why))
        }
    }
}

fn unusable(written: &Expression, why: &str) -> Problem {
    Problem::unsupported(format!(
        "expression {:?} cannot be used: {why}",
        written.as_str()
    ))
}
