//! Sends a backup of the store to `skep backup`, one chunk per call.

use std::os::unix::fs::FileExt;

use crate::catalog::{Error, Result};
use crate::server::auth::Role::Admin;
use crate::server::backup::Backup;
use crate::server::session::Session;
use crate::server::thrift::routes::Routes;
use crate::wire::calls::SkepBackup;
use crate::wire::hive::BackupChunk;

const CHUNK_BYTES: u64 = 1 << 20;

pub(super) fn register_routes(routes: &mut Routes) {
    routes.add_read(Admin, read_backup_chunk);
}

fn read_backup_chunk(session: &mut Session, SkepBackup { offset }: SkepBackup) -> Result<BackupChunk> {
    let backup = match session.backup.take().filter(|_| offset != 0) {
        Some(backup) => backup,
        None if offset == 0 => {
            Backup::create(&session.catalog, &session.context.backup_permits, session.context.options.stall_timeout)?
        }
        None => return Err(Error::invalid_request("this connection has no backup in progress: start at offset 0")),
    };
    let file = backup.get_file()?;
    let size = file.metadata()?.len();
    let start = u64::try_from(offset).ok().filter(|start| *start < size);
    let start = start.ok_or_else(|| {
        Error::InvalidRequest(format!("offset {offset} is out of range for a backup of {size} bytes"))
    })?;
    let end = size.min(start + CHUNK_BYTES);
    let mut bytes = vec![0; (end - start) as usize];
    file.read_exact_at(&mut bytes, start)?;
    session.backup = (end < size).then_some(backup);
    Ok(BackupChunk { size: size as i64, bytes: bytes.into() })
}
