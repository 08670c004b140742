//! What cloudflared serves just as it is written.

use crate::{
    finding::{Problem, Reason},
    routing::{
        Action, Origin, Port, Roots, Rule, Scheme, Timeouts, Verification,
        filter::{Filter, Rewrite},
    },
};

/// Whether cloudflared does all that a rule asks, once it has matched.
pub fn is_exact(rule: &Rule) -> bool {
    let Action::Forward(backends) = &rule.action else {
        return true;
    };
    let keeps_path =
        |filter: &Filter| matches!(filter, Filter::Rewrite(Rewrite { path: None, .. }));

    backends.len() <= 1
        && rule.all_filters().all(keeps_path)
        && rule.timeouts == Timeouts::default()
        && rule.retry.is_none()
        && rule.origins().all(can_dial)
}

fn can_dial(origin: &Origin) -> bool {
    let needs_more = match origin.scheme {
        Scheme::Http => origin.needs_http2,
        Scheme::Https => origin.client_certificate.is_some(),
    };
    !needs_more && check_origin(origin).is_ok()
}

pub fn cannot(what: &str) -> Problem {
    Problem::unsupported(format!("cloudflared cannot {what}"))
}

pub fn check_origin(origin: &Origin) -> Result<(), Problem> {
    let service = &origin.service;
    if let Port::Named(_) = &origin.port {
        let cause = format!("backend {service} is headless, and its targetPort is a name");
        return Err(Problem::new(Reason::BackendNotFound, cause).cure("use the number"));
    }
    let Some(verification) = &origin.verification else {
        return Ok(());
    };
    let Some(problem) = unverifiable(verification) else {
        return Ok(());
    };
    let context = format!(
        "backend {service}: BackendTLSPolicy {}",
        verification.policy
    );
    Err(problem
        .with_reason(Reason::UnsupportedProtocol)
        .within(context))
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
