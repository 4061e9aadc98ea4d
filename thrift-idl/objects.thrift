// The structs that several IDL files share.

enum PrincipalType {
  USER = 1,
  ROLE = 2,
  GROUP = 3,
}

struct PrivilegeGrantInfo {
  1: string privilege
  2: i32 create_time
  3: optional string grantor
  4: optional PrincipalType grantor_type
  5: bool grant_option
}

struct PrincipalPrivilegeSet {
  1: map<string, list<PrivilegeGrantInfo>> user_privileges
  2: map<string, list<PrivilegeGrantInfo>> group_privileges
  3: map<string, list<PrivilegeGrantInfo>> role_privileges
}

struct FieldSchema {
  1: string name
  2: string type
  3: optional string comment
}

enum SerdeType {
  HIVE = 1,
  SCHEMA_REGISTRY = 2,
}

struct SerDeInfo {
  1: optional string name
  2: optional string serialization_lib
  3: map<string, string> parameters
  4: optional string description
  5: optional string serializer_class
  6: optional string deserializer_class
  7: optional SerdeType serde_type
}

struct Order {
  1: string col
  2: i32 order
}

struct SkewedInfo {
  1: list<string> skewed_col_names
  2: list<list<string>> skewed_col_values
  3: map<list<string>, string> skewed_col_value_location_maps
}

struct StorageDescriptor {
  1: list<FieldSchema> cols
  2: optional string location
  3: optional string input_format
  4: optional string output_format
  5: bool compressed
  6: i32 num_buckets
  7: optional SerDeInfo serde_info
  8: list<string> bucket_cols
  9: list<Order> sort_cols
  10: map<string, string> parameters
  11: optional SkewedInfo skewed_info
  12: optional bool stored_as_sub_directories
}

struct EnvironmentContext {
  1: map<string, string> properties
}

struct GetProjectionsSpec {
  1: list<string> field_list
  2: string include_param_key_pattern
  3: string exclude_param_key_pattern
}

struct Partition {
  1: list<string> values
  2: string db_name
  3: string table_name
  4: i32 create_time
  5: i32 last_access_time
  6: optional StorageDescriptor sd
  7: map<string, string> parameters
  8: optional PrincipalPrivilegeSet privileges
  9: optional string cat_name
  10: optional i64 write_id
  11: optional bool is_stats_compliant
  12: optional ColumnStatistics col_stats
}

struct PartitionWithoutSD {
  1: list<string> values
  2: i32 create_time
  3: i32 last_access_time
  4: string relative_path
  5: map<string, string> parameters
  6: optional PrincipalPrivilegeSet privileges
}

struct PartitionSpecWithSharedSD {
  1: list<PartitionWithoutSD> partitions
  2: optional StorageDescriptor sd
}

struct PartitionListComposingSpec {
  1: list<Partition> partitions
}

struct PartitionSpec {
  1: required string db_name
  2: required string table_name
  3: string root_path
  4: optional PartitionSpecWithSharedSD shared_sd_partition_spec
  5: optional PartitionListComposingSpec partition_list
  6: optional string cat_name
  7: optional i64 write_id
  8: optional bool is_stats_compliant
}
