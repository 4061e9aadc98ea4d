//! The Thrift wire protocol: generated types, encoding and decoding, framing, limits and the client.
//!
//! Inside Skep every value is in Thrift's binary encoding. Other encodings are converted on receipt and on send.

pub mod calls;
mod catalog_prefix;
mod client;
mod codec;
mod decoder;
mod fields;
mod format;
pub mod hive;
pub mod json;
mod memory;
mod message;
mod partition_list;
mod rope;
mod scan;
mod spill;
mod splice;
mod transcode;

pub use calls::{Call, Method};
pub use catalog_prefix::{add_catalog_prefix, split_catalog_prefix};
pub use client::{Client, ClientError, DEFAULT_URI, resolve_script_uri};
pub use codec::{Codec, Reader, Writer};
pub use decoder::MessageDecoder;
pub use fields::{Field, Fragment};
pub use format::{Encoding, Format};
pub use memory::MAX_DECODED_BYTES;
pub use message::{EncodedMessage, Failure, Message};
pub use partition_list::{ListedPartition, PartitionList};
pub use rope::SharedChunk;
pub use spill::SpillQuota;
pub use splice::{Encoded, ListBuilder, ListMapBuilder, Spliced};

/// The maximum size of a received message.
pub const MAX_MESSAGE_BYTES: usize = 256 << 20;

/// The maximum nesting depth of structs and collections. Hive's own types need about ten levels.
pub const MAX_DEPTH: usize = 60;

/// The error for input that is not valid Thrift, or that exceeds a limit.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct DecodeError(Box<str>);

impl DecodeError {
    fn new(cause: impl Into<Box<str>>) -> Self {
        Self(cause.into())
    }
}

impl From<thrift::Error> for DecodeError {
    fn from(error: thrift::Error) -> Self {
        // The crate's `Display` prints only the error kind.
        Self::new(match error {
            thrift::Error::Protocol(error) => error.message,
            thrift::Error::Transport(error) => error.message,
            other => other.to_string(),
        })
    }
}

#[cfg(test)]
mod tests;
