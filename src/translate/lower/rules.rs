//! From a table to cloudflared's rules, in the same order.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::HashMap;

use super::{
    budget::{Budget, Load},
    origin_request::OriginRequests,
    plan::{self, Form, Plan},
    template::{self, Hop, Target, Template, hostname_size},
    weight,
};
use crate::{
    cloudflared::{self, Rules, Size},
    finding::Problem,
    routing::{Entry, Host, Hostname, RuleId, Table, Unmatched},
    translate::{
        rank::Ranking,
        resolve::{Route, route_kind},
        settings::Proxying,
    },
};

/// The rules are whole only if `load` is within the budget, and none is invalid.
#[derive(Default)]
pub struct Lowered {
    /// Ends in a rule for every request.
    pub rules: Rules,
    /// The rule that takes the requests of each entry, counted through the whole table.
    pub by_position: Rules,
    /// The same for each redirect to HTTPS, with the index of the table's rule.
    pub upgrades: Vec<(usize, Arc<cloudflared::Rule>)>,
    pub load: Load,
    /// What each of the table's rules takes, under all of its hostnames.
    pub shares: Vec<Load>,
    /// The table's rules that cloudflared would refuse.
    pub invalid: Vec<(usize, Problem)>,
}

struct Builder<'a> {
    table: &'a Table,
    budget: &'a Budget,
    /// The table's rules that redirect each hostname to HTTPS.
    upgrades: HashMap<&'a Hostname, Vec<usize>>,
    lowered: Lowered,
}

/// With no `proxying`, the table's rules must be restricted.
pub fn lower(
    ranking: &Ranking,
    proxying: Option<Proxying>,
    unmanaged: &BTreeSet<Hostname>,
    budget: &Budget,
) -> Lowered {
    let table = &ranking.table;
    let mut builder = Builder::new(ranking, budget);
    if let Some(Proxying::Everything | Proxying::Alone) = proxying {
        let plans = plan::everything(table, unmanaged);
        let has_streams = plans.iter().any(|plan| plan.form == Form::ByEntry);
        let targets = if has_streams {
            builder.targets(true)
        } else {
            Vec::new()
        };
        plans.iter().for_each(|plan| builder.add(plan, &targets));
        let widest = plans.last().filter(|plan| plan.hostname.is_any());
        builder.end_with_proxy(widest.map_or(Hop::Http1, |plan| plan.hop));
    } else {
        let targets = builder.targets(proxying.is_some());
        builder.refuse_climbing_paths();
        for plan in plan::where_needed(table, &targets, proxying.is_some()) {
            builder.add(&plan, &targets);
        }
        builder.add_not_found(&Hostname::default());
    }
    if proxying != Some(Proxying::Alone) && builder.lowered.needs_proxy() && builder.has_room() {
        builder.charge_secret();
    }
    builder.lowered
}

impl Lowered {
    pub fn needs_proxy(&self) -> bool {
        self.rules.iter().any(|rule| rule.is_to_proxy())
    }
}

impl<'a> Builder<'a> {
    fn new(ranking: &'a Ranking, budget: &'a Budget) -> Self {
        let mut builder = Self {
            table: &ranking.table,
            budget,
            upgrades: HashMap::default(),
            lowered: Lowered {
                shares: vec![Load::default(); ranking.table.rules.len()],
                ..Lowered::default()
            },
        };
        for (hostname, rule) in &ranking.upgrades {
            builder.upgrades.entry(hostname).or_default().push(*rule);
        }
        for rule in &ranking.variant_entries {
            builder.charge(*rule, Load::of_entry(Size::default()));
        }
        builder
    }

    fn targets(&mut self, has_proxy: bool) -> Vec<Vec<Target>> {
        let mut requests = OriginRequests::default();
        let rules = self.table.rules.iter().enumerate();
        let targets = rules.map(|(index, rule)| {
            template::targets(rule, has_proxy, &mut requests).unwrap_or_else(|problem| {
                self.lowered.invalid.push((index, problem));
                Vec::new()
            })
        });
        targets.collect()
    }

    fn charge(&mut self, rule: usize, load: Load) {
        self.lowered.shares[rule] += load;
        self.lowered.load += load;
    }

    /// An expression costs memory in whichever of the two runs it.
    fn charge_entry(&mut self, entry: Entry, mut size: Size) {
        let matched = &self.table.rules[entry.rule].matches[entry.matched];
        size.expressions += matched.path.expression_size();
        self.charge(entry.rule, Load::of_entry(size));
    }

    fn charge_secret(&mut self) {
        // Writing to memory does not fail.
        let shares = weight::shares_if_too_large(self.table).unwrap_or_default();
        for (rule, packed) in shares.into_iter().flatten().enumerate() {
            self.charge(
                rule,
                Load {
                    packed,
                    ..Load::default()
                },
            );
        }
    }

    /// Past the budget the rules are only measured, since they will not be used.
    fn has_room(&self) -> bool {
        self.budget.exceeded_by(self.lowered.load).is_none()
    }

    fn signed(&self, mut rule: cloudflared::Rule, author: usize) -> Arc<cloudflared::Rule> {
        rule.author = Some(self.table.rules[author].id.clone());
        Arc::new(rule)
    }

