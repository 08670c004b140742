//! From a match to the domain of the application that covers it. Access knows only hostnames and path prefixes.

use crate::{
    api::finding::Problem,
    routing::{CallPart, Hostname, PathMatch},
    translate::logins::Domain,
};

/// An exact path gets the application of its prefix.
pub fn of(hostname: &Hostname, path: &PathMatch) -> Result<Domain, Problem> {
    if hostname.is_any() {
        return Err(Problem::unsupported("Access needs a hostname").cure("give the route one"));
    }
    let prefix = match path {
        PathMatch::WholeHost | PathMatch::Otherwise => String::new(),
        PathMatch::Exact(path) | PathMatch::Prefix(path) => path.to_string(),
        PathMatch::Call(parts) => match &**parts {
            [CallPart::Any, CallPart::Any] => String::new(),
            [CallPart::Exact(service), CallPart::Any] => format!("/{service}"),
            [CallPart::Exact(service), CallPart::Exact(method)] => format!("/{service}/{method}"),
            _ => {
                let cause = "Access can cover a gRPC call only by its service's name";
                return Err(Problem::unsupported(cause).cure("name the service"));
            }
        },
        PathMatch::Expression(_) => {
            let cause = "Access cannot cover a regular expression";
            return Err(Problem::unsupported(cause).cure("use a PathPrefix"));
        }
    };
    // To Access a `*` is a wildcard, and how it reads an escape is not known.
    let is_odd = |sign: &char| !sign.is_ascii_alphanumeric() && !"/-._~!$&'()+,=:@".contains(*sign);
    if let Some(odd) = prefix.chars().find(is_odd) {
        let cause = format!("Access cannot cover a path with {odd:?}");
        return Err(Problem::unsupported(cause).cure("protect a shorter prefix"));
    }
    Ok(Domain::new(hostname, &prefix))
}
