//! Lists and watches each kind, and passes on what happens.
//!
//! kube's own `watcher` does not say when a resumed watch has caught up, which a new leader must know.

use std::{borrow::Cow, pin::pin, time::Duration};

use futures::StreamExt;
use kube::{
    Api, Client, Resource,
    api::{ListParams, ObjectMeta, WatchEvent, WatchParams},
    core::{ApiResource, DynamicResourceScope},
};
use serde::Deserialize;
use tokio::{
    sync::mpsc,
    time::{Instant, timeout},
};

use super::request::{self, Error};
use crate::{
    api::{INSTALLATION_LABEL, Kind, OUR_GROUP, RawObject},
    process::retry::{Retry, sleep_until},
};

/// A page is in memory twice over while it is parsed, and a Secret's or CRD's annotations can be 256 kB.
const PAGE_SIZE: u32 = 100;
const METADATA_PAGE_SIZE: u32 = 50;
/// A ConfigMap can be 1 MiB.
const CONFIG_MAP_PAGE_SIZE: u32 = 20;
/// A cache that is behind is a danger, so this back-off stays short.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const LIST_TIMEOUT: Duration = Duration::from_secs(60);
/// The server ends a watch after 290 s, so a longer silence is a dead connection.
const LONGEST_SILENCE: Duration = Duration::from_secs(295);
/// A resumed watch first replays what was missed, or says that it cannot. Nothing marks the end
/// of that, so it gets this long.
const CATCH_UP: Duration = Duration::from_secs(1);

pub enum Event {
    /// A list begins. What it leaves out is gone.
    ListBegan,
    /// The list has ended, at this version of the kind.
    ListEnded(Box<ApiResource>),
    /// The watch is open, and the cache is up to date.
    Running,
    Put(Box<RawObject>),
    Deleted(Box<RawObject>),
    /// The watch cannot go on from where it was, and a list will follow.
    Expired,
    /// The cache stays as it is, and the watch is tried again.
    Failed(Error),
}

/// Runs until the receiver is dropped.
pub async fn run(client: Client, kind: Kind, events: mpsc::Sender<(Kind, Event)>) {
    let watcher = Watcher {
        client,
        kind,
        events: &events,
    };
    let work = async {
        if is_metadata_only(kind) {
            watcher.follow::<true>().await
        } else {
            watcher.follow::<false>().await
        }
    };
    tokio::select! {
        () = work => {}
        () = events.closed() => {}
    }
}

struct Watcher<'a> {
    client: Client,
    kind: Kind,
    events: &'a mpsc::Sender<(Kind, Event)>,
}

/// Where a watch goes on from.
struct Position<const METADATA: bool> {
    api: Api<Watched<METADATA>>,
    version: String,
}

/// Why a watch has ended.
enum End {
    /// The server closed it, as it does every few minutes.
    Closed,
    /// The server no longer has the history. That is routine, and only needs a new list.
    Expired,
    /// It can go on from the same position.
    Interrupted(Error),
    /// The position is of no use: the kind is not served there, or the next event is unreadable.
    Lost(Error),
}

impl From<kube::Error> for End {
    fn from(error: kube::Error) -> Self {
        match &error {
            kube::Error::Api(status) if status.code == 410 => Self::Expired,
            kube::Error::Api(status) if status.code == 404 => Self::Lost(error.into()),
            kube::Error::SerdeError(_) => Self::Lost(error.into()),
            _ => Self::Interrupted(error.into()),
        }
    }
}

