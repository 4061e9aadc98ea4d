//! The operations that each kind of storage provides, and the helpers that their implementations share.

use std::io::{self, ErrorKind};
use std::time::SystemTime;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::canonical_path::CanonicalPath;
use super::location::Location;

pub(super) const OWNER_ONLY_MODE: u32 = 0o700;

/// The type of the entry at a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    Missing,
    Directory,
    /// A file, at the location or at one of its ancestors.
    File,
}

/// The count and total size of the data files under a directory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub file_count: u64,
    pub byte_count: u64,
}

impl Usage {
    pub(super) fn add_file(&mut self, file_size: u64) {
        self.file_count += 1;
        self.byte_count += file_size;
    }
}

/// A file's metadata, which changes when its content does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStatus {
    pub size: u64,
    pub modified: Option<SystemTime>,
}

/// One version of an object in a bucket. Manifests store it as JSON, so the field names are part of the store's format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    /// The key, relative to the listed directory.
    pub key: String,
    pub size: u64,
    pub etag: Option<String>,
    /// The modification time, in milliseconds since the Unix epoch.
    pub modified_at: Option<u64>,
}

impl Object {
    /// Whether this object is a directory marker.
    pub fn is_directory(&self) -> bool {
        self.key.is_empty() || self.key.ends_with('/')
    }
}

/// Returns a unique temporary path in the directory of `file`. Its name starts with a dot, so Hive and Paimon skip it.
pub(super) fn build_temporary_path(file: &Location) -> io::Result<Location> {
    let parent = file.parent().ok_or(ErrorKind::IsADirectory)?;
    Ok(parent.join(&format!(".{}.{}.tmp", file.name(), uuid::Uuid::new_v4().simple())))
}

/// Whether Hive skips a file or directory named `name`.
pub(super) fn is_hidden(name: &[u8]) -> bool {
    matches!(name.first(), Some(b'_' | b'.'))
}

/// Maps a `NotFound` error in `result` to `Ok(value)`.
pub(super) fn default_if_not_found<T>(result: io::Result<T>, value: T) -> io::Result<T> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(value) } else { Err(error) })
}

/// Maps a `NotADirectory` error to `NotFound`, to match object stores.
pub(super) fn map_not_a_directory(error: io::Error) -> io::Error {
    if error.kind() == ErrorKind::NotADirectory { io::Error::new(ErrorKind::NotFound, error) } else { error }
}

/// A storage backend. Any call may be slow, so callers must not be inside a store transaction.
pub trait Filesystem: Send + Sync {
    fn get_file_type(&self, location: &Location) -> io::Result<FileType>;

    /// Returns the type of `path`, whose parent is a canonical directory, if one cheap call shows that `path` is
    /// canonical too. Returns `None` for a link, and after an error.
    fn get_child_type(&self, _path: &Location) -> Option<FileType> {
        None
    }

    /// Returns the user to impersonate when deleting the directory, if the filesystem uses impersonation.
    fn get_owner(&self, _directory: &Location) -> io::Result<Option<String>> {
        Ok(None)
    }

    fn list_directory(&self, directory: &Location) -> io::Result<Vec<Location>>;

    /// Counts files as Hive does: at any depth, skipping names that start with `_` or `.`.
    fn compute_usage(&self, directory: &Location) -> io::Result<Usage>;

    /// Creates `directory` and its ancestors, each with its parent's group and mode. Succeeds if it already exists.
    fn create_directory(&self, directory: &Location) -> io::Result<()>;

    /// As `create_directory` for each of `directories`, which have the same parent.
    fn create_sibling_directories(&self, directories: &[CanonicalPath]) -> Vec<io::Result<()>> {
        directories.iter().map(|directory| self.create_directory(directory)).collect()
    }

    /// As `create_directory`, but only the owner may access `directory`, if the filesystem has modes.
    fn create_private_directory(&self, directory: &Location) -> io::Result<()> {
        self.create_directory(directory)
    }

    /// Creates a directory in an existing parent. The error is `NotFound` if the parent does not exist.
    fn create_child_directory(&self, _directory: &Location) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Renames atomically. The error is `AlreadyExists` if `target` exists, and `NotFound` if its parent or `source`
    /// does not.
    fn rename(&self, _source: &Location, _target: &Location) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Makes the renames into and out of a directory durable.
    fn sync_directory(&self, _directory: &Location) -> io::Result<()> {
        Ok(())
    }

    /// Lists every object under a bucket directory. Only storage without rename implements the methods on objects.
    fn list_objects(&self, _directory: &Location) -> io::Result<Vec<Object>> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Copies `objects` from `source` to `target`. No request is in flight on return, even after a failure.
    fn copy_objects(&self, _source: &Location, _target: &Location, _objects: &[Object]) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Fails if the server may not delete under `directory`. Deletes no existing object.
    fn check_delete_permission(&self, _directory: &Location) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Deletes `objects`. If the store supports conditional deletes, skips objects whose ETag has changed.
    fn delete_objects(&self, _directory: &Location, _objects: &[Object]) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Deletes the markers of `directory` and of the ancestor directories of `keys`, which must contain no files.
    fn delete_directory_markers(&self, _directory: &Location, _keys: &[String]) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Deletes `directory` recursively. Succeeds if it does not exist.
    fn remove_directory(&self, directory: &Location) -> io::Result<()>;

    /// Deletes `directory` if it is empty. Returns whether it no longer exists.
    fn remove_directory_if_empty(&self, directory: &Location) -> io::Result<bool>;

    /// Returns `None` if `file` does not exist.
    fn stat(&self, file: &Location) -> io::Result<Option<FileStatus>>;

    /// Reads a whole file. The error is `NotFound` if it does not exist.
    fn read(&self, file: &Location) -> io::Result<Bytes>;

    /// Durably creates `file` and its parents. Readers see all of `content` or no file. Of several concurrent calls,
    /// one succeeds and the others fail with `AlreadyExists`.
    fn create_new(&self, file: &Location, content: Bytes) -> io::Result<()>;

    /// Deletes `file`. Succeeds if it does not exist.
    fn remove_file(&self, file: &Location) -> io::Result<()>;
}
