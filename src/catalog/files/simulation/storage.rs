//! In-memory storage: a filesystem with renames for `file:` locations, and an object store for `s3:` locations.
//!
//! Each version of an object has its own ETag, as in a bucket that encrypts with KMS.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use crate::store::ServerId;
use crate::store::simulated::{Fault, Hooks};
use crate::warehouse::{FileStatus, FileType, Filesystem, FilesystemProvider, Location, Object, ProbeTimeout, Usage};

/// The content of a file. Each write has a unique value.
pub type Row = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Node {
    Directory,
    /// `row` is `None` for a file that Skep created.
    File {
        row: Option<Row>,
        version: u64,
    },
}

/// The simulated files and directories. In a bucket, a `Directory` is a marker object, and a file needs no parent.
#[derive(Debug, Default)]
pub struct Tree {
    nodes: BTreeMap<Location, Node>,
    last_version: u64,
}

impl Tree {
    /// Writes a file as an engine does, creating its parents.
    pub fn write_file(&mut self, file: &Location, row: Option<Row>) {
        if !file.is_in_bucket() {
            self.create_directories(&file.parent().unwrap());
        }
        self.last_version += 1;
        self.nodes.insert(file.clone(), Node::File { row, version: self.last_version });
    }

    /// Returns the rows at any depth under `directory`, keyed by file.
    pub fn list_rows(&self, directory: &Location) -> BTreeMap<Location, Row> {
        let to_row =
            |(path, node): (Location, Node)| if let Node::File { row, .. } = node { Some((path, row?)) } else { None };
        self.list_subtree(directory).into_iter().filter_map(to_row).collect()
    }

    /// Returns the nodes of `directory` and its descendants.
    fn list_subtree(&self, directory: &Location) -> Vec<(Location, Node)> {
        let candidates =
            self.nodes.range(directory.clone()..).take_while(|(path, _)| path.as_str().starts_with(directory.as_str()));
        candidates
            .filter(|(path, _)| path.relative_to(directory).is_some())
            .map(|(path, node)| (path.clone(), *node))
            .collect()
    }

    fn create_directories(&mut self, directory: &Location) {
        let directory_count = if directory.is_in_bucket() { 1 } else { usize::MAX };
        self.nodes.extend(
            directory.ancestors().take(directory_count).map(|path| (Location::from_trusted(path), Node::Directory)),
        );
    }

    fn check_not_exists(&self, path: &Location) -> io::Result<()> {
        match (self.nodes.get(&path.parent().unwrap()), self.nodes.contains_key(path)) {
            (None, _) => Err(ErrorKind::NotFound.into()),
            (_, true) => Err(ErrorKind::AlreadyExists.into()),
            _ => Ok(()),
        }
    }
}

/// One server's access to a [`Tree`].
#[derive(Clone)]
pub struct Storage {
    pub tree: Arc<Mutex<Tree>>,
    pub server: ServerId,
    pub hooks: Arc<dyn Hooks>,
}

impl Storage {
    fn call<T>(&self, name: &'static str, operation: impl FnOnce(&mut Tree) -> io::Result<T>) -> io::Result<T> {
        match self.hooks.before_call(self.server, name) {
            Fault::None => return operation(&mut self.tree.lock()),
            Fault::ReplyLost => drop(operation(&mut self.tree.lock())),
            Fault::Rejected | Fault::RequestLost => {}
        }
        Err(io::Error::other("injected"))
    }
}

impl FilesystemProvider for Storage {
    fn open(&self, _: &Location, _: Option<&str>, _: ProbeTimeout) -> io::Result<Arc<dyn Filesystem>> {
        Ok(Arc::new(self.clone()))
    }

    fn canonicalize(&self, location: &Location) -> io::Result<Location> {
        Ok(location.clone())
    }

    fn is_concurrent(&self) -> bool {
        false
    }
}

impl Filesystem for Storage {
    fn get_file_type(&self, location: &Location) -> io::Result<FileType> {
        self.call("get_file_type", |tree| {
            Ok(match tree.list_subtree(location).first() {
                None => FileType::Missing,
                Some((path, Node::File { .. })) if path == location => FileType::File,
                Some(_) => FileType::Directory,
            })
        })
    }

    fn list_directory(&self, directory: &Location) -> io::Result<Vec<Location>> {
        self.call("list", |tree| {
            let paths = tree.list_subtree(directory).into_iter().map(|(path, _)| path);
            Ok(paths.filter(|path| path.parent().as_ref() == Some(directory)).collect())
        })
    }

    fn compute_usage(&self, directory: &Location) -> io::Result<Usage> {
        self.call("usage", |tree| Ok(tree.list_rows(directory).len() as u64))
            .map(|row_count| Usage { file_count: row_count, byte_count: row_count })
    }

