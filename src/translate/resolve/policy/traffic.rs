//! TrafficPolicies: what each asks for, and which apply to a rule. All that do are added up.

use std::{collections::BTreeMap, num::NonZeroU32};

use foldhash::HashMap;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::targets::{Place, Targets};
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

const LONGEST_PERIOD_MS: u128 = 744 * 3600 * 1000;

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
    pub targets: Targets<'a, TrafficPolicySpec>,
}

/// One policy, as it bears on a rule.
pub struct Applied<'p> {
    /// An error closes the rule.
    pub asks: Result<&'p [(Stage, Ask)], Problem>,
    pub is_inherited: bool,
}

impl<'a> TrafficPolicies<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let policies = &snapshot.traffic_policies;
        let invalid = |cause| Problem::new(Reason::Invalid, cause);
        let asks = policies
            .iter()
            .map(|(name, policy)| (name, read(policy).map_err(invalid)));
        Self {
            snapshot,
            asks: asks.collect(),
            targets: Targets::new(policies, |spec| &spec.target_refs),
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
            for (policy, section) in self.targets.of(owner) {
                let policy = &policy.meta.name;
                let asks = match section.filter(|it| !is_its(it)) {
                    None => self.asks_of(policy),
                    Some(section) if self.snapshot.has_section(owner, section) => continue,
                    // It could have meant any of them.
                    Some(section) => {
                        let cause = format!("{owner} has no section named {section:?}");
                        Err(Problem::new(Reason::TargetNotFound, cause).cure("mend sectionName"))
                    }
                };
                if asks.is_err() || !applied.contains_key(policy) {
                    let is_inherited = owner != route;
                    applied.insert(policy.clone(), Applied { asks, is_inherited });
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
    let mut asks = Vec::new();
    let mut add = |field: &str, stage, ask: Result<Ask, String>| {
        let ask = ask.map_err(|why| format!("{field}: {why}"));
        ask.map(|ask| asks.push((stage, ask)))
    };
    if let Some(it) = &spec.addresses {
        add("addresses", Stage::Addresses, addresses(it).map(ready))?;
    }
    if let Some(it) = &spec.countries {
        add("countries", Stage::Countries, countries(it).map(ready))?;
    }
    if let Some(it) = &spec.rate_limit {
        add("rateLimit", Stage::Rate, rate(name, it).map(limit))?;
    }
    if let Some(it) = &spec.max_body_size {
        add("maxBodySize", Stage::Size, size(it).map(limit))?;
    }
    if let Some(it) = &spec.basic_auth {
        let secret = Name::new(name.namespace(), &it.secret_ref.name);
        add("basicAuth", Stage::Password, password(secret))?;
    }
    if let Some(it) = &spec.forward_auth {
        add("forwardAuth", Stage::Login, login(it))?;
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
    let text = &written.per;
    let per = humantime::parse_duration(text)
        .ok()
        .filter(|it| (1..=LONGEST_PERIOD_MS).contains(&it.as_millis()))
        .ok_or_else(|| format!("per is {text:?}; write a duration of up to 744h, such as 1m"))?;
    let meter = Meter {
        owner: format!("TrafficPolicy {policy}").into(),
        exempt: Vec::new(),
        status: 429,
    };
    let rate = Rate {
        requests,
        per,
        burst: requests,
    };
    Ok(Limit::Rate(rate, meter))
}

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

fn password(secret: Name) -> Result<Ask, String> {
    Ok(Ask::Guard(Guard::Basic {
        secret,
        format: UserFormat::File,
        challenge: challenge("Restricted")?,
    }))
}

fn login(written: &ForwardAuth) -> Result<Ask, String> {
    let template = |text: &str| Scope::default().template(text);
    let (url, mut question) = LoginUrl::parse(&template(&written.url)?)?;
    if let Some(page) = &written.sign_in {
        question.sign_in = Some(sign_in(template(page)?, "rd"));
    }
    for name in written.response_headers.iter().flatten() {
        question.response_headers.push(FieldName::parse(name)?);
    }
    Ok(Ask::Guard(Guard::Forward(url, Box::new(question))))
}
