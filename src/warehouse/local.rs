//! Directories on the server's own disks.

use std::borrow::Cow;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use bytes::Bytes;
use rustix::fs::{CWD, Mode, OFlags, RenameFlags, open, renameat_with};
use rustix::io::Errno;
use tempfile::TempPath;

use super::filesystem::{OWNER_ONLY_MODE, build_temporary_path, default_if_not_found, is_hidden, map_not_a_directory};
use super::{CanonicalPath, FileStatus, FileType, Filesystem, Location, Usage};

pub struct LocalFilesystem;

fn to_local_path(location: &Location) -> io::Result<&Path> {
    location.local_path().ok_or_else(|| io::Error::new(ErrorKind::CrossesDevices, format!("{location} is not local")))
}

/// The maximum number of symbolic links in one path, as on Linux.
const MAX_LINK_COUNT: usize = 40;

/// Resolves the symbolic links in the existing prefix of `path`, including dangling links.
pub fn canonicalize_path(path: &Path) -> io::Result<Location> {
    let mut path = Cow::Borrowed(path);
    for _ in 0..MAX_LINK_COUNT {
        let existing_prefix =
            path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok()).unwrap_or(Path::new("/"));
        let suffix = path.strip_prefix(existing_prefix).map_err(io::Error::other)?;
        match existing_prefix.canonicalize() {
            Ok(mut canonical_path) => {
                canonical_path.extend(suffix);
                // The target of a dangling link may have `..` in the part that does not exist.
                let location = Location::from_local_path(&canonical_path)?;
                return Location::parse(location.as_str(), &location).map_err(io::Error::other);
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                // If `existing_prefix` is not a link, it has just been deleted, and the next iteration finds its
                // parent.
                if let Ok(target) = existing_prefix.read_link() {
                    path = Cow::Owned(existing_prefix.with_file_name(target).join(suffix));
                }
            }
            Err(error) => return Err(error),
        }
    }
    Err(Errno::LOOP.into())
}

/// Creates `directory` and its missing ancestors, each with its parent's group and mode.
fn create_with_parent_mode(directory: &Path) -> io::Result<()> {
    create_and_adjust(directory).map(drop)
}

/// Like `create_with_parent_mode`. Returns the mode if `mkdir` alone set the correct mode and group, in which case
/// `mkdir` also suffices for a sibling directory.
fn create_and_adjust(directory: &Path) -> io::Result<Option<u32>> {
    let Some(parent) = directory.parent() else { return Ok(None) };
    let parent_metadata =
        fs::metadata(parent).or_else(|_| create_with_parent_mode(parent).and_then(|()| fs::metadata(parent)))?;
    let mode = parent_metadata.mode() & 0o3777 | OWNER_ONLY_MODE;
    match DirBuilder::new().mode(mode).create(directory) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && directory.is_dir() => return Ok(None),
        result => result?,
    }
    // Other users may have write access to the parent, so a link that replaced `directory` is not followed.
    let handle = File::from(open(directory, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?);
    if handle
        .metadata()
        .is_ok_and(|metadata| (metadata.mode() & 0o7777, metadata.gid()) == (mode, parent_metadata.gid()))
    {
        return Ok(Some(mode));
    }
    // Ignore errors: the server's user may not be in the parent's group, and some filesystems have no modes.
    let _ = fchown(&handle, None, Some(parent_metadata.gid()))
        .and_then(|()| handle.set_permissions(Permissions::from_mode(mode)));
    Ok(None)
}

impl Filesystem for LocalFilesystem {
    fn get_file_type(&self, location: &Location) -> io::Result<FileType> {
        match fs::metadata(to_local_path(location)?) {
            Ok(metadata) => Ok(if metadata.is_dir() { FileType::Directory } else { FileType::File }),
            Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(FileType::File),
            // A name that is too long for the filesystem cannot exist.
            Err(error) if error.kind() == ErrorKind::InvalidFilename => Ok(FileType::Missing),
            Err(error) => default_if_not_found(Err(error), FileType::Missing),
        }
    }

    fn get_child_type(&self, path: &Location) -> Option<FileType> {
        match path.local_path()?.symlink_metadata() {
            Err(error) => (error.kind() == ErrorKind::NotFound).then_some(FileType::Missing),
            // On macOS, canonicalizing also corrects the case of an existing name.
            Ok(metadata) => (metadata.is_dir() && cfg!(target_os = "linux")).then_some(FileType::Directory),
        }
    }

    fn list_directory(&self, directory: &Location) -> io::Result<Vec<Location>> {
        let entries = fs::read_dir(to_local_path(directory)?)
            .and_then(|entries| entries.map(|entry| Location::from_local_path(&entry?.path())).collect());
        default_if_not_found(entries.map_err(map_not_a_directory), Vec::new())
    }

