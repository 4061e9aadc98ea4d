// Features that Skep does not support. List methods return empty results, and create methods fail.

struct OpenTxnRequest {}

struct OpenTxnsResponse {}

struct GetOpenTxnsResponse {
  1: required i64 txn_high_water_mark
  2: required list<i64> open_txns
  3: optional i64 min_open_txn
  4: binary aborted_bits
}

struct GetOpenTxnsRequest {}

struct TxnInfo {}

struct GetOpenTxnsInfoResponse {
  1: required i64 txn_high_water_mark
  2: required list<TxnInfo> open_txns
}

struct GetValidWriteIdsRequest {
  1: required list<string> full_table_names
  2: optional string valid_txn_list
}

struct TableValidWriteIds {}

struct GetValidWriteIdsResponse {
  1: required list<TableValidWriteIds> tbl_valid_write_ids
}

struct AllocateTableWriteIdsRequest {}

struct AllocateTableWriteIdsResponse {}

struct CompactionRequest {}

struct CompactionResponse {}

struct ShowCompactRequest {}

struct ShowCompactResponseElement {}

struct ShowCompactResponse {
  1: required list<ShowCompactResponseElement> compacts
}

struct FindNextCompactRequest {}

struct OptionalCompactionInfoStruct {}

struct ScheduledQueryPollRequest {}

struct ScheduledQueryPollResponse {}

struct ScheduledQueryMaintenanceRequest {}

struct ScheduledQueryKey {}

struct ScheduledQuery {}

struct WMGetActiveResourcePlanRequest {}

struct WMGetActiveResourcePlanResponse {}

struct WMGetAllResourcePlanRequest {}

struct WMResourcePlan {}

struct WMGetAllResourcePlanResponse {
  1: optional list<WMResourcePlan> resource_plans
}

struct WMGetResourcePlanRequest {}

struct WMGetResourcePlanResponse {}

struct WMCreateResourcePlanRequest {}

struct WMCreateResourcePlanResponse {}

struct DataConnector {}

struct CreateDataConnectorRequest {}

struct ListStoredProcedureRequest {
  1: optional string cat_name
}

struct ListPackageRequest {
  1: optional string cat_name
}

struct GetReplicationMetricsRequest {}

struct ReplicationMetrics {}

struct ReplicationMetricList {
  1: required list<ReplicationMetrics> replication_metric_list
}

struct ReplTblWriteIdStateRequest {}

struct Index {}

service Absent {
  OpenTxnsResponse open_txns(1: required OpenTxnRequest request)

  GetOpenTxnsResponse get_open_txns()

  GetOpenTxnsResponse get_open_txns_req(1: required GetOpenTxnsRequest request)

  GetOpenTxnsInfoResponse get_open_txns_info()

  GetValidWriteIdsResponse get_valid_write_ids(1: required GetValidWriteIdsRequest request)
    throws (1: NoSuchTxnException no_such_txn, 2: MetaException meta_error)

  AllocateTableWriteIdsResponse allocate_table_write_ids(1: required AllocateTableWriteIdsRequest request)
    throws (1: NoSuchTxnException no_such_txn, 2: TxnAbortedException txn_aborted, 3: MetaException meta_error)

  void compact(1: required CompactionRequest request)

  CompactionResponse compact2(1: required CompactionRequest request)

  ShowCompactResponse show_compact(1: required ShowCompactRequest request)

  OptionalCompactionInfoStruct find_next_compact2(1: required FindNextCompactRequest request)
    throws (1: MetaException meta_error)

  ScheduledQueryPollResponse scheduled_query_poll(1: required ScheduledQueryPollRequest request)
    throws (1: MetaException meta_error)

  void scheduled_query_maintenance(1: required ScheduledQueryMaintenanceRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object,
            3: AlreadyExistsException already_exists, 4: InvalidInputException invalid_input)

  ScheduledQuery get_scheduled_query(1: required ScheduledQueryKey schedule_key)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  WMGetActiveResourcePlanResponse get_active_resource_plan(1: required WMGetActiveResourcePlanRequest request)
    throws (1: MetaException meta_error)

  WMGetAllResourcePlanResponse get_all_resource_plans(1: required WMGetAllResourcePlanRequest request)
    throws (1: MetaException meta_error)

  WMGetResourcePlanResponse get_resource_plan(1: required WMGetResourcePlanRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  WMCreateResourcePlanResponse create_resource_plan(1: required WMCreateResourcePlanRequest request)
    throws (1: AlreadyExistsException already_exists, 2: InvalidObjectException invalid_object,
            3: MetaException meta_error)

  list<string> get_dataconnectors()
    throws (1: MetaException meta_error)

  void create_dataconnector(1: required DataConnector connector)
    throws (1: AlreadyExistsException already_exists, 2: InvalidObjectException invalid_object,
            3: MetaException meta_error)

  void create_dataconnector_req(1: required CreateDataConnectorRequest request)
    throws (1: AlreadyExistsException already_exists, 2: InvalidObjectException invalid_object,
            3: MetaException meta_error)

  list<string> get_all_stored_procedures(1: required ListStoredProcedureRequest request)
    throws (1: MetaException meta_error)

  list<string> get_all_packages(1: required ListPackageRequest request)
    throws (1: MetaException meta_error)

  ReplicationMetricList get_replication_metrics(1: required GetReplicationMetricsRequest request)
    throws (1: MetaException meta_error)

  void add_replication_metrics(1: required ReplicationMetricList replication_metric_list)
    throws (1: MetaException meta_error)

  void repl_tbl_writeid_state(1: required ReplTblWriteIdStateRequest request)

  list<Index> get_indexes(1: string db_name, 2: string table_name, 3: i16 limit = -1)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  list<string> get_index_names(1: string db_name, 2: string table_name, 3: i16 limit = -1)
    throws (1: MetaException meta_error)
}
