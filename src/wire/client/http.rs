//! Thrift over HTTP for the blocking client: hyper, on a single-threaded runtime that runs only during a call.
//!
//! All calls use one connection, which is never reopened: the server ties locks and settings to a connection.

use std::io;
use std::net::TcpStream;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST, HeaderValue};
use hyper::{HeaderMap, Method, Request, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::runtime::{self, Runtime};
use tokio_rustls::TlsConnector;

use super::socket::{LOGIN_TIMEOUT, REPLY_TIMEOUT};
use super::uri::Address;
use crate::security::sasl::AuthError;

/// The maximum number of characters of an error response that are quoted in the error message.
const MAX_ERROR_CHARS: usize = 300;

pub(super) struct HttpTransport {
    sender: SendRequest<Full<Bytes>>,
    path: Uri,
    headers: HeaderMap,
    /// The body of the last response, until it is taken.
    reply: BytesMut,
    runtime: Runtime,
}

impl HttpTransport {
    /// Starts an HTTP connection on `socket`. `authorization` is the value of each request's `Authorization` header.
    pub fn open(
        socket: TcpStream,
        address: &Address,
        path: &str,
        tls_connector: Option<TlsConnector>,
        authorization: Option<String>,
    ) -> io::Result<Self> {
        let (path, headers) = (path.parse().map_err(io::Error::other)?, build_headers(address, authorization)?);
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        socket.set_nonblocking(true)?;
        let sender = runtime.block_on(async {
            let socket = tokio::net::TcpStream::from_std(socket)?;
            let Some(tls_connector) = tls_connector else { return spawn_connection(socket).await };
            let server_name = address.host.to_owned().try_into().map_err(io::Error::other)?;
            let stream = run_with_timeout(LOGIN_TIMEOUT, tls_connector.connect(server_name, socket)).await?;
            spawn_connection(stream.map_err(|cause| io::Error::other(format!("TLS failed: {cause}")))?).await
        })?;
        Ok(Self { sender, path, headers, reply: BytesMut::new(), runtime })
    }

    /// Posts `message` and reads the whole response. Status 401 or 403 results in an `AuthError`.
    pub fn send_message(&mut self, message: &[u8]) -> io::Result<()> {
        let mut request = Request::new(Full::new(Bytes::copy_from_slice(message)));
        *request.method_mut() = Method::POST;
        *request.uri_mut() = self.path.clone();
        *request.headers_mut() = self.headers.clone();
        let (status, body) = self.runtime.block_on(send_request(&mut self.sender, request))?;
        if status == StatusCode::OK {
            self.reply = body;
            return Ok(());
        }
        let text = String::from_utf8_lossy(&body).chars().take(MAX_ERROR_CHARS).collect();
        match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(AuthError(text).into()),
            _ => Err(io::Error::other(format!("HTTP status {}: {text}", status.as_u16()))),
        }
    }

    /// Moves the body of the last response to the end of `buffer`.
    pub fn take_reply(&mut self, buffer: &mut BytesMut) -> io::Result<()> {
        if self.reply.is_empty() {
            return Err(io::Error::new(
                io::ErrorKind::UnexpectedEof,
                "the HTTP response is not a complete Thrift reply",
            ));
        }
        buffer.unsplit(std::mem::take(&mut self.reply));
        Ok(())
    }
}

fn build_headers(Address { host, port, .. }: &Address, authorization: Option<String>) -> io::Result<HeaderMap> {
    let authority = if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
    let mut headers = HeaderMap::new();
    headers.insert(HOST, authority.try_into().map_err(io::Error::other)?);
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-thrift"));
    if let Some(authorization) = authorization {
        let mut value = HeaderValue::try_from(authorization)
            .map_err(|_| AuthError("the credentials contain a character that is invalid in an HTTP header".into()))?;
        value.set_sensitive(true);
        headers.insert(AUTHORIZATION, value);
    }
    Ok(headers)
}

async fn spawn_connection(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> io::Result<SendRequest<Full<Bytes>>> {
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await.map_err(convert_error)?;
    // The task's result is ignored, because the request in progress reports any connection error.
    tokio::spawn(connection);
    Ok(sender)
}

async fn send_request(
    sender: &mut SendRequest<Full<Bytes>>,
    request: Request<Full<Bytes>>,
) -> io::Result<(StatusCode, BytesMut)> {
    let response_future = async {
        sender.ready().await?;
        sender.send_request(request).await
    };
    let mut response = run_with_timeout(REPLY_TIMEOUT, response_future).await?.map_err(convert_error)?;
    let mut body = BytesMut::new();
    while let Some(frame) = run_with_timeout(REPLY_TIMEOUT, response.frame()).await? {
        if let Some(data) = frame.map_err(convert_error)?.data_ref() {
            body.extend_from_slice(data);
        }
    }
    Ok((response.status(), body))
}

async fn run_with_timeout<T>(timeout: Duration, future: impl Future<Output = T>) -> io::Result<T> {
    let result = tokio::time::timeout(timeout, future).await;
    result.map_err(|_| io::Error::new(io::ErrorKind::TimedOut, format!("no response within {timeout:?}")))
}

/// Converts `error` to an `io::Error`, appending its source, which hyper's message omits.
fn convert_error(error: hyper::Error) -> io::Error {
    match std::error::Error::source(&error) {
        Some(source) => io::Error::other(format!("{error}: {source}")),
        None => io::Error::other(error),
    }
}
