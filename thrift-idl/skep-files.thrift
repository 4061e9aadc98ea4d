// Skep extensions for file operations that have failed or are suspended.

struct PendingFileOperation {
  // Absent for a trash directory.
  1: optional i64 id
  2: string description
  // The reason that the operation is pending.
  3: string cause
  // Whether an operator must resume or abandon the operation. Otherwise the server retries it.
  4: bool is_suspended
}

struct PendingFileOperations {
  // Includes at most 1,000 trash directories. `failing_count` and `suspended_count` are not truncated.
  1: list<PendingFileOperation> operations
  2: i64 failing_count
  3: i64 suspended_count
}

service Files {
  PendingFileOperations skep_list_file_operations()
    throws (1: MetaException meta_error)

  // Runs operation `id` immediately. If `id` is absent, resumes the deletion of suspended trash as it expires.
  void skep_resume_file_operation(1: optional i64 id)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  // Deletes the record of operation `id`, or the records of the suspended trash if `id` is absent. Modifies no files.
  void skep_abandon_file_operation(1: optional i64 id)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)
}
