// Catalogs and databases.

struct Catalog {
  1: string name
  2: optional string description
  3: optional string location_uri
  4: optional i32 create_time
  5: optional map<string, string> parameters
}

struct CreateCatalogRequest {
  1: optional Catalog catalog
}

struct AlterCatalogRequest {
  1: string name
  2: optional Catalog new_cat
}

struct GetCatalogRequest {
  1: string name
}

struct GetCatalogResponse {
  1: optional Catalog catalog
}

struct GetCatalogsResponse {
  1: list<string> names
}

struct DropCatalogRequest {
  1: string name
  2: bool if_exists
}

enum DatabaseType {
  NATIVE = 1,
  REMOTE = 2,
}

struct Database {
  1: required string name
  2: optional string description
  3: optional string location_uri
  4: map<string, string> parameters
  5: optional PrincipalPrivilegeSet privileges
  6: optional string owner_name
  7: optional PrincipalType owner_type
  8: optional string cat_name
  9: optional i32 create_time
  10: optional string managed_location_uri
  11: optional DatabaseType type
  12: optional string connector_name
  13: optional string remote_dbname
}

struct CreateDatabaseRequest {
  1: required string db_name
  2: optional string description
  3: optional string location_uri
  4: optional map<string, string> parameters
  5: optional PrincipalPrivilegeSet privileges
  6: optional string owner_name
  7: optional PrincipalType owner_type
  8: optional string cat_name
  9: optional i32 create_time
  10: optional string managed_location_uri
  11: optional DatabaseType type
  12: optional string data_connector_name
  13: optional string remote_dbname
}

struct GetDatabaseRequest {
  1: required string name
  2: optional string cat_name
}

struct GetDatabaseObjectsRequest {
  1: optional string cat_name
  2: optional string pattern
}

struct GetDatabaseObjectsResponse {
  1: required list<Database> databases
}

struct AlterDatabaseRequest {
  1: required string old_db_name
  2: required Database new_db
}

struct DropDatabaseRequest {
  1: required string name
  2: optional string cat_name
  3: required bool ignore_unknown_db
  4: required bool delete_data
  5: required bool cascade
}

service Databases {
  void create_catalog(1: required CreateCatalogRequest request)
    throws (1: AlreadyExistsException already_exists, 2: InvalidObjectException invalid_object,
            3: MetaException meta_error)

  void alter_catalog(1: required AlterCatalogRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: InvalidOperationException invalid_operation,
            3: MetaException meta_error)

  GetCatalogResponse get_catalog(1: required GetCatalogRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  GetCatalogsResponse get_catalogs()
    throws (1: MetaException meta_error)

  void drop_catalog(1: required DropCatalogRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: InvalidOperationException invalid_operation,
            3: MetaException meta_error)

  void create_database(1: required Database database)
    throws (1: AlreadyExistsException already_exists, 2: InvalidObjectException invalid_object,
            3: MetaException meta_error)

  void create_database_req(1: required CreateDatabaseRequest request)
    throws (1: AlreadyExistsException already_exists, 2: InvalidObjectException invalid_object,
            3: MetaException meta_error)

  Database get_database(1: string name)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  Database get_database_req(1: required GetDatabaseRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  list<string> get_databases(1: optional string pattern)
    throws (1: MetaException meta_error)

  GetDatabaseObjectsResponse get_databases_req(1: required GetDatabaseObjectsRequest request)
    throws (1: MetaException meta_error)

  list<string> get_all_databases()
    throws (1: MetaException meta_error)

  void alter_database(1: required string db_name, 2: required Database db)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  void alter_database_req(1: required AlterDatabaseRequest request)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  void drop_database(1: string name, 2: bool delete_data, 3: bool cascade)
    throws (1: NoSuchObjectException no_such_object, 2: InvalidOperationException invalid_operation,
            3: MetaException meta_error)

  void drop_database_req(1: required DropDatabaseRequest request)
    throws (1: NoSuchObjectException no_such_object, 2: InvalidOperationException invalid_operation,
            3: MetaException meta_error)
}
