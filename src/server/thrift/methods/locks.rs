//! Handlers for the lock methods.

use crate::catalog::{Catalog, Result};
use crate::server::auth::Role::{Admin, Reader, Writer};
use crate::server::session::Session;
use crate::server::thrift::routes::Routes;
use crate::wire::calls::*;
use crate::wire::hive::ShowLocksResponse;

pub(super) fn register_routes(routes: &mut Routes) {
    routes.add_lock(Writer, |session, mut call: Lock| {
        if let Some(identity) = session.identity() {
            call.request.user.clone_from(&identity.user);
        }
        session.has_requested_locks = true;
        let response = session.catalog.lock_manager().acquire_lock(call.request)?;
        session.last_lock_id = Some(response.lock_id);
        Ok(response)
    });
    routes.add_lock(Writer, |session, call: CheckLock| {
        authorize_lock_access(session, Some(call.request.lock_id))?.lock_manager().check_lock(call.request.lock_id)
    });
    routes.add_lock(Writer, |session, call: Unlock| {
        authorize_lock_access(session, Some(call.request.lock_id))?.lock_manager().unlock(call.request.lock_id)
    });
    routes.add_heartbeat(Writer, |session, Heartbeat { request }| {
        authorize_lock_access(session, request.lock_id)?.lock_manager().heartbeat(request.lock_id, request.txn_id)
    });
    routes.add_read(Reader, |session, call: ShowLocks| {
        Ok(ShowLocksResponse { locks: session.catalog.lock_manager().list_locks(&call.request)? })
    });
}

/// Returns the catalog if the client may renew and release lock `id`, which requires being its holder or an admin.
fn authorize_lock_access(session: &Session, id: Option<i64>) -> Result<&Catalog> {
    if let (Some(id), Some(identity)) = (id.filter(|id| session.last_lock_id != Some(*id)), session.identity())
        && let Some(holder) =
            session.catalog.lock_manager().get_lock_holder(id)?.filter(|holder| *holder != identity.user)
    {
        session.require_role(Admin, &format!("access to lock {id} held by {holder:?}"))?;
        tracing::info!(user = identity.user, address = %session.peer.ip(), holder, "accessed another user's lock {id}");
    }
    Ok(&session.catalog)
}
