//! Accepts HTTP connections, with TLS if the Thrift port uses it, subject to a connection limit and timeouts.

use std::future::pending;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::http::Extensions;
use bytes::Bytes;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::server::{HttpConnection, Options, Peer, Socket, StallTimeout};

/// The maximum number of open HTTP connections. Additional clients wait in the listen backlog.
const MAX_CONNECTIONS: usize = 1024;

pub(super) async fn accept_connections(listener: TcpListener, router: Router, options: Options) {
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((_, peer)) if !options.auth.is_allowed(peer.ip()) => {
                tracing::warn!(%peer, "rejected an HTTP connection: its address is not in any --allow network");
            }
            Ok((stream, address)) => {
                drop(connections.spawn(serve_connection(stream, address, router.clone(), options.clone())))
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection for the pages: {error}");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn serve_connection(stream: TcpStream, address: SocketAddr, router: Router, options: Options) -> io::Result<()> {
    let stall_timeout = options.stall_timeout;
    let (socket, certificate): (Box<dyn Socket>, _) = match options.auth.tls() {
        Some(tls_acceptor) => {
            let stream = timeout(stall_timeout, tls_acceptor.accept(stream)).await??;
            let certificate = stream.get_ref().1.peer_certificates().and_then(<[_]>::first).cloned();
            (Box::new(stream), certificate)
        }
        None => (Box::new(stream), None),
    };
    let (peer, idle_timeout) = (Peer { address, certificate }, Some(stall_timeout));
    let stall_timeout = StallTimeout::new(stall_timeout);
    let connection = HttpConnection { socket, prefix: Bytes::new(), peer, stall_timeout, idle_timeout };
    connection.serve(router, Extensions::new(), pending()).await
}
