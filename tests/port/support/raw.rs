//! Raw socket helpers, for input that `Client` cannot send, and for HTTP requests.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use skep::wire::{Call, EncodedMessage, Format, Message, MessageDecoder};

use super::Server;

/// Opens a connection to the Thrift port, and sends nothing.
pub fn connect(server: &Server) -> TcpStream {
    let stream = TcpStream::connect(server.address()).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    stream.set_nodelay(true).unwrap();
    stream
}

pub fn encode_call(call: &impl Call) -> Vec<u8> {
    let mut bytes = Vec::new();
    EncodedMessage::from_call(call, 1, Format::default())
        .unwrap()
        .into_reader()
        .unwrap()
        .read_to_end(&mut bytes)
        .unwrap();
    bytes
}

/// Encodes a binary-protocol call of `method`, with `body` as the encoded arguments.
pub fn build_raw_call(method: &str, body: &[u8]) -> Vec<u8> {
    [&[0x80, 1, 0, 1, 0, 0, 0, method.len() as u8], method.as_bytes(), &[0, 0, 0, 1], body].concat()
}

pub fn read_reply(stream: &mut TcpStream, decoder: &mut MessageDecoder) -> Message {
    let mut buffer = vec![0; 1 << 16];
    loop {
        if let Some(message) = decoder.take_message().unwrap() {
            return message;
        }
        let byte_count = stream.read(&mut buffer).unwrap();
        assert!(byte_count > 0, "the server closed the connection");
        decoder.reserve_buffer().extend_from_slice(&buffer[..byte_count]);
    }
}

/// Reads the reply to a call of `C`, and returns its output. Panics if the call failed.
pub fn read_output<C: Call>(stream: &mut TcpStream) -> C::Output {
    let reply = read_reply(stream, &mut MessageDecoder::default());
    reply.decode_reply::<C>().unwrap().unwrap_or_else(|failure| panic!("{} failed: {failure}", C::METHOD.name))
}

/// Returns whether a read from `stream` would return without blocking.
pub fn is_readable(stream: &TcpStream) -> bool {
    stream.set_nonblocking(true).unwrap();
    let result = stream.peek(&mut [0]);
    stream.set_nonblocking(false).unwrap();
    !result.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
}

/// Sends a request to the HTTP port, and returns the full response. Each header in `headers` must end with CRLF.
pub fn send_http_request(server: &Server, method: &str, path: &str, headers: &str) -> String {
    let mut stream = TcpStream::connect(server.pages_url.trim_start_matches("http://")).unwrap();
    write!(stream, "{method} {path} HTTP/1.1\r\n{headers}Connection: close\r\n\r\n").unwrap();
    io::read_to_string(stream).unwrap()
}
