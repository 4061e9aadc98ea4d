//! Serves a connection of the client port: detects the protocol, authenticates, and runs Thrift calls sequentially.
//!
//! A connection that starts with an HTTP request is passed to the `http` module.

use std::io::{self, Read};
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use tokio::net::TcpStream;
use tokio::sync::{Mutex, watch};
use tokio::task::{block_in_place, yield_now};
use tokio::time::{Instant, timeout_at};

use super::budget::{Budget, Reservation};
use super::channel::Channel;
use super::context::Context;
use super::http::{self, HttpConnection, Peer};
use super::session::Session;
use super::socket::ClientSocket;
use super::thrift::{REPLY_CHUNK_BYTES, ROUTES, Reply, run_call};
use crate::security::sasl::{MAX_LOGIN_BYTES, Step};
use crate::wire::{EncodedMessage, Message, MessageDecoder};

/// The number of calls from an unauthenticated client that get an error reply. Hive's client ignores the first reply.
const MAX_REJECTED_CALLS: usize = 8;

struct Connection<'a> {
    context: &'a Context,
    channel: Channel,
    decoder: MessageDecoder,
    shutdown_receiver: watch::Receiver<bool>,
}

pub(super) async fn serve_connection(
    context: Arc<Context>,
    stream: TcpStream,
    peer: SocketAddr,
    connection_id: i64,
    shutdown_receiver: watch::Receiver<bool>,
) {
    let is_local =
        peer.ip().to_canonical().is_loopback() || stream.local_addr().is_ok_and(|local| local.ip() == peer.ip());
    let stream = ClientSocket::new(stream);
    let mut session = Session::new(context.clone(), peer, is_local, connection_id, stream.create_watcher());
    match serve_thrift(&context, stream, &mut session, shutdown_receiver.clone()).await {
        Ok(Some(connection)) => Box::pin(serve_http(connection, session, shutdown_receiver.clone())).await,
        result => close_session(&mut session, result.map(drop)).await,
    }
}

async fn serve_http(connection: Box<HttpConnection>, session: Session, shutdown_receiver: watch::Receiver<bool>) {
    let session = Arc::new(Mutex::new(session));
    let result = http::serve_client(*connection, session.clone(), shutdown_receiver).await;
    close_session(&mut *session.lock().await, result).await;
}

/// Logs the error in `result`, if any, and schedules the expiry of the locks of `session`.
async fn close_session(session: &mut Session, result: io::Result<()>) {
    let peer = session.peer;
    match result {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            tracing::warn!(%peer, "authentication failed: {error}")
        }
        Err(error) if error.kind() != io::ErrorKind::ConnectionReset => {
            tracing::warn!(%peer, "closed a connection: {error}")
        }
        _ => {}
    }
    if session.has_requested_locks {
        let _permit = session.context.disconnect_permits.acquire().await;
        if let Err(error) = block_in_place(|| session.catalog.lock_manager().disconnect()) {
            tracing::error!(%peer, "cannot schedule the expiry of a closed connection's locks: {error}");
        }
    }
}

/// Serves Thrift calls until the connection ends. If the client sends HTTP instead, returns an `HttpConnection`.
async fn serve_thrift(
    context: &Context,
    stream: ClientSocket,
    session: &mut Session,
    shutdown_receiver: watch::Receiver<bool>,
) -> io::Result<Option<Box<HttpConnection>>> {
    let (auth, deadline) = (&context.options.auth, Instant::now() + context.options.stall_timeout);
    // Every step except `wait_for_call` is boxed, which keeps the future of an idle connection small.
    let channel_future =
        Box::pin(run_login_step(deadline, Channel::open(stream, auth.tls(), context.stall_timeout.clone())));
    let Some(channel) = channel_future.await? else { return Ok(None) };
    let mut connection = Connection { context, channel, decoder: MessageDecoder::default(), shutdown_receiver };
    let has_input = match auth.requires_login() {
        true => Box::pin(run_login_step(deadline, connection.wait_for_call())).await?,
        false => connection.wait_for_call().await?,
    };
    if !has_input {
        return Ok(None);
    }
    if http::is_request_start(connection.decoder.buffered_bytes()) {
        return Ok(Some(Box::new(connection.into_http(session.peer))));
    }
    if auth.requires_login() {
        Box::pin(run_login_step(deadline, connection.log_in(session))).await?;
    }
    while connection.wait_for_call().await? && Box::pin(connection.serve_call(session)).await? {}
    Ok(None)
}

/// Fails if `step` has not finished by `deadline`, even while the client keeps sending.
async fn run_login_step<T>(deadline: Instant, step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout_at(deadline, step)
        .await
        .map_err(|_| io::Error::other("the login did not complete within --stall-timeout"))?
}

