//! Two settings of SQLite that are usually compile-time flags. They are applied at run time, because `cargo install
//! --git` passes no flags to a dependency's C compiler.
//!
//! - Memory statistics are off. They take a global lock for each allocation.
//! - A commit flushes the WAL with `fdatasync`. `fsync` also waits for the file's modification time, which recovery
//!   does not read. This requires a VFS that differs from the default VFS only in that call.

#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::ptr;
use std::sync::OnceLock;

use rusqlite::ffi::{
    SQLITE_CONFIG_MEMSTATUS, SQLITE_IOERR_FSYNC, SQLITE_OK, SQLITE_OPEN_WAL, sqlite3_config, sqlite3_file,
    sqlite3_io_methods, sqlite3_vfs, sqlite3_vfs_find, sqlite3_vfs_register,
};

const VFS_NAME: &CStr = c"skep";

/// Disables memory statistics and registers the VFS, on the first call. Returns the name of the VFS.
pub fn initialize() -> &'static CStr {
    static INITIALIZED: OnceLock<()> = OnceLock::new();
    INITIALIZED.get_or_init(|| {
        // SAFETY: `sqlite3_config` takes one `int` for this option, and changes nothing once SQLite is initialized. The
        // default VFS is static, and the copy is leaked, so both outlive every connection.
        unsafe {
            sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0 as c_int);
            let base = sqlite3_vfs_find(ptr::null());
            assert!(!base.is_null(), "SQLite has a default VFS");
            let vfs = sqlite3_vfs { zName: VFS_NAME.as_ptr(), pNext: ptr::null_mut(), xOpen: Some(open_file), ..*base };
            sqlite3_vfs_register(Box::leak(Box::new(vfs)), 0);
        }
    });
    VFS_NAME
}

/// The method table of one open WAL file. SQLite sees only the first field.
#[repr(C)]
struct WalMethods {
    methods: sqlite3_io_methods,
    base: *const sqlite3_io_methods,
    /// The WAL path, which SQLite guarantees is valid until the file is closed.
    path: *const c_char,
    /// A second descriptor, opened by the first flush. A WAL file has no POSIX locks that closing it could release.
    descriptor: Option<File>,
}

unsafe extern "C" fn open_file(
    _: *mut sqlite3_vfs,
    path: *const c_char,
    file: *mut sqlite3_file,
    flags: c_int,
    output_flags: *mut c_int,
) -> c_int {
    // SAFETY: the arguments are SQLite's, and `file` has the size that the default VFS requested.
    unsafe {
        let base_vfs = sqlite3_vfs_find(ptr::null());
        let status = (*base_vfs).xOpen.expect("a VFS has xOpen")(base_vfs, path, file, flags, output_flags);
        if status == SQLITE_OK && flags & SQLITE_OPEN_WAL != 0 {
            let base = (*file).pMethods;
            let methods = sqlite3_io_methods { xSync: Some(sync_wal), xClose: Some(close_wal), ..*base };
            (*file).pMethods = Box::into_raw(Box::new(WalMethods { methods, base, path, descriptor: None })).cast();
        }
        status
    }
}

unsafe extern "C" fn sync_wal(file: *mut sqlite3_file, flags: c_int) -> c_int {
    // SAFETY: `open_file` installed a `WalMethods`, and SQLite uses a file from one thread at a time.
    unsafe {
        let wal = &mut *(*file).pMethods.cast::<WalMethods>().cast_mut();
        if let Some(descriptor) = &wal.descriptor {
            return descriptor.sync_data().map_or(SQLITE_IOERR_FSYNC, |()| SQLITE_OK);
        }
        wal.descriptor = File::open(OsStr::from_bytes(CStr::from_ptr(wal.path).to_bytes())).ok();
        // The default VFS's first flush also makes the file's directory entry durable.
        (*wal.base).xSync.expect("a file has xSync")(file, flags)
    }
}

unsafe extern "C" fn close_wal(file: *mut sqlite3_file) -> c_int {
    // SAFETY: `open_file` allocated the `WalMethods`, and SQLite closes a file once.
    unsafe {
        let wal = Box::from_raw((*file).pMethods.cast::<WalMethods>().cast_mut());
        (*file).pMethods = wal.base;
        (*wal.base).xClose.expect("a file has xClose")(file)
    }
}
