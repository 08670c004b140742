//! BackendTLSPolicies: which one governs a Service's port, and which Gateways use each.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use foldhash::HashMap;
use serde::Deserialize;

use crate::{
    api::{
        Kind, Name, Object,
        backend::{SubjectAltName, TlsPolicySpec},
        finding::{Problem, Reason},
    },
    routing::{AltName, Breadth, Hostname, Roots, Verification},
    translate::{
        resolve::{certificate, context::Context, gateway::Gateways},
        settings::ClassSettings,
    },
};

/// The CRD's limit on `status.ancestors`, across all controllers.
const MOST_ANCESTORS: usize = 16;

type Policy = Object<TlsPolicySpec>;

pub struct Policies<'a> {
    /// Oldest policy first.
    by_service: HashMap<Name, Vec<Targeting<'a>>>,
    /// In the order of their names.
    demands: Vec<(&'a Policy, Demand)>,
    /// For each policy, the Gateways whose routes use a target, and which targets.
    users: BTreeMap<&'a Name, BTreeMap<Name, BTreeSet<Name>>>,
}

struct Targeting<'a> {
    policy: &'a Policy,
    /// A port's name, or `None` for the whole Service.
    section: Option<&'a str>,
    demand: Demand,
}

/// What a policy asks for.
#[derive(Clone)]
pub struct Demand {
    /// Its roots are those of the CA references that are valid.
    pub verification: Result<Arc<Verification>, Problem>,
    /// What is wrong with the other references.
    pub unresolved: Option<Problem>,
}

impl Demand {
    fn new(cx: &Context<'_>, policy: &Policy) -> Self {
        let (mut bundles, mut faults) = (Vec::new(), Vec::new());
        for reference in &policy.spec.validation.ca_certificate_refs {
            match certificate::ca_bundle(cx, &policy.meta.name, reference) {
                Ok(pem) => bundles.push(pem),
                Err(problem) => faults.push(problem),
            }
        }
        Self {
            verification: verification(policy, &bundles),
            unresolved: Problem::merge(&faults),
        }
    }

    /// The verification, unless it is left with no CA to trust.
    pub fn for_proxy(&self) -> Result<Arc<Verification>, Problem> {
        let verification = self.verification.clone()?;
        match (&verification.roots, &self.unresolved) {
            (Roots::Own(pem), Some(problem)) if pem.is_empty() => {
                Err(problem.clone().with_reason(Reason::NoValidCaCertificate))
            }
            _ => Ok(verification),
        }
    }
}

pub struct PolicyUse {
    pub name: Name,
    pub demand: Demand,
    pub ancestors: Vec<(Name, Ancestor)>,
}

pub enum Ancestor {
    Judged {
        /// What is wrong with the targets that its routes use.
        bad_target: Option<Problem>,
        has_proxy: bool,
    },
    /// A frozen Gateway, or a sibling instance's, keeps whatever entry it has.
    Unjudged,
}

impl<'a> Policies<'a> {
    pub fn new(cx: &Context<'a>) -> Self {
        let mut by_service: HashMap<Name, Vec<Targeting<'_>>> = HashMap::default();
        let mut demands = Vec::new();
        for policy in cx.snapshot.tls_policies.values().map(AsRef::as_ref) {
            let demand = Demand::new(cx, policy);
            for (service, section) in targets(policy) {
                let targeting = Targeting {
                    policy,
                    section,
                    demand: demand.clone(),
                };
                by_service.entry(service).or_default().push(targeting);
            }
            demands.push((policy, demand));
        }
        for rivals in by_service.values_mut() {
            rivals.sort_by_key(|it| it.policy.meta.seniority());
        }
        Self {
            by_service,
            demands,
            users: BTreeMap::new(),
        }
    }

    /// Makes `gateway` an ancestor of each policy that targets `service`, where the policy's status has room.
    pub fn note_use(&mut self, cx: &Context<'_>, service: &Name, gateway: &Name) {
        for Targeting { policy, .. } in self.by_service.get(service).into_iter().flatten() {
            let gateways = self.users.entry(&policy.meta.name).or_default();
            if gateways.contains_key(gateway)
                || gateways.len() + others_ancestors(cx, policy) < MOST_ANCESTORS
            {
                let services = gateways.entry(gateway.clone()).or_default();
                services.insert(service.clone());
            }
        }
    }

    /// How to verify a backend, if a policy asks for TLS. One that is not valid must not end in plain
    /// text, so it fails the backend.
    pub fn verification(
        &self,
        class: &ClassSettings,
        service: &Name,
        port_name: &str,
        gateway: Option<&Name>,
    ) -> Result<Option<Arc<Verification>>, Problem> {
        let of_port = self.winner(service, Some(port_name));
        let Some(governing) = of_port.or_else(|| self.winner(service, None)) else {
            return Ok(None);
        };
        let name = &governing.policy.meta.name;
        let users = self.users.get(name);
        let is_ancestor = |gateway| users.is_some_and(|it| it.contains_key(gateway));
        // Without the proxy, `restrict` refuses any CA, which says more than that one is missing.
        let verification = if class.has_proxy() {
            governing.demand.for_proxy()
        } else {
            governing.demand.verification.clone()
        };
        let problem = match verification {
            Ok(verification) if gateway.is_none_or(is_ancestor) => {
                return Ok(Some(verification));
            }
            Ok(_) => Problem::unsupported("its status has no room for another Gateway"),
            Err(problem) => problem,
        };
        let problem = problem.with_reason(Reason::UnsupportedProtocol);
        Err(problem.within(format_args!("backend {service}: BackendTLSPolicy {name}")))
    }

