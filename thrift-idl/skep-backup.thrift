// Skep extension: a backup of the whole store, as a SQLite file.

struct BackupChunk {
  // The total size of the file, in bytes.
  1: i64 size,
  2: binary bytes,
}

service Backup {
  // `offset` 0 creates a snapshot, which the connection retains until the last chunk has been read.
  BackupChunk skep_backup(1: i64 offset)
    throws (1: MetaException meta_error)
}
