//! Where a sidecar's table comes from: a watch of its Secret, and the mounted copy of that Secret.

use std::{fs, io, path::PathBuf, pin::pin, sync::Arc, time::Duration};

use futures::{Stream, StreamExt, stream};
use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api,
    runtime::{WatchStreamExt, watcher},
};
use tokio::time::sleep;

use super::observe::Observer;
use crate::{
    cluster,
    routing::{
        Table,
        versioned::{self, VersionedTable},
    },
};

const FILE_INTERVAL: Duration = Duration::from_secs(2);
const WATCH_RETRY: Duration = Duration::from_secs(2);
/// The file can lack a guard that was just added, so it serves only if the watch is slow to answer.
const WATCH_HEAD_START: Duration = Duration::from_secs(2);

pub struct Source {
    pub namespace: String,
    pub secret: String,
    pub file: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Via {
    Watch,
    File,
}

impl Source {
    /// Calls `install` with each table that comes into force. It ends only with an error.
    pub async fn follow(
        self,
        observer: &Observer,
        install: impl Fn(Arc<Table>),
    ) -> anyhow::Result<()> {
        let api = Api::namespaced(cluster::connect(None, None).await?, &self.namespace);
        let of_watch = secret_changes(api, &self.secret).map(|packed| (Via::Watch, packed));
        let of_file = stream::once(sleep(WATCH_HEAD_START))
            .flat_map(|()| file_changes(self.file.clone()))
            .map(|packed| (Via::File, packed));
        let mut arrivals = pin!(stream::select(of_file, of_watch));
        let mut in_force = InForce::default();
        while let Some((via, packed)) = arrivals.next().await {
            match in_force.offer(via, &packed) {
                Ok(Some(versioned)) => {
                    install(versioned.table.clone());
                    tracing::info!(revision = versioned.revision, ?via, "took a new table");
                }
                Ok(None) => {}
                Err(error) => {
                    observer.table_refused();
                    tracing::warn!(?via, %error, "cannot read a table; the last one stays in force");
                }
            }
        }
        anyhow::bail!("the table's sources have ended")
    }
}

#[derive(Default)]
struct InForce(Option<VersionedTable>);

impl InForce {
    /// Returns the table if it replaces the one in force. The watch has the truth, even when a
    /// restored Secret has a lower revision. The file can lag.
    fn offer(
        &mut self,
        via: Via,
        packed: &[u8],
    ) -> Result<Option<&VersionedTable>, versioned::Unreadable> {
        let offered = VersionedTable::decode(packed)?;
        let replaces = self.0.as_ref().is_none_or(|held| match via {
            Via::Watch => offered != *held,
            Via::File => offered.revision > held.revision,
        });
        Ok(replaces.then(|| &*self.0.insert(offered)))
    }
}

/// A deleted Secret gives nothing, so its last table stays.
fn secret_changes(api: Api<Secret>, name: &str) -> impl Stream<Item = Vec<u8>> + use<> {
    let only_ours = watcher::Config::default().fields(&format!("metadata.name={name}"));
    let secrets = watcher(api, only_ours).applied_objects();
    secrets.filter_map(async |secret| match secret {
        Ok(secret) => {
            let mut data = secret.data.unwrap_or_default();
            let packed = versioned::newest(|key| data.remove(key));
            Some(packed.unwrap_or_default().0)
        }
        Err(error) => {
            // The error's text could quote the Secret.
            let code = refusal(&error);
            tracing::warn!(code, "cannot watch the table's Secret; trying again");
            sleep(WATCH_RETRY).await;
            None
        }
    })
}

/// The status with which the API server refused, if it answered at all.
fn refusal(error: &watcher::Error) -> Option<u16> {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(kube::Error::Api(status))
        | WatchStartFailed(kube::Error::Api(status))
        | WatchFailed(kube::Error::Api(status))
        | WatchError(status) => Some(status.code),
        _ => None,
    }
}

/// Gives each content once, so that an old file does not undo the watch of a restored Secret.
fn file_changes(path: PathBuf) -> impl Stream<Item = Vec<u8>> {
    stream::unfold((path, None), async |(path, last)| {
        loop {
            let packed = match fs::read(&path) {
                Ok(packed) => Some(packed),
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                Err(error) => {
                    tracing::warn!(path = %path.display(), %error, "cannot read the table's file");
                    None
                }
            };
            match packed {
                Some(packed) if last.as_ref() != Some(&packed) => {
                    return Some((packed.clone(), (path, Some(packed))));
                }
                _ => sleep(FILE_INTERVAL).await,
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use tokio::time::timeout;

    use super::*;

    #[test]
    fn the_watch_always_wins_and_the_file_only_when_newer() {
        let mut in_force = InForce::default();
        for (via, revision, replaces) in [
            (Via::File, 5, true),
            (Via::Watch, 5, false),
            (Via::Watch, 7, true),
            (Via::File, 6, false),
            (Via::File, 7, false),
            (Via::File, 8, true),
            (Via::Watch, 1, true),
        ] {
            let packed = versioned::PackedTable::of(&Arc::default(), revision).bytes;
            let taken = in_force.offer(via, &packed).unwrap().is_some();
            assert_eq!(taken, replaces, "{via:?} {revision}");
        }
        assert!(in_force.offer(Via::Watch, b"damaged").is_err());
        assert_eq!(in_force.0.unwrap().revision, 1);
    }

    #[tokio::test(start_paused = true)]
    async fn the_file_is_offered_once_for_each_content() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("table");
        let mut changes = pin!(file_changes(path.clone()));
        for content in ["first", "second"] {
            assert!(timeout(FILE_INTERVAL * 5, changes.next()).await.is_err());
            fs::write(&path, content).unwrap();
            assert_eq!(changes.next().await.unwrap(), content.as_bytes());
        }
    }
}
