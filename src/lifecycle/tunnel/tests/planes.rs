//! When the rules switch to the proxy.

use std::sync::Arc;

use super::{desired, ending_in_404, goal, id, next_call, rule};
use crate::{
    cloudflare::Config,
    cloudflared::{Rule, Rules},
    lifecycle::tunnel::{
        Call, Event, Goal, State, Wanted,
        plane::{Connectors, judge},
        published::Published,
    },
    routing::Hostname,
    translate::{Desired, NoProxy, Plane, TunnelKey},
};

fn to_proxy() -> Rules {
    vec![Arc::new(Rule::to_proxy(Hostname::default()))]
}

fn direct() -> Rules {
    ending_in_404([rule("a.com", "http://web")])
}

fn config(rules: Rules) -> Config {
    Config {
        rules,
        ..Config::default()
    }
}

fn wanting_the_proxy(pods_with_proxy: Option<u32>) -> Goal {
    let desired = Desired {
        plane: Plane::Proxy,
        rules: to_proxy(),
        ..desired(vec![], false, false)
    };
    Goal {
        is_adopted: true,
        pods_with_proxy,
        ..goal(Wanted::Serving, false, desired)
    }
}

#[test]
fn a_tunnel_is_the_proxys_once_no_connector_lacks_it() {
    use Connectors::{OnlyOurs, Others, Uncounted};
    let waits = |why| Some(Plane::Direct(why));
    for (rules, pods, connectors, plane, count) in [
        (direct(), None, OnlyOurs, waits(NoProxy::RollOut), None),
        (direct(), Some(0), OnlyOurs, waits(NoProxy::RollOut), None),
        (direct(), Some(2), Uncounted, None, Some(2)),
        (
            direct(),
            Some(2),
            Others,
            waits(NoProxy::OthersConnectors),
            Some(2),
        ),
        (direct(), Some(2), OnlyOurs, Some(Plane::Proxy), None),
        (
            ending_in_404([]),
            Some(0),
            OnlyOurs,
            Some(Plane::Proxy),
            None,
        ),
        (to_proxy(), None, Uncounted, Some(Plane::Proxy), None),
    ] {
        let verdict = judge(
            &Published::of(&config(rules)),
            connectors,
            &wanting_the_proxy(pods),
        );
        assert_eq!(
            (verdict.plane, verdict.count),
            (plane, count),
            "{pods:?} | {connectors:?}"
        );
    }
}

#[test]
fn served_requests_are_handed_only_to_a_proxy_that_has_the_table() {
    for has_table in [false, true] {
        let mut state = State::new(TunnelKey::Id(id(1)));
        state.observe(Event::Read(config(direct())));
        state.connectors = Connectors::OnlyOurs;
        let mut goal = Goal {
            has_table,
            ..wanting_the_proxy(Some(2))
        };
        assert_eq!(
            next_call(&mut state, &mut goal),
            has_table.then(|| Call::Write(id(1), to_proxy()))
        );
    }
}
