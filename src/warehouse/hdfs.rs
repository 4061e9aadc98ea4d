//! Directories on HDFS.
//!
//! Operations impersonate the caller, as in Hive, so the name node authorizes each caller and makes the caller the
//! owner of new directories.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use hdfs_native::client::FileStatus as HdfsStatus;
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};

use super::access::StorageAccess;
use super::driver::{Availability, Driver, RemoteFilesystem};
use super::filesystem::{OWNER_ONLY_MODE, build_temporary_path, default_if_not_found, is_hidden, map_not_a_directory};
use super::{FileStatus, FileType, Filesystem, Location, ProbeTimeout, Usage};

const STICKY_BIT: u32 = 0o1000;
const FILE_MODE: u32 = 0o644;
const CALL_TIMEOUT: Duration = Duration::from_secs(120);
/// A path with no configuration files. Skep passes all properties itself, and hdfs-native would otherwise also read
/// `$HADOOP_CONF_DIR`.
const EMPTY_CONFIG_DIRECTORY: &str = "/dev/null";

pub(super) struct Hdfs {
    client: Client,
    driver: Driver,
    /// The owner to set on new directories, if they are created without impersonation.
    new_directory_owner: Option<String>,
}

impl Hdfs {
    pub fn open(access: &StorageAccess, root: &Location, user: Option<&str>, driver: Driver) -> io::Result<Self> {
        let (url, mut config) = access.hadoop.build_client_config(root.parts().1);
        // Disable the client's umask, so that a directory inherits its parent's mode exactly.
        config.insert("fs.permissions.umask-mode".into(), "000".into());
        let builder = ClientBuilder::new().with_url(url).with_config(config).with_config_dir(EMPTY_CONFIG_DIRECTORY);
        let builder = builder.with_io_runtime(driver.0.clone());
        let (builder, new_directory_owner) = match user {
            Some(user) if access.is_impersonating => (builder.with_user(user), None),
            _ => (builder, user.map(String::from)),
        };
        Ok(Self { client: builder.build().map_err(to_io_error)?, driver, new_directory_owner })
    }

    fn run_rpc<T>(&self, rpc: impl Future<Output = Result<T, HdfsError>>) -> io::Result<T> {
        self.driver.run_with_timeout(CALL_TIMEOUT, rpc)?.map_err(to_io_error)
    }

    fn get_status(&self, location: &Location) -> io::Result<Option<HdfsStatus>> {
        default_if_not_found(self.run_rpc(self.client.get_file_info(get_path(location))).map(Some), None)
    }

    /// Creates `directory` and its missing ancestors. On HDFS, a new directory inherits its parent's group.
    fn create_with_mode(&self, directory: &Location, mode: Option<u32>) -> io::Result<()> {
        let Some(parent) = directory.parent() else { return Ok(()) };
        let parent_status = match self.get_status(&parent)? {
            Some(status) => status,
            None => self
                .create_with_mode(&parent, None)
                .and_then(|()| self.run_rpc(self.client.get_file_info(get_path(&parent))))?,
        };
        let mode = mode.unwrap_or(u32::from(parent_status.permission) & 0o1777 | OWNER_ONLY_MODE);
        let is_sticky = mode & STICKY_BIT != 0;
        let needs_update = (is_sticky || self.new_directory_owner.is_some()) && self.get_status(directory)?.is_none();
        self.run_rpc(self.client.mkdirs(get_path(directory), mode, false))?;
        // The client's `mkdirs` sends only the lower nine bits of `mode`.
        if needs_update && is_sticky {
            self.run_rpc(self.client.set_permission(get_path(directory), mode))?;
        }
        if let Some(user) = self.new_directory_owner.as_ref().filter(|_| needs_update)
            && let Err(cause) = self.run_rpc(self.client.set_owner(get_path(directory), Some(user), None))
        {
            tracing::warn!("cannot set the owner of {directory} to {user}: {cause}");
        }
        Ok(())
    }
}

fn get_path(location: &Location) -> &str {
    location.parts().2
}

fn to_io_error(error: HdfsError) -> io::Error {
    match error {
        HdfsError::IOError(error) => error,
        HdfsError::FileNotFound(_) => io::Error::new(ErrorKind::NotFound, error),
        HdfsError::AlreadyExists(_) => io::Error::new(ErrorKind::AlreadyExists, error),
        HdfsError::RPCError(class, text) => {
            // Use only the first line, because the remainder is a Java stack trace.
            let text = text.lines().next().unwrap_or_default();
            let kind = match class.rsplit('.').next().unwrap_or_default() {
                "FileNotFoundException" => ErrorKind::NotFound,
                "FileAlreadyExistsException" => ErrorKind::AlreadyExists,
                "PathIsNotEmptyDirectoryException" => ErrorKind::DirectoryNotEmpty,
                "ParentNotDirectoryException" => ErrorKind::NotADirectory,
                "AccessControlException" if text.contains("is not a directory") => ErrorKind::NotADirectory,
                "AccessControlException" => ErrorKind::PermissionDenied,
                _ => ErrorKind::Other,
            };
            io::Error::new(kind, text)
        }
        other => io::Error::other(other.to_string().lines().next().unwrap_or_default()),
    }
}

