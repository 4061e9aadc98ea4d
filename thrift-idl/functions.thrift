// User-defined functions.

enum FunctionType {
  JAVA = 1,
}

enum ResourceType {
  JAR = 1,
  FILE = 2,
  ARCHIVE = 3,
}

struct ResourceUri {
  1: optional ResourceType resource_type
  2: string uri
}

struct Function {
  1: required string function_name
  2: required string db_name
  3: optional string class_name
  4: optional string owner_name
  5: optional PrincipalType owner_type
  6: i32 create_time
  7: optional FunctionType function_type
  8: list<ResourceUri> resource_uris
  9: optional string cat_name
}

struct GetFunctionsRequest {
  1: required string db_name
  2: optional string cat_name
  3: optional string pattern
  4: bool return_names = true
}

struct GetFunctionsResponse {
  1: optional list<string> function_names
  2: optional list<Function> functions
}

struct GetAllFunctionsResponse {
  1: optional list<Function> functions
}

service Functions {
  void create_function(1: required Function func)
    throws (1: AlreadyExistsException already_exists, 2: InvalidObjectException invalid_object,
            3: MetaException meta_error, 4: NoSuchObjectException no_such_object)

  void alter_function(1: required string db_name, 2: required string func_name, 3: required Function new_func)
    throws (1: InvalidOperationException invalid_operation, 2: MetaException meta_error)

  void drop_function(1: required string db_name, 2: required string func_name)
    throws (1: NoSuchObjectException no_such_object, 2: MetaException meta_error)

  Function get_function(1: required string db_name, 2: required string func_name)
    throws (1: MetaException meta_error, 2: NoSuchObjectException no_such_object)

  list<string> get_functions(1: required string db_name, 2: optional string pattern)
    throws (1: MetaException meta_error)

  GetFunctionsResponse get_functions_req(1: required GetFunctionsRequest request)
    throws (1: MetaException meta_error)

  GetAllFunctionsResponse get_all_functions()
    throws (1: MetaException meta_error)
}
