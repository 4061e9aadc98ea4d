//! Thrift's framing of SASL. This module does no I/O.
//!
//! A login is an exchange of [`Step`]s. After the login, each side sends length-prefixed frames, which the negotiated
//! [`Layer`], if any, signs or encrypts. Without a layer, the frames are those of Thrift's framed transport.

pub mod digest;
mod token;

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::{Buf, BytesMut};

pub use token::Token;

pub const PLAIN: &str = "PLAIN";
pub const GSSAPI: &str = "GSSAPI";
pub const DIGEST_MD5: &str = "DIGEST-MD5";

/// The maximum size of a message from an unauthenticated peer. Active Directory tickets can be 48,000 bytes.
pub const MAX_LOGIN_BYTES: usize = 128 << 10;
/// The maximum plaintext size of a frame, so that the wrapped frame is within the 64 KiB limit that peers advertise.
const MAX_PLAINTEXT_BYTES: usize = 60 << 10;

/// The reason why a login or a protected frame was rejected. The message never contains a secret.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct AuthError(pub String);

pub fn reject<T>(cause: impl Into<String>) -> Result<T, AuthError> {
    Err(AuthError(cause.into()))
}

impl From<AuthError> for std::io::Error {
    fn from(error: AuthError) -> Self {
        Self::new(std::io::ErrorKind::PermissionDenied, error)
    }
}

pub fn encode_base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

/// The levels of `hadoop.rpc.protection`, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    Authentication,
    Integrity,
    Privacy,
}

impl Protection {
    /// Returns this level and all stronger ones, strongest first.
    pub fn iter_at_least(self) -> impl Iterator<Item = Self> {
        [Self::Privacy, Self::Integrity, Self::Authentication].into_iter().filter(move |level| *level >= self)
    }

    /// Returns the strongest level for which `is_offered` is true. Fails if no offered level is at least `self`.
    pub fn select_offered(self, is_offered: impl Fn(Self) -> bool) -> Result<Self, AuthError> {
        let strongest_level = self.iter_at_least().find(|level| is_offered(*level));
        strongest_level
            .ok_or_else(|| AuthError(format!("the server does not offer protection level `{self}` or stronger")))
    }

    /// Returns the level for which `is_selected` is true. Fails if the selected level is weaker than `self`.
    pub fn validate_selected(self, is_selected: impl Fn(Self) -> bool) -> Result<Self, AuthError> {
        let selected_level = self.iter_at_least().find(|level| is_selected(*level));
        selected_level
            .ok_or_else(|| AuthError(format!("the protection level is too weak: set hadoop.rpc.protection to {self}")))
    }
}

impl fmt::Display for Protection {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Protection {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let level = Self::Authentication.iter_at_least().find(|level| level.to_string() == text);
        level.ok_or("expected authentication, integrity or privacy")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Start = 1,
    Ok = 2,
    Bad = 3,
    Error = 4,
    Complete = 5,
}

/// One message of the SASL handshake.
pub struct Step {
    pub status: Status,
    pub payload: BytesMut,
}

impl Step {
    /// The first bytes of every handshake: `Status::Start`, and the high bytes of the mechanism name's length.
    pub const HANDSHAKE_PREFIX: [u8; 4] = [Status::Start as u8, 0, 0, 0];

    pub fn encode(status: Status, payload: &[u8]) -> Vec<u8> {
        [&[status as u8][..], &(payload.len() as u32).to_be_bytes(), payload].concat()
    }

    /// Removes the next step from `buffer`. Returns `None` if the step is incomplete.
    pub fn decode_next(buffer: &mut BytesMut) -> Result<Option<Self>, AuthError> {
        let Some(&code) = buffer.first() else { return Ok(None) };
        let statuses = [Status::Start, Status::Ok, Status::Bad, Status::Error, Status::Complete];
        let Some(status) = statuses.into_iter().find(|status| *status as u8 == code) else {
            return reject(format!("the peer sent {code}, which is not a SASL status code"));
        };
        Ok(split_length_prefixed(buffer, 1, MAX_LOGIN_BYTES)?.map(|payload| Self { status, payload }))
    }
}

/// Removes the payload whose length prefix is at offset `start` of `buffer`. Returns `None` if the payload is
/// incomplete.
fn split_length_prefixed(buffer: &mut BytesMut, start: usize, limit: usize) -> Result<Option<BytesMut>, AuthError> {
    let Some(size) = buffer.get(start..).and_then(<[u8]>::first_chunk) else { return Ok(None) };
    let (size, header_size) = (u32::from_be_bytes(*size) as usize, start + size_of::<u32>());
    if size > limit {
        return reject(format!("a SASL message is longer than its limit of {limit} bytes"));
    }
    Ok((buffer.len() >= header_size + size).then(|| {
        buffer.advance(header_size);
        buffer.split_to(size)
    }))
}

/// Signs or encrypts the frames of one connection. Frames must be wrapped and unwrapped in transmission order.
pub trait Layer: Send {
    fn wrap(&mut self, plaintext: &[u8]) -> Result<Vec<u8>, AuthError>;
    fn unwrap(&mut self, wrapped_frame: &[u8]) -> Result<Vec<u8>, AuthError>;
}

/// A security layer, and its buffer of received bytes that are not yet unwrapped.
pub struct FrameCodec {
    layer: Box<dyn Layer>,
    pub input_buffer: BytesMut,
}

impl FrameCodec {
    pub fn new(layer: Box<dyn Layer>, input_buffer: BytesMut) -> Self {
        Self { layer, input_buffer }
    }

    /// Returns `plaintext` as wrapped, length-prefixed frames.
    pub fn encode_frames(&mut self, plaintext: &[u8]) -> Result<Vec<u8>, AuthError> {
        let mut frames = Vec::with_capacity(plaintext.len() + 512);
        for chunk in plaintext.chunks(MAX_PLAINTEXT_BYTES) {
            let wrapped_frame = self.layer.wrap(chunk)?;
            frames.extend((wrapped_frame.len() as u32).to_be_bytes());
            frames.extend(wrapped_frame);
        }
        Ok(frames)
    }

    /// Unwraps all complete frames and appends them to `plaintext`. Java sends each message as one frame, so `limit` is
    /// the maximum message size.
    pub fn decode_frames(&mut self, plaintext: &mut BytesMut, limit: usize) -> Result<(), AuthError> {
        while let Some(frame) = split_length_prefixed(&mut self.input_buffer, 0, limit)? {
            plaintext.extend_from_slice(&self.layer.unwrap(&frame)?);
        }
        if self.input_buffer.is_empty() {
            self.input_buffer = BytesMut::new();
        }
        Ok(())
    }
}

/// The only message of the PLAIN mechanism (RFC 4616).
pub struct PlainMessage<'a> {
    /// The user to impersonate, or empty for none.
    pub authorization_id: &'a str,
    pub user: &'a str,
    pub password: &'a str,
}

impl<'a> PlainMessage<'a> {
    pub fn encode(&self) -> Vec<u8> {
        [self.authorization_id, self.user, self.password].join("\0").into()
    }

    pub fn decode(message: &'a [u8]) -> Result<Self, AuthError> {
        match str::from_utf8(message).map(|text| text.splitn(4, '\0').collect::<Vec<_>>()).as_deref() {
            Ok(&[authorization_id, user, password]) => Ok(Self { authorization_id, user, password }),
            _ => reject("the PLAIN message is not a user name and a password in UTF-8"),
        }
    }
}