impl Connection<'_> {
    fn into_http(self, address: SocketAddr) -> HttpConnection {
        HttpConnection {
            peer: Peer { address, certificate: self.channel.certificate().cloned() },
            prefix: Bytes::copy_from_slice(self.decoder.buffered_bytes()),
            socket: self.channel.into_socket(),
            stall_timeout: self.context.stall_timeout.clone(),
            idle_timeout: None,
        }
    }

    /// Authenticates the client by SASL if it starts a handshake, and otherwise by its certificate.
    async fn log_in(&mut self, session: &mut Session) -> io::Result<()> {
        let auth = &self.context.options.auth;
        while self.decoder.buffered_bytes().len() < Step::HANDSHAKE_PREFIX.len() {
            self.channel.read_more(self.decoder.reserve_buffer()).await?;
        }
        let result = if self.decoder.buffered_bytes().starts_with(&Step::HANDSHAKE_PREFIX) {
            Ok(auth
                .authenticate_sasl(
                    &mut self.channel,
                    self.decoder.reserve_buffer(),
                    &session.catalog,
                    &self.context.admission,
                    session.peer.ip(),
                )
                .await?)
        } else {
            self.channel.certificate().map_or_else(
                || Err(auth.build_login_required_error()),
                |certificate| auth.authenticate_certificate(certificate),
            )
        };
        let error = match result {
            Ok(identity) => {
                session.log_in(identity);
                return Ok(());
            }
            Err(error) => error,
        };
        self.decoder.set_limit(MAX_LOGIN_BYTES);
        // Unauthenticated clients do not use the shared memory budget.
        let login_budget = Budget::new(MAX_LOGIN_BYTES);
        for _ in 0..MAX_REJECTED_CALLS {
            let Some(message) = self.receive_message(&mut login_budget.reserve(0)).await? else { break };
            if let Some(reply) = ROUTES.reject_call(&message, &error.0)? {
                self.send_reply(reply).await?;
            }
        }
        Err(error.into())
    }

    /// Serves the next call. Returns false if the client has disconnected or the server is stopping.
    async fn serve_call(&mut self, session: &mut Session) -> io::Result<bool> {
        let mut reservation = self.context.budget.reserve(0);
        let Some(message) = self.receive_message(&mut reservation).await? else { return Ok(false) };
        if !message.is_call() {
            return Err(io::Error::other("the client sent a reply, not a call"));
        }
        if let Some(Reply { message, reservation: _reservation }) =
            run_call(self.context, session, message, reservation).await?
        {
            self.send_reply(message).await?;
        }
        Ok(true)
    }

    /// Waits for the first bytes of a call, with no timeout and no buffer allocated. Returns false if the client has
    /// disconnected or the server is stopping.
    async fn wait_for_call(&mut self) -> io::Result<bool> {
        if !self.decoder.is_empty() || self.channel.buffered_byte_count() > 0 {
            return Ok(true);
        }
        let read_future = async {
            self.channel.wait_until_readable().await?;
            self.channel.read(self.decoder.reserve_buffer()).await
        };
        tokio::select! {
            biased;
            _ = self.shutdown_receiver.changed() => Ok(false),
            is_open = read_future => is_open,
        }
    }

    /// Returns the next message, or `None` if the client has disconnected or the server is stopping.
    async fn receive_message(&mut self, reservation: &mut Reservation<&Budget>) -> io::Result<Option<Message>> {
        if !self.wait_for_call().await? {
            return Ok(None);
        }
        loop {
            if let Some(message) = self.decoder.take_message().map_err(io::Error::other)? {
                return Ok(Some(message));
            }
            self.read_more(reservation).await?;
        }
    }

    async fn read_more(&mut self, reservation: &mut Reservation<&Budget>) -> io::Result<()> {
        self.channel.read_more(self.decoder.reserve_buffer()).await?;
        reservation.grow_to(self.decoder.buffered_bytes().len() + self.channel.buffered_byte_count())?;
        yield_now().await;
        Ok(())
    }

    async fn send_reply(&mut self, reply: EncodedMessage) -> io::Result<()> {
        let mut remaining_bytes = reply.size();
        let (mut reader, mut buffer) = (reply.into_reader()?, vec![0; remaining_bytes.min(REPLY_CHUNK_BYTES)]);
        loop {
            let chunk = &mut buffer[..remaining_bytes.min(REPLY_CHUNK_BYTES)];
            reader.read_exact(chunk)?;
            self.channel.write(chunk).await?;
            remaining_bytes -= chunk.len();
            if remaining_bytes == 0 {
                return Ok(());
            }
            self.context.chunk_throttle.wait_in_queue().await;
        }
    }
}
