//! Copies a table into less memory, which is also quicker to search.
//!
//! In JSON, each rule repeats what it shares with others, such as a CA bundle. And a list that was read
//! from JSON has room to spare, which its clone has not.

use std::{hash::Hash, sync::Arc};

use foldhash::HashSet;

use super::{
    check::{Addresses, Check},
    filter::{Filter, HeaderChanges},
    guard::Access,
    header::{FieldName, FieldValue},
    matches::Conditions,
    origin::{KeyPair, Origin, OriginOptions, Roots, Verification},
    rule::{Action, Rule},
    table::{Table, Variant},
    users::Users,
};

pub fn compact(table: &Table) -> Table {
    Seen::default().table(table)
}

/// The first of each value.
#[derive(Default)]
struct Seen {
    texts: HashSet<Arc<str>>,
    conditions: HashSet<Arc<Conditions>>,
    guards: HashSet<Arc<Access>>,
    addresses: HashSet<Arc<Addresses>>,
    users: HashSet<Arc<Users>>,
    names: HashSet<FieldName>,
    values: HashSet<FieldValue>,
    origins: HashSet<Arc<Origin>>,
    options: HashSet<Arc<OriginOptions>>,
    verifications: HashSet<Arc<Verification>>,
    key_pairs: HashSet<Arc<KeyPair>>,
}

impl Seen {
    fn table(&mut self, table: &Table) -> Table {
        let by_port = table.by_port.iter();
        Table {
            hosts: table.hosts.clone(),
            rules: table.rules.iter().map(|rule| self.rule(rule)).collect(),
            over_http: table
                .over_http
                .as_ref()
                .map(|it| Box::new(self.variant(it))),
            by_port: by_port
                .map(|(port, it)| (*port, self.variant(it)))
                .collect(),
        }
    }

    fn variant(&mut self, variant: &Variant) -> Variant {
        Variant {
            hostnames: variant.hostnames.clone(),
            table: Arc::new(self.table(&variant.table)),
        }
    }

    fn rule(&mut self, rule: &Rule) -> Arc<Rule> {
        let mut rule = rule.clone();
        share(&mut self.texts, [&mut rule.id.route]);
        share(&mut self.guards, &mut rule.guard);
        for matched in &mut rule.matches {
            share(&mut self.conditions, &mut matched.conditions);
        }
        self.filters(&mut rule.filters);
        if let Action::Forward(backends) = &mut rule.action {
            for backend in backends {
                share(&mut self.texts, [&mut backend.name]);
                self.filters(&mut backend.filters);
                self.origin(backend.origin.as_mut().map(Arc::make_mut));
                share(&mut self.origins, &mut backend.origin);
            }
        }
        Arc::new(rule)
    }

    fn filters(&mut self, filters: &mut [Filter]) {
        for filter in filters {
            match filter {
                Filter::RequestHeaders(changes) | Filter::ResponseHeaders(changes) => {
                    self.headers(changes)
                }
                Filter::Mirror(mirror) => self.origin(mirror.origin.as_mut()),
                Filter::ExternalAuth(auth) => self.origin(auth.origin.as_mut()),
                Filter::Check(check) => self.check(check),
                _ => {}
            }
        }
    }

    fn check(&mut self, check: &mut Check) {
        match check {
            Check::Addresses(addresses) => share(&mut self.addresses, [addresses]),
            Check::Basic(basic) => share(&mut self.users, [&mut basic.users]),
            Check::Any(all) => all.iter_mut().for_each(|check| self.check(check)),
            Check::When(_, check) => self.check(check),
            Check::Countries(_) | Check::Forward(_) | Check::Refusal(_) => {}
        }
    }

    fn headers(&mut self, changes: &mut HeaderChanges) {
        for (name, value) in changes.set.iter_mut().chain(&mut changes.add) {
            share(&mut self.names, [name]);
            share(&mut self.values, [value]);
        }
        share(&mut self.names, &mut changes.remove);
    }

    fn origin(&mut self, origin: Option<&mut Origin>) {
        let Some(origin) = origin else { return };
        share(&mut self.texts, [&mut origin.service, &mut origin.host]);
        share(&mut self.options, [&mut origin.options]);
        if let Some(verification) = &mut origin.verification
            && let Roots::Own(bundle) = &mut Arc::make_mut(verification).roots
        {
            share(&mut self.texts, [bundle]);
        }
        share(&mut self.verifications, &mut origin.verification);
        share(&mut self.key_pairs, &mut origin.client_certificate);
    }
}

/// Replaces each value with the first that was equal to it. A clone of these types is a reference.
fn share<'a, T: Clone + Eq + Hash + 'a>(
    seen: &mut HashSet<T>,
    values: impl IntoIterator<Item = &'a mut T>,
) {
    for value in values {
        match seen.get(value) {
            Some(first) => *value = first.clone(),
            None => {
                seen.insert(value.clone());
            }
        }
    }
}
