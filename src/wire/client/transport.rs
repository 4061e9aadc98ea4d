//! Connects to a server, with the transport that the URI's scheme selects.

use std::io;
use std::net::SocketAddr;

use bytes::BytesMut;

use super::credentials::{build_authorization, build_login_error, load_tls_config};
use super::http::HttpTransport;
use super::socket::{SocketTransport, connect};
use super::uri::{Address, Login, Options};

enum Protocol {
    Socket(SocketTransport),
    Http(Box<HttpTransport>),
}

pub(super) struct Transport {
    protocol: Protocol,
    pub local_address: SocketAddr,
}

impl Transport {
    /// Connects to `address` and authenticates. If authentication fails, the error wraps an `AuthError`.
    pub fn open(address: &Address, options: &Options) -> io::Result<Self> {
        let socket = connect(address)?;
        let (is_tls, local_address) = (address.is_tls || options.tls, socket.local_addr()?);
        let sends_secret = matches!(options.login, Login::Password { .. } | Login::Jwt(_));
        if sends_secret && !is_tls && !options.cleartext && !socket.peer_addr()?.ip().to_canonical().is_loopback() {
            let cause = "the password or JWT would be sent unencrypted: add `tls` to the URI's options, or `cleartext`";
            return Err(build_login_error(cause));
        }
        let tls_config = is_tls.then(|| load_tls_config(options)).transpose()?;
        let protocol = match address.http_path {
            Some(path) => {
                let (connector, authorization) = (tls_config.map(Into::into), build_authorization(options)?);
                Protocol::Http(Box::new(HttpTransport::open(socket, address, path, connector, authorization)?))
            }
            None => Protocol::Socket(SocketTransport::open(socket, address.host, tls_config, options)?),
        };
        Ok(Self { protocol, local_address })
    }

    pub fn needs_frames(&self) -> bool {
        matches!(&self.protocol, Protocol::Socket(socket) if socket.needs_frames())
    }

    pub fn send_message(&mut self, message: &[u8]) -> io::Result<()> {
        match &mut self.protocol {
            Protocol::Socket(socket) => socket.send_message(message),
            Protocol::Http(http) => http.send_message(message),
        }
    }

    /// Appends the next bytes of a reply to `buffer`.
    pub fn receive_bytes(&mut self, buffer: &mut BytesMut) -> io::Result<()> {
        match &mut self.protocol {
            Protocol::Socket(socket) => socket.receive_bytes(buffer),
            Protocol::Http(http) => http.take_reply(buffer),
        }
    }
}
