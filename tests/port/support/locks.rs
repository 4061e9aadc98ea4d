//! Helpers that request, check and wait for an exclusive lock on `db.t`.

use skep::wire::Client;
use skep::wire::calls::{self, Exception};
use skep::wire::hive::{CheckLockRequest, LockComponent, LockLevel, LockRequest, LockResponse, LockState, LockType};

use super::wait_until;

pub fn request_lock(client: &mut Client) -> LockResponse {
    request_lock_as(client, "")
}

pub fn request_lock_as(client: &mut Client, user: &str) -> LockResponse {
    client.call(&build_lock_call(&["db.t"], user)).unwrap()
}

/// Builds a request for an exclusive lock on `objects`, each of which is `database` or `database.table`.
pub fn build_lock_call(objects: &[&str], user: &str) -> calls::Lock {
    let build_component = |object: &&str| {
        let (level, db_name, table_name) = match object.split_once('.') {
            Some((database, table)) => (LockLevel::TABLE, database.into(), Some(table.into())),
            None => (LockLevel::DB, object.to_string(), None),
        };
        LockComponent { r#type: LockType::EXCLUSIVE, level, db_name, table_name, ..Default::default() }
    };
    let components = objects.iter().map(build_component).collect();
    calls::Lock { request: LockRequest { components, user: user.into(), ..Default::default() } }
}

pub fn check_lock(client: &mut Client, lock: &LockResponse) -> Result<LockState, Option<Exception>> {
    let request = CheckLockRequest { lock_id: lock.lock_id, txn_id: None };
    client.call(&calls::CheckLock { request }).map(|response| response.state).map_err(|error| error.exception())
}

/// Requests the lock, and waits until it is granted.
pub fn wait_for_lock(client: &mut Client) {
    let mut waiter = request_lock(client);
    wait_until("the lock is granted", || match check_lock(client, &waiter) {
        Ok(state) => state == LockState::ACQUIRED,
        // Under heavy load, the waiting lock can also expire.
        Err(_) => {
            waiter = request_lock(client);
            false
        }
    });
}
