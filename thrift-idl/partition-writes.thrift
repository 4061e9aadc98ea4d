// Methods that modify partitions.

struct AddPartitionsRequest {
  1: required string db_name
  2: required string table_name
  3: required list<Partition> partitions
  4: required bool if_not_exists
  5: bool need_result = true
  6: optional string cat_name
  8: bool skip_column_schema_for_partition
  9: list<FieldSchema> partition_col_schema
  10: EnvironmentContext context
}

struct AddPartitionsResult {
  1: optional list<Partition> partitions
  2: optional bool is_stats_compliant
  3: optional list<FieldSchema> partition_col_schema
}

struct AppendPartitionsRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
  4: optional string name
  5: list<string> values
  6: EnvironmentContext context
}

struct AlterPartitionsRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
  4: required list<Partition> partitions
  5: EnvironmentContext context
  8: bool skip_column_schema_for_partition
  9: list<FieldSchema> partition_col_schema
}

struct AlterPartitionsResponse {}

struct RenamePartitionRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
  4: required list<string> values
  5: required Partition partition
}

struct RenamePartitionResponse {}

struct DropPartitionRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
  4: optional string part_name
  5: list<string> values
  6: bool delete_data
  7: EnvironmentContext context
}

struct DropPartitionsExpr {
  1: required binary expr
}

union RequestPartsSpec {
  1: list<string> names
  2: list<DropPartitionsExpr> exprs
}

struct DropPartitionsRequest {
  1: required string db_name
  2: required string table_name
  3: required RequestPartsSpec partitions
  4: bool delete_data
  5: bool if_exists = true
  7: EnvironmentContext context
  8: bool need_result = true
  9: optional string cat_name
  10: bool skip_column_schema_for_partition
}

struct DropPartitionsResult {
  1: optional list<Partition> partitions
}

enum PartitionEventType {
  LOAD_DONE = 1,
}

service PartitionWrites {
  Partition add_partition(1: required Partition partition)
    throws (1: InvalidObjectException invalid_object, 2: AlreadyExistsException already_exists,
            3: MetaException meta_error)

  Partition add_partition_with_environment_context(
      1: required Partition partition,
      2: EnvironmentContext context)
    throws (1: InvalidObjectException invalid_object, 2: AlreadyExistsException already_exists,
            3: MetaException meta_error)

  i32 add_partitions(1: list<Partition> partitions)
    throws (1: InvalidObjectException invalid_object, 2: AlreadyExistsException already_exists,
            3: MetaException meta_error)

  i32 add_partitions_pspec(1: list<PartitionSpec> partitions)
    throws (1: InvalidObjectException invalid_object, 2: AlreadyExistsException already_exists,
            3: MetaException meta_error)

  AddPartitionsResult add_partitions_req(1: required AddPartitionsRequest request)
    throws (1: InvalidObjectException invalid_object, 2: AlreadyExistsException already_exists,
            3: MetaException meta_error)

  Partition append_partition(1: required string db_name, 2: required string table_name, 3: list<string> values)
    throws (1: InvalidObjectException invalid_object, 2: AlreadyExistsException already_exists,
            3: MetaException meta_error)

  Partition append_partition_with_environment_context(
      1: required string db_name,
      2: required string table_name,
      3: list<string> values,
      4: EnvironmentContext context)
    throws (1: InvalidObjectException invalid_object, 2: AlreadyExistsException already_exists,
            3: MetaException meta_error)

  Partition append_partition_by_name(1: required string db_name, 2: required string table_name, 3: string part_name)
    throws (1: InvalidObjectException invalid_object, 2: AlreadyExistsException already_exists,
            3: MetaException meta_error)

  Partition append_partition_by_name_with_environment_context(
      1: required string db_name,
      2: required string table_name,
      3: string part_name,
      4: EnvironmentContext context)
    throws (1: InvalidObjectException invalid_object, 2: AlreadyExistsException already_exists,
            3: MetaException meta_error)

  Partition append_partition_req(1: required AppendPartitionsRequest request)
    throws (1: InvalidObjectException invalid_object, 2: AlreadyExistsException already_exists,
            3: MetaException meta_error)

  void alter_partition(1: required string db_name, 2: required string table_name, 3: required Partition partition)
    throws (1: InvalidOperationException invalid_operation, 2: MetaException meta_error)

  void alter_partition_with_environment_context(
      1: required string db_name,
      2: required string table_name,
      3: required Partition partition,
      4: EnvironmentContext context)
    throws (1: InvalidOperationException invalid_operation, 2: MetaException meta_error)

  void alter_partitions(1: required string db_name, 2: required string table_name, 3: list<Partition> partitions)
    throws (1: InvalidOperationException invalid_operation, 2: MetaException meta_error)

  void alter_partitions_with_environment_context(
      1: required string db_name,
      2: required string table_name,
      3: list<Partition> partitions,
      4: EnvironmentContext context)
    throws (1: InvalidOperationException invalid_operation, 2: MetaException meta_error)

  AlterPartitionsResponse alter_partitions_req(1: required AlterPartitionsRequest request)
    throws (1: InvalidOperationException invalid_operation, 2: MetaException meta_error)

  void rename_partition(
      1: required string db_name,
      2: required string table_name,
      3: list<string> values,
      4: required Partition partition)
    throws (1: InvalidOperationException invalid_operation, 2: MetaException meta_error)

  RenamePartitionResponse rename_partition_req(1: required RenamePartitionRequest request)
    throws (1: InvalidOperationException invalid_operation, 2: MetaException meta_error)

  Partition exchange_partition(
      1: map<string, string> partition_specs,
      2: string source_db,
      3: string source_table_name,
      4: string dest_db,
      5: string dest_table_name)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object,
            3: InvalidObjectException invalid_object, 4: InvalidInputException invalid_input)

  list<Partition> exchange_partitions(
      1: map<string, string> partition_specs,
      2: string source_db,
      3: string source_table_name,
      4: string dest_db,
      5: string dest_table_name)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object,
            3: InvalidObjectException invalid_object, 4: InvalidInputException invalid_input)

  bool drop_partition(
      1: required string db_name,
      2: required string table_name,
      3: list<string> values,
      4: bool delete_data)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  bool drop_partition_with_environment_context(
      1: required string db_name,
      2: required string table_name,
      3: list<string> values,
      4: bool delete_data,
      5: EnvironmentContext context)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  bool drop_partition_by_name(
      1: required string db_name,
      2: required string table_name,
      3: string part_name,
      4: bool delete_data)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  bool drop_partition_by_name_with_environment_context(
      1: required string db_name,
      2: required string table_name,
      3: string part_name,
      4: bool delete_data,
      5: EnvironmentContext context)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  bool drop_partition_req(1: required DropPartitionRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  DropPartitionsResult drop_partitions_req(1: required DropPartitionsRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  void markPartitionForEvent(
      1: required string db_name,
      2: required string table_name,
      3: map<string, string> values,
      4: optional PartitionEventType event_type)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object, 3: UnknownDBException unknown_db,
            4: UnknownTableException unknown_table, 5: UnknownPartitionException unknown_partition,
            6: InvalidPartitionException invalid_partition)

  bool isPartitionMarkedForEvent(
      1: required string db_name,
      2: required string table_name,
      3: map<string, string> values,
      4: optional PartitionEventType event_type)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object, 3: UnknownDBException unknown_db,
            4: UnknownTableException unknown_table, 5: UnknownPartitionException unknown_partition,
            6: InvalidPartitionException invalid_partition)
}
