//! The errors of a statement.

use std::fmt::Display;

use crate::table::TableName;
use crate::wire::ClientError;
use crate::wire::calls::Exception;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The object does not exist. Ignored if the statement has `IF EXISTS`.
    #[error("{0} does not exist")]
    Missing(String),
    /// The object already exists. Ignored if the statement has `IF NOT EXISTS`.
    #[error("{0} already exists")]
    Exists(String),
    /// The statement requires Flink. With `--ddl-only`, the statement is skipped.
    #[error("{0} needs Flink")]
    NeedsFlink(String),
    #[error("{0}")]
    Rejected(String),
    #[error(transparent)]
    Client(#[from] ClientError),
}

/// Formats an object's type and name for an error message.
pub(super) trait ObjectLabel {
    fn to_label(&self) -> String;
}

impl ObjectLabel for String {
    fn to_label(&self) -> String {
        self.clone()
    }
}

impl ObjectLabel for TableName {
    fn to_label(&self) -> String {
        format!("table {}", self.to_sql())
    }
}

impl<T: ObjectLabel> ObjectLabel for &T {
    fn to_label(&self) -> String {
        T::to_label(self)
    }
}

impl Error {
    /// Returns a `Rejected` error that prefixes `cause` with the label of `object`.
    pub(super) fn for_object(object: impl ObjectLabel, cause: impl Display) -> Self {
        Self::Rejected(format!("{}: {cause}", object.to_label()))
    }

    /// Converts the `error` of a metastore call on `object`.
    pub(super) fn from_call(object: impl ObjectLabel, error: ClientError) -> Self {
        match error.exception() {
            Some(Exception::NoSuchObject) => Self::Missing(object.to_label()),
            Some(Exception::AlreadyExists) => Self::Exists(object.to_label()),
            Some(_) => Self::for_object(object, error),
            None => error.into(),
        }
    }
}
