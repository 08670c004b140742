//! Each Gateway with its tunnel, data plane and connectors.

use serde::Serialize;

use crate::{
    api::{
        Key, Kind,
        finding::{ConditionType, Truth},
    },
    cli::view::View,
    reconcile::connector::{self, SidecarState},
    translate::GatewayReport,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GatewayRow {
    name: String,
    /// Null until it has one.
    #[serde(rename = "tunnelID")]
    tunnel: Option<String>,
    data_plane: &'static str,
    connectors: String,
}

impl GatewayRow {
    pub const HEADINGS: [&str; 4] = ["GATEWAY", "TUNNEL", "DATA PLANE", "CONNECTORS"];

    pub fn cells(&self) -> [String; 4] {
        let tunnel = self.tunnel.as_deref().unwrap_or("none");
        [&self.name, tunnel, self.data_plane, &self.connectors].map(String::from)
    }
}

pub fn find(view: &View) -> Vec<GatewayRow> {
    let deployed = connector::deployed(&view.snapshot, &view.options.installation());
    let row = |gateway: &GatewayReport| {
        let tunnel = gateway
            .tunnel
            .and_then(|index| view.translation.tunnels.get(index));
        let own = deployed
            .iter()
            .find(|it| Some(&it.tunnel) == gateway.stored.tunnel.as_ref());
        let has_proxy = tunnel.is_some_and(|it| it.has_proxy())
            && own.is_none_or(|it| it.sidecar != SidecarState::Absent);
        let key = Key::new(Kind::Gateway, &gateway.name);
        let ready = view.stored_condition(&key, ConditionType::ConnectorReady);
        GatewayRow {
            name: gateway.name.to_string(),
            tunnel: gateway.stored.tunnel.as_ref().map(ToString::to_string),
            data_plane: if has_proxy { "proxy" } else { "direct" },
            connectors: match (own.and_then(|it| it.ready_pods), ready.map(|it| it.truth)) {
                (Some(count), _) => format!("{count} ready"),
                (None, Some(Truth::True)) => "ready".to_owned(),
                (None, None) if gateway.stored.tunnel.is_some() => "your own".to_owned(),
                (None, _) => "none ready".to_owned(),
            },
        }
    };
    view.translation.gateways.iter().map(row).collect()
}
