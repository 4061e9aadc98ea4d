//! Directories in a bucket of S3 or OSS.
//!
//! A directory is a prefix that ends in a slash. An empty directory is represented by an empty marker object of that
//! name, as in Hadoop.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future;

use super::bucket::{Bucket, RequestError};
use super::driver::{Availability, Driver, RemoteFilesystem};
use super::filesystem::{default_if_not_found, is_hidden};
use super::{FileStatus, FileType, Filesystem, Location, Object, ProbeTimeout, Usage};

pub(super) struct ObjectFilesystem {
    bucket: Bucket,
    driver: Driver,
}

fn get_key(location: &Location) -> &str {
    location.parts().2.trim_start_matches('/')
}

/// Returns the key prefix of the objects in `directory`.
fn build_prefix(directory: &Location) -> String {
    match get_key(directory) {
        "" => String::new(),
        key => format!("{key}/"),
    }
}

impl ObjectFilesystem {
    pub fn new(bucket: Bucket, driver: Driver) -> Self {
        Self { bucket, driver }
    }

    fn run_request<T>(&self, request: impl Future<Output = Result<T, RequestError>>) -> io::Result<T> {
        Ok(self.driver.run(request)?)
    }

    /// Returns up to `max_count` objects at any depth, with keys relative to `prefix`.
    async fn collect_objects(&self, prefix: &str, max_count: usize) -> Result<Vec<Object>, RequestError> {
        let mut objects = Vec::new();
        self.bucket.list(prefix, true, max_count, |object| objects.push(object)).await?;
        Ok(objects)
    }

    async fn is_file(&self, key: &str) -> Result<bool, RequestError> {
        if key.is_empty() {
            return Ok(false);
        }
        match self.bucket.stat(key).await {
            // A policy for `directory/*` denies access to the key `directory`.
            Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::PermissionDenied) => Ok(false),
            status => Ok(status?.size > 0),
        }
    }

    async fn copy_object(&self, source_prefix: &str, target_prefix: &str, object: &Object) -> Result<(), RequestError> {
        let target_key = format!("{target_prefix}{}", object.key);
        match object.is_directory() {
            true => self.bucket.create_directory_marker(&target_key).await,
            false => self.bucket.copy(&format!("{source_prefix}{}", object.key), &target_key).await,
        }
    }

    fn delete_keys(&self, keys: impl IntoIterator<Item = String>) -> io::Result<()> {
        self.run_request(self.bucket.delete(&Vec::from_iter(keys.into_iter().map(|key| (key, None)))))
    }
}

impl RemoteFilesystem for ObjectFilesystem {
    fn probe(&self, location: &Location, timeout: Duration) -> io::Result<Availability> {
        // Any other error code with status 403 means that the credentials or the signature are invalid for every key.
        let is_denied = |error: &RequestError| error.code == "AccessDenied";
        let list_future = async {
            match self.collect_objects("", 1).await {
                // Many policies grant access to only some prefixes of a bucket.
                Err(error) if is_denied(&error) => self.collect_objects(&build_prefix(location), 1).await,
                result => result,
            }
        };
        match self.driver.run_with_timeout(timeout, list_future)? {
            Ok(_) => Ok(Availability::Available),
            Err(error) if is_denied(&error) => Ok(Availability::Denied(io::Error::from(error).to_string())),
            Err(error) => Err(error.into()),
        }
    }

    fn with_timeout(self: Arc<Self>, probe_timeout: ProbeTimeout) -> Arc<dyn Filesystem> {
        Arc::new(Self::new(self.bucket.with_timeout(probe_timeout), self.driver.clone()))
    }
}

impl Filesystem for ObjectFilesystem {
    fn get_file_type(&self, location: &Location) -> io::Result<FileType> {
        let prefix = build_prefix(location);
        let (objects, is_file) =
            self.driver.run(future::join(self.collect_objects(&prefix, 1), self.is_file(get_key(location))));
        if !objects?.is_empty() || prefix.is_empty() {
            return Ok(FileType::Directory);
        }
        Ok(if is_file? { FileType::File } else { FileType::Missing })
    }

    fn list_directory(&self, directory: &Location) -> io::Result<Vec<Location>> {
        let mut names = BTreeSet::new();
        let add_name = |object: Object| names.extend([object.key.trim_end_matches('/').to_owned()]);
        self.run_request(self.bucket.list(&build_prefix(directory), false, usize::MAX, add_name))?;
        Ok(names
            .iter()
            .filter(|name| !matches!(name.as_str(), "" | "." | ".."))
            .map(|name| directory.join(name))
            .collect())
    }

    fn compute_usage(&self, directory: &Location) -> io::Result<Usage> {
        let mut usage = Usage::default();
        let count_file = |object: Object| {
            if !object.is_directory() && !object.key.split('/').any(|name| is_hidden(name.as_bytes())) {
                usage.add_file(object.size);
            }
        };
        self.run_request(self.bucket.list(&build_prefix(directory), true, usize::MAX, count_file))?;
        Ok(usage)
    }

