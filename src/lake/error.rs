//! Errors from a lake table's files. Messages mask the credentials in URIs.

use std::io::{self, ErrorKind};

use crate::secrets::mask_text;

pub type Result<T> = std::result::Result<T, Error>;

/// An error from a table operation. The caller adds the table's name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{} is missing", mask_text(.0))]
    Missing(String),
    #[error("{} is corrupt: {cause}", mask_text(.path))]
    Corrupt { path: String, cause: String },
    #[error("cannot reach {}: {}", mask_text(.path), mask_text(.cause))]
    Unreachable { path: String, cause: String },
    /// The request violates a rule of the table format or of the catalog.
    #[error("{}", mask_text(.0))]
    Rejected(String),
}

impl Error {
    pub fn corrupt(path: &str, cause: impl ToString) -> Self {
        Self::Corrupt { path: path.to_owned(), cause: cause.to_string() }
    }

    pub fn unreachable(path: &str, cause: impl ToString) -> Self {
        Self::Unreachable { path: path.to_owned(), cause: cause.to_string() }
    }

    /// Classifies an I/O error on `path`. A path under a regular file is `Missing`, as on an object store.
    pub(super) fn from_io(path: &str, error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Self::Missing(path.to_owned()),
            _ => Self::unreachable(path, error),
        }
    }
}
