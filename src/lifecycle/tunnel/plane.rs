//! When a tunnel's rules may lead to the proxy. A new tunnel starts there, and one that serves switches once
//! no connector lacks it.

use super::{
    goal::{Goal, Wanted},
    published::Published,
};
use crate::translate::{NoProxy, Plane};

/// What Cloudflare has said of a tunnel's connectors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Connectors {
    Uncounted,
    OnlyOurs,
    /// Someone else's has no proxy.
    Others,
}

#[derive(Debug, PartialEq)]
pub struct Verdict {
    /// Absent where the class decides, or the connectors must be counted first.
    pub plane: Option<Plane>,
    /// How many of them are ours, if they are to be counted.
    pub count: Option<u32>,
}

pub fn judge(published: &Published, connectors: Connectors, goal: &Goal) -> Verdict {
    let settled = |plane| Verdict { plane, count: None };
    let wanted = goal.desired.plane;
    if wanted != Plane::Proxy && !wanted.awaits_proxy() {
        return settled(None);
    }
    if published.uses_proxy {
        return settled(Some(Plane::Proxy));
    }
    let has_gateway = matches!(goal.wanted, Wanted::Serving | Wanted::Idle);
    let pods = goal
        .pods_with_proxy
        .filter(|ready| has_gateway && (*ready > 0 || !published.forwards_anything()));
    match (pods, connectors) {
        (None, _) => settled(Some(Plane::Direct(NoProxy::RollOut))),
        (Some(_), Connectors::OnlyOurs) => settled(Some(Plane::Proxy)),
        (count, Connectors::Uncounted) => Verdict { plane: None, count },
        (count, Connectors::Others) => Verdict {
            plane: Some(Plane::Direct(NoProxy::OthersConnectors)),
            count,
        },
    }
}
