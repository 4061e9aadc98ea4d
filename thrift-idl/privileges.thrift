// Roles and privileges, which Skep stores and engines enforce.

struct Role {
  1: string role_name
  2: i32 create_time
  3: optional string owner_name
}

enum GrantRevokeType {
  GRANT = 1,
  REVOKE = 2,
}

struct GrantRevokeRoleRequest {
  1: optional GrantRevokeType request_type
  2: string role_name
  3: string principal_name
  4: optional PrincipalType principal_type
  5: optional string grantor
  6: optional PrincipalType grantor_type
  7: bool grant_option
}

struct GrantRevokeRoleResponse {
  1: optional bool success
}

struct GetPrincipalsInRoleRequest {
  1: required string role_name
}

struct RolePrincipalGrant {
  1: string role_name
  2: string principal_name
  3: optional PrincipalType principal_type
  4: bool grant_option
  5: i32 grant_time
  6: string grantor_name
  7: optional PrincipalType grantor_principal_type
}

struct GetPrincipalsInRoleResponse {
  1: required list<RolePrincipalGrant> principal_grants
}

struct GetRoleGrantsForPrincipalRequest {
  1: required string principal_name
  2: required PrincipalType principal_type
}

struct GetRoleGrantsForPrincipalResponse {
  1: required list<RolePrincipalGrant> principal_grants
}

enum HiveObjectType {
  GLOBAL = 1,
  DATABASE = 2,
  TABLE = 3,
  PARTITION = 4,
  COLUMN = 5,
  DATACONNECTOR = 6,
}

struct HiveObjectRef {
  1: optional HiveObjectType object_type
  2: string db_name
  3: string object_name
  4: optional list<string> values
  5: string column_name
  6: optional string cat_name
}

struct HiveObjectPrivilege {
  1: optional HiveObjectRef hive_object
  2: string principal_name
  3: optional PrincipalType principal_type
  4: optional PrivilegeGrantInfo grant_info
  5: optional string authorizer
}

struct PrivilegeBag {
  1: list<HiveObjectPrivilege> privileges
}

struct GrantRevokePrivilegeRequest {
  1: optional GrantRevokeType request_type
  2: optional PrivilegeBag privileges
  3: bool revoke_grant_option
}

struct GrantRevokePrivilegeResponse {
  1: optional bool success
}

service Privileges {
  bool create_role(1: required Role role)
    throws (1: MetaException meta_error)

  bool drop_role(1: string role_name)
    throws (1: MetaException meta_error)

  list<string> get_role_names()
    throws (1: MetaException meta_error)

  bool grant_role(
      1: string role_name,
      2: string principal_name,
      3: optional PrincipalType principal_type,
      4: optional string grantor,
      5: optional PrincipalType grantor_type,
      6: bool grant_option)
    throws (1: MetaException meta_error)

  bool revoke_role(1: string role_name, 2: string principal_name, 3: optional PrincipalType principal_type)
    throws (1: MetaException meta_error)

  GrantRevokeRoleResponse grant_revoke_role(1: required GrantRevokeRoleRequest request)
    throws (1: MetaException meta_error)

  list<Role> list_roles(1: string principal_name, 2: optional PrincipalType principal_type)
    throws (1: MetaException meta_error)

  GetPrincipalsInRoleResponse get_principals_in_role(1: required GetPrincipalsInRoleRequest request)
    throws (1: MetaException meta_error)

  GetRoleGrantsForPrincipalResponse get_role_grants_for_principal(
      1: required GetRoleGrantsForPrincipalRequest request)
    throws (1: MetaException meta_error)

  PrincipalPrivilegeSet get_privilege_set(
      1: required HiveObjectRef hive_object,
      2: string user_name,
      3: list<string> group_names)
    throws (1: MetaException meta_error)

  list<HiveObjectPrivilege> list_privileges(
      1: optional string principal_name,
      2: optional PrincipalType principal_type,
      3: required HiveObjectRef hive_object)
    throws (1: MetaException meta_error)

  bool grant_privileges(1: required PrivilegeBag privileges)
    throws (1: MetaException meta_error)

  bool revoke_privileges(1: required PrivilegeBag privileges)
    throws (1: MetaException meta_error)

  GrantRevokePrivilegeResponse grant_revoke_privileges(1: required GrantRevokePrivilegeRequest request)
    throws (1: MetaException meta_error)

  GrantRevokePrivilegeResponse refresh_privileges(
      1: required HiveObjectRef obj_to_refresh,
      2: string authorizer,
      3: required GrantRevokePrivilegeRequest grant_request)
    throws (1: MetaException meta_error)
}
