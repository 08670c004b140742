//! A TCP stream that sends a small message in one plain write.
//!
//! hyper hands over a head and its body as two slices. Linux takes a vectored write through the file
//! layer, which costs more than joining a few hundred bytes.

use std::{
    io::{self, IoSlice, Write},
    pin::Pin,
    task::{Context, Poll},
};

use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};
use tokio_rustls::TlsStream;
use tokio_util::either::Either;

const MOST_JOINED: usize = 2048;

/// One type for both, so that the program holds one copy of hyper's code.
pub type Stream = Either<Socket, Box<TlsStream<Socket>>>;

pub struct Socket(pub TcpStream);

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if let [only] = slices {
            return self.poll_write(context, only);
        }
        if slices.iter().map(|slice| slice.len()).sum::<usize>() > MOST_JOINED {
            return Pin::new(&mut self.0).poll_write_vectored(context, slices);
        }
        let mut joined = [0; MOST_JOINED];
        let length = joined.as_mut_slice().write_vectored(slices)?;
        self.poll_write(context, &joined[..length])
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use bytes::Buf;
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpListener,
    };

    use super::*;

    #[tokio::test]
    async fn slices_arrive_in_order_on_both_sides_of_the_limit() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        for length in [0, 1, MOST_JOINED - 4, MOST_JOINED - 3, 3 * MOST_JOINED] {
            let stream = TcpStream::connect(listener.local_addr().unwrap()).await;
            let (mut socket, body) = (Socket(stream.unwrap()), vec![7; length]);
            let mut message = Buf::chain(&b"head"[..], &*body);
            socket.write_all_buf(&mut message).await.unwrap();
            socket.shutdown().await.unwrap();

            let (mut peer, mut arrived) = (listener.accept().await.unwrap().0, Vec::new());
            peer.read_to_end(&mut arrived).await.unwrap();
            assert_eq!(arrived, [b"head", &*body].concat());
        }
    }
}
