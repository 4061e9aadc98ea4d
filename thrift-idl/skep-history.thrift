// Methods that list and restore table versions, and erase secrets from them.
// They are Skep extensions. `Revision` is also part of the store's format.

enum RevisionCause {
  CREATED = 1,
  ALTERED = 2,
  DROPPED = 3,
  // The preceding drop was undone.
  UNDROPPED = 4,
  // The table was reverted to version `restored_from`.
  RESTORED = 5,
}

struct Revision {
  1: required i64 number
  // Milliseconds since the Unix epoch.
  2: required i64 at
  3: required string user
  4: optional string address
  5: required RevisionCause cause
  6: optional i64 restored_from
  // Whether the column change was also applied to the partitions.
  7: bool cascaded
  // Whether the change was part of a commit to the table's metadata files.
  8: bool is_metadata_commit
  // The table's final state in this version. It is not stored for the latest version.
  9: optional Table table
}

struct TableHistory {
  // Ordered newest first.
  1: list<Revision> versions
  // The drop revision of the most recently dropped table that had the same name.
  2: optional Revision same_name_drop
}

struct Restoration {
  // The version that the restore created.
  1: i64 version
  2: i64 partitions
  // The number of directories restored from the trash.
  3: i64 directories
  4: bool with_database
  5: list<string> warnings
}

struct DroppedTable {
  // Distinguishes dropped tables with the same name.
  1: i64 id
  2: string db_name
  3: string table_name
  // Milliseconds since the Unix epoch.
  4: i64 dropped_at
  5: string user
  // Whether the drop deleted files permanently, without moving them to the trash.
  6: bool is_purged
}

// The number of rows that an erasure rewrote.
struct Erasure {
  1: i64 version_count
  2: i64 tombstone_count
  3: i64 change_count
  // The live objects that contain an erased secret. They were not changed.
  4: list<string> live_objects
}

service History {
  // Returns up to `limit` versions older than version `before`. `dropped_id` selects a dropped table.
  TableHistory skep_get_table_history(1: string db_name, 2: string table_name, 3: optional i64 before, 4: i32 limit,
      5: optional i64 dropped_id)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  // Returns up to `limit` dropped tables after the cursor `after`, newest first. An empty `table_name` matches all.
  list<DroppedTable> skep_list_dropped_tables(1: string db_name, 2: string table_name, 3: optional DroppedTable after,
      4: i32 limit)
    throws (1: MetaException meta_error)

  // Reverts the table to `version`. Without `version`, restores a dropped table.
  Restoration skep_restore_table(1: string db_name, 2: string table_name, 3: optional i64 version)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object,
            3: InvalidOperationException invalid_operation)

  // Restores the dropped table with this name and `id`.
  Restoration skep_undrop_table(1: string db_name, 2: string table_name, 3: i64 id)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object,
            3: InvalidOperationException invalid_operation)

  // Erases `secret` from the history of every object.
  Erasure skep_erase_secret(1: string secret)
    throws (1: MetaException meta_error, 2: InvalidOperationException invalid_operation)

  // Erases each secret that the live table does not contain from the history of all tables with this name.
  Erasure skep_erase_replaced_secrets(1: string db_name, 2: string table_name)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)
}
