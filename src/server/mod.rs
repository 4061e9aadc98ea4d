//! The client port: listening, authentication, and a module for each protocol.
//!
//! Each connection is a task. A look-up by name runs inline, on the worker thread that read it. Any other call runs on
//! that thread too, but in `block_in_place`, which first moves the thread's other tasks to another worker.
//! `admission` limits how many such calls run at once.

mod active_reads;
mod admission;
mod auth;
mod background;
mod backup;
mod budget;
mod channel;
mod chunk_throttle;
mod connection;
mod context;
mod http;
mod metrics;
mod monitor;
mod session;
mod socket;
mod stall;
mod thrift;

use std::future::Future;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::{Semaphore, watch};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{sleep, timeout};

use crate::catalog::Catalog;
use crate::sync::Syncer;
pub use admission::MAX_BLOCKING_THREADS;
pub use auth::{Auth, Identity, Role, Settings as AuthSettings, Users};
use context::Context;
pub use context::Options;
pub use http::{HttpConnection, Peer, Socket};
pub use metrics::{BUCKET_MICROS, CallCounts};
pub use monitor::Monitor;
pub use socket::enable_keepalive;
pub use stall::StallTimeout;

/// Limits the kernel memory, and the copying, for a reply that its client does not read.
#[cfg(target_os = "linux")]
const MAX_UNSENT_BYTES: u32 = 512 << 10;
/// The maximum time that shutdown waits for calls in progress.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(20);
/// The maximum time that shutdown waits for its final write, which records the completed intents.
const FINAL_WRITE_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Server {
    listener: TcpListener,
}

impl Server {
    pub fn bind(address: SocketAddr, keepalive_timeout: Duration) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        enable_keepalive(&socket, keepalive_timeout)?;
        #[cfg(target_os = "linux")]
        socket2::SockRef::from(&socket).set_tcp_notsent_lowat(MAX_UNSENT_BYTES)?;
        socket.bind(address)?;
        Ok(Self { listener: socket.listen(8192)? })
    }

    pub fn local_address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until `shutdown` completes, and then waits up to `SHUTDOWN_TIMEOUT` for the calls in progress.
    pub async fn run(
        self,
        catalog: Catalog,
        syncer: Arc<Syncer>,
        options: Options,
        shutdown: impl Future<Output = ()>,
    ) {
        let (shutdown_sender, shutdown_receiver) = watch::channel(false);
        let mut tasks = JoinSet::new();
        background::spawn_tasks(&mut tasks, &catalog, &shutdown_receiver);
        let context = Arc::new(Context::new(catalog.clone(), syncer, options));
        let watcher_context = context.clone();
        tasks.spawn(async move { watcher_context.active_reads.cancel_abandoned_reads().await });
        // Accepting on a worker thread avoids a cross-thread wakeup for each new connection.
        tasks.spawn(accept_connections(self.listener, context, shutdown_receiver));
        shutdown.await;
        tracing::info!("stopping");
        shutdown_sender.send_replace(true);
        if timeout(SHUTDOWN_TIMEOUT, shutdown_sender.closed()).await.is_err() {
            tracing::warn!("some calls did not finish within {SHUTDOWN_TIMEOUT:?}, and were aborted");
        }
        // Ignore a failure: the next server to start recovers the intents.
        let _ =
            timeout(FINAL_WRITE_TIMEOUT, spawn_blocking(move || catalog.intent_manager().record_completions())).await;
    }
}

async fn accept_connections(
    listener: TcpListener,
    context: Arc<Context>,
    mut shutdown_receiver: watch::Receiver<bool>,
) {
    let connection_permits = Arc::new(Semaphore::new(context.options.max_connections as usize));
    for connection_id in 1.. {
        let accept_result = tokio::select! {
            accept_result = listener.accept() => accept_result,
            _ = shutdown_receiver.changed() => return,
        };
        match accept_result {
            Ok((stream, peer)) if context.options.auth.is_allowed(peer.ip()) => {
                let Ok(permit) = connection_permits.clone().try_acquire_owned() else {
                    tracing::warn!(%peer, "rejected a connection: the --max-connections limit is reached");
                    continue;
                };
                let task = connection::serve_connection(
                    context.clone(),
                    stream,
                    peer,
                    connection_id,
                    shutdown_receiver.clone(),
                );
                tokio::spawn(task.map(|()| drop(permit)));
            }
            Ok((_, peer)) => tracing::warn!(%peer, "rejected a connection: its address is not in any --allow network"),
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}