    fn add(&mut self, plan: &Plan<'_>, targets: &[Vec<Target>]) {
        match plan.form {
            Form::ByEntry | Form::Screened => self.add_by_entry(plan, targets),
            Form::Whole | Form::Implied => self.add_whole(plan),
        }
    }

    fn add_by_entry(&mut self, plan: &Plan<'_>, targets: &[Vec<Target>]) {
        let (hostname, Some(host)) = (plan.hostname, plan.host) else {
            return;
        };
        if plan.form == Form::Screened {
            self.add_screen(host);
        }
        for entry in &host.entries {
            let template = match targets[entry.rule].get(entry.matched) {
                Some(Target::Origin(template)) => template,
                Some(Target::Proxy(pattern)) => &Template::to_proxy(plan.hop).with_path(pattern),
                None => continue,
            };
            self.charge_entry(*entry, template.size_under(hostname));
            if self.has_room() {
                let rule = self.signed(template.under(hostname), entry.rule);
                self.lowered.by_position.push(rule.clone());
                self.lowered.rules.push(rule);
            }
        }
        if host.unmatched == Unmatched::NotFound {
            self.add_not_found(hostname);
        }
    }

    /// No route pays for it where only a wider hostname has another guard: refusing that route, and not
    /// these, is what makes room.
    fn add_screen(&mut self, host: &Host) {
        let screen = Template::against_ambiguous_paths();
        let load = screen.size_under(&host.hostname).into();
        let rules = &self.table.rules;
        let mut own = host.entries.iter().map(|entry| entry.rule);
        let first = own.next();
        let differs =
            |first: &usize| own.any(|other| !rules[*first].has_same_guards(&rules[other]));
        match first.filter(differs) {
            Some(payer) => self.charge(payer, load),
            None => self.lowered.load += load,
        }
        self.lowered
            .rules
            .push(Arc::new(screen.under(&host.hostname)));
    }

    /// Each of the hostname's routes counts the one rule as its own.
    fn add_whole(&mut self, plan: &Plan<'_>) {
        let hostname = plan.hostname;
        let template = Template::to_proxy(plan.hop);
        let entries = plan.host.map_or(&[][..], |host| &host.entries);
        let upgrades = self.upgrades.remove(hostname).unwrap_or_default();
        let rule = match plan.form {
            Form::Implied => cloudflared::Rule::to_proxy(hostname.clone()),
            _ => template.under(hostname),
        };
        if plan.form == Form::Whole {
            let size = template.size_under(hostname).into();
            let first = entries.first().map(|entry| entry.rule);
            if let Some(author) = first.or(upgrades.first().copied()) {
                self.charge(author, size);
                self.lowered.rules.push(self.signed(rule.clone(), author));
            } else {
                self.lowered.load += size;
                self.lowered.rules.push(Arc::new(rule.clone()));
            }
        }
        for entry in entries {
            self.charge_entry(*entry, Size::default());
            if self.has_room() {
                let signed = self.signed(rule.clone(), entry.rule);
                self.lowered.by_position.push(signed);
            }
        }
        for author in upgrades {
            let signed = self.signed(rule.clone(), author);
            self.lowered.upgrades.push((author, signed));
        }
    }

    /// Where no rule has a path, there is nothing to climb out of.
    fn refuse_climbing_paths(&mut self) {
        let mut entries = self
            .table
            .hosts
            .iter()
            .flat_map(|host| self.table.entries(host));
        if entries.any(|(_, matched)| !matched.path.is_everything()) {
            let rule = cloudflared::Rule::against_climbing();
            self.lowered.load += Size::of(&rule).into();
            self.lowered.rules.push(rule);
        }
    }

    fn add_not_found(&mut self, hostname: &Hostname) {
        self.lowered.load += status_rule_size(hostname).into();
        let rule = cloudflared::Rule::not_found(hostname.clone());
        self.lowered.rules.push(rule);
    }

    fn end_with_proxy(&mut self, hop: Hop) {
        let template = Template::to_proxy(hop);
        self.lowered.load += template.size_under(&Hostname::default()).into();
        self.lowered.rules.push(Arc::new(template.into_catch_all()));
    }
}

/// One rule for each hostname that a route asks of a frozen Gateway. They are never written, and only
/// say that the hostname is still wanted.
pub fn frozen_claims(routes: &[Route]) -> Rules {
    let mut claims = Vec::new();
    for Route {
        key,
        frozen_hostnames,
        ..
    } in routes
    {
        let kind = route_kind(key.kind);
        claims.extend(frozen_hostnames.iter().map(|hostname| {
            let author = Some(RuleId {
                kind,
                route: (&key.name).into(),
                index: 0,
            });
            cloudflared::Rule {
                hostname: hostname.clone(),
                author,
                ..cloudflared::Rule::default()
            }
            .answering(404)
        }));
    }
    claims
}

/// What a rule takes that answers all of a hostname with a status.
pub fn status_rule_size(hostname: &Hostname) -> Size {
    let bytes = r#"{"service":"http_status:404"},"#.len();
    Size {
        rules: 1,
        bytes,
        expressions: 0,
    } + hostname_size(hostname)
}