    fn winner(&self, service: &Name, section: Option<&str>) -> Option<&Targeting<'a>> {
        let mut rivals = self.by_service.get(service)?.iter();
        rivals.find(|target| target.section == section)
    }

    pub fn uses(&self, cx: &Context<'_>, gateways: &Gateways, unjudged: &[Name]) -> Vec<PolicyUse> {
        let mut uses = Vec::new();
        for (policy, demand) in &self.demands {
            let name = &policy.meta.name;
            let mut ancestors = Vec::new();
            for (gateway, services) in self.users.get(name).into_iter().flatten() {
                let mut used = targets(policy).filter(|(service, _)| services.contains(service));
                let bad_target = used.find_map(|(service, section)| {
                    self.check_target(cx, name, &service, section).err()
                });
                let Some(class) = gateways.get(gateway).and_then(|it| it.settings.as_ref()) else {
                    continue;
                };
                let ancestor = Ancestor::Judged {
                    bad_target,
                    has_proxy: class.has_proxy(),
                };
                ancestors.push((gateway.clone(), ancestor));
            }
            ancestors.extend(unjudged.iter().map(|it| (it.clone(), Ancestor::Unjudged)));
            uses.push(PolicyUse {
                name: name.clone(),
                demand: demand.clone(),
                ancestors,
            });
        }
        uses
    }

    fn check_target(
        &self,
        cx: &Context<'_>,
        policy: &Name,
        name: &Name,
        section: Option<&str>,
    ) -> Result<(), Problem> {
        let Some(service) = cx.service(name) else {
            let cause = format!("Service {name} does not exist");
            return Err(Problem::new(Reason::TargetNotFound, cause).cure("create it"));
        };
        if let Some(wanted) = section
            && !service.spec.ports.iter().any(|port| &*port.name == wanted)
        {
            let cause = format!("Service {name} has no port named {wanted:?}");
            return Err(Problem::new(Reason::TargetNotFound, cause));
        }
        let winner = self.winner(name, section).map(|it| &it.policy.meta.name);
        if let Some(winner) = winner.filter(|winner| *winner != policy) {
            let cause =
                format!("The older BackendTLSPolicy {winner} has the same target, Service {name}");
            return Err(Problem::new(Reason::Conflicted, cause).cure("remove one"));
        }
        Ok(())
    }
}

/// Each Service, with the name of the port if one is meant.
fn targets(policy: &Policy) -> impl Iterator<Item = (Name, Option<&str>)> {
    let namespace = policy.meta.name.namespace();
    let all = policy.spec.target_refs.iter();
    let services = all.filter(|target| target.is(Kind::Service));
    services.map(|it| (Name::new(namespace, &it.name), it.section_name.as_deref()))
}

/// How many of a policy's ancestors other controllers have written.
fn others_ancestors(cx: &Context<'_>, policy: &Policy) -> usize {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Status {
        ancestors: Vec<Entry>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Entry {
        controller_name: String,
    }
    let Status { ancestors } = policy.status();
    ancestors
        .iter()
        .filter(|entry| entry.controller_name != cx.options.controller)
        .count()
}

fn verification(policy: &Policy, bundles: &[&str]) -> Result<Arc<Verification>, Problem> {
    if let Some(why) = &policy.unreadable {
        return Err(Problem::new(Reason::Invalid, why));
    }
    let validation = &policy.spec.validation;
    let roots = if !validation.ca_certificate_refs.is_empty() {
        Roots::Own(bundles.join("\n").into())
    } else if validation.well_known_ca_certificates == "System" {
        Roots::System
    } else {
        let cause = "wellKnownCACertificates must be System";
        return Err(Problem::new(Reason::Invalid, cause));
    };
    if !Hostname::parse(&validation.hostname).is_ok_and(|name| name.breadth() == Breadth::Exact) {
        let cause = "validation.hostname must be a lower-case DNS name with no wildcard";
        return Err(Problem::new(Reason::Invalid, cause));
    }
    let alt_names = validation.subject_alt_names.iter().map(alt_name);
    Ok(Arc::new(Verification {
        policy: (&policy.meta.name).into(),
        hostname: validation.hostname.clone(),
        roots,
        alt_names: alt_names.collect::<Result<_, _>>()?,
    }))
}

fn alt_name(written: &SubjectAltName) -> Result<AltName, Problem> {
    match written.r#type.as_str() {
        "Hostname" => Ok(AltName::Dns(written.hostname.clone())),
        "URI" => Ok(AltName::Uri(written.uri.clone())),
        other => {
            let cause = format!("subjectAltNames has the type {other:?}");
            Err(Problem::new(Reason::Invalid, cause).cure("use Hostname or URI"))
        }
    }
}
