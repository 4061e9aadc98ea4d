//! Catalog errors. Each protocol maps these to its own exception classes or status codes.

use std::io;

use crate::table::{DatabaseName, NameError, UnknownTableType};
use crate::warehouse::InvalidLocation;
use crate::wire::DecodeError;
use crate::{filter, store};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The object does not exist. The string identifies the object, for example `table sales.orders`.
    #[error("{1} does not exist")]
    NotFound(Entity, String),
    /// The request's object references a nonexistent object, for example a new table in a nonexistent database.
    #[error("{1} does not exist")]
    ReferenceNotFound(Entity, String),
    #[error("lock {0} does not exist: it was released, or it expired")]
    LockNotFound(i64),
    #[error("transaction {0} does not exist: Skep has no ACID transactions")]
    TransactionNotFound(i64),
    #[error("{1} already exists")]
    AlreadyExists(Entity, String),

    /// The request is incomplete or malformed, or does not apply to its target.
    #[error("{0}")]
    InvalidRequest(String),
    /// The object in the request failed validation.
    #[error("{0}")]
    InvalidObject(String),
    /// The object's current state does not allow the change.
    #[error("{0}")]
    InvalidOperation(String),
    /// The request references an element, such as a column, that its target object does not have.
    #[error("{0}")]
    InvalidInput(String),

    #[error(transparent)]
    Conflict(Conflict),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Unsupported(String),
    /// The server cannot evaluate a partition filter, so the client must apply it.
    #[error("{0}")]
    UnsupportedFilter(String),

    /// A filesystem failed, or a path or lease was not available. A later call may succeed.
    #[error("{0}")]
    Unavailable(String),
    /// The store failed, and no change was committed.
    #[error(transparent)]
    StoreUnavailable(store::Error),
    /// The store failed during the commit, so the transaction may or may not be committed.
    #[error(transparent)]
    OutcomeUnknown(store::Error),
    /// The change is committed, but its file operations are still pending.
    #[error("{0}")]
    Incomplete(String),
    /// A bug, corrupt stored data, or a failure of the server's own disk.
    #[error("{0}")]
    Internal(String),
}

/// The kind of object that is missing or already exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entity {
    Catalog,
    Database,
    Table,
    Partition,
    Function,
    Constraint,
    Statistics,
    Role,
    Grant,
    FileOperation,
    Other,
}

/// A conflict between a valid request and the current state of the catalog or the filesystem.
#[derive(Debug, thiserror::Error)]
pub enum Conflict {
    /// A compare-and-swap failed. Secrets in both values are masked.
    #[error("table property {key:?} is {}, expected {expected}", actual.as_deref().unwrap_or("not set"))]
    PropertyMismatch { key: String, actual: Option<String>, expected: String },
    #[error("database {name} still has {table_count} tables and {function_count} functions")]
    DatabaseNotEmpty { name: DatabaseName, table_count: usize, function_count: usize },
    #[error("{0}")]
    Other(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn invalid_request(message: impl ToString) -> Self {
        Self::InvalidRequest(message.to_string())
    }

    pub fn conflict(message: impl ToString) -> Self {
        Self::Conflict(Conflict::Other(message.to_string()))
    }

    pub fn forbidden(message: impl ToString) -> Self {
        Self::Forbidden(message.to_string())
    }

    /// Returns the error for a Hive `feature` that Skep does not implement.
    pub fn unsupported(feature: &str) -> Self {
        Self::Unsupported(format!("Skep does not support {feature}"))
    }

    pub fn unavailable(message: impl ToString) -> Self {
        Self::Unavailable(message.to_string())
    }

    pub fn internal(message: impl ToString) -> Self {
        Self::Internal(message.to_string())
    }

    pub fn is_store_failure(&self) -> bool {
        matches!(self, Self::StoreUnavailable(_) | Self::OutcomeUnknown(_))
    }

    /// Converts `NotFound` to `ReferenceNotFound`, and returns any other error unchanged.
    pub(super) fn into_reference_error(self) -> Self {
        match self {
            Self::NotFound(entity, description) => Self::ReferenceNotFound(entity, description),
            other => other,
        }
    }
}

impl From<store::Error> for Error {
    fn from(cause: store::Error) -> Self {
        match cause {
            store::Error::CommitUnknown(_) => Self::OutcomeUnknown(cause),
            _ => Self::StoreUnavailable(cause),
        }
    }
}

impl From<DecodeError> for Error {
    fn from(cause: DecodeError) -> Self {
        Self::Internal(format!("a stored object is corrupt: {cause}"))
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::QuotaExceeded => Self::unavailable(cause),
            _ => Self::Internal(format!("the server's disk failed: {cause}")),
        }
    }
}

impl From<InvalidLocation> for Error {
    fn from(cause: InvalidLocation) -> Self {
        Self::invalid_request(cause)
    }
}

impl From<filter::Error> for Error {
    fn from(cause: filter::Error) -> Self {
        Self::invalid_request(cause)
    }
}

impl From<NameError> for Error {
    fn from(cause: NameError) -> Self {
        match cause {
            NameError::Invalid(message) => Self::InvalidObject(message),
            NameError::Malformed(message) => Self::InvalidRequest(message),
        }
    }
}

impl From<UnknownTableType> for Error {
    fn from(cause: UnknownTableType) -> Self {
        Self::InvalidObject(cause.to_string())
    }
}
