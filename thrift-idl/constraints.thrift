// The six kinds of table constraint.

struct SQLPrimaryKey {
  1: string db_name
  2: string table_name
  3: string column_name
  4: i32 key_seq
  5: string pk_name
  6: bool enable_cstr
  7: bool validate_cstr
  8: bool rely_cstr
  9: optional string cat_name
}

struct SQLForeignKey {
  1: string pktable_db
  2: string pktable_name
  3: string pkcolumn_name
  4: string fktable_db
  5: string fktable_name
  6: string fkcolumn_name
  7: i32 key_seq
  8: i32 update_rule
  9: i32 delete_rule
  10: string fk_name
  11: string pk_name
  12: bool enable_cstr
  13: bool validate_cstr
  14: bool rely_cstr
  15: optional string cat_name
}

struct SQLUniqueConstraint {
  1: optional string cat_name
  2: string db_name
  3: string table_name
  4: string column_name
  5: i32 key_seq
  6: string uk_name
  7: bool enable_cstr
  8: bool validate_cstr
  9: bool rely_cstr
}

struct SQLNotNullConstraint {
  1: optional string cat_name
  2: string db_name
  3: string table_name
  4: string column_name
  5: string nn_name
  6: bool enable_cstr
  7: bool validate_cstr
  8: bool rely_cstr
}

struct SQLDefaultConstraint {
  1: optional string cat_name
  2: string db_name
  3: string table_name
  4: string column_name
  5: optional string default_value
  6: string dc_name
  7: bool enable_cstr
  8: bool validate_cstr
  9: bool rely_cstr
}

struct SQLCheckConstraint {
  1: optional string cat_name
  2: string db_name
  3: string table_name
  4: string column_name
  5: optional string check_expression
  6: string dc_name
  7: bool enable_cstr
  8: bool validate_cstr
  9: bool rely_cstr
}

struct AddPrimaryKeyRequest {
  1: required list<SQLPrimaryKey> primary_key_cols
}

struct AddForeignKeyRequest {
  1: required list<SQLForeignKey> foreign_key_cols
}

struct AddUniqueConstraintRequest {
  1: required list<SQLUniqueConstraint> unique_constraint_cols
}

struct AddNotNullConstraintRequest {
  1: required list<SQLNotNullConstraint> not_null_constraint_cols
}

struct AddDefaultConstraintRequest {
  1: required list<SQLDefaultConstraint> default_constraint_cols
}

struct AddCheckConstraintRequest {
  1: required list<SQLCheckConstraint> check_constraint_cols
}

struct DropConstraintRequest {
  1: required string db_name
  2: required string table_name
  3: required string constraintname
  4: optional string cat_name
}

struct PrimaryKeysRequest {
  1: required string db_name
  2: required string table_name
  3: optional string cat_name
}

struct PrimaryKeysResponse {
  1: required list<SQLPrimaryKey> primary_keys
}

struct ForeignKeysRequest {
  1: optional string parent_db_name
  2: optional string parent_tbl_name
  3: string foreign_db_name
  4: string foreign_tbl_name
  5: optional string cat_name
}

struct ForeignKeysResponse {
  1: required list<SQLForeignKey> foreign_keys
}

struct UniqueConstraintsRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
}

struct UniqueConstraintsResponse {
  1: required list<SQLUniqueConstraint> unique_constraints
}

struct NotNullConstraintsRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
}

struct NotNullConstraintsResponse {
  1: required list<SQLNotNullConstraint> not_null_constraints
}

struct DefaultConstraintsRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
}

struct DefaultConstraintsResponse {
  1: required list<SQLDefaultConstraint> default_constraints
}

struct CheckConstraintsRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
}

struct CheckConstraintsResponse {
  1: required list<SQLCheckConstraint> check_constraints
}

struct AllTableConstraintsRequest {
  1: required string db_name
  2: required string table_name
  3: optional string cat_name
}

struct SQLAllTableConstraints {
  1: optional list<SQLPrimaryKey> primary_keys
  2: optional list<SQLForeignKey> foreign_keys
  3: optional list<SQLUniqueConstraint> unique_constraints
  4: optional list<SQLNotNullConstraint> not_null_constraints
  5: optional list<SQLDefaultConstraint> default_constraints
  6: optional list<SQLCheckConstraint> check_constraints
}

struct AllTableConstraintsResponse {
  1: required SQLAllTableConstraints all_table_constraints
}

service Constraints {
  void add_primary_key(1: required AddPrimaryKeyRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  void add_foreign_key(1: required AddForeignKeyRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  void add_unique_constraint(1: required AddUniqueConstraintRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  void add_not_null_constraint(1: required AddNotNullConstraintRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  void add_default_constraint(1: required AddDefaultConstraintRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  void add_check_constraint(1: required AddCheckConstraintRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  void drop_constraint(1: required DropConstraintRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  PrimaryKeysResponse get_primary_keys(1: required PrimaryKeysRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  ForeignKeysResponse get_foreign_keys(1: required ForeignKeysRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  UniqueConstraintsResponse get_unique_constraints(1: required UniqueConstraintsRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  NotNullConstraintsResponse get_not_null_constraints(1: required NotNullConstraintsRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  DefaultConstraintsResponse get_default_constraints(1: required DefaultConstraintsRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  CheckConstraintsResponse get_check_constraints(1: required CheckConstraintsRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  AllTableConstraintsResponse get_all_table_constraints(1: required AllTableConstraintsRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)
}
