// Column statistics of tables and partitions.

struct ColumnStatisticsDesc {
  1: required bool is_tbl_level
  2: required string db_name
  3: required string table_name
  4: optional string part_name
  5: optional i64 last_analyzed
  6: optional string cat_name
}

struct BooleanColumnStatsData {
  1: required i64 num_trues
  2: required i64 num_falses
  3: required i64 num_nulls
  4: optional binary bit_vectors
}

struct LongColumnStatsData {
  1: optional i64 low_value
  2: optional i64 high_value
  3: required i64 num_nulls
  4: required i64 num_dvs
  5: optional binary bit_vectors
  6: optional binary histogram
}

struct DoubleColumnStatsData {
  1: optional double low_value
  2: optional double high_value
  3: required i64 num_nulls
  4: required i64 num_dvs
  5: optional binary bit_vectors
  6: optional binary histogram
}

struct StringColumnStatsData {
  1: required i64 max_col_len
  2: required double avg_col_len
  3: required i64 num_nulls
  4: required i64 num_dvs
  5: optional binary bit_vectors
}

struct BinaryColumnStatsData {
  1: required i64 max_col_len
  2: required double avg_col_len
  3: required i64 num_nulls
  4: optional binary bit_vectors
}

struct Decimal {
  1: required binary unscaled
  3: required i16 scale
}

struct DecimalColumnStatsData {
  1: optional Decimal low_value
  2: optional Decimal high_value
  3: required i64 num_nulls
  4: required i64 num_dvs
  5: optional binary bit_vectors
  6: optional binary histogram
}

struct Date {
  1: required i64 days_since_epoch
}

struct DateColumnStatsData {
  1: optional Date low_value
  2: optional Date high_value
  3: required i64 num_nulls
  4: required i64 num_dvs
  5: optional binary bit_vectors
  6: optional binary histogram
}

struct Timestamp {
  1: required i64 seconds_since_epoch
}

struct TimestampColumnStatsData {
  1: optional Timestamp low_value
  2: optional Timestamp high_value
  3: required i64 num_nulls
  4: required i64 num_dvs
  5: optional binary bit_vectors
  6: optional binary histogram
}

union ColumnStatisticsData {
  1: BooleanColumnStatsData boolean_stats
  2: LongColumnStatsData long_stats
  3: DoubleColumnStatsData double_stats
  4: StringColumnStatsData string_stats
  5: BinaryColumnStatsData binary_stats
  6: DecimalColumnStatsData decimal_stats
  7: DateColumnStatsData date_stats
  8: TimestampColumnStatsData timestamp_stats
}

struct ColumnStatisticsObj {
  1: required string col_name
  2: required string col_type
  3: required ColumnStatisticsData stats_data
}

struct ColumnStatistics {
  1: required ColumnStatisticsDesc stats_desc
  2: required list<ColumnStatisticsObj> stats_obj
  3: optional bool is_stats_compliant
  4: optional string engine
}

struct SetPartitionsStatsRequest {
  1: required list<ColumnStatistics> col_stats
  2: bool need_merge
  5: optional string engine
}

struct SetPartitionsStatsResponse {
  1: required bool result
}

struct TableStatsRequest {
  1: required string db_name
  2: required string table_name
  3: required list<string> col_names
  4: optional string cat_name
  6: optional string engine
}

struct TableStatsResult {
  1: required list<ColumnStatisticsObj> table_stats
  2: optional bool is_stats_compliant
}

struct PartitionsStatsRequest {
  1: required string db_name
  2: required string table_name
  3: required list<string> col_names
  4: required list<string> part_names
  5: optional string cat_name
  7: optional string engine
}

struct PartitionsStatsResult {
  1: required map<string, list<ColumnStatisticsObj>> part_stats
  2: optional bool is_stats_compliant
}

struct AggrStats {
  1: required list<ColumnStatisticsObj> col_stats
  2: required i64 parts_found
  3: optional bool is_stats_compliant
}

struct DeleteColumnStatisticsRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string table_name
  4: list<string> part_names
  5: list<string> col_names
  6: optional string engine
  7: bool table_level
}

// Runtime statistics of a query, which HiveServer2 uses to optimize later executions.
struct RuntimeStat {
  1: optional i32 create_time
  2: required i32 weight
  3: required binary payload
}

struct GetRuntimeStatsRequest {
  1: required i32 max_weight
  2: required i32 max_create_time
}

service Statistics {
  bool update_table_column_statistics(1: required ColumnStatistics stats_obj)
    throws (1: NoSuchObjectException no_such_object, 2: InvalidObjectException invalid_object,
            3: MetaException meta_error, 4: InvalidInputException invalid_input)

  SetPartitionsStatsResponse update_table_column_statistics_req(1: required SetPartitionsStatsRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: InvalidObjectException invalid_object,
            3: MetaException meta_error, 4: InvalidInputException invalid_input)

  bool update_partition_column_statistics(1: required ColumnStatistics stats_obj)
    throws (1: NoSuchObjectException no_such_object, 2: InvalidObjectException invalid_object,
            3: MetaException meta_error, 4: InvalidInputException invalid_input)

  SetPartitionsStatsResponse update_partition_column_statistics_req(
      1: required SetPartitionsStatsRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: InvalidObjectException invalid_object,
            3: MetaException meta_error, 4: InvalidInputException invalid_input)

  bool set_aggr_stats_for(1: required SetPartitionsStatsRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: InvalidObjectException invalid_object,
            3: MetaException meta_error, 4: InvalidInputException invalid_input)

  ColumnStatistics get_table_column_statistics(1: string db_name, 2: string table_name, 3: string col_name)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error,
            3: InvalidInputException invalid_input, 4: InvalidObjectException invalid_object)

  ColumnStatistics get_partition_column_statistics(
      1: string db_name,
      2: string table_name,
      3: string part_name,
      4: string col_name)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error,
            3: InvalidInputException invalid_input, 4: InvalidObjectException invalid_object)

  TableStatsResult get_table_statistics_req(1: required TableStatsRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  PartitionsStatsResult get_partitions_statistics_req(1: required PartitionsStatsRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  AggrStats get_aggr_stats_for(1: required PartitionsStatsRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  bool delete_table_column_statistics(
      1: string db_name,
      2: string table_name,
      3: string col_name,
      4: string engine)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error,
            3: InvalidObjectException invalid_object, 4: InvalidInputException invalid_input)

  bool delete_partition_column_statistics(
      1: string db_name,
      2: string table_name,
      3: string part_name,
      4: string col_name,
      5: string engine)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error,
            3: InvalidObjectException invalid_object, 4: InvalidInputException invalid_input)

  bool delete_column_statistics_req(1: required DeleteColumnStatisticsRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error,
            3: InvalidObjectException invalid_object, 4: InvalidInputException invalid_input)

  void add_runtime_stats(1: required RuntimeStat stat)
    throws (1: MetaException meta_error)

  list<RuntimeStat> get_runtime_stats(1: required GetRuntimeStatsRequest request)
    throws (1: MetaException meta_error)
}
