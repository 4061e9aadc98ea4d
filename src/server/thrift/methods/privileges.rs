//! Handlers for the role and privilege methods.

use crate::catalog::{Error, Principal, Result};
use crate::server::auth::Role::{Admin, Reader};
use crate::server::session::Session;
use crate::server::thrift::names::normalize_names;
use crate::server::thrift::routes::Routes;
use crate::wire::calls::*;
use crate::wire::hive::*;

pub(super) fn register_routes(routes: &mut Routes) {
    routes.add_write(Admin, |session, call: CreateRole| session.catalog.create_role(call.role).map(|()| true));
    routes.add_write(Admin, |session, call: DropRole| session.catalog.drop_role(&call.role_name).map(|()| true));
    routes.add_read(Reader, |session, _: GetRoleNames| session.catalog.list_role_names());
    routes.add_write(Admin, |session, call: GrantRole| grant_role(session, call));
    routes.add_write(Admin, |session, call: RevokeRole| {
        session
            .catalog
            .revoke_role(&call.role_name, &Principal::new(call.principal_type, &call.principal_name)?, false)
            .map(|()| true)
    });
    routes.add_write(Admin, |session, GrantRevokeRole { request }| {
        let GrantRevokeRoleRequest {
            role_name,
            principal_name,
            principal_type,
            grantor,
            grantor_type,
            grant_option,
            ..
        } = request;
        match is_grant(request.request_type)? {
            true => grant_role(
                session,
                GrantRole { role_name, principal_name, principal_type, grantor, grantor_type, grant_option },
            )
            .map(drop),
            false => {
                session.catalog.revoke_role(&role_name, &Principal::new(principal_type, &principal_name)?, grant_option)
            }
        }?;
        Ok(GrantRevokeRoleResponse { success: Some(true) })
    });
    routes.add_lookup(Reader, |session, call: ListRoles| {
        let roles = session.catalog.list_granted_roles(&Principal::new(call.principal_type, &call.principal_name)?)?;
        Ok(roles.into_iter().map(|(role, _)| role).collect::<Vec<_>>())
    });
    routes.add_lookup(Reader, |session, GetRoleGrantsForPrincipal { request }| {
        let roles = session
            .catalog
            .list_granted_roles(&Principal::new(Some(request.principal_type), &request.principal_name)?)?;
        Ok(GetRoleGrantsForPrincipalResponse { principal_grants: roles.into_iter().map(|(_, grant)| grant).collect() })
    });
    routes.add_read(Reader, |session, call: GetPrincipalsInRole| {
        Ok(GetPrincipalsInRoleResponse {
            principal_grants: session.catalog.list_role_members(&call.request.role_name)?,
        })
    });

    routes.add_lookup(Reader, |session, call: GetPrivilegeSet| {
        session.catalog.get_privilege_set(&normalize_names(call.hive_object)?, &call.user_name, &call.group_names)
    });
    routes.add_read(Reader, |session, call: ListPrivileges| {
        session.catalog.list_privileges(
            Principal::new(call.principal_type, &call.principal_name.unwrap_or_default()).ok().as_ref(),
            &normalize_names(call.hive_object)?,
        )
    });
    routes.add_write(Admin, |session, call: GrantPrivileges| {
        session.catalog.grant_privileges(&normalize_names(call.privileges.privileges)?).map(|()| true)
    });
    routes.add_write(Admin, |session, call: RevokePrivileges| {
        session.catalog.revoke_privileges(&normalize_names(call.privileges.privileges)?, false).map(|()| true)
    });
    routes.add_write(Admin, |session, GrantRevokePrivileges { request }| {
        let grants = normalize_names(request.privileges.unwrap_or_default().privileges)?;
        if is_grant(request.request_type)? {
            session.catalog.grant_privileges(&grants)
        } else {
            session.catalog.revoke_privileges(&grants, request.revoke_grant_option)
        }?;
        Ok(GrantRevokePrivilegeResponse { success: Some(true) })
    });
    routes.add_write(Admin, |session, call: RefreshPrivileges| {
        session.catalog.refresh_grants(
            &normalize_names(call.obj_to_refresh)?,
            &call.authorizer,
            &normalize_names(call.grant_request.privileges.unwrap_or_default().privileges)?,
        )?;
        Ok(GrantRevokePrivilegeResponse { success: Some(true) })
    });
}

fn is_grant(request_type: Option<GrantRevokeType>) -> Result<bool> {
    match request_type {
        Some(GrantRevokeType::GRANT) => Ok(true),
        Some(GrantRevokeType::REVOKE) => Ok(false),
        _ => Err(Error::invalid_request("the request type must be GRANT or REVOKE")),
    }
}

fn grant_role(session: &Session, call: GrantRole) -> Result<bool> {
    let grant = RolePrincipalGrant {
        role_name: call.role_name,
        principal_name: call.principal_name,
        principal_type: call.principal_type,
        grant_option: call.grant_option,
        grant_time: 0,
        grantor_name: call.grantor.unwrap_or_default(),
        grantor_principal_type: call.grantor_type,
    };
    session.catalog.grant_role(grant).map(|()| true)
}