impl RemoteFilesystem for Hdfs {
    fn probe(&self, _location: &Location, timeout: Duration) -> io::Result<Availability> {
        self.driver.run_with_timeout(timeout, self.client.get_file_info("/"))?.map_err(to_io_error)?;
        Ok(Availability::Available)
    }

    /// Returns `self`, because an HDFS call waits for a failover regardless of the probe timeout.
    fn with_timeout(self: Arc<Self>, _probe_timeout: ProbeTimeout) -> Arc<dyn Filesystem> {
        self
    }
}

impl Filesystem for Hdfs {
    fn get_file_type(&self, location: &Location) -> io::Result<FileType> {
        match self.get_status(location) {
            Ok(status) => Ok(status
                .map_or(FileType::Missing, |status| if status.isdir { FileType::Directory } else { FileType::File })),
            Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(FileType::File),
            Err(error) => Err(error),
        }
    }

    fn get_owner(&self, directory: &Location) -> io::Result<Option<String>> {
        Ok(self.get_status(directory)?.map(|status| status.owner))
    }

    fn list_directory(&self, directory: &Location) -> io::Result<Vec<Location>> {
        let entries = self.run_rpc(self.client.list_status(get_path(directory), false)).map_err(map_not_a_directory);
        let entries = default_if_not_found(entries, Vec::new())?;
        Ok(entries.iter().map(|entry| directory.join(get_entry_name(entry))).collect())
    }

    fn compute_usage(&self, directory: &Location) -> io::Result<Usage> {
        let mut usage = Usage::default();
        let mut pending_directories = vec![get_path(directory).to_owned()];
        while let Some(directory) = pending_directories.pop() {
            for entry in self.run_rpc(self.client.list_status(&directory, false))? {
                match entry.isdir {
                    _ if is_hidden(get_entry_name(&entry).as_bytes()) => {}
                    true => pending_directories.push(entry.path),
                    false => usage.add_file(entry.length as u64),
                }
            }
        }
        Ok(usage)
    }

    fn create_directory(&self, directory: &Location) -> io::Result<()> {
        self.create_with_mode(directory, None)
    }

    fn create_private_directory(&self, directory: &Location) -> io::Result<()> {
        // All users create their private directories in `parent`, which must therefore be world-writable and sticky.
        if let Some(parent) = directory.parent()
            && self.get_status(&parent)?.is_none()
        {
            self.create_with_mode(&parent, Some(STICKY_BIT | 0o777))?;
        }
        self.create_with_mode(directory, Some(OWNER_ONLY_MODE))
    }

    fn create_child_directory(&self, directory: &Location) -> io::Result<()> {
        self.run_rpc(self.client.mkdirs(get_path(directory), 0o755, false))
    }

    fn rename(&self, source: &Location, target: &Location) -> io::Result<()> {
        self.run_rpc(self.client.rename(get_path(source), get_path(target), false))
    }

    fn remove_directory(&self, directory: &Location) -> io::Result<()> {
        self.run_rpc(self.client.delete(get_path(directory), true)).map(drop)
    }

    fn remove_directory_if_empty(&self, directory: &Location) -> io::Result<bool> {
        // The non-recursive `delete` below would also delete a regular file.
        if self.get_file_type(directory)? == FileType::File {
            return Ok(false);
        }
        match self.run_rpc(self.client.delete(get_path(directory), false)) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(false),
            result => result.map(|_| true),
        }
    }

    fn stat(&self, file: &Location) -> io::Result<Option<FileStatus>> {
        let status = default_if_not_found(self.get_status(file).map_err(map_not_a_directory), None)?;
        Ok(status.map(|status| FileStatus {
            size: status.length as u64,
            modified: Some(UNIX_EPOCH + Duration::from_millis(status.modification_time)),
        }))
    }

    fn read(&self, file: &Location) -> io::Result<Bytes> {
        let read_future = async {
            let reader = self.client.read(get_path(file)).await?;
            reader.read_range(0, reader.file_length()).await
        };
        self.run_rpc(read_future).map_err(map_not_a_directory)
    }

    fn create_new(&self, file: &Location, content: Bytes) -> io::Result<()> {
        let temporary_file = build_temporary_path(file)?;
        file.parent().map_or(Ok(()), |parent| self.create_directory(&parent))?;
        let result = self.run_rpc(async {
            let mut writer =
                self.client.create(get_path(&temporary_file), WriteOptions::default().permission(FILE_MODE)).await?;
            writer.write_bytes(content).await?;
            writer.hsync().await?;
            writer.close().await?;
            self.client.rename(get_path(&temporary_file), get_path(file), false).await
        });
        // Return the original error even if the cleanup fails. Readers ignore a leftover temporary file.
        result.inspect_err(|_| drop(self.remove_file(&temporary_file)))
    }

    fn remove_file(&self, file: &Location) -> io::Result<()> {
        self.run_rpc(self.client.delete(get_path(file), false)).map(drop)
    }
}

fn get_entry_name(entry: &HdfsStatus) -> &str {
    entry.path.rsplit('/').next().unwrap_or_default()
}
