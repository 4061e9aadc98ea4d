// Methods that read partitions.

struct GetPartitionRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
  4: required list<string> values
}

struct GetPartitionResponse {
  1: required Partition partition
}

struct PartitionsRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
  4: i16 limit = -1
  7: bool skip_column_schema_for_partition
  8: optional string include_param_key_pattern
  9: optional string exclude_param_key_pattern
}

struct PartitionsResponse {
  1: required list<Partition> partitions
}

struct GetPartitionsPsWithAuthRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
  4: optional list<string> values
  5: i16 limit = -1
  6: optional string user_name
  7: list<string> group_names
  10: bool skip_column_schema_for_partition
  11: optional string include_param_key_pattern
  12: optional string exclude_param_key_pattern
  13: list<string> part_names
}

struct GetPartitionsPsWithAuthResponse {
  1: required list<Partition> partitions
}

struct GetPartitionsByNamesRequest {
  1: required string db_name
  2: required string table_name
  3: required list<string> names
  4: bool get_col_stats
  7: optional string engine
  11: bool skip_column_schema_for_partition
  12: optional string include_param_key_pattern
  13: optional string exclude_param_key_pattern
}

struct GetPartitionsByNamesResult {
  1: required list<Partition> partitions
}

struct GetPartitionsByFilterRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
  4: string filter
  5: i16 limit = -1
  6: bool skip_column_schema_for_partition
  7: optional string include_param_key_pattern
  8: optional string exclude_param_key_pattern
}

struct PartitionsByExprRequest {
  1: required string db_name
  2: required string table_name
  3: required binary expr
  4: optional string default_partition_name
  5: i16 limit = -1
  6: optional string cat_name
  7: optional string order
  10: bool skip_column_schema_for_partition
  11: optional string include_param_key_pattern
  12: optional string exclude_param_key_pattern
}

struct PartitionsByExprResult {
  1: required list<Partition> partitions
  2: required bool has_unknown_partitions
}

struct PartitionsSpecByExprResult {
  1: required list<PartitionSpec> partitions_spec
  2: required bool has_unknown_partitions
}

enum PartitionFilterMode {
  BY_NAMES = 0,
  BY_VALUES = 1,
  BY_EXPR = 2,
}

struct GetPartitionsFilterSpec {
  7: optional PartitionFilterMode filter_mode
  8: optional list<string> filters
}

struct GetPartitionsRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
  5: optional string user
  6: list<string> group_names
  7: optional GetProjectionsSpec projection_spec
  8: optional GetPartitionsFilterSpec filter_spec
}

struct GetPartitionsResponse {
  1: list<PartitionSpec> partition_spec
}

struct GetPartitionNamesPsRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
  4: list<string> values
  5: i16 limit = -1
}

struct GetPartitionNamesPsResponse {
  1: required list<string> names
}

struct PartitionValuesRequest {
  1: required string db_name
  2: required string table_name
  3: required list<FieldSchema> partition_keys
  4: bool apply_distinct = true
  5: optional string filter
  6: list<FieldSchema> partition_order
  7: bool ascending = true
  8: i64 limit = -1
  9: optional string cat_name
}

struct PartitionValuesRow {
  1: required list<string> row
}

struct PartitionValuesResponse {
  1: required list<PartitionValuesRow> partition_values
}

service PartitionReads {
  Partition get_partition(1: required string db_name, 2: required string table_name, 3: list<string> values)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  GetPartitionResponse get_partition_req(1: required GetPartitionRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  Partition get_partition_with_auth(
      1: required string db_name,
      2: required string table_name,
      3: list<string> values,
      4: string user_name,
      5: list<string> group_names)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  Partition get_partition_by_name(1: required string db_name, 2: required string table_name, 3: string part_name)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  list<Partition> get_partitions(1: required string db_name, 2: required string table_name, 3: i16 limit = -1)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  PartitionsResponse get_partitions_req(1: required PartitionsRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  list<Partition> get_partitions_with_auth(
      1: required string db_name,
      2: required string table_name,
      3: i16 limit = -1,
      4: string user_name,
      5: list<string> group_names)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  list<PartitionSpec> get_partitions_pspec(1: required string db_name, 2: required string table_name, 3: i32 limit = -1)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  list<Partition> get_partitions_ps(
      1: required string db_name,
      2: required string table_name,
      3: list<string> values,
      4: i16 limit = -1)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  list<Partition> get_partitions_ps_with_auth(
      1: required string db_name,
      2: required string table_name,
      3: list<string> values,
      4: i16 limit = -1,
      5: string user_name,
      6: list<string> group_names)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  GetPartitionsPsWithAuthResponse get_partitions_ps_with_auth_req(
      1: required GetPartitionsPsWithAuthRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  list<Partition> get_partitions_by_names(
      1: required string db_name,
      2: required string table_name,
      3: required list<string> names)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object,
            3: InvalidObjectException invalid_object)

  GetPartitionsByNamesResult get_partitions_by_names_req(1: required GetPartitionsByNamesRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object,
            3: InvalidObjectException invalid_object)

  list<Partition> get_partitions_by_filter(
      1: required string db_name,
      2: required string table_name,
      3: string filter,
      4: i16 limit = -1)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  list<Partition> get_partitions_by_filter_req(1: required GetPartitionsByFilterRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  list<PartitionSpec> get_part_specs_by_filter(
      1: required string db_name,
      2: required string table_name,
      3: string filter,
      4: i32 limit = -1)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  i32 get_num_partitions_by_filter(1: required string db_name, 2: required string table_name, 3: string filter)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  PartitionsByExprResult get_partitions_by_expr(1: required PartitionsByExprRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  PartitionsSpecByExprResult get_partitions_spec_by_expr(1: required PartitionsByExprRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  GetPartitionsResponse get_partitions_with_specs(1: required GetPartitionsRequest request)
    throws (1: MetaException meta_error)

  list<string> get_partition_names(1: required string db_name, 2: required string table_name, 3: i16 limit = -1)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  list<string> fetch_partition_names_req(1: required PartitionsRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  list<string> get_partition_names_ps(
      1: required string db_name,
      2: required string table_name,
      3: list<string> values,
      4: i16 limit = -1)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  GetPartitionNamesPsResponse get_partition_names_ps_req(1: required GetPartitionNamesPsRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  list<string> get_partition_names_req(1: required PartitionsByExprRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  PartitionValuesResponse get_partition_values(1: required PartitionValuesRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  bool partition_name_has_valid_characters(1: list<string> values, 2: bool throw_exception)
    throws (1: MetaException meta_error)

  map<string, string> partition_name_to_spec(1: string part_name)
    throws (1: MetaException meta_error)

  list<string> partition_name_to_vals(1: string part_name)
    throws (1: MetaException meta_error)
}
