//! Locations, in Hadoop's URI syntax.

use std::fmt;
use std::io;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::secrets::mask_text;

/// The maximum length of a location, which exceeds every filesystem's path limit.
const MAX_LOCATION_BYTES: usize = 16 << 10;

/// An absolute location with a scheme, and with no `.`, `..`, doubled or trailing slash: `file:/data/t` or
/// `s3://bucket/t`. The text is never percent-decoded. Clones share the allocation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location(Arc<str>);

#[derive(Debug, thiserror::Error)]
#[error("the location {0}")]
pub struct InvalidLocation(String);

impl Location {
    /// Parses `text`. Omitted components (scheme, authority, the prefix of a relative path) come from `base`.
    pub fn parse(text: &str, base: &Location) -> Result<Self, InvalidLocation> {
        check_length(text)?;
        if text.contains('\0') {
            return Err(InvalidLocation(format!("{:?} contains a NUL character", mask_text(text))));
        }
        let (base_scheme, base_authority, base_path) = split_uri(&base.0);
        let (scheme, authority, path) = split_uri(text);
        let path_prefix = match (path.starts_with('/') || !authority.is_empty(), scheme) {
            (true, _) => "",
            (false, "") => base_path,
            (false, _) => {
                return Err(InvalidLocation(format!("`{}` has a scheme but no absolute path", mask_text(text))));
            }
        };
        let scheme = if scheme.is_empty() { base_scheme } else { scheme };
        let authority = if authority.is_empty() && scheme == base_scheme { base_authority } else { authority };

        let mut segments = Vec::new();
        for segment in path_prefix.split('/').chain(path.split('/')) {
            match segment {
                "" | "." => {}
                ".." => drop(segments.pop()),
                name => segments.push(name),
            }
        }
        let slashes = if authority.is_empty() { "" } else { "//" };
        Ok(Self::from_trusted(format!("{scheme}:{slashes}{authority}/{}", segments.join("/"))))
    }

    /// Fails if [`Self::parse`] would reject this location for its length.
    pub fn check_length(&self) -> Result<(), InvalidLocation> {
        check_length(&self.0)
    }

    /// Parses a URI, or a local path that may be relative to the working directory.
    pub fn from_argument(text: &str) -> io::Result<Self> {
        let working_directory = Self::from_local_path(&std::env::current_dir()?)?;
        Self::parse(text, &working_directory).map_err(io::Error::other)
    }

    pub(super) fn from_local_path(absolute_path: &Path) -> io::Result<Self> {
        let path = absolute_path.to_str().ok_or_else(|| io::Error::other(format!("{absolute_path:?} is not UTF-8")))?;
        Ok(Self::from_trusted(format!("file:{path}")))
    }

