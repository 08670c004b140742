//! The calls that find, create and delete a provisioned tunnel.

use super::TunnelSync;
use crate::{
    api::{
        finding::{Problem, Reason},
        identity::TunnelId,
    },
    cloudflare::{ErrorKind, Session},
    reconcile::{
        task::{Effect, Failure, Mode},
        tunnel::{Event, Existence},
    },
};

const HAS_CONNECTIONS: i64 = 1022;

impl TunnelSync {
    pub(super) async fn search(
        &mut self,
        session: &Session,
        name: &str,
    ) -> Result<Effect, Failure> {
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
    ) -> Result<Effect, Failure> {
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
    ) -> Result<Effect, Failure> {
        const LASTING: [ErrorKind; 3] = [
            ErrorKind::Forbidden,
            ErrorKind::NotFound,
            ErrorKind::Refused,
        ];
        let existence = match session.private_routes(Some(id)).await {
            Ok(routes) if routes.is_empty() => Existence::Dispensable,
            Ok(_) => Existence::with_private_routes(id),
            Err(error) if LASTING.contains(&error.failure) => Existence::retained(
                format!(
                    "Tunnel {id} is emptied and kept, since the token may not list its private routes"
                ),
                "delete it if it has none",
            ),
            Err(error) => return Err(error.into()),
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
    ) -> Result<Effect, Failure> {
        match session.delete_tunnel(id).await {
            Err(error) if error.has_code(HAS_CONNECTIONS) => {
                // It may have private routes by the next try.
                self.observe(Event::Exists(Existence::Presumed));
                let cause = format!(
                    "A connector is still connected to tunnel {id}, so it cannot be deleted yet"
                );
                let problem = Problem::new(Reason::Pending, cause).cure("stop any that you run");
                return Err(Failure::Expected(problem));
            }
            Err(error) if error.failure != ErrorKind::NotFound => return Err(error.into()),
            Ok(()) | Err(_) => self.deleted(Mode::Live),
        }
        Ok(Effect::Changed)
    }

    pub(super) fn deleted(&mut self, mode: Mode) {
        tracing::info!("{} the tunnel", mode.of("delete", "deleted"));
        self.observe(Event::Exists(Existence::Absent));
    }
}
