//! `skep backup`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use indicatif::{HumanBytes, ProgressBar};
use tempfile::NamedTempFile;

use super::arguments::Connection;
use super::output::{Failure, print};
use crate::store::Store;
use crate::text::format_count;
use crate::wire::{Client, calls};

#[derive(Args)]
pub struct Arguments {
    /// The SQLite file to write, which must not exist. With --load-into, the backup to read
    file: PathBuf,

    /// Instead of taking a backup, load FILE into this new store: a SQLite file's path or a postgres:// URL
    #[arg(long, value_name = "STORE")]
    load_into: Option<String>,

    #[command(flatten)]
    connection: Connection,
}

pub fn run(Arguments { file, load_into, connection }: Arguments) -> Result<ExitCode, Failure> {
    match load_into {
        Some(store) => load_backup(&file, &store),
        None => write_backup(&file, &connection),
    }
}

fn load_backup(file: &Path, store: &str) -> Result<ExitCode, Failure> {
    let summary = Store::load_backup(file, store)?;
    let (database_count_text, table_count_text) =
        (format_count(summary.database_count, "database"), format_count(summary.table_count, "table"));
    print(&format!(
        "Loaded {database_count_text}, {table_count_text} and {}.\n",
        format_count(summary.dropped_table_count, "dropped table")
    ))?;
    if summary.trash_count > 0 {
        print(
            "The trash is suspended. Once the original store is no longer in use, run `skep files --resume trash`.\n",
        )?;
    }
    if summary.file_operation_count > 0 {
        print(&format!(
            "`skep files` lists {}.\n",
            format_count(summary.file_operation_count, "suspended file operation")
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn write_backup(file: &Path, connection: &Connection) -> Result<ExitCode, Failure> {
    let describe_failure = |cause: io::Error| format!("cannot write {}: {cause}", file.display());
    // Never overwrite `file`, which could be a live store or the only valid backup.
    if file.symlink_metadata().is_ok() {
        return Err(format!("{} already exists: remove it, or choose another name", file.display()).into());
    }
    let mut directory = path::absolute(file).map_err(describe_failure)?;
    directory.pop();
    // `temporary_file` is readable only by its owner, and is renamed to `file` once the backup is complete.
    let mut temporary_file = NamedTempFile::with_prefix_in(".skep-backup-", &directory).map_err(describe_failure)?;
    let mut client = Client::connect(&connection.uri)?;
    let (progress, mut offset) = (ProgressBar::no_length(), 0);
    loop {
        let chunk = match client.call(&calls::SkepBackup { offset }) {
            Err(error) if error.is_unknown_method() => {
                return Err("the metastore at --uri is not Skep: copy its catalog with `skep copy`".into());
            }
            other => other?,
        };
        temporary_file.write_all(&chunk.bytes).map_err(describe_failure)?;
        offset += chunk.bytes.len() as i64;
        progress.set_length(chunk.size as u64);
        progress.set_position(offset as u64);
        if offset >= chunk.size {
            break;
        }
    }
    progress.finish_and_clear();
    temporary_file.as_file().sync_all().map_err(describe_failure)?;
    temporary_file.persist_noclobber(file).map_err(|cause| describe_failure(cause.error))?;
    File::open(directory).and_then(|directory| directory.sync_all()).map_err(describe_failure)?;
    print(&format!("Wrote {} ({})\n", file.display(), HumanBytes(offset as u64)))?;
    Ok(ExitCode::SUCCESS)
}
