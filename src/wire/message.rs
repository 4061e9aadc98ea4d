//! The envelope of a call and of its reply.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Read};

use bytes::Bytes;
use thrift::protocol::{
    TCompactInputProtocol, TInputProtocol, TMessageIdentifier, TMessageType, TOutputProtocol, TType,
};
use thrift::{ApplicationError, ApplicationErrorKind};

use super::calls::{Call, Exception, Method};
use super::format::{Encoding, Format};
use super::hive::MetaException;
use super::memory::compute_decoding_limit;
use super::rope::{Rope, SpillFailure};
use super::{Codec, DecodeError, PartitionList, Reader, Spliced, Writer, transcode};

/// The id of a reply's result field. The other ids are the method's exception slots.
const RESULT_FIELD_ID: i16 = 0;

/// An error reply.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    /// One of the exceptions that the method declares.
    #[error("{1}")]
    Thrown(Exception, String),
    /// The method is not supported. Clients fall back to another method on this error.
    #[error("{0}")]
    UnknownMethod(String),
    #[error("{0}")]
    Undeclared(String),
}

/// A complete received message.
#[derive(Clone, Debug)]
pub struct Message {
    format: Format,
    header: TMessageIdentifier,
    body: Bytes,
}

impl Message {
    pub(super) fn new(format: Format, header: &[u8], body: Bytes) -> Result<Self, DecodeError> {
        let header = match format.encoding {
            Encoding::Binary => Reader::new(header).protocol.read_message_begin()?,
            Encoding::Compact => TCompactInputProtocol::new(header).read_message_begin()?,
        };
        Ok(Self { format, header, body })
    }

    pub fn method(&self) -> &str {
        &self.header.name
    }

    pub fn format(&self) -> Format {
        self.format
    }

    pub fn size(&self) -> usize {
        self.body.len()
    }

    /// Returns an upper bound on the memory of the decoded body.
    pub fn get_max_decoded_size(&self) -> usize {
        compute_decoding_limit(match self.format.encoding {
            Encoding::Binary => self.size(),
            Encoding::Compact => self.size() * transcode::MAX_EXPANSION_FACTOR,
        })
    }

    /// Returns a hash of the method and the body, which excludes the sequence id.
    pub fn compute_hash(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::new().hash_one((self.method(), &self.body))
    }

    pub fn is_call(&self) -> bool {
        matches!(self.header.message_type, TMessageType::Call | TMessageType::OneWay)
    }

    /// Returns whether this is a one-way call, which has no reply.
    pub fn is_oneway(&self) -> bool {
        self.header.message_type == TMessageType::OneWay
    }

    fn to_binary_body(&self) -> Result<Bytes, DecodeError> {
        match self.format.encoding {
            Encoding::Binary => Ok(self.body.clone()),
            Encoding::Compact => transcode::struct_from_compact(&self.body).map(Bytes::from),
        }
    }

    /// Decodes the call's arguments, and frees the message body.
    pub fn take_arguments<C: Call>(&mut self) -> Result<C, DecodeError> {
        C::decode(&self.take_body()?)
    }

    /// Like `take_arguments`, but returns the list of partitions at the nested field ids `path` separately.
    pub fn take_partition_arguments<C: Call>(&mut self, path: &[i16]) -> Result<(C, PartitionList), DecodeError> {
        PartitionList::extract(&self.take_body()?, path)
    }

    fn take_body(&mut self) -> Result<Bytes, DecodeError> {
        let body = self.to_binary_body();
        self.body = Bytes::new();
        body
    }

    /// Decodes this message as the reply to a call of `C`.
    pub fn decode_reply<C: Call>(&self) -> Result<Result<C::Output, Failure>, DecodeError> {
        let mut result = (C::Output::TYPE == TType::Void).then(C::Output::default);
        if let Some(failure) = self.read_reply(C::METHOD, &mut |input, ty| input.read_optional(ty, &mut result))? {
            return Ok(Err(failure));
        }
        result.map(Ok).ok_or_else(|| DecodeError::new(format!("the reply to {} has no result field", C::METHOD.name)))
    }

    /// Passes the result field to `read_result`, or returns the failure.
    fn read_reply(
        &self,
        method: &Method,
        read_result: &mut dyn FnMut(&mut Reader, TType) -> Result<bool, DecodeError>,
    ) -> Result<Option<Failure>, DecodeError> {
        let body = self.to_binary_body()?;
        let mut input = Reader::new(&body);
        if self.header.message_type == TMessageType::Exception {
            return read_application_error(&mut input).map(Some);
        }
        let mut failure = None;
        input.read_struct("the reply", &[], &mut |input, id, ty| {
            if id == RESULT_FIELD_ID {
                return read_result(input, ty);
            }
            let slot = method.throws.iter().find(|(slot, _)| *slot == id);
            let mut exception = MetaException::default();
            let is_known = slot.is_some() && input.read_field(ty, &mut exception)?;
            failure = Some(match slot {
                Some((_, class)) => Failure::Thrown(*class, exception.message),
                None => Failure::Undeclared(format!("{} failed with an unknown exception in field {id}", method.name)),
            });
            Ok(is_known)
        })?;
        Ok(failure)
    }

