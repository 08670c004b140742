//! Ranks and lowers each tunnel's routes, and does so again with some refused until its config is valid
//! and within its budget.

mod attempt;
mod contender;
mod open_hosts;
mod shedding;

use std::collections::BTreeSet;

use self::{
    attempt::Attempt,
    contender::{Contender, Standing},
    open_hosts::OpenHosts,
    shedding::Overflow,
};
use super::{
    lower::{self, Budget},
    options::{Options, ProxyUse},
    rank::{Owners, Scope},
    resolve::{Binding, TunnelGroup},
    served::Served,
    settings::{NoProxy, Proxying},
};
use crate::{
    cloudflared::Rules,
    identity::TunnelId,
    routing::{Scheme, Table},
};

pub struct Fitted {
    pub table: Table,
    pub rules: Rules,
    /// Those that routes have under their own hostnames.
    pub claimed: Rules,
    pub carries_grpc: bool,
    pub needs_proxy: bool,
    /// `rules` and `claimed` do without it for now.
    pub awaits_proxy: bool,
}

impl Fitted {
    pub fn sends_all_to_proxy(&self) -> bool {
        self.rules.last().is_some_and(|rule| rule.is_to_proxy())
    }
}

/// Returns one [`Fitted`] for each tunnel, and one [`Served`] for each binding.
pub fn rank_and_lower(
    tunnels: &[TunnelGroup],
    bindings: Vec<Binding>,
    owners: &Owners,
    options: &Options,
    proxied: &BTreeSet<TunnelId>,
) -> (Vec<Fitted>, Vec<Served>) {
    let mut served: Vec<Served> = bindings.into_iter().map(Served::from).collect();
    let mut by_tunnel: Vec<Vec<&mut Served>> = tunnels.iter().map(|_| Vec::new()).collect();
    for one in &mut served {
        if let Some(members) = one
            .binding
            .tunnel
            .and_then(|index| by_tunnel.get_mut(index))
        {
            members.push(one);
        }
    }
    let fitted = tunnels.iter().zip(by_tunnel).map(|(group, mut members)| {
        let desired = &group.tunnel.desired;
        let scope = Scope {
            scheme: Scheme::Https,
            listeners: &group.listeners,
            unmanaged: &desired.unmanaged,
            owners: owners.by_target.get(&group.settings.target),
        };
        // A tunnel that its last Gateway has left has no connector, and so no proxy.
        let has_gateway = group.tunnel.gateways().next().is_some();
        let proxying = group
            .settings
            .proxy
            .ok()
            .filter(|_| has_gateway || !members.is_empty());
        let budget = match proxying {
            Some(Proxying::Alone) => Budget::unlimited(),
            _ => Budget::new(options.max_rules, desired.foreign),
        };
        let mut fitted = fit(scope, proxying, &budget, &mut members);
        let is_running = options.proxy != ProxyUse::Deployed
            || group.tunnel.key.id().is_some_and(|id| proxied.contains(id));
        if fitted.needs_proxy && !is_running {
            let meanwhile = fit_without_proxy(scope, &budget, &members);
            fitted.rules = meanwhile.rules;
            fitted.claimed = meanwhile.claimed;
            fitted.awaits_proxy = true;
        }
        fitted
    });
    (fitted.collect(), served)
}

/// What cloudflared can serve alone of routes that are judged as if the proxy ran.
fn fit_without_proxy(scope: Scope<'_>, budget: &Budget, members: &[&mut Served]) -> Fitted {
    let mut restricted = Vec::with_capacity(members.len());
    for member in members {
        let mut binding = member.binding.clone();
        lower::restrict(&mut binding, Some(NoProxy::Never));
        restricted.push(Served::from(binding));
    }
    fit(scope, None, budget, &mut Vec::from_iter(&mut restricted))
}

/// `members` come oldest first.
fn fit(
    scope: Scope<'_>,
    proxying: Option<Proxying>,
    budget: &Budget,
    members: &mut [&mut Served],
) -> Fitted {
    let bindings: Vec<&Binding> = members.iter().map(|member| &member.binding).collect();
    let routes = bindings.chunk_by(|one, other| one.route == other.route);
    let mut contenders: Vec<_> = routes
        .map(|bindings| Contender {
            bindings,
            standing: Standing::Served,
        })
        .collect();
    let Attempt {
        ranking,
        lowered,
        sources,
    } = settle(scope, proxying, budget, &mut contenders);

    let needs_proxy = lowered.needs_proxy();
    let standings = contenders.iter().flat_map(|contender| {
        contender
            .bindings
            .iter()
            .map(|_| contender.standing.clone())
    });
    let standings: Vec<Standing> = standings.collect();
    for (member, standing) in members.iter_mut().zip(standings) {
        if let Standing::ClosedInPlace(problem) | Standing::Out(problem) = standing {
            member.binding.refusal.get_or_insert(problem);
        }
    }
    for (author, rule) in lowered.upgrades {
        members[sources[ranking.authors[author]].binding]
            .rules
            .push(rule);
    }
    for (placement, source) in ranking.placements.into_iter().zip(sources) {
        let member = &mut members[source.binding];
        member.rules.extend(
            placement
                .positions
                .iter()
                .filter_map(|at| lowered.by_position.get(*at))
                .cloned(),
        );
        member
            .rules
            .dedup_by(|one, other| one.is_to_proxy() && one == other);
        member.shadowed_by.extend(placement.shadowed_by);
        member.binding.degraded.append(placement.losses);
    }
    Fitted {
        table: ranking.table,
        needs_proxy,
        awaits_proxy: false,
        rules: lowered.rules,
        claimed: members
            .iter()
            .flat_map(|member| &member.rules)
            .cloned()
            .collect(),
        carries_grpc: members.iter().any(|member| member.binding.carries_grpc()),
    }
}

/// Each try that fails demotes a route, so this ends.
fn settle(
    scope: Scope<'_>,
    proxying: Option<Proxying>,
    budget: &Budget,
    contenders: &mut [Contender<'_>],
) -> Attempt {
    loop {
        let served = contenders
            .iter()
            .filter(|contender| contender.is_served())
            .flat_map(|contender| contender.bindings);
        let open = OpenHosts::new(
            served
                .copied()
                .filter(|binding| binding.is_accepted())
                .collect(),
        );
        let attempt = Attempt::new(scope, proxying, budget, contenders, &open);
        let mut victims = attempt.invalid(contenders);
        if victims.is_empty() {
            let Some(limit) = budget.exceeded_by(attempt.lowered.load) else {
                return attempt;
            };
            let shares = attempt.shares(contenders.len());
            let room = budget.room(limit);
            let excess = limit.of(attempt.lowered.load) - room;
            let chosen = Overflow {
                contenders,
                shares: &shares,
                open: &open,
                limit,
                room,
                excess,
            }
            .victims();
            let copies = attempt.copies_of(&chosen, contenders, &shares);
            victims.extend(
                chosen
                    .into_iter()
                    .chain(copies)
                    .map(|victim| (victim, budget.refusal(limit))),
            );
        }
        // Others' rules leave no room even for the final 404.
        if victims.is_empty() {
            return attempt;
        }
        for (victim, problem) in victims {
            contenders[victim].demote(problem);
        }
    }
}
