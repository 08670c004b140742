//! Lists a kind once, for a command.

use kube::{Client, api::ListParams};
use serde::Deserialize;

use super::{
    request::{self, Error},
    watch::{is_metadata_only, selector},
};
use crate::api::{Kind, RawObject};

/// An empty namespace is all of them.
pub async fn list(client: &Client, kind: Kind, namespace: &str) -> Result<Vec<RawObject>, Error> {
    #[derive(Deserialize)]
    struct Page {
        metadata: kube::core::ListMeta,
        items: Option<Vec<RawObject>>,
    }
    let mut params = ListParams {
        label_selector: selector(kind),
        limit: Some(500),
        ..ListParams::default()
    };
    let (mut older, mut all) = (kind.resources().into_iter().skip(1), Vec::new());
    let mut collection = request::collection(&kind.resource(), namespace);
    loop {
        let call = if is_metadata_only(kind) {
            collection.list_metadata(&params)
        } else {
            collection.list(&params)
        };
        match request::send::<Page>(client, call).await {
            Ok(page) => {
                all.extend(page.items.into_iter().flatten());
                params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
                if params.continue_token.is_none() {
                    return Ok(all);
                }
            }
            Err(error) => match older.next() {
                Some(resource) if error.code == 404 => {
                    collection = request::collection(&resource, namespace)
                }
                _ => return Err(error),
            },
        }
    }
}