    /// Wraps `text` from an earlier `Location`, without validation.
    pub fn from_trusted(text: impl Into<String>) -> Self {
        Self(text.into().into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the scheme, the authority (which may be empty) and the path.
    pub fn parts(&self) -> (&str, &str, &str) {
        split_uri(&self.0)
    }

    /// Returns the root of the filesystem that contains this location.
    pub fn root(&self) -> Self {
        Self::from_trusted(self.ancestors().last().unwrap_or(&self.0))
    }

    pub(super) fn with_authority(&self, authority: &str) -> Self {
        let (scheme, _, path) = self.parts();
        Self::from_trusted(format!("{scheme}:{}{authority}{path}", if authority.is_empty() { "" } else { "//" }))
    }

    /// Whether this location is in an object store, which does not support rename.
    pub fn is_in_bucket(&self) -> bool {
        matches!(self.with_canonical_scheme().parts().0, "s3" | "oss")
    }

    pub fn local_path(&self) -> Option<&Path> {
        let (scheme, authority, path) = split_uri(&self.0);
        (scheme.eq_ignore_ascii_case("file") && matches!(authority, "" | "localhost")).then(|| Path::new(path))
    }

    /// Returns this location with its scheme and host normalized, and without credentials.
    pub fn with_canonical_scheme(&self) -> Self {
        let (scheme, authority, path) = split_uri(&self.0);
        let scheme = scheme.to_ascii_lowercase();
        let scheme = if matches!(&*scheme, "s3a" | "s3n") { "s3" } else { &scheme };
        let host = authority.rsplit_once('@').filter(|(user, _)| user.contains(':')).map_or(authority, |parts| parts.1);
        let slashes = if host.is_empty() { "" } else { "//" };
        Self::from_trusted(format!("{scheme}:{slashes}{}{path}", host.to_ascii_lowercase()))
    }

    /// Returns the location at `relative_path` under `self`. `relative_path` has no `.`, `..` or empty segment.
    pub fn join(&self, relative_path: &str) -> Self {
        match relative_path {
            "" => self.clone(),
            _ => Self::from_trusted(format!("{}/{relative_path}", self.0.trim_end_matches('/'))),
        }
    }

    /// Returns the path relative to `ancestor`: empty if `self` equals `ancestor`, `None` if `self` is outside it.
    pub fn relative_to(&self, ancestor: &Location) -> Option<&str> {
        match self.0.strip_prefix(ancestor.as_str())? {
            "" => Some(""),
            // `file:/` is not an ancestor of `file://host/`.
            rest if ancestor.0.ends_with('/') => (!rest.starts_with('/')).then_some(rest),
            rest => rest.strip_prefix('/'),
        }
    }

    pub fn is_strictly_inside(&self, ancestor: &Location) -> bool {
        self.relative_to(ancestor).is_some_and(|relative_path| !relative_path.is_empty())
    }

    /// Removes the trailing path segments `suffix`. Returns `None` if they do not match, or if only the root remains.
    pub fn strip_suffix(&self, suffix: &str) -> Option<Self> {
        let (_, _, path) = split_uri(&self.0);
        let prefix = path.strip_suffix(suffix)?.strip_suffix('/').filter(|prefix| !prefix.is_empty())?;
        Some(Self(self.0[..self.0.len() - path.len() + prefix.len()].into()))
    }

    /// Returns this location and each of its ancestors, up to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = &str> {
        let root_length = self.0.len() - split_uri(&self.0).2.len() + 1;
        std::iter::successors(Some(self.as_str()), move |text| {
            (text.len() > root_length).then(|| &text[..text.rfind('/').unwrap_or(0).max(root_length)])
        })
    }

    pub fn parent(&self) -> Option<Self> {
        self.parent_text().map(Self::from_trusted)
    }

    /// Like `parent`, but does not allocate.
    pub fn parent_text(&self) -> Option<&str> {
        self.ancestors().nth(1)
    }

    /// Returns the last path segment.
    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }
}

impl From<Location> for String {
    fn from(location: Location) -> Self {
        location.as_str().into()
    }
}

impl Serialize for Location {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Location {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::from_trusted)
    }
}

/// Masks credentials, because the output is shown to users.
impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&mask_text(&self.0))
    }
}

fn check_length(text: &str) -> Result<(), InvalidLocation> {
    if text.len() > MAX_LOCATION_BYTES {
        Err(InvalidLocation(format!("is longer than {MAX_LOCATION_BYTES} bytes")))
    } else {
        Ok(())
    }
}

/// Returns the scheme, the authority and the path of `text`. Each part may be empty.
fn split_uri(text: &str) -> (&str, &str, &str) {
    let is_scheme = |prefix: &str| {
        !prefix.is_empty() && prefix.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
    };
    let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
    match rest.strip_prefix("//") {
        Some(rest) => {
            let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            (scheme, authority, path)
        }
        None => (scheme, "", rest),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn text_is_qualified_and_normalized() {
        let base = Location::from_trusted("hdfs://node:8020/warehouse");
        for (text, expected) in [
            ("file:///a//b/", "file:/a/b"),
            ("/a/./x/../b%20", "hdfs://node:8020/a/b%20"),
            ("hdfs:///a", "hdfs://node:8020/a"),
            ("t/dt=1:2", "hdfs://node:8020/warehouse/t/dt=1:2"),
            ("s3a://bucket", "s3a://bucket/"),
            ("file:/../..", "file:/"),
        ] {
            assert_eq!(Location::parse(text, &base).unwrap().as_str(), expected);
        }
        assert!(Location::parse("file:relative", &base).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn parsing_is_idempotent_and_ancestors_are_prefixes(text in "(file:|s3://b|)[a/.é:]{0,12}") {
            let base = Location::from_trusted("file:/w");
            if let Ok(location) = Location::parse(&text, &base) {
                prop_assert_eq!(&Location::parse(location.as_str(), &base).unwrap(), &location);
                for ancestor in location.ancestors().map(Location::from_trusted) {
                    prop_assert_eq!(&ancestor.join(location.relative_to(&ancestor).unwrap()), &location);
                }
            }
        }
    }
}
