//! A client's byte stream, with optional TLS and SASL security layers. With neither layer, no bytes are copied.

use std::io;

use bytes::BytesMut;
use rustls::pki_types::CertificateDer;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::task::block_in_place;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::http::Socket;
use super::socket::ClientSocket;
use super::stall::StallTimeout;
use crate::security::sasl::{FrameCodec, Layer};
use crate::wire::MAX_MESSAGE_BYTES;

/// The minimum buffer size at which SASL unwrapping runs in `block_in_place`, so that it does not delay other
/// connections.
const INLINE_UNWRAP_LIMIT_BYTES: usize = 256 << 10;
const TLS_HANDSHAKE: u8 = 0x16;

enum Stream {
    Plain(ClientSocket),
    Tls(Box<TlsStream<ClientSocket>>),
}

pub(super) struct Channel {
    stream: Stream,
    frame_codec: Option<Box<FrameCodec>>,
    stall_timeout: StallTimeout,
}

impl Channel {
    /// Returns `None` if the client disconnects before the TLS handshake, as health checks do.
    pub async fn open(
        stream: ClientSocket,
        tls: Option<&TlsAcceptor>,
        stall_timeout: StallTimeout,
    ) -> io::Result<Option<Self>> {
        stream.disable_nagle()?;
        let stream = match tls {
            None => Stream::Plain(stream),
            Some(tls) => match stream.peek_byte().await? {
                None => return Ok(None),
                Some(TLS_HANDSHAKE) => Stream::Tls(Box::pin(tls.accept(stream)).await?.into()),
                Some(_) => {
                    let cause = "the client did not start a TLS handshake: set hive.metastore.use.SSL";
                    return Err(io::Error::other(cause));
                }
            },
        };
        Ok(Some(Self { stream, frame_codec: None, stall_timeout }))
    }

    /// The client's certificate, which TLS has verified.
    pub fn certificate(&self) -> Option<&CertificateDer<'static>> {
        match &self.stream {
            Stream::Plain(_) => None,
            Stream::Tls(stream) => stream.get_ref().1.peer_certificates()?.first(),
        }
    }

    /// Returns the underlying TCP or TLS stream. The connection must not use SASL.
    pub fn into_socket(self) -> Box<dyn Socket> {
        match self.stream {
            Stream::Plain(stream) => Box::new(stream),
            Stream::Tls(stream) => stream,
        }
    }

    /// Applies the security `layer` to all subsequent I/O, and to the bytes already in `input_buffer`.
    pub fn set_security_layer(&mut self, layer: Box<dyn Layer>, input_buffer: &mut BytesMut) -> io::Result<()> {
        Ok(self
            .frame_codec
            .insert(Box::new(FrameCodec::new(layer, input_buffer.split())))
            .decode_frames(input_buffer, MAX_MESSAGE_BYTES)?)
    }

    /// The number of buffered bytes that belong to an incomplete SASL frame.
    pub fn buffered_byte_count(&self) -> usize {
        self.frame_codec.as_ref().map_or(0, |frame_codec| frame_codec.input_buffer.len())
    }

    /// Waits until data may be available, so that an idle connection needs no read buffer.
    pub async fn wait_until_readable(&mut self) -> io::Result<()> {
        match &self.stream {
            Stream::Plain(stream) => stream.wait_until_readable().await,
            // The TLS layer may have buffered bytes even if the socket is not readable.
            Stream::Tls(_) => Ok(()),
        }
    }

    /// Reads from the socket once into `plaintext`, and returns false at end of stream. With a SASL layer, only
    /// complete frames are appended.
    pub async fn read(&mut self, plaintext: &mut BytesMut) -> io::Result<bool> {
        self.stream.read_plaintext(self.frame_codec.as_deref_mut(), plaintext).await
    }

    /// Reads more of a partially received message. Fails at end of stream, or after `stall_timeout`.
    pub async fn read_more(&mut self, plaintext: &mut BytesMut) -> io::Result<()> {
        let read_future = self.stream.read_plaintext(self.frame_codec.as_deref_mut(), plaintext);
        match self.stall_timeout.run_operation(read_future).await {
            Some(is_open) => {
                is_open?.then_some(()).ok_or_else(|| io::Error::other("the client disconnected in mid-message"))
            }
            None => Err(io::Error::other("timed out under --stall-timeout while receiving a message")),
        }
    }

    pub async fn write(&mut self, plaintext: &[u8]) -> io::Result<()> {
        let frames = self.frame_codec.as_mut().map(|frame_codec| frame_codec.encode_frames(plaintext)).transpose()?;
        let result = self.stall_timeout.run_operation(self.stream.write(frames.as_deref().unwrap_or(plaintext))).await;
        result.ok_or_else(|| io::Error::other("timed out under --stall-timeout while sending a reply"))?
    }
}

impl Stream {
    async fn read_plaintext(
        &mut self,
        frame_codec: Option<&mut FrameCodec>,
        plaintext: &mut BytesMut,
    ) -> io::Result<bool> {
        let Some(frame_codec) = frame_codec else { return self.read(plaintext).await };
        let is_open = self.read(&mut frame_codec.input_buffer).await?;
        match frame_codec.input_buffer.len() {
            ..INLINE_UNWRAP_LIMIT_BYTES => frame_codec.decode_frames(plaintext, MAX_MESSAGE_BYTES)?,
            _ => block_in_place(|| frame_codec.decode_frames(plaintext, MAX_MESSAGE_BYTES))?,
        }
        Ok(is_open)
    }

    async fn read(&mut self, buffer: &mut BytesMut) -> io::Result<bool> {
        if buffer.len() == buffer.capacity() {
            buffer.reserve(4 << 10);
        }
        let read_result = match self {
            Self::Plain(stream) => stream.read_buf(buffer).await,
            Self::Tls(stream) => stream.read_buf(buffer).await,
        };
        match read_result {
            // Many clients close the socket without a TLS close_notify. The decoder detects a truncated message.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
            result => Ok(result? > 0),
        }
    }

    async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Plain(stream) => stream.write_all(bytes).await,
            Self::Tls(stream) => {
                stream.write_all(bytes).await?;
                stream.flush().await
            }
        }
    }
}
