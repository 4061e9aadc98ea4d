//! The methods of `thrift-idl/`, each as the struct of its arguments.

#![allow(unused, clippy::all)]

use thrift::protocol::TType;

use super::{Codec, DecodeError, Field, Reader, Writer};

/// The arguments of one method.
pub trait Call: Codec {
    const METHOD: &'static Method;
    type Output: Codec + Default;

    /// Returns the database name and the table name in the arguments. An absent name is empty.
    fn subject(&self) -> [&str; 2];
}

#[derive(Debug)]
pub struct Method {
    pub name: &'static str,
    pub oneway: bool,
    pub throws: &'static [(i16, Exception)],
}

include!(concat!(env!("OUT_DIR"), "/calls.rs"));
