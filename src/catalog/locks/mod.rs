//! Locks on databases, tables and partitions. The locked object need not exist. Locks are durable, are granted in FIFO
//! order, and expire.
//!
//! A waiting lock is granted only during a call by its holder, so the holder is always notified of the grant. An idle
//! waiter retains its queue position, but is skipped until it polls again.

mod conflicts;
mod timers;

use std::mem;

use super::write::{WriteAction, WriteObject};
use super::{Catalog, Error, Result, names};
use crate::store::{Consistency, Id, LockHolder, LockRow, LockStatus, ReadTxn, ServerId, Workload, WriteTxn};
use crate::wire::Codec;
use crate::wire::hive::{
    LockComponent, LockLevel, LockRequest, LockResponse, LockState, ShowLocksRequest, ShowLocksResponseElement,
};
use conflicts::{BlockerIndex, Lock, list_scopes};
pub(super) use timers::LockTimers;
use timers::Timeouts;

/// The number of overlapping locks that are read first. In a long queue, the first page usually contains a blocker.
const FIRST_PAGE_SIZE: i64 = 8;

/// Case-folds the names in `component`, and clears the names that are more specific than `component.level`.
fn normalize_component(component: &mut LockComponent) {
    let level = component.level;
    component.db_name = names::normalize(&component.db_name);
    component.table_name =
        component.table_name.as_deref().map(names::normalize).filter(|name| !name.is_empty() && level != LockLevel::DB);
    component.part_name =
        component.part_name.take().filter(|_| component.table_name.is_some() && level == LockLevel::PARTITION);
}

fn reject_transaction(id: Option<i64>) -> Result<()> {
    id.filter(|id| *id > 0).map_or(Ok(()), |id| Err(Error::TransactionNotFound(id)))
}

fn to_state(is_granted: bool) -> LockState {
    if is_granted { LockState::ACQUIRED } else { LockState::WAITING }
}

fn build_response(lock_id: Id, is_granted: bool) -> LockResponse {
    LockResponse { lock_id, state: to_state(is_granted), error_message: None }
}

fn load_lock(txn: &ReadTxn, id: Id) -> Result<Lock> {
    Lock::from_row(txn.get_lock(id)?.ok_or(Error::LockNotFound(id))?)
}

/// Returns whether another lock blocks the waiter `id`.
fn is_blocked(txn: &ReadTxn, id: Id, request: &LockRequest) -> Result<bool> {
    let scopes = list_scopes(request);
    for limit in [FIRST_PAGE_SIZE, i64::MAX] {
        txn.prefetch(|| scopes.iter().all(|scope| txn.list_overlapping_locks(*scope, limit).is_ok()))?;
        let (mut rows, mut is_complete) = (Vec::new(), true);
        for scope in &scopes {
            let scope_rows = txn.list_overlapping_locks(*scope, limit)?;
            is_complete &= (scope_rows.len() as i64) < limit;
            rows.extend(scope_rows.into_iter().filter(|row| row.status.id != id));
        }
        rows.sort_by_key(|row| row.status.id);
        rows.dedup_by_key(|row| row.status.id);
        let locks = rows.into_iter().map(Lock::from_row).collect::<Result<Vec<_>>>()?;
        if BlockerIndex::new(&locks).find_blocker(id, request).is_some() {
            return Ok(true);
        } else if is_complete {
            break;
        }
    }
    Ok(false)
}

/// Performs lock operations on behalf of the catalog's caller.
#[derive(Clone, Copy)]
pub struct LockManager<'a> {
    catalog: &'a Catalog,
}

impl Catalog {
    pub fn lock_manager(&self) -> LockManager<'_> {
        LockManager { catalog: self }
    }
}

