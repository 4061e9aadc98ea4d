//! Thrift directly over TCP or TLS, with the SASL login and its framing.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use rustls::{ClientConfig, ClientConnection, StreamOwned};

use super::credentials::{build_login_error, read_password, read_secret};
use super::uri::{Address, Login, Options};
use crate::security::sasl::digest::{self, Side};
use crate::security::sasl::{self, FrameCodec, Layer, PlainMessage, Protection, Status, Step, Token};
use crate::security::{generate_nonce, kerberos};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub(super) const LOGIN_TIMEOUT: Duration = Duration::from_secs(60);
/// The timeout for a reply, equal to the socket timeout of Hive's client.
pub(super) const REPLY_TIMEOUT: Duration = Duration::from_secs(600);

trait Stream: Read + Write + Send {}

impl<T: Read + Write + Send> Stream for T {}

enum Framing {
    Unframed,
    /// SASL without a security layer. Each message is sent in a length-prefixed frame.
    Framed,
    Protected(FrameCodec),
}

pub(super) struct SocketTransport {
    stream: BufReader<Box<dyn Stream>>,
    framing: Framing,
}

impl SocketTransport {
    /// Performs the TLS handshake and the login on `socket`, which is connected to `host`.
    pub fn open(
        socket: TcpStream,
        host: &str,
        tls_config: Option<Arc<ClientConfig>>,
        options: &Options,
    ) -> io::Result<Self> {
        let socket_handle = socket.try_clone()?;
        let stream = match tls_config {
            Some(config) => start_tls(socket, host, config)?,
            None => Box::new(socket),
        };
        let mut transport = Self { stream: BufReader::with_capacity(64 << 10, stream), framing: Framing::Unframed };
        transport.framing = transport.log_in(host, options)?;
        socket_handle.set_read_timeout(Some(REPLY_TIMEOUT))?;
        Ok(transport)
    }

    pub fn needs_frames(&self) -> bool {
        matches!(self.framing, Framing::Framed)
    }

    pub fn send_message(&mut self, message: &[u8]) -> io::Result<()> {
        let stream = self.stream.get_mut();
        match &mut self.framing {
            Framing::Unframed | Framing::Framed => stream.write_all(message)?,
            Framing::Protected(frame_codec) => stream.write_all(&frame_codec.encode_frames(message)?)?,
        }
        stream.flush()
    }

    /// Reads from the socket once, and appends the unwrapped bytes to `plaintext`.
    pub fn receive_bytes(&mut self, plaintext: &mut BytesMut) -> io::Result<()> {
        match &mut self.framing {
            Framing::Unframed | Framing::Framed => read_available_bytes(&mut self.stream, plaintext),
            Framing::Protected(frame_codec) => {
                read_available_bytes(&mut self.stream, &mut frame_codec.input_buffer)?;
                Ok(frame_codec.decode_frames(plaintext, i32::MAX as usize)?)
            }
        }
    }

    fn log_in(&mut self, host: &str, options: &Options) -> io::Result<Framing> {
        let min_protection = options.protection.unwrap_or(Protection::Authentication);
        let layer = match &options.login {
            Login::None => return Ok(Framing::Unframed),
            Login::Password { user } => {
                self.send_step(Status::Start, sasl::PLAIN.as_bytes())?;
                self.exchange_step(
                    Status::Complete,
                    &PlainMessage { authorization_id: "", user, password: &read_password(options)? }.encode(),
                )?;
                None
            }
            Login::Kerberos(service) => self.log_in_with_kerberos(service, host, min_protection)?,
            Login::Token(path) => {
                let token = Token::decode(&read_secret(path)?)?;
                self.send_step(Status::Start, sasl::DIGEST_MD5.as_bytes())?;
                let (response, session) = digest::build_response(
                    &self.exchange_step(Status::Ok, &[])?,
                    &token,
                    &generate_nonce(),
                    min_protection,
                )?;
                session.verify_server(&self.exchange_step(Status::Ok, response.as_bytes())?)?;
                session.build_layer(Side::Client)
            }
            Login::Jwt(_) => return Err(build_login_error("a JWT requires HTTP: start the URI with https://")),
        };
        Ok(layer.map_or(Framing::Framed, |layer| Framing::Protected(FrameCodec::new(layer, BytesMut::new()))))
    }

    fn log_in_with_kerberos(
        &mut self,
        service: &str,
        host: &str,
        min_protection: Protection,
    ) -> io::Result<Option<Box<dyn Layer>>> {
        let is_principal = service.contains('/');
        let server =
            if is_principal { service.replace("_HOST", &host.to_lowercase()) } else { format!("{service}@{host}") };
        let mut context = kerberos::Context::new_initiator(&server)?;
        let mut token = context.process_token(&[])?;
        self.send_step(Status::Start, sasl::GSSAPI.as_bytes())?;
        while !context.is_established() {
            token = context.process_token(&self.exchange_step(Status::Ok, &token)?)?;
        }
        let (level, selection) =
            kerberos::select_protection(&mut context, &self.exchange_step(Status::Ok, &token)?, min_protection)?;
        self.exchange_step(Status::Complete, &selection)?;
        Ok(kerberos::build_layer(context, level))
    }

    fn send_step(&mut self, status: Status, payload: &[u8]) -> io::Result<()> {
        self.stream.get_mut().write_all(&Step::encode(status, payload))?;
        self.stream.get_mut().flush()
    }

    fn exchange_step(&mut self, status: Status, payload: &[u8]) -> io::Result<BytesMut> {
        let describe_disconnect = |cause| {
            build_login_error(format!(
                "{cause}; the server may not support this authentication method, or may require TLS"
            ))
        };
        self.send_step(status, payload).map_err(describe_disconnect)?;
        let mut input_buffer = BytesMut::new();
        loop {
            match Step::decode_next(&mut input_buffer)? {
                Some(Step { status: Status::Ok | Status::Complete, payload }) => return Ok(payload),
                Some(Step { payload, .. }) => return Err(build_login_error(String::from_utf8_lossy(&payload))),
                None => read_available_bytes(&mut self.stream, &mut input_buffer).map_err(describe_disconnect)?,
            }
        }
    }
}

pub(super) fn connect(address: &Address) -> io::Result<TcpStream> {
    let mut result = Err(io::Error::other(format!("the host name {} resolves to no address", address.host)));
    for address in (address.host, address.port).to_socket_addrs()? {
        result = result.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
    }
    let socket = result?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(LOGIN_TIMEOUT))?;
    socket.set_write_timeout(Some(REPLY_TIMEOUT))?;
    Ok(socket)
}

fn start_tls(mut socket: TcpStream, host: &str, config: Arc<ClientConfig>) -> io::Result<Box<dyn Stream>> {
    let name = host.to_owned().try_into().map_err(io::Error::other)?;
    let mut tls_connection = ClientConnection::new(config, name).map_err(io::Error::other)?;
    tls_connection.complete_io(&mut socket).map_err(|cause| io::Error::other(format!("TLS failed: {cause}")))?;
    Ok(Box::new(StreamOwned::new(tls_connection, socket)))
}

fn read_available_bytes(stream: &mut impl BufRead, buffer: &mut BytesMut) -> io::Result<()> {
    let byte_count = match stream.fill_buf() {
        Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error),
        Ok([]) | Err(_) => {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the server closed the connection"));
        }
        Ok(bytes) => {
            buffer.extend_from_slice(bytes);
            bytes.len()
        }
    };
    stream.consume(byte_count);
    Ok(())
}
