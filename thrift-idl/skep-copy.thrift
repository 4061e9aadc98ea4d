// Skep extensions for `skep copy`.

// Identifies one engine's statistics for one column.
struct StatisticsSeries {
  1: string engine
  2: string column
  // True for partition-level statistics, false for table-level statistics.
  3: bool is_partition_level
}

// The metadata of a table that Hive's methods can get by name but cannot list.
struct TableInventory {
  1: list<StatisticsSeries> statistics
  // The names of the partitions that are marked LOAD_DONE.
  2: list<string> marked_partitions
}

service SkepCopy {
  // Later calls on this connection preserve the creation times in their arguments, and perform no file operations.
  void skep_begin_copy()
    throws (1: MetaException meta_error)

  TableInventory skep_get_table_inventory(1: string db_name, 2: string table_name)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  // Undoes `markPartitionForEvent`.
  void skep_unmark_partition(1: string db_name, 2: string table_name, 3: string part_name)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  // Counts the retained dropped tables in `db_names`, or in all databases if `db_names` is empty.
  i64 skep_count_dropped_tables(1: optional string cat_name, 2: list<string> db_names)
    throws (1: MetaException meta_error)

  // Returns the `locations` that are outside the warehouse and every managed path.
  list<string> skep_select_unmanaged_paths(1: list<string> locations)
    throws (1: MetaException meta_error)
}
