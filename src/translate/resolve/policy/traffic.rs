//! TrafficPolicies: what each asks for, and which apply to a rule. All that do are added up.

use std::{collections::BTreeMap, num::NonZeroU32};

use foldhash::HashMap;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::login::Place;
use crate::{
    api::{
        Key, Kind, Name, Object,
        finding::{Problem, Reason},
        owned::quantity,
        route::RouteRule,
        snapshot::Snapshot,
        traffic_policy::{ForwardAuth, Lists, MOST_ENTRIES, RateLimit, TrafficPolicySpec},
    },
    routing::{
        FieldName,
        check::{Addresses, Check, Countries},
        limit::{Limit, Meter, Rate},
        network::parse_range,
    },
    translate::resolve::{
        ask::{Ask, Guard, LoginUrl, UserFormat, challenge, sign_in},
        nginx::variables::Scope,
    },
};

/// In the order that they run, whichever policy has them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Addresses,
    Countries,
    Rate,
    Size,
    Password,
    Login,
}

type Asks = Vec<(Stage, Ask)>;

pub struct TrafficPolicies<'a> {
    snapshot: &'a Snapshot,
    asks: HashMap<&'a Name, Result<Asks, Problem>>,
    /// With the rule or listener, if they name one.
    by_target: HashMap<Key, Vec<(&'a Name, Option<&'a str>)>>,
}

/// One policy, as it bears on a rule.
pub struct Applied<'p> {
    /// An error closes the rule.
    pub asks: Result<&'p [(Stage, Ask)], Problem>,
    pub is_inherited: bool,
}

impl<'a> TrafficPolicies<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let (mut asks, mut by_target) = (HashMap::default(), HashMap::<_, Vec<_>>::default());
        for (name, policy) in &snapshot.traffic_policies {
            let read = read(policy).map_err(|cause| Problem::new(Reason::Invalid, cause));
            asks.insert(name, read);
            for target in &policy.spec.target_refs {
                if let Some(key) = target.key(name) {
                    by_target
                        .entry(key)
                        .or_default()
                        .push((name, target.section_name.as_deref()));
                }
            }
        }
        Self {
            snapshot,
            asks,
            by_target,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.asks.is_empty()
    }

    pub fn problem(&self, policy: &Name) -> Option<Problem> {
        self.asks.get(policy)?.as_ref().err().cloned()
    }

    pub fn of_rule(
        &self,
        route: &Key,
        place: &Place<'_>,
        written: &RouteRule,
    ) -> BTreeMap<Name, Applied<'_>> {
        let mut applied = BTreeMap::new();
        let gateway = Key::new(Kind::Gateway, place.gateway);
        let sets = place.listeners.iter().map(|(owner, _)| *owner);
        for owner in sets.chain([&gateway, route]) {
            let is_its = |section| match owner == route {
                true => written.name.as_deref() == Some(section),
                false => place.listeners.contains(&(owner, section)),
            };
            for (policy, section) in self.by_target.get(owner).into_iter().flatten() {
                let asks = match section.filter(|it| !is_its(it)) {
                    None => self.asks_of(policy),
                    Some(section) if self.snapshot.has_section(owner, section) => continue,
                    // It could have meant any of them.
                    Some(section) => {
                        let cause = format!("{owner} has no section named {section:?}");
                        Err(Problem::new(Reason::TargetNotFound, cause).cure("mend sectionName"))
                    }
                };
                if asks.is_err() || !applied.contains_key(*policy) {
                    applied.insert(
                        (*policy).clone(),
                        Applied {
                            asks,
                            is_inherited: owner != route,
                        },
                    );
                }
            }
        }
        for policy in written.policies(Kind::TrafficPolicy, route.name.namespace()) {
            let asks = self.asks_of(&policy);
            applied.entry(policy).or_insert(Applied {
                asks,
                is_inherited: false,
            });
        }
        applied
    }

    fn asks_of(&self, policy: &Name) -> Result<&[(Stage, Ask)], Problem> {
        match self.asks.get(policy) {
            Some(asks) => asks.as_deref().map_err(Clone::clone),
            None => {
                Err(Problem::new(Reason::BackendNotFound, "it does not exist").cure("create it"))
            }
        }
    }
}

impl Applied<'_> {
    /// A Gateway's lists say nothing of who may use one route.
    pub fn guards_its_rule(&self) -> bool {
        let counts = |(stage, ask): &(Stage, Ask)| {
            *stage >= Stage::Password || (!self.is_inherited && ask.is_guard())
        };
        self.asks.as_ref().is_ok_and(|asks| asks.iter().any(counts))
    }
}

