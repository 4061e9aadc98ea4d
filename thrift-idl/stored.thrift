// Structs that are never sent over the wire. They are part of the store's format.

// The objects that a change affected. An `old_` field contains the object's state before an alter.
struct ChangeDetail {
  1: optional Catalog catalog
  2: optional Catalog old_catalog
  3: optional Database database
  4: optional Database old_database
  5: optional Table table
  6: optional Table old_table
  // Only format 2 stores fields 7 and 8. A reader of events fills them from fields 20 to 22.
  7: list<Partition> partitions
  8: optional Partition old_partition
  9: optional Function function
  10: optional SQLAllTableConstraints constraints
  11: optional InsertEventRequestData insert
  12: list<HiveObjectPrivilege> privileges
  13: list<string> names
  14: bool truncated
  15: bool purged
  // Set instead of `table` in a batch of events: the number of later events in the batch. The last has the table.
  16: optional i64 table_event_offset
  20: optional list<LoggedPartition> logged_partitions
  21: optional LoggedPartition old_logged_partition
  // The descriptors of all partitions in a batch of events, without locations. Only the batch's last event has them.
  22: optional list<StorageDescriptor> descriptors
}

// The fields of `Partition` that a partition's row stores, with the same ids.
struct PartitionFields {
  1: list<string> values
  4: i32 create_time
  5: i32 last_access_time
  7: map<string, string> parameters
}

struct LoggedPartition {
  1: PartitionFields fields
  2: optional string location
  // An index into the `descriptors` of the event's batch.
  3: optional i32 descriptor_index
}

struct StoredStatistic {
  1: required ColumnStatisticsObj column
  2: i64 last_analyzed
}

// The users in a delegation token. `requester` is `owner`, or a proxy user that impersonates `owner`.
struct TokenUsers {
  1: string owner
  2: string renewer
  3: string requester
}

struct StoredToken {
  1: TokenUsers users
  2: binary password
  3: i64 expires_at
  4: i64 renewable_until
  5: optional i64 issued_at
}
