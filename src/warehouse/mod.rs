//! Directories and files on local and remote storage. This module enforces no policy: the catalog decides which paths
//! may be modified.

mod access;
mod bucket;
mod canonical_path;
mod concurrency;
mod driver;
mod filesystem;
mod hadoop;
mod hdfs;
mod local;
mod location;
mod objects;
mod provider;
mod remote;
mod settings;

use std::sync::Arc;
use std::{fs, io};

pub use access::StorageSettings;
pub use canonical_path::CanonicalPath;
pub use concurrency::for_each_location;
pub use driver::ProbeTimeout;
pub use filesystem::{FileStatus, FileType, Filesystem, Object, Usage};
pub use location::{InvalidLocation, Location};
pub use provider::{FilesystemProvider, Filesystems};

/// The default location of tables, the other roots of managed data, and the filesystems that the server can reach.
pub struct Warehouse {
    root: Location,
    managed_paths: Vec<Location>,
    filesystems: Arc<dyn FilesystemProvider>,
}

impl Warehouse {
    /// Opens the warehouse and creates `root`. `root` and `managed_paths` are URIs or local paths. Succeeds even if
    /// remote storage is unreachable.
    pub fn open(root: &str, managed_paths: &[String], mut settings: StorageSettings) -> io::Result<Self> {
        let root = Location::from_argument(root)?;
        let managed_paths =
            managed_paths.iter().map(|path| Location::from_argument(path)).collect::<io::Result<Vec<_>>>()?;
        settings
            .allowlist
            .iter_mut()
            .for_each(|allowlist| allowlist.extend(managed_paths.iter().chain([&root]).cloned()));
        let warehouse = Self::new(root, managed_paths, Arc::new(Filesystems::new(settings)?));
        if let Some(path) = warehouse.root.local_path() {
            // The root does not inherit its parent's mode, because a root under /tmp would become world-writable.
            fs::create_dir_all(path)?;
        } else if let Err(cause) = warehouse.create_root() {
            tracing::warn!("the warehouse's directory was not created: {cause}");
        }
        Ok(warehouse)
    }

    pub fn new(root: Location, managed_paths: Vec<Location>, filesystems: Arc<dyn FilesystemProvider>) -> Self {
        Self { root, managed_paths, filesystems }
    }

    fn create_root(&self) -> io::Result<()> {
        let filesystem = self.open_filesystem(&self.root, None, ProbeTimeout::Long)?;
        if filesystem.get_file_type(&self.root)? == FileType::Directory {
            Ok(())
        } else {
            filesystem.create_directory(&self.root)
        }
    }

    pub fn root(&self) -> &Location {
        &self.root
    }

    /// Returns the canonical paths of `root` and then of `managed_paths`. The result is not cached, because symbolic
    /// links can change.
    pub fn get_canonical_roots(&self) -> Vec<CanonicalPath> {
        let roots = [&self.root].into_iter().chain(&self.managed_paths);
        roots.map(|root| self.canonicalize(root).unwrap_or_else(|_| CanonicalPath::from_unresolved(root))).collect()
    }

    /// As [`for_each_location`], with the concurrency that the filesystems allow.
    pub fn map_concurrently<T: Sync, R: Send>(
        &self,
        items: &[T],
        get_location: impl Fn(&T) -> &Location,
        operation: impl Fn(&T) -> R + Sync,
    ) -> Vec<R> {
        match self.filesystems.is_concurrent() {
            true => for_each_location(items, get_location, operation),
            false => items.iter().map(operation).collect(),
        }
    }

    pub fn filesystems(&self) -> Arc<dyn FilesystemProvider> {
        self.filesystems.clone()
    }

    /// See [`FilesystemProvider::canonicalize`].
    pub fn canonicalize(&self, location: &Location) -> io::Result<CanonicalPath> {
        self.filesystems.canonicalize(location).map(CanonicalPath::from_trusted)
    }

    /// See [`FilesystemProvider::open`].
    pub fn open_filesystem(
        &self,
        location: &Location,
        user: Option<&str>,
        probe_timeout: ProbeTimeout,
    ) -> io::Result<Arc<dyn Filesystem>> {
        self.filesystems.open(location, user, probe_timeout)
    }
}
