//! A relay between a server and PostgreSQL that can withhold PostgreSQL's replies.
//!
//! The relay has no thread: bytes move only during `poll`, so the caller knows exactly what the server has received.

use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};

pub struct Relay {
    /// The store's URL, with the relay's address.
    pub url: String,
    postgres_address: String,
    listener: TcpListener,
    connections: Vec<Connection>,
    /// The number of named statements that the server has prepared.
    pub prepare_count: usize,
}

struct Connection {
    server: Socket,
    postgres: Socket,
    withheld_replies: Vec<u8>,
    has_startup_message: bool,
    /// The number of `Query` and `Sync` messages. PostgreSQL answers each with one `ReadyForQuery`.
    request_count: usize,
    /// The number of `ReadyForQuery` messages, including the message that ends the login.
    ready_count: usize,
}

struct Socket {
    stream: TcpStream,
    /// Received bytes that are not yet a complete message.
    input: Vec<u8>,
    output: Vec<u8>,
    is_closed: bool,
}

impl Relay {
    /// Listens on a free port, for connections to the database at `store_url`.
    pub fn bind(store_url: &str) -> Self {
        let authority = store_url.split('/').nth(2).unwrap();
        let address = authority.rsplit('@').next().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let relay_authority = format!("{}{}", authority.strip_suffix(address).unwrap(), listener.local_addr().unwrap());
        let url = format!("{}&sslmode=disable", store_url.replacen(authority, &relay_authority, 1));
        let postgres_address = if address.contains(':') { address.into() } else { format!("{address}:5432") };
        Self { url, postgres_address, listener, connections: Vec::new(), prepare_count: 0 }
    }

    /// Forwards requests and released replies, and withholds new replies. Returns whether there was any I/O.
    pub fn poll(&mut self) -> bool {
        let mut has_io = false;
        while let Ok((stream, _)) = self.listener.accept() {
            self.connections.push(Connection::new(stream, TcpStream::connect(&self.postgres_address).unwrap()));
            has_io = true;
        }
        for connection in &mut self.connections {
            has_io |= connection.server.transfer_bytes();
            self.prepare_count += connection.forward_requests();
            has_io |= connection.postgres.transfer_bytes();
            connection.withhold_replies();
        }
        self.connections.retain(|connection| !connection.server.is_closed && !connection.postgres.is_closed);
        has_io
    }

    pub fn has_withheld_replies(&self) -> bool {
        self.connections.iter().any(|connection| !connection.withheld_replies.is_empty())
    }

    /// Returns whether PostgreSQL has yet to answer a request. Login messages are not counted.
    pub fn has_pending_requests(&self) -> bool {
        self.connections.iter().any(|connection| connection.request_count > connection.ready_count.saturating_sub(1))
    }

    pub fn release_replies(&mut self) {
        for connection in &mut self.connections {
            connection.server.output.append(&mut connection.withheld_replies);
            connection.server.transfer_bytes();
        }
    }
}

impl Connection {
    fn new(server: TcpStream, postgres: TcpStream) -> Self {
        Self {
            server: Socket::new(server),
            postgres: Socket::new(postgres),
            withheld_replies: Vec::new(),
            has_startup_message: false,
            request_count: 0,
            ready_count: 0,
        }
    }

    /// Forwards the server's complete messages, and returns the number of named statements that they prepare.
    fn forward_requests(&mut self) -> usize {
        let mut prepare_count = 0;
        // Only the startup message has no type byte.
        while let Some(message) = self.server.take_message(self.has_startup_message.into()) {
            match message[..] {
                _ if !self.has_startup_message => self.has_startup_message = true,
                [b'Q' | b'S', ..] => self.request_count += 1,
                [b'P', _, _, _, _, 1..=u8::MAX, ..] => prepare_count += 1,
                _ => {}
            }
            self.postgres.output.extend(message);
        }
        prepare_count
    }

    fn withhold_replies(&mut self) {
        while let Some(message) = self.postgres.take_message(1) {
            self.ready_count += usize::from(message[0] == b'Z');
            self.withheld_replies.extend(message);
        }
    }
}

impl Socket {
    fn new(stream: TcpStream) -> Self {
        stream.set_nonblocking(true).unwrap();
        stream.set_nodelay(true).unwrap();
        Self { stream, input: Vec::new(), output: Vec::new(), is_closed: false }
    }

    /// Writes and reads without blocking. Returns whether any byte was transferred.
    fn transfer_bytes(&mut self) -> bool {
        let written_count = if self.output.is_empty() { 0 } else { self.stream.write(&self.output).unwrap_or(0) };
        self.output.drain(..written_count);
        let old_length = self.input.len();
        let result = self.stream.read_to_end(&mut self.input);
        self.is_closed = !result.is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        written_count > 0 || self.input.len() > old_length
    }

    /// Removes and returns the first message if it is complete. The message's length field is at `length_offset`.
    fn take_message(&mut self, length_offset: usize) -> Option<Vec<u8>> {
        let size = length_offset + u32::from_be_bytes(*self.input.get(length_offset..)?.first_chunk()?) as usize;
        let message = self.input.get(..size)?.to_vec();
        self.input.drain(..size);
        Some(message)
    }
}
