//! The calls that only a tunnel with a proxy needs.

use super::TunnelSync;
use crate::{
    cloudflare::Session,
    identity::TunnelId,
    lifecycle::tunnel::{Connectors, Event},
    sync::{task::Effect, troubles::Setback},
};

impl TunnelSync {
    pub(super) async fn count_connectors(
        &mut self,
        session: &Session,
        id: &TunnelId,
        ours: u32,
    ) -> Result<Effect, Setback> {
        if session.count_connectors(id).await? <= ours as usize {
            self.observe(Event::Counted(Connectors::OnlyOurs));
            return Ok(Effect::Learned);
        }
        if self.state.connectors != Connectors::Others {
            tracing::warn!(
                "Cloudflare lists more connectors than we run, so the tunnel does without the proxy"
            );
        }
        self.observe(Event::Counted(Connectors::Others));
        // They are counted again after a back-off.
        Err(Setback::Silent)
    }

    pub(super) async fn list_records(
        &mut self,
        session: &Session,
        id: &TunnelId,
    ) -> Result<Effect, Setback> {
        let names = session.names_leading_to(id).await?;
        self.observe(Event::RecordsListed(names));
        Ok(Effect::Learned)
    }
}
