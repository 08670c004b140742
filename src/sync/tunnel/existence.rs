//! The calls that find, create and delete a provisioned tunnel.

use super::TunnelSync;
use crate::{
    cloudflare::{Failure, Session},
    finding::{Problem, Reason},
    identity::TunnelId,
    lifecycle::tunnel::{Event, Existence},
    sync::{log::Mood, task::Effect, troubles::Setback},
};

const HAS_CONNECTIONS: i64 = 1022;

impl TunnelSync {
    pub(super) async fn search(
        &mut self,
        session: &Session,
        name: &str,
    ) -> Result<Effect, Setback> {
        let existence = match session.find_tunnel(name).await? {
            Some(id) if self.state.key.id() == Some(&id) => Existence::Presumed,
            Some(id) => Existence::Found(id),
            None => Existence::Absent,
        };
        self.observe(Event::Exists(existence));
        Ok(Effect::Learned)
    }

    pub(super) async fn create(
        &mut self,
        session: &Session,
        name: &str,
    ) -> Result<Effect, Setback> {
        // It may be there, whatever the answer.
        self.observe(Event::Exists(Existence::Missing));
        let id = session.create_tunnel(name).await?;
        tracing::info!(name, %id, "created the tunnel");
        self.observe(Event::Exists(Existence::Found(id)));
        Ok(Effect::Changed)
    }

    pub(super) async fn list_private_routes(
        &mut self,
        session: &Session,
        id: &TunnelId,
    ) -> Result<Effect, Setback> {
        let existence = if session.has_private_routes(id).await? {
            Existence::with_private_routes(id)
        } else {
            Existence::Dispensable
        };
        self.observe(Event::Exists(existence));
        Ok(Effect::Learned)
    }

    /// Cloudflare refuses while a connector is attached. That guards one which is not ours, so its
    /// connections are never dropped.
    pub(super) async fn delete(
        &mut self,
        session: &Session,
        id: &TunnelId,
    ) -> Result<Effect, Setback> {
        match session.delete_tunnel(id).await {
            Err(error) if error.has_code(HAS_CONNECTIONS) => {
                // It may have private routes by the next try.
                self.observe(Event::Exists(Existence::Presumed));
                let cause = format!(
                    "A connector is still connected to tunnel {id}, so it cannot be deleted yet"
                );
                return Err(Setback::Expected(
                    Problem::new(Reason::Pending, cause).cure("stop any that you run"),
                ));
            }
            Err(error) if error.failure != Failure::NotFound => return Err(error.into()),
            Ok(()) | Err(_) => self.deleted(Mood::Did),
        }
        Ok(Effect::Changed)
    }

    pub(super) fn deleted(&mut self, mood: Mood) {
        tracing::info!("{} the tunnel", mood.of("delete", "deleted"));
        self.observe(Event::Exists(Existence::Absent));
    }
}
