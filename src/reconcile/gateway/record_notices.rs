//! The Events about records that change hands.

use super::observed::Observed;
use crate::api::{
    Name,
    finding::{Problem, Reason, list},
};

/// Tells each Gateway of the records that are about to be replaced for it.
pub fn takeovers<'a>(observed: &Observed<'a>) -> Vec<(&'a Name, Problem)> {
    let mut notices = Vec::new();
    for view in &observed.tunnels {
        let listed = view
            .tunnel
            .dns
            .iter()
            .filter(|dns| !dns.take_over.is_empty());
        for (name, uid) in listed.flat_map(|dns| &dns.names) {
            let records = view
                .record(name)
                .and_then(|state| state.to_take_over.as_ref());
            if let Some((records, gateway)) =
                records.zip(view.tunnel.members.iter().find(|it| it.uid == *uid))
            {
                let cause =
                    format!("dns.takeOver replaces the records of {name}, which were: {records}");
                notices.push((&gateway.name, Problem::new(Reason::RecordTakenOver, cause)));
            }
        }
    }
    notices
}

/// Tells each Gateway of the names that it has taken from another cluster.
pub fn failovers<'a>(observed: &Observed<'a>) -> Vec<(&'a Name, Problem)> {
    let mut notices = Vec::new();
    for view in &observed.tunnels {
        for switch in view.account.iter().flat_map(|it| &it.switches) {
            if let Some(gateway) = view.tunnel.gateways().find(|it| it.uid == switch.gateway) {
                let cause = format!(
                    "At {:.0}, dns.failover moved {} here from tunnel {}",
                    switch.at,
                    list(&switch.names, ", "),
                    switch.from
                );
                notices.push((&gateway.name, Problem::new(Reason::FailedOver, cause)));
            }
        }
    }
    notices
}
