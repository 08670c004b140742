//! Puts what an Ingress asks of a whole host on the other rules there.
//!
//! A guard binds every route of its namespace, and those of others where it is admitted beside them. A redirect or a
//! header is only for its namespace's Ingresses.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::HashMap;

use crate::{
    api::Kind,
    routing::{
        Action, Hostname, Match, PathMatch, TextMatch,
        filter::Filter,
        template::{Test, Variable},
    },
    translate::resolve::{
        Binding, TunnelGroup,
        nginx::variables::{self, Case},
    },
};

pub fn apply_host_filters(mut bindings: Vec<&mut Binding>, tunnels: &[TunnelGroup]) {
    let is_source =
        |binding: &Binding| !binding.host_filters.is_empty() || !binding.location_guards.is_empty();
    if !bindings.iter().any(|it| is_source(it)) {
        return;
    }
    let mut by_hostname: HashMap<Hostname, BTreeSet<usize>> = HashMap::default();
    for (position, binding) in bindings.iter().enumerate() {
        let attached = binding.attachments.iter().map(|it| &it.hostname);
        for hostname in attached.chain(&binding.hostnames) {
            let positions = by_hostname.entry(hostname.clone()).or_default();
            positions.insert(position);
        }
    }
    let mut additions: Vec<Vec<Filter>> = vec![Vec::new(); bindings.len()];
    for source in bindings.iter().filter(|it| is_source(it)) {
        for hostname in &source.hostnames {
            for position in by_hostname.get(hostname).into_iter().flatten() {
                let own = &mut additions[*position];
                for filter in filters_for(bindings[*position], source, hostname, tunnels) {
                    own.extend((!own.contains(&filter)).then_some(filter));
                }
            }
        }
    }
    for (binding, filters) in bindings.iter_mut().zip(additions) {
        prepend(binding, &filters);
    }
}

fn filters_for(
    target: &Binding,
    source: &Binding,
    hostname: &Hostname,
    tunnels: &[TunnelGroup],
) -> Vec<Filter> {
    let is_own = target.tenant() == source.tenant();
    if is_own && target.route.kind == Kind::Ingress && target.hostnames == source.hostnames {
        return source.host_filters.clone();
    }
    let shared_tunnel = source.tunnel.filter(|_| source.tunnel == target.tunnel);
    let is_admitted_beside = shared_tunnel
        .is_some_and(|it| !tunnels[it].settings.spec.exclusive_hostnames)
        && source.is_accepted()
        && source.served_hostnames().any(|it| it == hostname);
    let may_outrank = target.route.kind != Kind::Ingress
        && target
            .matches()
            .any(|it| matches!(it.path, PathMatch::Expression(_)));
    let of_locations = source.location_guards.iter().filter(|_| may_outrank);
    let guards = source
        .host_filters
        .iter()
        .chain(of_locations)
        .filter(|it| it.is_guard() && (is_own || is_admitted_beside));
    let test = Test::that(Variable::Host, host_match(hostname));
    guards.map(|guard| guard.clone().only_if(&test)).collect()
}

/// An Ingress's wildcard covers one label.
fn host_match(hostname: &Hostname) -> TextMatch {
    let suffix = hostname.as_str().strip_prefix('*');
    let pattern = suffix.map(|it| format!("[^.]+{}$", regex_syntax::escape(it)));
    match pattern.and_then(|it| variables::start(&it, Case::Kept).ok()) {
        Some(expression) => TextMatch::Expression(expression),
        None => TextMatch::Exact(hostname.as_str().into()),
    }
}

fn prepend(binding: &mut Binding, filters: &[Filter]) {
    let has_guard = filters.iter().any(Filter::is_guard);
    for rule in &mut binding.rules {
        if filters.is_empty()
            || rule.is_https_redirect()
            || !matches!(rule.action, Action::Forward(_))
        {
            continue;
        }
        if rule.stream().is_none() {
            let own = &mut Arc::make_mut(rule).filters;
            own.splice(..0, filters.iter().cloned());
        } else if has_guard {
            *rule = Arc::new(rule.closed(rule.matches.clone()));
        }
    }
    // Where it is not served itself, its guard closes the whole host for those that it binds.
    let is_served = binding.is_accepted() && binding.tunnel.is_some();
    if !is_served
        && binding.host_filters.iter().any(Filter::is_guard)
        && let Some(rule) = binding.rules.last()
    {
        let lost = (rule.id.index, Match::whole_host());
        binding.lost_matches.push(lost);
    }
}
