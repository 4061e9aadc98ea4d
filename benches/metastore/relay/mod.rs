//! A TCP relay that adds latency between the metastores and PostgreSQL, and the client that controls it.
//!
//! The relay is a separate process, because Hive connects through it before the benchmark starts. A control message is
//! a delay in nanoseconds, as a big-endian `u64`. The relay applies the delay, and then echoes the message.

mod control;
mod server;

pub use control::RelayControl;
pub use server::serve_relay;