fn read(policy: &Object<TrafficPolicySpec>) -> Result<Asks, String> {
    if let Some(why) = &policy.unreadable {
        return Err(why.clone());
    }
    let (name, spec) = (&policy.meta.name, &policy.spec);
    let ready = |check| Ask::Guard(Guard::Ready(check));
    let limit = |limit: Limit| Ask::Filter(limit.into());
    let password = |secret: &str| {
        Ok(Ask::Guard(Guard::Basic {
            secret: Name::new(name.namespace(), secret),
            format: UserFormat::File,
            challenge: challenge("Restricted")?,
        }))
    };
    let fields = [
        (
            "addresses",
            Stage::Addresses,
            spec.addresses.as_ref().map(|it| addresses(it).map(ready)),
        ),
        (
            "countries",
            Stage::Countries,
            spec.countries.as_ref().map(|it| countries(it).map(ready)),
        ),
        (
            "rateLimit",
            Stage::Rate,
            spec.rate_limit.as_ref().map(|it| rate(name, it).map(limit)),
        ),
        (
            "maxBodySize",
            Stage::Size,
            spec.max_body_size.as_ref().map(|it| size(it).map(limit)),
        ),
        (
            "basicAuth",
            Stage::Password,
            spec.basic_auth
                .as_ref()
                .map(|it| password(&it.secret_ref.name)),
        ),
        (
            "forwardAuth",
            Stage::Login,
            spec.forward_auth.as_ref().map(login),
        ),
    ];
    let mut asks = Vec::new();
    for (field, stage, ask) in fields {
        let ask = ask.transpose().map_err(|why| format!("{field}: {why}"))?;
        asks.extend(ask.map(|ask| (stage, ask)));
    }
    // The API server drops a field that is misspelt.
    match asks.is_empty() {
        true => Err("it asks for nothing; check the names of its fields".to_owned()),
        false => Ok(asks),
    }
}

fn lists<T>(
    lists: &Lists,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<[Vec<T>; 2], String> {
    let read = |list: &Option<Vec<String>>| match list.as_deref() {
        None => Ok(Vec::new()),
        Some(all) if (1..=MOST_ENTRIES).contains(&all.len()) => {
            all.iter().map(|it| parse(it.trim())).collect()
        }
        Some(_) => Err(format!("a list must have 1 to {MOST_ENTRIES} entries")),
    };
    match (&lists.allow, &lists.deny) {
        (None, None) => Err("it has neither allow nor deny".to_owned()),
        (allow, deny) => Ok([read(allow)?, read(deny)?]),
    }
}

fn addresses(written: &Lists) -> Result<Check, String> {
    let [allow, deny] = lists(written, parse_range)?;
    Ok(Check::Addresses(Addresses::new(&allow, &deny).into()))
}

fn countries(written: &Lists) -> Result<Check, String> {
    let code =
        |text: &str| match text.len() == 2 && text.bytes().all(|it| it.is_ascii_alphanumeric()) {
            true => Ok(text.to_ascii_uppercase()),
            false => Err(format!("{text:?} is not a code of two letters, such as DE")),
        };
    let [allow, deny] = lists(written, code)?;
    Ok(Check::Countries(Countries { allow, deny }))
}

fn rate(policy: &Name, written: &RateLimit) -> Result<Limit, String> {
    let requests = u32::try_from(written.requests)
        .ok()
        .and_then(NonZeroU32::new);
    let requests = requests.ok_or("requests must be at least 1")?;
    let per = humantime::parse_duration(&written.per).ok();
    let per = per.filter(|it| (1..=LONGEST_PERIOD_MS).contains(&it.as_millis()));
    let per = per.ok_or_else(|| {
        format!(
            "per is {:?}; write a duration of up to 744h, such as 1m",
            written.per
        )
    })?;
    let meter = Meter {
        owner: format!("TrafficPolicy {policy}").into(),
        exempt: Vec::new(),
        status: 429,
    };
    Ok(Limit::Rate(
        Rate {
            requests,
            per,
            burst: requests,
        },
        meter,
    ))
}

const LONGEST_PERIOD_MS: u128 = 744 * 3600 * 1000;

fn size(written: &IntOrString) -> Result<Limit, String> {
    let text = match written {
        IntOrString::Int(bytes) => &bytes.to_string(),
        IntOrString::String(text) => text,
    };
    // To Kubernetes that is a thousandth, and nobody means it.
    let bytes = quantity::units(text).filter(|_| !text.ends_with('m'));
    bytes
        .map(Limit::Body)
        .ok_or_else(|| format!("{text:?} is not a size, such as 10Mi"))
}

fn login(written: &ForwardAuth) -> Result<Ask, String> {
    let template = |text: &str| Scope::default().template(text);
    let (url, mut question) = LoginUrl::parse(&template(&written.url)?)?;
    question.sign_in = written
        .sign_in
        .as_deref()
        .map(template)
        .transpose()?
        .map(|it| sign_in(it, "rd"));
    let names = written.response_headers.iter().flatten();
    question.response_headers = names
        .map(|it| FieldName::parse(it))
        .collect::<Result<_, _>>()?;
    Ok(Ask::Guard(Guard::Forward(url, Box::new(question))))
}