    fn create_directory(&self, directory: &Location) -> io::Result<()> {
        self.call("make", |tree| {
            tree.create_directories(directory);
            Ok(())
        })
    }

    fn create_child_directory(&self, directory: &Location) -> io::Result<()> {
        self.call("create_child", |tree| tree.check_not_exists(directory).map(|()| tree.create_directories(directory)))
    }

    fn rename(&self, source: &Location, target: &Location) -> io::Result<()> {
        assert!(!source.is_in_bucket(), "an object store cannot rename {source}");
        self.call("rename", |tree| {
            tree.nodes.get(source).ok_or(ErrorKind::NotFound)?;
            tree.check_not_exists(target)?;
            for (path, node) in tree.list_subtree(source) {
                tree.nodes.remove(&path);
                tree.nodes.insert(target.join(path.relative_to(source).unwrap()), node);
            }
            Ok(())
        })
    }

    fn sync_directory(&self, _: &Location) -> io::Result<()> {
        self.call("sync", |_| Ok(()))
    }

    fn list_objects(&self, directory: &Location) -> io::Result<Vec<Object>> {
        let to_object = |(path, node): (Location, Node)| {
            let key = path.relative_to(directory).unwrap();
            match node {
                Node::Directory if key.is_empty() => Object { key: key.into(), size: 0, etag: None, modified_at: None },
                Node::Directory => Object { key: format!("{key}/"), size: 0, etag: None, modified_at: None },
                Node::File { version, .. } => {
                    Object { key: key.into(), size: 1, etag: Some(version.to_string()), modified_at: None }
                }
            }
        };
        self.call("list_objects", |tree| Ok(tree.list_subtree(directory).into_iter().map(to_object).collect()))
    }

    fn copy_objects(&self, source: &Location, target: &Location, objects: &[Object]) -> io::Result<()> {
        objects.iter().map(|object| object.key.trim_end_matches('/')).try_for_each(|key| {
            self.call("copy_object", |tree| {
                match tree.nodes.get(&source.join(key)).copied() {
                    Some(Node::File { row, .. }) => tree.write_file(&target.join(key), row),
                    Some(Node::Directory) => tree.create_directories(&target.join(key)),
                    None => return Err(ErrorKind::NotFound.into()),
                }
                Ok(())
            })
        })
    }

    fn check_delete_permission(&self, _: &Location) -> io::Result<()> {
        self.call("check_delete_permission", |_| Ok(()))
    }

    fn delete_objects(&self, directory: &Location, objects: &[Object]) -> io::Result<()> {
        objects.iter().try_for_each(|Object { key, etag, .. }| {
            self.call("delete_object", |tree| {
                let path = directory.join(key);
                if matches!(tree.nodes.get(&path), Some(Node::File { version, .. }) if Some(version.to_string()) == *etag) {
                    tree.nodes.remove(&path);
                }
                Ok(())
            })
        })
    }

    fn delete_directory_markers(&self, directory: &Location, _: &[String]) -> io::Result<()> {
        self.call("delete_directory_markers", |tree| {
            tree.nodes.retain(|path, node| *node != Node::Directory || path.relative_to(directory).is_none());
            Ok(())
        })
    }

    /// Removes `directory` non-atomically: a fault can be injected between any two files.
    fn remove_directory(&self, directory: &Location) -> io::Result<()> {
        let nodes = self.call("list", |tree| Ok(tree.list_subtree(directory)))?;
        nodes.iter().rev().try_for_each(|(path, _)| self.remove_file(path))
    }

    fn remove_directory_if_empty(&self, directory: &Location) -> io::Result<bool> {
        self.call("remove_if_empty", |tree| {
            let is_empty =
                tree.list_subtree(directory).iter().all(|(path, node)| path == directory && *node == Node::Directory);
            if is_empty {
                tree.nodes.remove(directory);
            }
            Ok(is_empty)
        })
    }

    fn stat(&self, file: &Location) -> io::Result<Option<FileStatus>> {
        self.call("stat", |tree| Ok(tree.nodes.get(file).map(|_| FileStatus { size: 0, modified: None })))
    }

    fn read(&self, file: &Location) -> io::Result<Bytes> {
        panic!("file operations read no content, but read {file}")
    }

    fn create_new(&self, file: &Location, _: Bytes) -> io::Result<()> {
        self.call("create_new", |tree| match tree.nodes.contains_key(file) {
            true => Err(ErrorKind::AlreadyExists.into()),
            false => {
                tree.write_file(file, None);
                Ok(())
            }
        })
    }

    fn remove_file(&self, file: &Location) -> io::Result<()> {
        self.call("remove_file", |tree| match tree.list_subtree(file).len() {
            0 | 1 => {
                tree.nodes.remove(file);
                Ok(())
            }
            _ => Err(ErrorKind::DirectoryNotEmpty.into()),
        })
    }
}
