//! The calls that only a tunnel with a proxy needs.

use super::TunnelSync;
use crate::{
    cloudflare::Session,
    finding::{Problem, Reason},
    identity::TunnelId,
    lifecycle::tunnel::Event,
    sync::{task::Effect, troubles::Setback},
};

impl TunnelSync {
    pub(super) async fn count_connectors(
        &mut self,
        session: &Session,
        id: &TunnelId,
        ours: u32,
    ) -> Result<Effect, Setback> {
        if session.count_connectors(id).await? > ours as usize {
            let cause = format!(
                "Cloudflare lists more connectors for tunnel {id} than we run, and someone else's has no proxy"
            );
            return Err(Setback::Expected(
                Problem::new(Reason::Pending, cause).cure("stop any that you run"),
            ));
        }
        self.observe(Event::OnlyOurConnectors);
        Ok(Effect::Learned)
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
