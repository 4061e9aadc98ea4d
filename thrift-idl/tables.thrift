// Tables and views.

struct SourceTable {
  1: required Table table
  2: required i64 inserted_count
  3: required i64 updated_count
  4: required i64 deleted_count
}

struct CreationMetadata {
  1: required string cat_name
  2: required string db_name
  3: required string table_name
  4: required set<string> tables_used
  5: optional string valid_txn_list
  6: optional i64 materialization_time
  7: optional list<SourceTable> source_tables
}

struct Table {
  1: required string table_name
  2: required string db_name
  3: optional string owner
  4: i32 create_time
  5: i32 last_access_time
  6: i32 retention
  7: optional StorageDescriptor sd
  8: list<FieldSchema> partition_keys
  9: map<string, string> parameters
  10: optional string view_original_text
  11: optional string view_expanded_text
  12: optional string table_type
  13: optional PrincipalPrivilegeSet privileges
  14: optional bool temporary
  15: optional bool rewrite_enabled
  16: optional CreationMetadata creation_metadata
  17: optional string cat_name
  18: optional PrincipalType owner_type
  19: optional i64 write_id
  20: optional bool is_stats_compliant
  21: optional ColumnStatistics col_stats
  22: optional byte access_type
  23: optional list<string> required_read_capabilities
  24: optional list<string> required_write_capabilities
  25: optional i64 id
  28: optional i64 txn_id
}

struct CreateTableRequest {
  1: required Table table
  2: EnvironmentContext context
  3: list<SQLPrimaryKey> primary_keys
  4: list<SQLForeignKey> foreign_keys
  5: list<SQLUniqueConstraint> unique_constraints
  6: list<SQLNotNullConstraint> not_null_constraints
  7: list<SQLDefaultConstraint> default_constraints
  8: list<SQLCheckConstraint> check_constraints
}

struct GetTableRequest {
  1: required string db_name
  2: required string table_name
  4: optional string cat_name
  7: bool get_column_stats
  10: optional string engine
}

struct GetTableResult {
  1: required Table table
  2: optional bool is_stats_compliant
}

struct GetTablesRequest {
  1: required string db_name
  2: optional list<string> table_names
  4: optional string cat_name
  7: optional GetProjectionsSpec projection_spec
  8: optional string tables_pattern
}

struct GetTablesResult {
  1: required list<Table> tables
}

struct GetTablesExtRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name_pattern
  4: required i32 requested_fields
  5: optional i32 limit
}

struct ExtendedTableInfo {
  1: required string table_name
  2: optional i32 access_type
  3: optional list<string> required_read_capabilities
  4: optional list<string> required_write_capabilities
}

struct TableMeta {
  1: required string db_name
  2: required string table_name
  3: required string table_type
  4: optional string comments
  5: optional string cat_name
  6: optional string owner_name
  7: optional PrincipalType owner_type
}

struct GetFieldsRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
  4: EnvironmentContext context
}

struct GetFieldsResponse {
  1: required list<FieldSchema> fields
}

struct GetSchemaRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
  4: EnvironmentContext context
}

struct GetSchemaResponse {
  1: required list<FieldSchema> fields
}

struct AlterTableRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
  4: required Table table
  5: EnvironmentContext context
  10: optional string expected_parameter_key
  11: optional string expected_parameter_value
}

struct AlterTableResponse {}

struct TruncateTableRequest {
  1: required string db_name
  2: required string table_name
  3: optional list<string> part_names
  6: EnvironmentContext context
}

struct TruncateTableResponse {}

struct DropTableRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
  4: bool delete_data
  5: EnvironmentContext context
}

