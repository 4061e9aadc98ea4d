//! Serves one HTTP/1.1 connection with hyper, for both the client port and the web UI port.

use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::Extensions;
use bytes::Bytes;
use futures::FutureExt;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::CertificateDer;
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use super::stream::{Socket, TimeoutStream};
use crate::security::sasl::MAX_LOGIN_BYTES;
use crate::server::stall::StallTimeout;

/// The maximum time spent discarding unread input before the socket is closed.
const LINGER_TIMEOUT: Duration = Duration::from_secs(2);

/// The address and certificate of a connection's client. Added to every request as an extension.
#[derive(Clone)]
pub struct Peer {
    pub address: SocketAddr,
    /// The client certificate, which TLS has verified.
    pub certificate: Option<CertificateDer<'static>>,
}

pub struct HttpConnection {
    pub socket: Box<dyn Socket>,
    /// The bytes that protocol detection has already read from `socket`.
    pub prefix: Bytes,
    pub peer: Peer,
    /// The timeout for receiving a request's headers, from their first byte, and for a write that makes no progress.
    pub stall_timeout: StallTimeout,
    /// The timeout for waiting for the next request.
    pub idle_timeout: Option<Duration>,
}

impl HttpConnection {
    /// Passes each request to `router`, with `extensions` added. When `shutdown` completes, the request in progress is
    /// finished and the connection is closed.
    pub async fn serve(
        self,
        router: Router,
        mut extensions: Extensions,
        shutdown: impl Future<Output = ()>,
    ) -> io::Result<()> {
        let mut stream = TimeoutStream::new(self.socket, self.prefix, self.stall_timeout);
        let (router, header_timer) = (TowerToHyperService::new(router), stream.get_header_timer());
        extensions.insert(self.peer);
        let service = service_fn(move |mut request: Request<_>| {
            request.extensions_mut().extend(extensions.clone());
            let header_timer = header_timer.clone();
            header_timer.suspend();
            router.call(request).inspect(move |_| header_timer.reset())
        });
        let mut builder = http1::Builder::new();
        // hyper's header timeout includes the idle time before a request, so it serves as the idle timeout.
        builder.timer(TokioTimer::new()).header_read_timeout(self.idle_timeout);
        builder.half_close(true).max_header_size(MAX_LOGIN_BYTES).max_buf_size(MAX_LOGIN_BYTES);
        let result = {
            let mut connection = pin!(builder.serve_connection(TokioIo::new(&mut stream), service));
            tokio::select! {
                result = &mut connection => result,
                () = shutdown => {
                    connection.as_mut().graceful_shutdown();
                    return connection.await.map_err(convert_error);
                }
            }
        };
        // Closing a socket with unread input resets the connection, and the client could lose the last response.
        if result.as_ref().err().is_none_or(hyper::Error::is_parse) {
            let mut unread_input = stream.take(MAX_LOGIN_BYTES as u64);
            let _ = timeout(LINGER_TIMEOUT, tokio::io::copy(&mut unread_input, &mut tokio::io::sink())).await;
        }
        result.map_err(convert_error)
    }
}

fn convert_error(error: hyper::Error) -> io::Error {
    match error.source().and_then(|source| source.downcast_ref::<io::Error>()) {
        Some(source) => io::Error::new(source.kind(), source.to_string()),
        None if error.is_parse_too_large() => io::Error::other(format!(
            "the HTTP headers are longer than {MAX_LOGIN_BYTES} bytes, or exceed the header count limit"
        )),
        None => io::Error::other(format!("invalid HTTP: {error}")),
    }
}
