//! Whether a class's private routes can be made, and whether devices would use them.

use crate::{
    api::finding::list,
    cli::finding::Finding,
    cloudflare::{
        Session,
        networks::{ROUTE_RIGHT, Target},
    },
    translate::{ClassSettings, Tunnel},
};

pub async fn check(session: &Session, class: &ClassSettings, tunnels: &[&Tunnel]) -> [Finding; 2] {
    [
        Finding::of("private routes", routes(session, class).await),
        split_tunnels(session, tunnels).await,
    ]
}

async fn routes(session: &Session, class: &ClassSettings) -> Result<String, String> {
    let unlisted = |error| format!("{error}; {ROUTE_RIGHT}");
    let count = session.private_routes(None).await.map_err(unlisted)?.len();
    if let Some(name) = &class.spec.private_network.virtual_network {
        let found = session.find_virtual_network(name).await.map_err(unlisted)?;
        found.ok_or_else(|| format!("the token sees no virtual network {name:?}; create it, or mend privateNetwork.virtualNetwork"))?;
    }
    Ok(format!("the token sees {count} (writing one is not tried)"))
}

async fn split_tunnels(session: &Session, tunnels: &[&Tunnel]) -> Finding {
    const CHECK: &str = "split tunnels";
    let split = match session.split_tunnels().await {
        Ok(split) => split,
        Err(error) => {
            let message = "they exclude private ranges by default, and were not read";
            return Finding::warning(CHECK, format!("{message}. {error}"));
        }
    };
    let targets = tunnels.iter().flat_map(|it| it.private_targets());
    let lost = targets.filter(|it| matches!(it, Target::Network(network) if !split.carry(network)));
    let lost = list(lost, ", ");
    if lost.is_empty() {
        let message = "the default device profile sends the routed addresses to Cloudflare";
        return Finding::ok(CHECK, message);
    }
    let message =
        format!("the default device profile keeps {lost} from Cloudflare; edit its Split Tunnels");
    Finding::warning(CHECK, message)
}