service Tables {
  void create_table(1: required Table table)
    throws (1: AlreadyExistsException already_exists, 2: InvalidObjectException invalid_object,
            3: MetaException meta_error, 4: NoSuchObjectException no_such_object)

  void create_table_with_environment_context(1: required Table table, 2: EnvironmentContext context)
    throws (1: AlreadyExistsException already_exists, 2: InvalidObjectException invalid_object,
            3: MetaException meta_error, 4: NoSuchObjectException no_such_object)

  void create_table_with_constraints(
      1: required Table table,
      2: list<SQLPrimaryKey> primary_keys,
      3: list<SQLForeignKey> foreign_keys,
      4: list<SQLUniqueConstraint> unique_constraints,
      5: list<SQLNotNullConstraint> not_null_constraints,
      6: list<SQLDefaultConstraint> default_constraints,
      7: list<SQLCheckConstraint> check_constraints)
    throws (1: AlreadyExistsException already_exists, 2: InvalidObjectException invalid_object,
            3: MetaException meta_error, 4: NoSuchObjectException no_such_object)

  void create_table_req(1: required CreateTableRequest request)
    throws (1: AlreadyExistsException already_exists, 2: InvalidObjectException invalid_object,
            3: MetaException meta_error, 4: NoSuchObjectException no_such_object)

  Table translate_table_dryrun(1: required CreateTableRequest request)
    throws (1: AlreadyExistsException already_exists, 2: InvalidObjectException invalid_object,
            3: MetaException meta_error, 4: NoSuchObjectException no_such_object)

  Table get_table(1: required string db_name, 2: required string table_name)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  GetTableResult get_table_req(1: required GetTableRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  list<Table> get_table_objects_by_name(1: required string db_name, 2: optional list<string> table_names)
    throws (1: MetaException meta_error, 2: InvalidOperationException invalid_operation,
            3: UnknownDBException unknown_db)

  GetTablesResult get_table_objects_by_name_req(1: required GetTablesRequest request)
    throws (1: MetaException meta_error, 2: InvalidOperationException invalid_operation,
            3: UnknownDBException unknown_db)

  list<string> get_tables(1: required string db_name, 2: optional string pattern)
    throws (1: MetaException meta_error)

  list<string> get_all_tables(1: required string db_name)
    throws (1: MetaException meta_error)

  list<string> get_tables_by_type(
      1: required string db_name,
      2: optional string pattern,
      3: optional string table_type)
    throws (1: MetaException meta_error)

  list<ExtendedTableInfo> get_tables_ext(1: required GetTablesExtRequest request)
    throws (1: MetaException meta_error)

  list<TableMeta> get_table_meta(
      1: string db_patterns,
      2: optional string tbl_patterns,
      3: list<string> tbl_types)
    throws (1: MetaException meta_error)

  list<string> get_table_names_by_filter(1: string db_name, 2: optional string filter, 3: i16 limit = -1)
    throws (1: MetaException meta_error, 2: InvalidOperationException invalid_operation,
            3: UnknownDBException unknown_db)

  list<FieldSchema> get_fields(1: required string db_name, 2: required string table_name)
    throws (1: MetaException meta_error, 2: UnknownTableException unknown_table, 3: UnknownDBException unknown_db)

  list<FieldSchema> get_fields_with_environment_context(
      1: required string db_name,
      2: required string table_name,
      3: EnvironmentContext context)
    throws (1: MetaException meta_error, 2: UnknownTableException unknown_table, 3: UnknownDBException unknown_db)

  GetFieldsResponse get_fields_req(1: required GetFieldsRequest request)
    throws (1: MetaException meta_error, 2: UnknownTableException unknown_table, 3: UnknownDBException unknown_db)

  list<FieldSchema> get_schema(1: required string db_name, 2: required string table_name)
    throws (1: MetaException meta_error, 2: UnknownTableException unknown_table, 3: UnknownDBException unknown_db)

  list<FieldSchema> get_schema_with_environment_context(
      1: required string db_name,
      2: required string table_name,
      3: EnvironmentContext context)
    throws (1: MetaException meta_error, 2: UnknownTableException unknown_table, 3: UnknownDBException unknown_db)

  GetSchemaResponse get_schema_req(1: required GetSchemaRequest request)
    throws (1: MetaException meta_error, 2: UnknownTableException unknown_table, 3: UnknownDBException unknown_db)

  list<string> get_materialized_views_for_rewriting(1: required string db_name)
    throws (1: MetaException meta_error)

  list<Table> get_all_materialized_view_objects_for_rewriting()
    throws (1: MetaException meta_error)

  void update_creation_metadata(
      1: optional string cat_name,
      2: required string db_name,
      3: required string table_name,
      4: required CreationMetadata creation_metadata)
    throws (1: MetaException meta_error, 2: InvalidOperationException invalid_operation,
            3: UnknownDBException unknown_db)

  void alter_table(1: required string db_name, 2: required string table_name, 3: required Table table)
    throws (1: InvalidOperationException invalid_operation, 2: MetaException meta_error)

  void alter_table_with_environment_context(
      1: required string db_name,
      2: required string table_name,
      3: required Table table,
      4: EnvironmentContext context)
    throws (1: InvalidOperationException invalid_operation, 2: MetaException meta_error)

  void alter_table_with_cascade(
      1: required string db_name,
      2: required string table_name,
      3: required Table table,
      4: bool cascade)
    throws (1: InvalidOperationException invalid_operation, 2: MetaException meta_error)

  AlterTableResponse alter_table_req(1: required AlterTableRequest request)
    throws (1: InvalidOperationException invalid_operation, 2: MetaException meta_error)

  void truncate_table(1: required string db_name, 2: required string table_name, 3: optional list<string> part_names)
    throws (1: MetaException meta_error)

  TruncateTableResponse truncate_table_req(1: required TruncateTableRequest request)
    throws (1: MetaException meta_error)

  void drop_table(1: required string db_name, 2: required string table_name, 3: bool delete_data)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  void drop_table_with_environment_context(
      1: required string db_name,
      2: required string table_name,
      3: bool delete_data,
      4: EnvironmentContext context)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  void drop_table_req(1: required DropTableRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)
}
