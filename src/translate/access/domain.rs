//! From a match to the domain of the application that covers it. Access knows only hostnames and path prefixes.

use crate::{
    access::Domain,
    finding::Problem,
    routing::{CallPart, Hostname, PathMatch},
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
                return Err(Problem::unsupported(
                    "Access can cover a gRPC call only by its service's name",
                )
                .cure("name the service"));
            }
        },
        PathMatch::Expression(_) => {
            return Err(
                Problem::unsupported("Access cannot cover a regular expression")
                    .cure("use a PathPrefix"),
            );
        }
    };
    // To Access a `*` is a wildcard, and how it reads an escape is not known.
    match prefix
        .chars()
        .find(|c| !c.is_ascii_alphanumeric() && !"/-._~!$&'()+,=:@".contains(*c))
    {
        Some(odd) => Err(
            Problem::unsupported(format!("Access cannot cover a path with {odd:?}"))
                .cure("protect a shorter prefix"),
        ),
        None => Ok(Domain::new(hostname, &prefix)),
    }
}
