//! TCP sockets: keepalive, and a client's socket that can be inspected while its call blocks the connection's task.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::os::fd::AsFd;
use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use rustix::net::{SendFlags, send, sockopt};
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};
use tokio::net::TcpStream;

const KEEPALIVE_PROBE_COUNT: u32 = 4;
/// Linux rejects an idle time above 32,767 seconds.
const MAX_KEEPALIVE_TIMEOUT: Duration = Duration::from_hours(18);

/// Makes each connection that `listener` accepts fail once its peer's host has not responded for `timeout`. Accepted
/// sockets inherit these options.
pub fn enable_keepalive(listener: &impl AsFd, timeout: Duration) -> io::Result<()> {
    let timeout = timeout.clamp(Duration::from_secs(2), MAX_KEEPALIVE_TIMEOUT);
    sockopt::set_socket_keepalive(listener, true)?;
    sockopt::set_tcp_keepidle(listener, timeout / 2)?;
    sockopt::set_tcp_keepintvl(listener, (timeout / 2 / KEEPALIVE_PROBE_COUNT).max(Duration::from_secs(1)))?;
    sockopt::set_tcp_keepcnt(listener, KEEPALIVE_PROBE_COUNT)?;
    // Keepalive probes are not sent while data is unacknowledged.
    #[cfg(target_os = "linux")]
    sockopt::set_tcp_user_timeout(listener, timeout.as_millis() as u32)?;
    Ok(())
}

/// A client's TCP stream. Only a `SocketWatcher` contends for its mutex.
pub(super) struct ClientSocket(Arc<SharedStream>);

struct SharedStream {
    stream: Mutex<TcpStream>,
    is_probed: AtomicBool,
}

/// Detects that the client of a `ClientSocket` has disconnected. It does not keep the socket open.
#[derive(Clone)]
pub(super) struct SocketWatcher(Weak<SharedStream>);

impl ClientSocket {
    pub fn new(stream: TcpStream) -> Self {
        Self(Arc::new(SharedStream { stream: Mutex::new(stream), is_probed: AtomicBool::new(false) }))
    }

    pub fn create_watcher(&self) -> SocketWatcher {
        SocketWatcher(Arc::downgrade(&self.0))
    }

    pub fn disable_nagle(&self) -> io::Result<()> {
        self.0.stream.lock().set_nodelay(true)
    }

    pub async fn wait_until_readable(&self) -> io::Result<()> {
        poll_fn(|context| self.0.stream.lock().poll_read_ready(context)).await
    }

    /// Returns the next byte without consuming it, or `None` at end of stream.
    pub async fn peek_byte(&self) -> io::Result<Option<u8>> {
        let mut byte = [0];
        let byte_count =
            poll_fn(|context| self.0.stream.lock().poll_peek(context, &mut ReadBuf::new(&mut byte))).await?;
        Ok((byte_count > 0).then_some(byte[0]))
    }
}

impl SocketWatcher {
    /// Returns whether the client can no longer receive a reply. Must be called repeatedly.
    ///
    /// A FIN is ambiguous: the client may have shut down only its sending side. So a FIN is answered with one byte of
    /// TCP urgent data. A closed socket responds with a reset, which a later call detects. An open socket omits the
    /// byte from its stream, so it corrupts neither Thrift, HTTP nor TLS.
    pub fn detect_disconnect(&self) -> bool {
        let Some(shared) = self.0.upgrade() else { return true };
        let stream = shared.stream.lock();
        let Some(Ok(readiness)) = stream.ready(Interest::READABLE | Interest::WRITABLE).now_or_never() else {
            return false;
        };
        if readiness.is_read_closed() && !readiness.is_write_closed() && !shared.is_probed.load(Relaxed) {
            shared.is_probed.store(send(&*stream, &[0], SendFlags::OOB).is_ok(), Relaxed);
        }
        readiness.is_write_closed()
    }
}

impl AsyncRead for ClientSocket {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.0.stream.lock()).poll_read(context, buffer)
    }
}

impl AsyncWrite for ClientSocket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut *self.0.stream.lock()).poll_write(context, bytes)
    }

    fn poll_write_vectored(self: Pin<&mut Self>, context: &mut Context, slices: &[IoSlice]) -> Poll<io::Result<usize>> {
        Pin::new(&mut *self.0.stream.lock()).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.0.stream.lock()).poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.0.stream.lock()).poll_shutdown(context)
    }
}
