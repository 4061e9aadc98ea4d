//! Handlers that list, resume and abandon failed or suspended file operations.

use crate::server::auth::Role::{Admin, Reader};
use crate::server::thrift::routes::Routes;
use crate::wire::calls::*;

pub(super) fn register_routes(routes: &mut Routes) {
    routes.add_read(Reader, |session, _: SkepListFileOperations| {
        session.catalog.intent_manager().list_pending_file_operations()
    });
    routes.add_write(Admin, |session, call: SkepResumeFileOperation| match call.id {
        Some(id) => session.catalog.intent_manager().resume_file_operation(id),
        None => session.catalog.intent_manager().resume_suspended_trash(),
    });
    routes.add_write(Admin, |session, call: SkepAbandonFileOperation| match call.id {
        Some(id) => session.catalog.intent_manager().abandon_file_operation(id),
        None => session.catalog.intent_manager().abandon_suspended_trash(),
    });
}
