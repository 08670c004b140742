//! All of one Ingress's annotations: ours, ingress-nginx's, and those of other controllers.

use super::strrl;
use crate::{
    api::{
        Meta, OUR_GROUP,
        ingress::annotations::{
            self, ACCESS_POLICY, Demand, NGINX_PREFIX, ORIGIN_SETTINGS, PUBLIC, TRAFFIC_POLICY,
        },
    },
    translate::resolve::nginx::{
        self, Annotated, Fault, Reader,
        catalogue::{self, Stake},
    },
};

pub const OURS: [&str; 3] = [ORIGIN_SETTINGS, ACCESS_POLICY, TRAFFIC_POLICY];

pub struct Reading {
    pub annotated: Annotated,
    pub faults: Vec<Fault>,
}

impl Reading {
    pub fn of(meta: &Meta) -> Self {
        let mut reader = Reader::new(meta);
        let mut annotated = nginx::read(&mut reader);
        let mut faults = reader.faults;
        faults.extend(strrl::read(meta, &mut annotated.origin).err());
        for (key, value) in &meta.annotations {
            faults.extend(foreign(key, value));
        }
        faults.sort_by_key(|fault| std::cmp::Reverse(fault.stake));
        Self { annotated, faults }
    }

    /// What answers 500.
    pub fn stake(&self) -> Stake {
        self.faults
            .first()
            .map_or(Stake::Nothing, |fault| fault.stake)
    }
}

fn foreign(key: &str, value: &str) -> Option<Fault> {
    let fault = |stake, cause: String| {
        Some(Fault {
            annotation: key.to_owned(),
            stake,
            cause,
        })
    };
    if key == PUBLIC {
        let cause = "it can only be \"true\", and guards nothing; remove it".to_owned();
        return fault(Stake::Ingress, cause).filter(|_| value != "true");
    }
    // One of ours that we do not know may have been meant as the login.
    if key.starts_with(OUR_GROUP) && !OURS.contains(&key) {
        let cause = format!("it is unknown; use one of {}", OURS.join(", "));
        return fault(Stake::Ingress, cause);
    }
    let of_nginx = key.strip_prefix(NGINX_PREFIX);
    if of_nginx.and_then(catalogue::find).is_some() || strrl::is_served(key) {
        return None;
    }
    if strrl::disables_dns(key, value) {
        let cause = "the class's dns settings decide which hosts get a record; narrow dns.zones, and remove it";
        return fault(Stake::Nothing, cause.to_owned());
    }
    let replace = |stake, what: &str, cure: &str| {
        let cause = format!("it asks another controller for {what}; replace it with {cure}");
        fault(stake, cause)
    };
    let policies = "an AccessPolicy or a TrafficPolicy";
    let snippet = "settings that may hold a login";
    match annotations::demand(key, value)? {
        Demand::Login => replace(Stake::Ingress, "a login", policies),
        Demand::AllowList => replace(Stake::Ingress, "an address list", "a TrafficPolicy"),
        Demand::Snippet if key.ends_with("/server-snippets") => {
            replace(Stake::Host, snippet, "a TrafficPolicy")
        }
        Demand::Snippet => replace(Stake::Ingress, snippet, policies),
        Demand::Rewrite => replace(
            Stake::Ingress,
            "a rewrite",
            "an HTTPRoute's URLRewrite filter",
        ),
        Demand::Regex => replace(
            Stake::Ingress,
            "regular expressions",
            "an HTTPRoute's RegularExpression match",
        ),
        // ingress-nginx itself passes over what it does not know.
        Demand::Refinement if of_nginx.is_some() => None,
        Demand::Refinement => replace(
            Stake::Nothing,
            "other answers than the backend's",
            "an HTTPRoute's filters",
        ),
    }
}
