//! The Events about records that change hands.

use super::observed::{Observed, TunnelView};
use crate::api::{
    Name,
    finding::{Problem, Reason, list},
};

type Notices<'a> = Vec<(&'a Name, Problem)>;

pub fn find<'a>(observed: &Observed<'a>) -> Notices<'a> {
    let mut notices = Vec::new();
    for view in &observed.tunnels {
        add_takeovers(view, &mut notices);
        add_failovers(view, &mut notices);
    }
    notices
}

/// Tells each Gateway of the records that are about to be replaced for it.
fn add_takeovers<'a>(view: &TunnelView<'a>, notices: &mut Notices<'a>) {
    let listed = view.tunnel.dns.iter().filter(|it| !it.take_over.is_empty());
    for (name, uid) in listed.flat_map(|dns| &dns.names) {
        if let Some(records) = view.record(name).and_then(|it| it.to_take_over.as_ref())
            && let Some(gateway) = view.tunnel.members.iter().find(|it| it.uid == *uid)
        {
            let cause =
                format!("dns.takeOver replaces the records of {name}, which were: {records}");
            notices.push((&gateway.name, Problem::new(Reason::RecordTakenOver, cause)));
        }
    }
}

/// Tells each Gateway of the names that it has taken from another cluster.
fn add_failovers<'a>(view: &TunnelView<'a>, notices: &mut Notices<'a>) {
    for switch in view.account.iter().flat_map(|it| &it.switches) {
        if let Some(gateway) = view.tunnel.gateways().find(|it| it.uid == switch.gateway) {
            let (at, names, from) = (switch.at, list(&switch.names, ", "), &switch.from);
            let cause = format!("At {at:.0}, dns.failover moved {names} here from tunnel {from}");
            notices.push((&gateway.name, Problem::new(Reason::FailedOver, cause)));
        }
    }
}
