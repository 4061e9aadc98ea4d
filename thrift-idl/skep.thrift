// Skep extensions: methods that Hive does not have.

struct PaimonTable {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
  // The table's directory, if the table is not yet registered in the metastore.
  4: optional string unregistered_location
  // The reason that the table cannot be registered.
  5: optional string registration_error
}

// The differences between a table's metastore entry and its Paimon files.
struct PaimonDrift {
  1: bool is_new
  // The table-level attributes that differ, such as "columns".
  2: list<string> table
  // Partition names. A partition in `emptied` has no data left, and is removed by the next sync.
  3: list<string> added
  4: list<string> updated
  5: list<string> emptied
  6: list<string> removed
}

service Skep {
  list<PaimonTable> skep_list_paimon_tables(1: optional string warehouse)
    throws (1: MetaException meta_error)

  PaimonDrift skep_sync_paimon_table(1: required PaimonTable table, 2: bool check)
    throws (1: MetaException meta_error)

  // Lists the tables and databases located at or under `location`, each as "table a.b" or "database a".
  list<string> skep_list_directory_users(1: required string location)
    throws (1: MetaException meta_error)

  // Drop methods for a client that deletes no files itself. Unlike Hive's methods, they fail if the server cannot
  // delete the files of a managed Paimon or Iceberg table.
  void skep_drop_table(1: required string db_name, 2: required string table_name)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  void skep_drop_database_cascade(1: required string name)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object,
            3: InvalidOperationException invalid_operation)
}