impl Watcher<'_> {
    async fn send(&self, event: Event) {
        // `run` notices a closed channel.
        self.events.send((self.kind, event)).await.ok();
    }

    async fn follow<const METADATA: bool>(&self) {
        let mut retry = Retry::default();
        loop {
            self.send(Event::ListBegan).await;
            match self.list::<METADATA>().await {
                Ok(position) => self.watch_from(position, &mut retry).await,
                Err(error) if error.code == 410 => {}
                Err(error) => self.send(Event::Failed(error)).await,
            }
            back_off(&mut retry).await;
        }
    }

    /// Lists at the newest version of the kind that the cluster serves.
    async fn list<const METADATA: bool>(&self) -> Result<Position<METADATA>, Error> {
        let mut listed = self.list_at(self.kind.resource()).await;
        for older in self.kind.resources().into_iter().skip(1) {
            if matches!(&listed, Err(error) if error.code == 404) {
                listed = self.list_at(older).await;
            }
        }
        listed
    }

    async fn list_at<const METADATA: bool>(
        &self,
        resource: ApiResource,
    ) -> Result<Position<METADATA>, Error> {
        let api = Api::<Watched<METADATA>>::all_with(self.client.clone(), &resource);
        let mut params = ListParams {
            label_selector: selector(self.kind),
            limit: Some(page_size(self.kind)),
            ..ListParams::default()
        };
        loop {
            let page = request::within(LIST_TIMEOUT, api.list(&params)).await?;
            for item in page.items {
                self.send(Event::Put(item.raw)).await;
            }
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                let unversioned = || Error::unanswered("the list has no resourceVersion");
                let version = page.metadata.resource_version.ok_or_else(unversioned)?;
                self.send(Event::ListEnded(resource.into())).await;
                return Ok(Position { api, version });
            }
        }
    }

    /// Watches, and resumes after each interruption, until a new list is needed.
    async fn watch_from<const METADATA: bool>(
        &self,
        mut position: Position<METADATA>,
        retry: &mut Retry,
    ) {
        let mut catch_up = Duration::ZERO;
        loop {
            let began = Instant::now();
            let end = self.watch(&mut position, catch_up).await;
            let has_lasted = began.elapsed() > LONGEST_WAIT * 2;
            if has_lasted {
                retry.reset();
            }
            catch_up = CATCH_UP;
            match end {
                End::Closed if has_lasted => continue,
                End::Closed => {}
                End::Interrupted(error) => self.send(Event::Failed(error)).await,
                End::Expired => return self.send(Event::Expired).await,
                End::Lost(error) => return self.send(Event::Failed(error)).await,
            }
            back_off(retry).await;
        }
    }

    async fn watch<const METADATA: bool>(
        &self,
        position: &mut Position<METADATA>,
        catch_up: Duration,
    ) -> End {
        let params = WatchParams {
            label_selector: selector(self.kind),
            ..WatchParams::default()
        };
        let opening = position.api.watch(&params, &position.version);
        let mut stream = pin!(match timeout(request::TIMEOUT, opening).await {
            Ok(Ok(stream)) => stream,
            Ok(Err(error)) => return error.into(),
            Err(_) => return End::Interrupted(Error::timed_out()),
        });
        let mut caught_up_at = Some(Instant::now() + catch_up);
        loop {
            let next = tokio::select! {
                next = timeout(LONGEST_SILENCE, stream.next()) => next,
                () = sleep_until(caught_up_at) => {
                    caught_up_at = None;
                    self.send(Event::Running).await;
                    continue;
                }
            };
            let event = match next {
                Ok(Some(Ok(event))) => event,
                Ok(Some(Err(error))) => return error.into(),
                Ok(None) => return End::Closed,
                Err(_) => return End::Interrupted(Error::timed_out()),
            };
            match event {
                WatchEvent::Added(it) | WatchEvent::Modified(it) => {
                    position.version = it.raw.metadata.resource_version.clone();
                    self.send(Event::Put(it.raw)).await;
                }
                WatchEvent::Deleted(it) => {
                    position.version = it.raw.metadata.resource_version.clone();
                    self.send(Event::Deleted(it.raw)).await;
                }
                WatchEvent::Bookmark(it) => position.version = it.metadata.resource_version,
                WatchEvent::Error(status) => return kube::Error::Api(status.boxed()).into(),
            }
        }
    }
}

async fn back_off(retry: &mut Retry) {
    tokio::time::sleep(retry.fail().min(LONGEST_WAIT)).await;
}

/// Says why a kind cannot be read, and what to do.
pub fn explain(kind: Kind, error: &Error) -> String {
    let crd = kind.crd_name();
    match error.code {
        404 if kind.group() == OUR_GROUP => format!(
            "the CRD {crd} is missing; run `tunnelgate crds | kubectl apply --server-side -f -`"
        ),
        404 => format!("the CRD {crd} is missing; install the Gateway API"),
        403 => format!("{error}; grant list and watch on {}", kind.plural()),
        _ => format!("cannot list {}: {error}", kind.plural()),
    }
}

pub(super) fn is_metadata_only(kind: Kind) -> bool {
    matches!(kind, Kind::Secret | Kind::Namespace | Kind::Crd)
}

fn page_size(kind: Kind) -> u32 {
    match kind {
        Kind::Secret | Kind::Crd => METADATA_PAGE_SIZE,
        Kind::ConfigMap => CONFIG_MAP_PAGE_SIZE,
        _ => PAGE_SIZE,
    }
}

pub(super) fn selector(kind: Kind) -> Option<String> {
    kind.is_only_ours().then(|| INSTALLATION_LABEL.to_owned())
}

/// Fits a [`RawObject`] to kube's `Api`, which needs no more of the metadata than the version.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "RawObject")]
struct Watched<const METADATA: bool> {
    version: ObjectMeta,
    raw: Box<RawObject>,
}

impl<const METADATA: bool> From<RawObject> for Watched<METADATA> {
    fn from(raw: RawObject) -> Self {
        let resource_version = Some(raw.metadata.resource_version.clone());
        Self {
            version: ObjectMeta {
                resource_version,
                ..ObjectMeta::default()
            },
            raw: raw.into(),
        }
    }
}

impl<const METADATA: bool> Resource for Watched<METADATA> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn metadata_api() -> bool {
        METADATA
    }

    fn meta(&self) -> &ObjectMeta {
        &self.version
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.version
    }
}