    /// Creates the marker of `directory`. Uses `ProbeTimeout::Short`, because the request blocks a client's create
    /// call and engines do not need the marker.
    fn create_directory(&self, directory: &Location) -> io::Result<()> {
        match build_prefix(directory).as_str() {
            "" => Ok(()),
            prefix => self.run_request(self.bucket.with_timeout(ProbeTimeout::Short).create_directory_marker(prefix)),
        }
    }

    fn list_objects(&self, directory: &Location) -> io::Result<Vec<Object>> {
        let mut objects = self.run_request(self.collect_objects(&build_prefix(directory), usize::MAX))?;
        // Sort by key, because callers compare listings, and a directory bucket returns unordered listings.
        objects.sort_by(|left, right| left.key.cmp(&right.key));
        Ok(objects)
    }

    fn copy_objects(&self, source: &Location, target: &Location, objects: &[Object]) -> io::Result<()> {
        let (source, target) = (build_prefix(source), build_prefix(target));
        let copies = objects.iter().map(|object| self.copy_object(&source, &target, object));
        self.run_request(async { future::join_all(copies).await.into_iter().collect() })
    }

    fn check_delete_permission(&self, directory: &Location) -> io::Result<()> {
        // Delete a nonexistent key: object stores check the permission before the object's existence.
        self.remove_file(&directory.join(&format!(".skep-probe-{}", uuid::Uuid::new_v4().simple())))
    }

    fn delete_objects(&self, directory: &Location, objects: &[Object]) -> io::Result<()> {
        let prefix = build_prefix(directory);
        let targets = objects.iter().map(|object| (format!("{prefix}{}", object.key), object.etag.as_deref()));
        self.run_request(self.bucket.delete(&Vec::from_iter(targets)))
    }

    /// Deletes the marker of every ancestor of `keys`, deepest first, because some stores have real directories that
    /// listings omit.
    fn delete_directory_markers(&self, directory: &Location, keys: &[String]) -> io::Result<()> {
        let prefix = build_prefix(directory);
        let ancestors = keys.iter().flat_map(|key| key.match_indices('/').map(|(index, _)| &key[..=index]));
        // The root has no marker, and a DELETE of its empty key would address the bucket.
        let own_marker = (!prefix.is_empty()).then_some("");
        let mut markers = Vec::from_iter(BTreeSet::from_iter(ancestors.chain(own_marker)));
        let get_depth = |marker: &str| marker.matches('/').count();
        markers.sort_by_key(|marker| Reverse(get_depth(marker)));
        // The order within a batch delete is unspecified, so send one request per depth.
        let mut levels = markers.chunk_by(|left, right| get_depth(left) == get_depth(right));
        levels.try_for_each(|level| self.delete_keys(level.iter().map(|marker| format!("{prefix}{marker}"))))
    }

    fn remove_directory(&self, directory: &Location) -> io::Result<()> {
        let objects = self.list_objects(directory)?;
        self.delete_objects(
            directory,
            &Vec::from_iter(objects.iter().filter(|object| !object.is_directory()).cloned()),
        )?;
        self.delete_directory_markers(directory, &Vec::from_iter(objects.into_iter().map(|object| object.key)))
    }

    fn remove_directory_if_empty(&self, directory: &Location) -> io::Result<bool> {
        let prefix = build_prefix(directory);
        let is_empty = !prefix.is_empty()
            && self.run_request(self.collect_objects(&prefix, 2))?.iter().all(|object| object.key.is_empty());
        if is_empty {
            self.delete_keys([prefix])?;
        }
        Ok(is_empty)
    }

    fn stat(&self, file: &Location) -> io::Result<Option<FileStatus>> {
        default_if_not_found(self.run_request(self.bucket.stat(get_file_key(file)?)).map(Some), None)
    }

    fn read(&self, file: &Location) -> io::Result<Bytes> {
        self.run_request(self.bucket.read(get_file_key(file)?))
    }

    fn create_new(&self, file: &Location, content: Bytes) -> io::Result<()> {
        // Some S3-compatible stores ignore `If-None-Match`, so check for the file first.
        if self.stat(file)?.is_some() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        match self.run_request(self.bucket.create_file(get_file_key(file)?, content.clone())) {
            // A retried request conflicts with its own first attempt if only the reply was lost.
            Err(error) if error.kind() == ErrorKind::AlreadyExists && self.read(file)? == content => Ok(()),
            result => result,
        }
    }

    fn remove_file(&self, file: &Location) -> io::Result<()> {
        self.delete_keys([get_file_key(file)?.into()])
    }
}

/// Rejects the root, whose empty key would address the bucket itself.
fn get_file_key(file: &Location) -> io::Result<&str> {
    Some(get_key(file)).filter(|key| !key.is_empty()).ok_or(ErrorKind::IsADirectory.into())
}
