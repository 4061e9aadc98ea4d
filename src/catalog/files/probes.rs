//! Probes the status of an operation's paths. Probes run outside the operation's transaction, because storage is slow.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;

use crate::catalog::{Catalog, Result};
use crate::warehouse::{CanonicalPath, FileType, Filesystem, Location, ProbeTimeout, Usage};

/// The minimum number of requested siblings for which probing their parent first is likely to save calls.
const MIN_SIBLING_COUNT: usize = 8;
/// The number of results that are buffered before they are indexed.
const PROBE_BATCH_SIZE: usize = 4096;

/// A location and the result of probing it.
#[derive(Clone, Debug)]
pub struct PathStatus {
    pub location: Location,
    /// The canonical form, by which locations are compared.
    pub path: CanonicalPath,
    /// The file type, or why the server cannot or may not access it.
    pub file_type: Result<FileType, String>,
    /// Set for a directory that was probed to [`Depth::Usage`].
    pub usage: Option<Usage>,
    /// Whether the probe exceeded [`ProbeTimeout::Short`], in which case a longer timeout may succeed.
    pub(super) is_pending: bool,
}

impl PathStatus {
    /// Returns the status of a path that has not been probed.
    pub fn unknown(location: Location, path: CanonicalPath) -> Self {
        Self { location, path, file_type: Err("it has not been probed".into()), usage: None, is_pending: false }
    }

    pub fn is_missing(&self) -> bool {
        self.file_type == Ok(FileType::Missing)
    }
}

/// The level of detail that a probe reads. Each level includes the preceding levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    CanonicalPath,
    FileType,
    Usage,
}

impl Depth {
    pub fn with_usage_if(condition: bool) -> Self {
        if condition { Self::Usage } else { Self::FileType }
    }
}

#[derive(Debug)]
pub struct ProbeRequest {
    pub(super) location: Location,
    pub(super) depth: Depth,
    pub(super) timeout: ProbeTimeout,
}

/// The results of one operation's probes.
#[derive(Default)]
pub struct PathProbes {
    pub(super) statuses: HashMap<Location, (PathStatus, Depth)>,
    /// The canonical paths of the warehouse and then of each `--managed-path`. Empty before the first probe.
    pub(super) roots: Vec<CanonicalPath>,
    /// Whether probes use the long timeout, for slow filesystems. Always false for a create operation.
    uses_long_timeout: bool,
}

impl PathProbes {
    /// Probes the client-supplied location `text` at [`Depth::Usage`]. The result is empty if `text` is not a valid
    /// location.
    pub fn with_usage_of(catalog: &Catalog, text: Option<&str>) -> Self {
        let mut probes = Self::default();
        if let Ok(Some(location)) = parse_location(catalog, text) {
            probes
                .probe_paths(catalog, &[ProbeRequest { location, depth: Depth::Usage, timeout: ProbeTimeout::Short }]);
        }
        probes
    }

    pub fn is_empty(&self) -> bool {
        self.roots.is_empty()
    }

    pub fn probe_paths(&mut self, catalog: &Catalog, requests: &[ProbeRequest]) {
        if requests.iter().any(|request| request.timeout == ProbeTimeout::Long) {
            self.uses_long_timeout = true;
            self.statuses.retain(|_, (status, _)| !status.is_pending);
        }
        if self.roots.is_empty() {
            self.roots = catalog.warehouse().get_canonical_roots();
        }
        let parent_statuses = self.probe_shared_parents(catalog, requests);
        self.statuses.reserve(requests.len());
        for batch in requests.chunks(PROBE_BATCH_SIZE) {
            let run_request = |ProbeRequest { location, depth, .. }: &ProbeRequest| {
                let parent = location.parent_text().and_then(|parent| parent_statuses.get(parent));
                let status = parent.and_then(|parent| self.probe_child(catalog, parent, location, *depth));
                (status.unwrap_or_else(|| self.probe_path(catalog, location, *depth)), *depth)
            };
            for (status, depth) in catalog.warehouse().map_concurrently(batch, |request| &request.location, run_request)
            {
                if self.statuses.get(&status.location).is_none_or(|(_, known_depth)| *known_depth < depth) {
                    self.statuses.insert(status.location.clone(), (status, depth));
                }
            }
        }
    }

