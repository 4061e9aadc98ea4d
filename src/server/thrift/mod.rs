//! Hive's Thrift protocol. Maps Thrift calls to catalog operations, and catalog errors to Thrift exceptions.

mod calls;
mod event_message;
mod exceptions;
mod large_lookups;
mod methods;
mod names;
mod routes;

pub(super) use calls::{REPLY_CHUNK_BYTES, Reply, run_call};
pub(super) use methods::ROUTES;
