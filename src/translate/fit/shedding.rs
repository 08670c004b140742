//! Picks the routes that must go when a tunnel is past a limit, so that no team can crowd out another.

use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};

use super::{
    contender::{Contender, Standing},
    open_hosts::OpenHosts,
};
use crate::translate::lower::{self, Limit, Load};

/// A tunnel that is past one limit. Routes are named by their index, which is higher for a newer one.
pub struct Overflow<'a> {
    pub contenders: &'a [Contender<'a>],
    pub shares: &'a [Load],
    pub open: &'a OpenHosts<'a>,
    pub limit: Limit,
    pub room: usize,
    pub excess: usize,
}

/// A route that could be demoted. Within a namespace, the one that sorts last goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    /// Its going would close no hostname that another namespace serves.
    is_harmless: bool,
    route: usize,
    frees: usize,
}

/// The namespace that sorts last gives way first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Tenant<'a> {
    takes: usize,
    next: Option<Claim>,
    others: Vec<Claim>,
    name: &'a str,
}

impl Overflow<'_> {
    /// Enough routes to come within the limit, going by what each takes now. Empty if none can go.
    pub fn victims(&self) -> Vec<usize> {
        let claims: Vec<Claim> = (0..self.contenders.len())
            .filter_map(|route| self.claim(route))
            .collect();
        let select = |wanted: &dyn Fn(&Claim) -> bool| -> Vec<Claim> {
            claims.iter().copied().filter(wanted).collect()
        };

        // 503s stay in their places only while there is room to spare.
        let closed =
            select(&|claim| claim.is_harmless && !self.contenders[claim.route].is_served());
        if !closed.is_empty() {
            let mut tenants = self.tenants(&closed);
            tenants.retain(|tenant| tenant.next.is_some());
            return self.take_from_largest(tenants);
        }
        // Nothing else can make room for a route that is too large by itself.
        let oversized = select(&|claim| self.takes(claim.route) >= self.room);
        if !oversized.is_empty() {
            return oversized.iter().map(|claim| claim.route).collect();
        }
        self.take_from_largest(self.tenants(&claims))
    }

    fn takes(&self, route: usize) -> usize {
        self.limit.of(self.shares[route])
    }

    /// `None` where demoting a route would gain nothing.
    fn claim(&self, route: usize) -> Option<Claim> {
        let contender = &self.contenders[route];
        if matches!(contender.standing, Standing::Out(_)) {
            return None;
        }
        let closed = contender.closed_when_out(self.open);
        let sizes = closed
            .iter()
            .map(|attachment| lower::status_rule_size(&attachment.hostname));
        let frees = self
            .takes(route)
            .saturating_sub(sizes.map(|size| self.limit.of(Load::of_entry(size))).sum());
        let tenant = contender.first().tenant();
        let is_harmless = !closed
            .iter()
            .any(|attachment| self.open.is_shared(&attachment.hostname, tenant));
        (frees > 0).then_some(Claim {
            is_harmless,
            route,
            frees,
        })
    }

    fn tenants(&self, claims: &[Claim]) -> BinaryHeap<Tenant<'_>> {
        let mut by_name: HashMap<&str, (usize, Vec<Claim>)> = HashMap::default();
        for (route, contender) in self.contenders.iter().enumerate() {
            by_name.entry(contender.first().tenant()).or_default().0 += self.takes(route);
        }
        for claim in claims {
            by_name
                .entry(self.contenders[claim.route].first().tenant())
                .or_default()
                .1
                .push(*claim);
        }
        let tenants = by_name.into_iter().map(|(name, (takes, mut others))| {
            others.sort();
            Tenant {
                takes,
                next: others.pop(),
                others,
                name,
            }
        });
        tenants.collect()
    }

    /// Takes a route from whichever namespace then takes the most, until the excess is freed.
    fn take_from_largest(&self, mut tenants: BinaryHeap<Tenant<'_>>) -> Vec<usize> {
        let mut victims = Vec::new();
        let mut excess = self.excess;
        while excess > 0
            && let Some(mut tenant) = tenants.pop()
        {
            let Some(claim) = tenant.next else {
                // What it has left is there to keep its requests from open rules. That may change with
                // the victims so far. If not, those rules must go.
                if victims.is_empty() {
                    victims = self.rivals_of(tenant.name);
                }
                if victims.is_empty() {
                    continue;
                }
                break;
            };
            victims.push(claim.route);
            excess = excess.saturating_sub(claim.frees);
            tenant.takes -= claim.frees;
            tenant.next = tenant.others.pop();
            if tenant.takes > 0 {
                tenants.push(tenant);
            }
        }
        victims
    }

    /// The served routes that could take a namespace's guarded requests.
    fn rivals_of(&self, tenant: &str) -> Vec<usize> {
        let routes = || self.contenders.iter().enumerate();
        let own = routes().filter(|(route, contender)| {
            contender.first().tenant() == tenant && self.takes(*route) > 0
        });
        let rivals: HashSet<_> = own
            .flat_map(|(_, contender)| contender.rivals(self.open))
            .collect();
        routes()
            .filter(|(_, contender)| rivals.contains(&contender.first().route))
            .map(|(route, _)| route)
            .collect()
    }
}
