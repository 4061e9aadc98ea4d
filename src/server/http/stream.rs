//! A socket wrapper that adds a write timeout and a header timeout to hyper.
//!
//! The write timeout limits a write that makes no progress. The header timeout starts at a request's first byte.
//! hyper's header timeout starts at the end of the previous request, but a Thrift client may idle indefinitely between
//! calls.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep, sleep_until};

use crate::server::stall::StallTimeout;

/// A TCP or TLS stream.
pub trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

#[derive(Default)]
enum HeaderState {
    /// No byte of the next request has arrived.
    #[default]
    Idle,
    /// The headers are partially received. `timer` is created by the first read that returns `Pending`.
    Receiving { start_time: Instant, timer: Option<Pin<Box<Sleep>>> },
    /// A handler is running, and applies its own timeout to the request body.
    Suspended,
}

/// Signals the end of a request's headers to a `TimeoutStream`, which does not parse HTTP.
#[derive(Clone, Default)]
pub(super) struct HeaderTimer(Arc<Mutex<HeaderState>>);

impl HeaderTimer {
    /// Stops the timer, because the headers are complete.
    pub fn suspend(&self) {
        *self.0.lock() = HeaderState::Suspended;
    }

    /// Resets the timer, so that it starts when the next byte is received.
    pub fn reset(&self) {
        *self.0.lock() = HeaderState::Idle;
    }

    fn start_if_idle(&self) {
        let mut state = self.0.lock();
        if matches!(*state, HeaderState::Idle) {
            *state = HeaderState::Receiving { start_time: Instant::now(), timer: None };
        }
    }

    fn poll_expired(&self, context: &mut Context, timeout: Duration) -> Poll<()> {
        let HeaderState::Receiving { start_time, timer } = &mut *self.0.lock() else { return Poll::Pending };
        timer.get_or_insert_with(|| Box::pin(sleep_until(*start_time + timeout))).as_mut().poll(context)
    }
}

pub(super) struct TimeoutStream {
    socket: Box<dyn Socket>,
    /// Buffered bytes that are returned before any bytes from `socket`.
    prefix: Bytes,
    timeout: StallTimeout,
    header_timer: HeaderTimer,
    write_timer: Option<BoxFuture<'static, ()>>,
}

impl TimeoutStream {
    pub fn new(socket: Box<dyn Socket>, prefix: Bytes, timeout: StallTimeout) -> Self {
        Self { socket, prefix, timeout, header_timer: HeaderTimer::default(), write_timer: None }
    }

    pub fn get_header_timer(&self) -> HeaderTimer {
        self.header_timer.clone()
    }

    /// Polls a write `operation`, and fails if it has been pending for `timeout`.
    fn poll_with_timeout<T>(
        &mut self,
        context: &mut Context,
        operation: impl FnOnce(Pin<&mut dyn Socket>, &mut Context) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        if let Poll::Ready(result) = operation(Pin::new(&mut *self.socket), context) {
            self.write_timer = None;
            return Poll::Ready(result);
        }
        let write_timer = self.write_timer.get_or_insert_with(|| {
            let timeout = self.timeout.clone();
            Box::pin(async move { timeout.wait_for_expiry().await })
        });
        ready!(write_timer.as_mut().poll(context));
        // A completed future must not be polled again.
        self.write_timer = None;
        Poll::Ready(Err(io::Error::new(
            io::ErrorKind::TimedOut,
            "timed out under --stall-timeout while sending a reply",
        )))
    }
}

impl AsyncRead for TimeoutStream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        if self.prefix.is_empty() {
            match Pin::new(&mut self.socket).poll_read(context, buffer) {
                // Many clients close the socket without a TLS close_notify. HTTP's framing detects a truncated request.
                Poll::Ready(Err(error)) if error.kind() == io::ErrorKind::UnexpectedEof => {}
                Poll::Ready(result) => result?,
                Poll::Pending => {
                    ready!(self.header_timer.poll_expired(context, self.timeout.duration));
                    let cause = "the HTTP headers did not arrive within --stall-timeout";
                    return Poll::Ready(Err(io::Error::new(io::ErrorKind::TimedOut, cause)));
                }
            }
        } else {
            let byte_count = self.prefix.len().min(buffer.remaining());
            buffer.put_slice(&self.prefix.split_to(byte_count));
        }
        self.header_timer.start_if_idle();
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for TimeoutStream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_with_timeout(context, |socket, context| socket.poll_write(context, bytes))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        self.poll_with_timeout(context, |socket, context| socket.poll_write_vectored(context, slices))
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.poll_with_timeout(context, |socket, context| socket.poll_flush(context))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.poll_with_timeout(context, |socket, context| socket.poll_shutdown(context))
    }
}