    fn compute_usage(&self, directory: &Location) -> io::Result<Usage> {
        let mut usage = Usage::default();
        let mut pending_directories = vec![to_local_path(directory)?.to_path_buf()];
        while let Some(directory) = pending_directories.pop() {
            for entry in fs::read_dir(directory)? {
                let entry = entry?;
                if is_hidden(entry.file_name().as_encoded_bytes()) {
                    continue;
                }
                if entry.file_type()?.is_dir() {
                    pending_directories.push(entry.path());
                } else {
                    usage.add_file(fs::metadata(entry.path())?.len());
                }
            }
        }
        Ok(usage)
    }

    fn create_directory(&self, directory: &Location) -> io::Result<()> {
        create_with_parent_mode(to_local_path(directory)?)
    }

    fn create_sibling_directories(&self, directories: &[CanonicalPath]) -> Vec<io::Result<()>> {
        let mut mkdir_mode = None;
        let create_directory = |directory: &CanonicalPath| {
            let path = to_local_path(directory)?;
            if mkdir_mode.is_none_or(|mode| DirBuilder::new().mode(mode).create(path).is_err()) {
                mkdir_mode = create_and_adjust(path)?;
            }
            Ok(())
        };
        directories.iter().map(create_directory).collect()
    }

    fn create_private_directory(&self, directory: &Location) -> io::Result<()> {
        let directory = to_local_path(directory)?;
        // `OWNER_ONLY_MODE` gives the group no access, so the group and mode need no correction after `mkdir`.
        let create_directory = || DirBuilder::new().mode(OWNER_ONLY_MODE).create(directory);
        match (create_directory(), directory.parent()) {
            (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => {
                create_with_parent_mode(parent).and_then(|()| create_directory())
            }
            (Err(error), _) if error.kind() == ErrorKind::AlreadyExists && directory.is_dir() => Ok(()),
            (result, _) => result,
        }
    }

    fn create_child_directory(&self, directory: &Location) -> io::Result<()> {
        fs::create_dir(to_local_path(directory)?)
    }

    fn rename(&self, source: &Location, target: &Location) -> io::Result<()> {
        let (source, target) = (to_local_path(source)?, to_local_path(target)?);
        match renameat_with(CWD, source, CWD, target, RenameFlags::NOREPLACE) {
            // NFS does not support `NOREPLACE`. A plain rename is safe, because it never replaces a non-empty
            // directory.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => match target.symlink_metadata() {
                Ok(_) => Err(ErrorKind::AlreadyExists.into()),
                Err(_) => fs::rename(source, target),
            },
            result => Ok(result?),
        }
    }

    fn sync_directory(&self, directory: &Location) -> io::Result<()> {
        default_if_not_found(File::open(to_local_path(directory)?).and_then(|file| file.sync_all()), ())
    }

    fn remove_directory(&self, directory: &Location) -> io::Result<()> {
        default_if_not_found(fs::remove_dir_all(to_local_path(directory)?), ())
    }

    fn remove_directory_if_empty(&self, directory: &Location) -> io::Result<bool> {
        match fs::remove_dir(to_local_path(directory)?) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(false),
            result => default_if_not_found(result.map(|()| true), true),
        }
    }

    fn stat(&self, file: &Location) -> io::Result<Option<FileStatus>> {
        let metadata = fs::metadata(to_local_path(file)?).map_err(map_not_a_directory);
        default_if_not_found(
            metadata.map(|metadata| Some(FileStatus { size: metadata.len(), modified: metadata.modified().ok() })),
            None,
        )
    }

    fn read(&self, file: &Location) -> io::Result<Bytes> {
        fs::read(to_local_path(file)?).map(Bytes::from).map_err(map_not_a_directory)
    }

    fn create_new(&self, file: &Location, content: Bytes) -> io::Result<()> {
        let target = to_local_path(file)?;
        let missing_parent_count = target.ancestors().skip(1).take_while(|ancestor| !ancestor.exists()).count();
        target.parent().map_or(Ok(()), create_with_parent_mode)?;
        let temporary_path = TempPath::try_from_path(to_local_path(&build_temporary_path(file)?)?)?;
        let mut output = File::create_new(&temporary_path)?;
        output.write_all(&content)?;
        output.sync_all()?;
        temporary_path.persist_noclobber(target)?;
        target
            .ancestors()
            .skip(1)
            .take(missing_parent_count + 1)
            .try_for_each(|ancestor| File::open(ancestor)?.sync_all())
    }

    fn remove_file(&self, file: &Location) -> io::Result<()> {
        default_if_not_found(fs::remove_file(to_local_path(file)?), ())
    }
}