    /// Probes each directory that is the parent of at least `MIN_SIBLING_COUNT` of `requests`.
    fn probe_shared_parents<'r>(
        &self,
        catalog: &Catalog,
        requests: &'r [ProbeRequest],
    ) -> HashMap<&'r str, PathStatus> {
        if requests.len() < MIN_SIBLING_COUNT {
            return HashMap::new();
        }
        let mut child_counts = BTreeMap::<&str, usize>::new();
        for request in requests.iter().filter(|request| request.depth > Depth::CanonicalPath) {
            if let Some(parent) = request.location.parent_text() {
                *child_counts.entry(parent).or_default() += 1;
            }
        }
        child_counts.retain(|_, count| *count >= MIN_SIBLING_COUNT);
        let parents = Vec::from_iter(child_counts.keys().copied().map(Location::from_trusted));
        let probe_parent = |parent: &Location| self.probe_path(catalog, parent, Depth::FileType);
        child_counts
            .into_keys()
            .zip(catalog.warehouse().map_concurrently(&parents, |parent| parent, probe_parent))
            .collect()
    }

    /// Returns the status of `location` without resolving its ancestors again, or `None` if it needs a full probe. A
    /// caller that may access the parent may also access a child that is not a link.
    fn probe_child(
        &self,
        catalog: &Catalog,
        parent_status: &PathStatus,
        location: &Location,
        depth: Depth,
    ) -> Option<PathStatus> {
        let path = parent_status.path.join(location.name());
        let (file_type, usage) = match parent_status.file_type {
            Ok(FileType::Missing) => (FileType::Missing, None),
            Ok(FileType::Directory) if path.local_path().is_some() => {
                let filesystem = self.open_filesystem(catalog, &path).ok()?;
                let file_type = filesystem.get_child_type(&path)?;
                (file_type, read_usage(&*filesystem, &path, file_type, depth))
            }
            _ => return None,
        };
        Some(PathStatus { location: location.clone(), path, file_type: Ok(file_type), usage, is_pending: false })
    }

    fn probe_path(&self, catalog: &Catalog, location: &Location, depth: Depth) -> PathStatus {
        let mut status = PathStatus::unknown(location.clone(), CanonicalPath::from_unresolved(location));
        if let Err(cause) = self.fill_status(catalog, &mut status, depth) {
            status.is_pending = !self.uses_long_timeout && cause.kind() == io::ErrorKind::WouldBlock;
            status.file_type = Err(cause.to_string());
        }
        status
    }

    fn fill_status(&self, catalog: &Catalog, status: &mut PathStatus, depth: Depth) -> io::Result<()> {
        status.path = catalog.warehouse().canonicalize(&status.location)?;
        if depth == Depth::CanonicalPath {
            return Ok(());
        }
        if catalog.is_copying {
            return Err(io::Error::other("file operations are disabled in copy mode"));
        }
        let is_under_root = || self.roots.iter().any(|root| status.path.relative_to(root).is_some());
        if status.path.local_path().is_some() && !catalog.caller.is_local && !is_under_root() {
            return Err(io::Error::other(
                "it is a local path outside the warehouse and every --managed-path, and the client is on another host",
            ));
        }
        let filesystem = self.open_filesystem(catalog, &status.path)?;
        let file_type = filesystem.get_file_type(&status.path)?;
        status.usage = read_usage(&*filesystem, &status.path, file_type, depth);
        status.file_type = Ok(file_type);
        Ok(())
    }

    fn open_filesystem(&self, catalog: &Catalog, path: &CanonicalPath) -> io::Result<Arc<dyn Filesystem>> {
        let timeout = if self.uses_long_timeout { ProbeTimeout::Long } else { ProbeTimeout::Short };
        catalog.warehouse().open_filesystem(path, catalog.caller.file_user(), timeout)
    }
}

/// Counts the files under `path` if `depth` requires it. Returns `None` on error, because a partial count is incorrect.
fn read_usage(filesystem: &dyn Filesystem, path: &CanonicalPath, file_type: FileType, depth: Depth) -> Option<Usage> {
    (depth == Depth::Usage && file_type == FileType::Directory).then(|| filesystem.compute_usage(path))?.ok()
}

pub(super) fn parse_location(catalog: &Catalog, text: Option<&str>) -> Result<Option<Location>> {
    let text = text.filter(|text| !text.is_empty());
    Ok(text.map(|text| Location::parse(text, catalog.warehouse().root())).transpose()?)
}
