// Locks acquired outside transactions.

enum LockType {
  SHARED_READ = 1,
  SHARED_WRITE = 2,
  EXCLUSIVE = 3,
  EXCL_WRITE = 4,
}

enum LockLevel {
  DB = 1,
  TABLE = 2,
  PARTITION = 3,
}

enum DataOperationType {
  SELECT = 1,
  INSERT = 2,
  UPDATE = 3,
  DELETE = 4,
  UNSET = 5,
  NO_TXN = 6,
}

struct LockComponent {
  1: required LockType type
  2: required LockLevel level
  3: required string db_name
  4: optional string table_name
  5: optional string part_name
  6: optional DataOperationType operation_type
  7: optional bool is_transactional
  8: optional bool is_dynamic_partition_write
}

struct LockRequest {
  1: required list<LockComponent> components
  2: optional i64 txn_id
  3: required string user
  4: required string hostname
  5: optional string agent_info
}

enum LockState {
  ACQUIRED = 1,
  WAITING = 2,
  ABORT = 3,
  NOT_ACQUIRED = 4,
}

struct LockResponse {
  1: required i64 lock_id
  2: required LockState state
  3: optional string error_message
}

struct CheckLockRequest {
  1: required i64 lock_id
  2: optional i64 txn_id
}

struct UnlockRequest {
  1: required i64 lock_id
}

struct HeartbeatRequest {
  1: optional i64 lock_id
  2: optional i64 txn_id
}

struct ShowLocksRequest {
  1: optional string db_name
  2: optional string table_name
  3: optional string part_name
  5: optional i64 txn_id
}

struct ShowLocksResponseElement {
  1: required i64 lock_id
  2: required string db_name
  3: optional string table_name
  4: optional string part_name
  5: required LockState state
  6: required LockType type
  7: optional i64 txn_id
  8: required i64 last_heartbeat
  9: optional i64 acquired_at
  10: required string user
  11: required string hostname
  12: optional i32 heartbeat_count
  13: optional string agent_info
  14: optional i64 blocked_by_ext_id
  15: optional i64 blocked_by_int_id
  16: optional i64 lock_id_internal
}

struct ShowLocksResponse {
  1: list<ShowLocksResponseElement> locks
}

service Locks {
  LockResponse lock(1: required LockRequest request)
    throws (1: NoSuchTxnException no_such_txn, 2: TxnAbortedException txn_aborted)

  LockResponse check_lock(1: required CheckLockRequest request)
    throws (1: NoSuchTxnException no_such_txn, 2: TxnAbortedException txn_aborted, 3: NoSuchLockException no_such_lock)

  void unlock(1: required UnlockRequest request)
    throws (1: NoSuchLockException no_such_lock, 2: TxnOpenException txn_open)

  void heartbeat(1: required HeartbeatRequest request)
    throws (1: NoSuchLockException no_such_lock, 2: NoSuchTxnException no_such_txn, 3: TxnAbortedException txn_aborted)

  ShowLocksResponse show_locks(1: required ShowLocksRequest request)
}
