//! The canonical form of a location, used to compare, reserve, move and delete directories.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::location::Location;

/// A location whose links are resolved and whose scheme and host are normalized, as [`super::Warehouse::canonicalize`]
/// returns it. A `CanonicalPath` dereferences to [`Location`], but there is no implicit conversion from `Location`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CanonicalPath(Location);

impl CanonicalPath {
    /// Wraps `text` that is already canonical, such as a stored path.
    pub fn from_trusted(text: impl Into<String>) -> Self {
        Self(Location::from_trusted(text))
    }

    /// Returns the best approximation for a location whose links cannot be resolved, or are not probed.
    pub fn from_unresolved(location: &Location) -> Self {
        Self(location.with_canonical_scheme())
    }

    /// Appends `relative_path`, without resolving links in it.
    pub fn join(&self, relative_path: &str) -> Self {
        Self(self.0.join(relative_path))
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.parent().map(Self)
    }

    /// See [`Location::strip_suffix`].
    pub fn strip_suffix(&self, suffix: &str) -> Option<Self> {
        self.0.strip_suffix(suffix).map(Self)
    }

    /// See [`Location::relative_to`].
    pub fn relative_to(&self, ancestor: &Self) -> Option<&str> {
        self.0.relative_to(ancestor)
    }

    pub fn is_strictly_inside(&self, ancestor: &Self) -> bool {
        self.0.is_strictly_inside(ancestor)
    }
}

impl Deref for CanonicalPath {
    type Target = Location;

    fn deref(&self) -> &Location {
        &self.0
    }
}

impl From<CanonicalPath> for Location {
    fn from(path: CanonicalPath) -> Self {
        path.0
    }
}

impl From<CanonicalPath> for String {
    fn from(path: CanonicalPath) -> Self {
        path.0.into()
    }
}

impl fmt::Display for CanonicalPath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
