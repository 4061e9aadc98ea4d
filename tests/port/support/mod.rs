//! A real server process for each test, and builders for the objects that tests send to the server.

mod inspect;
pub mod locks;
pub mod logins;
mod objects;
pub mod raw;
mod server;

pub use objects::*;
pub use server::*;