impl LockManager<'_> {
    /// Queues a lock, and grants it immediately if no other lock blocks it.
    pub fn acquire_lock(&self, mut request: LockRequest) -> Result<LockResponse> {
        reject_transaction(request.txn_id)?;
        request.components.iter_mut().for_each(normalize_component);
        let (scopes, holder, now) = (list_scopes(&request), self.holder(), self.catalog.now());
        if let ([scope], true) = (&scopes[..], self.catalog.shared.store.has_concurrent_writers()) {
            let body = request.encode();
            let lock = self.write_locks(|txn| Ok(txn.add_lock_and_commit(*scope, holder, &body, now)?))?;
            let (id, is_granted) = lock.ok_or_else(|| Error::internal("the store returned no id for a new lock"))?;
            // The lock is stored, so the client must get its id even if the check fails.
            return Ok(build_response(id, is_granted || self.grant_if_unblocked(id, &request).unwrap_or(false)));
        }
        self.write_locks(|txn| {
            let id = txn.allocate_id()?;
            let granted_at = (!is_blocked(txn, id, &request)?).then_some(now);
            let status = LockStatus { id, holder, granted_at, renewed_at: now, is_idle: false };
            txn.add_lock(&LockRow { status, body: request.encode() }, &scopes)?;
            Ok(build_response(id, granted_at.is_some()))
        })
    }

    /// Renews lock `id`, and grants it if no other lock blocks it.
    pub fn check_lock(&self, id: Id) -> Result<LockResponse> {
        self.renew_lock(id)?;
        let Lock { status, request } = self.read_locks(|txn| load_lock(txn, id))?;
        Ok(build_response(id, status.granted_at.is_some() || self.grant_if_unblocked(id, &request)?))
    }

    pub fn heartbeat(&self, lock: Option<Id>, transaction: Option<i64>) -> Result<()> {
        reject_transaction(transaction)?;
        lock.filter(|id| *id > 0).map_or(Ok(()), |id| self.renew_lock(id))
    }

    /// Releases lock `id`, held or waiting. Succeeds if the lock does not exist.
    pub fn unlock(&self, id: Id) -> Result<()> {
        self.write_locks(|txn| Ok(txn.delete_lock(id)?))
    }

    /// Returns the user who requested lock `id`, if it exists.
    pub fn get_lock_holder(&self, id: Id) -> Result<Option<String>> {
        self.read_locks(|txn| txn.get_lock(id)?.map(|row| Ok(Lock::from_row(row)?.request.user)).transpose())
    }

    /// Records that the caller's connection has closed. Its locks remain until they expire.
    pub fn disconnect(&self) -> Result<()> {
        self.catalog.shared.closed_connections.lock().extend(self.holder());
        self.recover_locks(&[])
    }

    /// Returns one element for each lock component that matches `filter`.
    pub fn list_locks(&self, filter: &ShowLocksRequest) -> Result<Vec<ShowLocksResponseElement>> {
        if filter.txn_id.is_some_and(|id| id > 0) {
            return Ok(Vec::new());
        }
        let [database, table] = [&filter.db_name, &filter.table_name].map(|name| name.as_deref().map(names::normalize));
        let matches_filter = |expected: &Option<String>, actual: Option<&String>| {
            expected.as_ref().filter(|name| !name.is_empty()).is_none_or(|name| Some(name) == actual)
        };
        let rows = self.catalog.read(|txn| Ok(txn.list_locks()?))?;
        let locks = rows.into_iter().map(Lock::from_row).collect::<Result<Vec<_>>>()?;
        let (index, mut elements) = (BlockerIndex::new(&locks), Vec::new());
        for Lock { status, request } in &locks {
            let blocker = status.granted_at.is_none().then(|| index.find_blocker(status.id, request)).flatten();
            for (component, number) in request.components.iter().zip(1..) {
                if matches_filter(&database, Some(&component.db_name))
                    && matches_filter(&table, component.table_name.as_ref())
                    && matches_filter(&filter.part_name, component.part_name.as_ref())
                {
                    elements.push(ShowLocksResponseElement {
                        lock_id: status.id,
                        lock_id_internal: Some(number),
                        db_name: component.db_name.clone(),
                        table_name: component.table_name.clone(),
                        part_name: component.part_name.clone(),
                        state: to_state(status.granted_at.is_some()),
                        r#type: component.r#type,
                        last_heartbeat: self.catalog.shared.lock_timers.get_renewal_time(status),
                        acquired_at: status.granted_at,
                        user: request.user.clone(),
                        hostname: request.hostname.clone(),
                        agent_info: request.agent_info.clone(),
                        blocked_by_ext_id: blocker,
                        ..Default::default()
                    });
                }
            }
        }
        Ok(elements)
    }

    /// Deletes the locks that have expired, and marks idle waiters. Call at least once a second.
    pub fn expire_locks(&self) -> Result<()> {
        let timers = &self.catalog.shared.lock_timers;
        let statuses = self.read_locks(|txn| Ok(txn.list_lock_statuses()?)).inspect_err(|_| timers.restart_all())?;
        let Timeouts { expired_locks, idle_waiters } =
            timers.observe(&statuses, self.catalog.clock().get_uptime(), self.catalog.settings().lock_timeout);
        if expired_locks.is_empty() && idle_waiters.is_empty() {
            return Ok(());
        }
        self.write_locks(|txn| {
            expired_locks.iter().try_for_each(|status| txn.delete_unrenewed_lock(status))?;
            Ok(idle_waiters.iter().try_for_each(|status| txn.mark_lock_idle(status))?)
        })
    }

    /// Starts the timeout of the locks whose connections have closed or belonged to `dead_servers`.
    pub(super) fn recover_locks(&self, dead_servers: &[ServerId]) -> Result<()> {
        let (holders, now) = (mem::take(&mut *self.catalog.shared.closed_connections.lock()), self.catalog.now());
        if dead_servers.is_empty() && holders.is_empty() {
            return Ok(());
        }
        let result = self.write_locks(|txn| {
            holders.iter().try_for_each(|holder| txn.detach_locks(*holder, now))?;
            Ok(dead_servers.iter().try_for_each(|server| txn.orphan_locks(*server, now))?)
        });
        result.inspect_err(|_| self.catalog.shared.closed_connections.lock().extend(holders))
    }

    /// Grants the waiter `id` if no lock blocks it, and returns whether it is granted.
    fn grant_if_unblocked(&self, id: Id, request: &LockRequest) -> Result<bool> {
        // Most polls find the lock blocked, and need no write.
        if self.read_locks(|txn| is_blocked(txn, id, request))? {
            return Ok(false);
        }
        self.write_locks(|txn| match is_blocked(txn, id, request)? {
            true => Ok(false),
            false => txn.renew_lock(id, self.catalog.now(), true)?.then_some(true).ok_or(Error::LockNotFound(id)),
        })
    }

    fn renew_lock(&self, id: Id) -> Result<()> {
        let now = self.catalog.now();
        // A local store need not persist a renewal, because a server restart resets all lock timers. The renewal
        // therefore never waits for a long write.
        if self.catalog.shared.store.is_local() {
            let row = self.read_locks(|txn| Ok(txn.get_lock(id)?))?;
            let row = row
                .filter(|row| self.catalog.shared.lock_timers.renew(row.status, now))
                .ok_or(Error::LockNotFound(id))?;
            if !row.status.is_idle || row.status.granted_at.is_some() {
                return Ok(());
            }
        }
        self.write_locks(|txn| txn.renew_lock(id, now, false)?.ok_or(Error::LockNotFound(id)))
    }

    /// Runs `work`, whose statements need not share a snapshot.
    fn read_locks<T>(&self, work: impl FnOnce(&ReadTxn) -> Result<T>) -> Result<T> {
        self.catalog.shared.store.read_with(Workload::ClientLocks, Consistency::Statement, work)
    }

    fn write_locks<T: Send>(&self, work: impl FnMut(&WriteTxn) -> Result<T> + Send) -> Result<T> {
        self.catalog.write(WriteAction::UpdateLocks, &[WriteObject::Server], work)
    }

    fn holder(&self) -> Option<LockHolder> {
        self.catalog.caller.connection.map(|connection| LockHolder { server: self.catalog.server_id(), connection })
    }
}
