//! Reads the Secrets that a translation refers to. All others are known by their metadata alone.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use k8s_openapi::api::core::v1::Secret;
use kube::Client;
use tokio::task::{AbortHandle, JoinSet};

use super::request;
use crate::{
    api::{Kind, Name, secret::SecretContent, snapshot::Snapshot},
    process::retry::Retry,
};

/// A translation waits for a Secret's first read, so these get less time than other calls.
const TIMEOUT: Duration = Duration::from_secs(3);

type Answer = Result<Option<SecretContent>, String>;

/// Reads in the background. What was read before stays in the snapshot until there is newer.
pub struct Secrets {
    client: Client,
    entries: BTreeMap<Name, Entry>,
    reads: JoinSet<(Name, Answer)>,
}

struct Entry {
    /// The Secret's version when it was asked for.
    version: String,
    /// The read that is under way, or waits to be tried again.
    read: Option<AbortHandle>,
    /// The back-off, once a read has failed.
    retry: Option<Retry>,
}

impl Drop for Entry {
    fn drop(&mut self) {
        if let Some(read) = &self.read {
            read.abort();
        }
    }
}

impl Secrets {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            entries: BTreeMap::new(),
            reads: JoinSet::new(),
        }
    }

    pub fn forget_deleted(&mut self, snapshot: &mut Snapshot) {
        self.entries
            .retain(|name, _| snapshot.secrets.contains_key(name));
        snapshot
            .secret_contents
            .retain(|name, _| self.entries.contains_key(name));
    }

    /// Starts to read each `wanted` Secret that is new or has changed. Returns whether all have had
    /// an answer. Only then is `wanted` known to be complete, and are the others forgotten.
    pub fn request(&mut self, snapshot: &mut Snapshot, wanted: &BTreeSet<Name>) -> bool {
        let mut are_answered = true;
        for name in wanted {
            let Some(secret) = snapshot.secrets.get(name) else {
                continue;
            };
            let version = &secret.resource_version;
            let is_reading = match self.entries.get(name) {
                Some(entry) if entry.read.is_some() => true,
                Some(entry) if entry.version == *version => false,
                _ => {
                    let read = Some(self.start(name, Duration::ZERO));
                    let entry = Entry {
                        version: version.clone(),
                        read,
                        retry: None,
                    };
                    self.entries.insert(name.clone(), entry);
                    true
                }
            };
            are_answered &= !is_reading || snapshot.secret_contents.contains_key(name);
        }
        if are_answered {
            self.entries.retain(|name, _| wanted.contains(name));
            self.forget_deleted(snapshot);
        }
        are_answered
    }

    fn start(&mut self, name: &Name, delay: Duration) -> AbortHandle {
        let (client, name) = (self.client.clone(), name.clone());
        self.reads.spawn(async move {
            tokio::time::sleep(delay).await;
            let answer = read(&client, &name).await;
            (name, answer)
        })
    }

    /// Puts answers into the snapshot, until one calls for a new translation. Safe to cancel.
    pub async fn changed(&mut self, snapshot: &mut Snapshot) {
        while let Some(joined) = self.reads.join_next_with_id().await {
            let Ok((id, (name, answer))) = joined else {
                continue;
            };
            // The answer to a read that was given up says nothing.
            let read = self.entries.get(&name).and_then(|it| it.read.as_ref());
            if read.is_some_and(|it| it.id() == id) && self.accept(name, answer, snapshot) {
                return;
            }
        }
        std::future::pending().await
    }

    /// Returns whether the answer is news.
    fn accept(&mut self, name: Name, answer: Answer, snapshot: &mut Snapshot) -> bool {
        let Some(mut entry) = self.entries.remove(&name) else {
            return false;
        };
        let contents = &mut snapshot.secret_contents;
        let is_news = answer.is_ok() || !contents.contains_key(&name);
        entry.read = None;
        match answer {
            Ok(Some(content)) => {
                contents.insert(name.clone(), Ok(content));
            }
            Ok(None) => {
                contents.remove(&name);
            }
            Err(why) => {
                if entry.retry.is_none() {
                    tracing::warn!(secret = %name, "cannot read a Secret: {why}");
                }
                let delay = entry.retry.get_or_insert_default().fail();
                entry.read = Some(self.start(&name, delay));
                contents.entry(name.clone()).or_insert(Err(why));
            }
        }
        self.entries.insert(name, entry);
        is_news
    }
}

pub async fn read(client: &Client, name: &Name) -> Answer {
    let answer =
        tokio::time::timeout(TIMEOUT, request::get::<Secret>(client, Kind::Secret, name)).await;
    let secret = answer
        .unwrap_or_else(|_| Err(request::Error::timed_out()))
        .map_err(|error| error.to_string())?;
    Ok(secret.map(SecretContent::from))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn put(snapshot: &mut Snapshot, version: &str) {
        let metadata = json!({"namespace": "a", "name": "token", "resourceVersion": version});
        let text = json!({"metadata": metadata}).to_string();
        snapshot.insert(Kind::Secret, serde_json::from_str(&text).unwrap());
    }

    #[tokio::test(start_paused = true)]
    async fn only_the_first_read_of_a_secret_is_waited_for() {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", silent.local_addr().unwrap());
        let client = Client::try_from(kube::Config::new(url.parse().unwrap())).unwrap();
        let (mut secrets, mut snapshot) = (Secrets::new(client), Snapshot::default());
        let name = Name::of("a/token");
        let wanted = BTreeSet::from([name.clone()]);

        put(&mut snapshot, "1");
        assert!(!secrets.request(&mut snapshot, &wanted));
        secrets.changed(&mut snapshot).await;
        assert!(snapshot.secret_contents[&name].is_err());
        assert!(
            secrets.request(&mut snapshot, &wanted),
            "a retry holds it up"
        );

        secrets.accept(
            name.clone(),
            Ok(Some(Secret::default().into())),
            &mut snapshot,
        );
        put(&mut snapshot, "2");
        assert!(secrets.request(&mut snapshot, &wanted));
        let news = tokio::time::timeout(TIMEOUT * 10, secrets.changed(&mut snapshot)).await;
        assert!(news.is_err() && snapshot.secret_contents[&name].is_ok());
    }
}
