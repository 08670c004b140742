//! Reads a body to its end, for a backend that takes no chunks and so must be told the length.

use bytes::Bytes;
use http::{
    Request,
    header::{CONTENT_LENGTH, TRAILER},
};
use http_body_util::BodyExt;
use hyper::body::Body as _;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::failure::{Failure, LONGEST_BODY};
use crate::proxy::body::{self, Body};

/// The bytes that all such bodies may take together, on all threads.
static ROOM: Semaphore = Semaphore::const_new(4 * LONGEST_BODY);

/// It has its share of the room until its last byte is sent.
struct Held {
    content: Vec<u8>,
    share: SemaphorePermit<'static>,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.content
    }
}

pub fn is_unknown(request: &Request<Body>) -> bool {
    !request.body().is_end_stream()
        && request.body().size_hint().exact().is_none()
        && !request.headers().contains_key(CONTENT_LENGTH)
}

/// Trailers are lost, since only chunks can carry them.
pub async fn measure(request: &mut Request<Body>) -> Result<(), Failure> {
    let content = hold(request.body_mut(), &ROOM).await?;
    *request.body_mut() = body::full(content);
    request.headers_mut().remove(TRAILER);
    Ok(())
}

async fn hold(body: &mut Body, room: &'static Semaphore) -> Result<Bytes, Failure> {
    let reserve = |length: usize| {
        let length = u32::try_from(length).map_err(|_| Failure::BodyTooLong)?;
        let share = room.try_acquire_many(length);
        share.map_err(|_| Failure::TooManyBodies)
    };
    let mut held = Held {
        content: Vec::new(),
        share: reserve(0)?,
    };
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|_| Failure::Upload)?;
        let piece = frame.into_data().unwrap_or_default();
        if held.content.len() + piece.len() > LONGEST_BODY {
            return Err(Failure::BodyTooLong);
        }
        held.share.merge(reserve(piece.len())?);
        held.content.extend_from_slice(&piece);
    }
    Ok(Bytes::from_owner(held))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn bodies_share_the_room_until_they_are_dropped() {
        static ROOM: Semaphore = Semaphore::const_new(8);
        let order = async || hold(&mut body::full("order"), &ROOM).await;
        let first = order().await.unwrap();
        assert_eq!(order().await, Err(Failure::TooManyBodies));
        drop(first);
        assert_eq!(order().await.unwrap(), "order");
    }
}
