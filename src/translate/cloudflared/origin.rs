//! The origins that cloudflared can dial as they are written.

use http::uri::Authority;

use crate::{
    api::finding::{Problem, Reason},
    routing::{Origin, Port, Roots, Verification},
};

pub fn cannot(what: &str) -> Problem {
    Problem::unsupported(format!("cloudflared cannot {what}"))
}

pub fn check_origin(origin: &Origin) -> Result<(), Problem> {
    let service = &origin.service;
    if let Port::Named(_) = &origin.port {
        let cause = format!("backend {service} is headless, and its targetPort is a name");
        return Err(Problem::new(Reason::BackendNotFound, cause).cure("use the number"));
    }
    if Authority::try_from(&*origin.host).is_err() {
        let cause = format!(
            "backend {service} has the address {:?}, which is no hostname",
            origin.host
        );
        return Err(Problem::new(Reason::BackendNotFound, cause));
    }
    if let Some(verification) = &origin.verification
        && let Some(problem) = unverifiable(verification)
    {
        let policy = &verification.policy;
        let problem = problem.within(format_args!("backend {service}: BackendTLSPolicy {policy}"));
        return Err(problem.with_reason(Reason::UnsupportedProtocol));
    }
    Ok(())
}

/// Why cloudflared cannot check a certificate in this way, if it cannot.
pub fn unverifiable(verification: &Verification) -> Option<Problem> {
    if verification.roots != Roots::System {
        let problem =
            cannot("be given a CA of any kind").cure("use wellKnownCACertificates: System");
        return Some(problem.with_reason(Reason::NoValidCaCertificate));
    }
    if !verification.alt_names.is_empty() {
        let problem = Problem::new(Reason::Invalid, "cloudflared verifies only the hostname");
        return Some(problem.cure("remove subjectAltNames"));
    }
    None
}