    /// Builds the reply that contains `result`.
    pub fn build_reply<T: Codec>(&self, result: Spliced<T>) -> io::Result<EncodedMessage> {
        self.wrap_result(result.into_rope(), T::TYPE, SpillFailure::ReturnError)
    }

    /// Like `build_reply`, for a call that has committed and so must not fail. If spilling to disk fails, the reply
    /// stays in memory.
    pub fn build_committed_reply<T: Codec>(&self, result: Spliced<T>) -> io::Result<EncodedMessage> {
        self.wrap_result(result.into_rope(), T::TYPE, SpillFailure::KeepInMemory)
    }

    fn wrap_result(
        &self,
        mut result: Rope,
        result_type: TType,
        on_spill_failure: SpillFailure,
    ) -> io::Result<EncodedMessage> {
        result.wrap(
            |out| {
                self.write_header(TMessageType::Reply, out);
                if result_type != TType::Void {
                    out.write_field_header(RESULT_FIELD_ID, result_type);
                }
            },
            |out| out.write_stop(),
        );
        EncodedMessage::new(result, self.format, on_spill_failure)
    }

    /// Builds the reply for `failure`: a declared exception if `throws` has a slot for it, else an application error.
    pub fn build_error_reply(&self, throws: &[(i16, Exception)], failure: &Failure) -> io::Result<EncodedMessage> {
        let mut bytes = Vec::new();
        let mut out = Writer::new(&mut bytes);
        let message = failure.to_string();
        let slot = throws
            .iter()
            .find(|(_, class)| matches!(failure, Failure::Thrown(thrown_class, _) if thrown_class == class));
        if let Some((slot, _)) = slot {
            self.write_header(TMessageType::Reply, &mut out);
            // All exception classes have the same layout.
            out.write_field(*slot, &MetaException { message });
            out.write_stop();
        } else {
            let kind = match failure {
                Failure::UnknownMethod(_) => ApplicationErrorKind::UnknownMethod,
                _ => ApplicationErrorKind::InternalError,
            };
            let error = ApplicationError::new(kind, message);
            self.write_header(TMessageType::Exception, &mut out);
            out.write_with(|out| thrift::Error::write_application_error_to_out_protocol(&error, out));
        }
        EncodedMessage::new(Rope::from(bytes), self.format, SpillFailure::KeepInMemory)
    }

    fn write_header(&self, message_type: TMessageType, out: &mut Writer) {
        out.write_with(|out| out.write_message_begin(&TMessageIdentifier { message_type, ..self.header.clone() }));
    }
}

fn read_application_error(input: &mut Reader) -> Result<Failure, DecodeError> {
    let error = thrift::Error::read_application_error_from_in_protocol(&mut input.protocol)?;
    Ok(match error.kind {
        ApplicationErrorKind::UnknownMethod => Failure::UnknownMethod(error.message),
        _ => Failure::Undeclared(error.message),
    })
}

/// A complete message that holds no store resources, so that a slow recipient blocks no other call.
pub struct EncodedMessage(Rope);

impl EncodedMessage {
    fn new(mut rope: Rope, format: Format, on_spill_failure: SpillFailure) -> io::Result<Self> {
        if format.encoding == Encoding::Compact {
            rope = transcode::message_to_compact(rope, on_spill_failure)?;
        }
        if format.framed {
            let size = i32::try_from(rope.len()).map_err(|_| {
                io::Error::other(format!("a message of {} bytes exceeds the maximum frame size", rope.len()))
            })?;
            rope.wrap(|out| size.write(out), |_| {});
        }
        Ok(Self(rope))
    }

    pub fn from_call<C: Call>(call: &C, sequence_id: i32, format: Format) -> io::Result<Self> {
        Self::from_arguments(C::METHOD, call.encode(), sequence_id, format)
    }

    pub(super) fn from_arguments(
        method: &Method,
        arguments: Vec<u8>,
        sequence_id: i32,
        format: Format,
    ) -> io::Result<Self> {
        let message_type = if method.oneway { TMessageType::OneWay } else { TMessageType::Call };
        let header = TMessageIdentifier::new(method.name, message_type, sequence_id);
        let mut rope = Rope::from(arguments);
        rope.wrap(|out| out.write_with(|out| out.write_message_begin(&header)), |_| {});
        Self::new(rope, format, SpillFailure::KeepInMemory)
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn get_memory_size(&self) -> usize {
        self.0.get_memory_size()
    }

    /// Moves a large message to a temporary file, if possible, because its recipient may read slowly.
    pub fn spill_to_disk(&mut self) {
        self.0.spill_to_disk();
    }

    pub fn into_reader(self) -> io::Result<impl Read + Send> {
        self.0.into_reader()
    }

    pub fn into_bytes(self) -> io::Result<Vec<u8>> {
        self.0.into_bytes()
    }
}
