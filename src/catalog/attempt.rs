//! The result of one attempt of a write. A [`Retry`] is not an [`Error`], so the catalog's callers never see it.

use super::Error;
use super::files::{ProbeRequest, Transfer};
use crate::store::Id;
use crate::warehouse::CanonicalPath;

pub type AttemptResult<T> = Result<T, AttemptError>;

/// The reason that an attempt did not commit.
#[derive(Debug)]
pub enum AttemptError {
    Failed(Error),
    Retry(Retry),
}

/// The step that must run outside the transaction before an operation's next attempt.
#[derive(Debug)]
pub enum Retry {
    Probe(Vec<ProbeRequest>),
    RefreshPaths,
    Transfer {
        transfers: Vec<Transfer>,
        has_fallback_trash_root: bool,
    },
    /// Another file operation has reserved `path`.
    Wait {
        path: CanonicalPath,
        intent_id: Id,
    },
    /// The directories have changed since they were probed.
    Restart,
}

impl<E: Into<Error>> From<E> for AttemptError {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl From<Retry> for AttemptError {
    fn from(retry: Retry) -> Self {
        Self::Retry(retry)
    }
}
