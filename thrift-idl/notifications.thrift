// The notification log.

struct NotificationEventRequest {
  1: required i64 last_event
  2: optional i32 max_events
  3: list<string> event_type_skip_list
  4: optional string cat_name
  5: optional string db_name
  6: list<string> table_names
  7: list<string> event_type_list
}

struct NotificationEvent {
  1: required i64 event_id
  2: required i32 event_time
  3: required string event_type
  4: optional string db_name
  5: optional string table_name
  6: required string message
  7: optional string message_format
  8: optional string cat_name
}

struct NotificationEventResponse {
  1: required list<NotificationEvent> events
}

struct CurrentNotificationEventId {
  1: required i64 event_id
}

struct NotificationEventsCountRequest {
  1: required i64 from_event_id
  2: required string db_name
  3: optional string cat_name
  4: optional i64 to_event_id
  5: optional i64 limit
  6: list<string> table_names
}

struct NotificationEventsCountResponse {
  1: required i64 events_count
}

struct InsertEventRequestData {
  1: optional bool replace
  2: list<string> files_added
  3: optional list<string> files_added_checksum
  4: optional list<string> sub_directory_list
  5: optional list<string> partition_val
}

union FireEventRequestData {
  1: InsertEventRequestData insert_data
  2: list<InsertEventRequestData> insert_datas
  3: bool refresh_event
}

struct FireEventRequest {
  1: required bool successful
  2: required FireEventRequestData data
  3: optional string db_name
  4: optional string table_name
  5: list<string> values
  6: optional string cat_name
  7: optional map<string, string> tbl_params
  8: list<list<string>> batch_partition_vals_for_refresh
}

struct FireEventResponse {
  1: list<i64> event_ids
}

service Notifications {
  NotificationEventResponse get_next_notification(1: required NotificationEventRequest request)

  CurrentNotificationEventId get_current_notificationEventId()

  NotificationEventsCountResponse get_notification_events_count(
      1: required NotificationEventsCountRequest request)

  FireEventResponse fire_listener_event(1: required FireEventRequest request)
}
