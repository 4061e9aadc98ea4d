//! The store's errors, which state whether a transaction may have committed.

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot open the store {store}: {cause}")]
    Open { store: String, cause: String },
    /// The transaction was rolled back.
    #[error("the store failed, and nothing was changed: {0}")]
    Aborted(String),
    /// The transaction was rolled back, because the store is corrupt or its file is missing.
    #[error("the store is corrupt, and nothing was changed: {0}")]
    Corrupt(String),
    /// The transaction was rolled back, because it could not acquire a lock.
    #[error("another transaction holds a lock that this call needs, and nothing was changed: {0}")]
    Contention(String),
    /// The transaction may or may not have been committed.
    #[error("the store failed while committing, so check whether the change was made: {0}")]
    CommitUnknown(String),
}

impl Error {
    pub(super) fn into_cause(self) -> String {
        let (Self::Open { cause, .. }
        | Self::Aborted(cause)
        | Self::Corrupt(cause)
        | Self::Contention(cause)
        | Self::CommitUnknown(cause)) = self;
        cause
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
