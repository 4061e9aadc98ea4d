//! Acquires and releases exclusive locks. A table lock is the same lock that Paimon and Iceberg acquire.

use std::sync::OnceLock;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::{Client, ClientError};
use crate::wire::calls;
use crate::wire::hive::{
    CheckLockRequest, DataOperationType, LockComponent, LockLevel, LockRequest, LockResponse, LockState, LockType,
    ShowLocksRequest, UnlockRequest,
};

/// The timeout for acquiring a lock, which is long enough for a crashed client's lock to expire.
const WAIT_TIMEOUT: Duration = Duration::from_secs(480);
/// The maximum interval between lock checks, which also bounds the cancellation latency.
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(250);
const FIRST_REPORT_DELAY: Duration = Duration::from_secs(1);
const REPORT_INTERVAL: Duration = Duration::from_secs(30);

/// The lock hooks, which are global because signals and stderr are process-wide.
static HOOKS: OnceLock<LockHooks> = OnceLock::new();

struct LockHooks {
    is_cancelled: fn() -> bool,
    report: fn(&str),
}

fn get_hooks() -> &'static LockHooks {
    static DEFAULT_HOOKS: LockHooks =
        LockHooks { is_cancelled: || false, report: |message| tracing::warn!("{message}") };
    HOOKS.get().unwrap_or(&DEFAULT_HOOKS)
}

impl Client {
    /// Makes each wait for a lock fail once `is_cancelled` returns true, and sends messages about long waits and
    /// unreleased locks to `report`. Only the first call in a process takes effect.
    pub fn set_lock_hooks(is_cancelled: fn() -> bool, report: fn(&str)) {
        HOOKS.get_or_init(|| LockHooks { is_cancelled, report });
    }

    /// Runs `operation` while holding the table's lock. The table need not exist.
    pub fn with_table_lock<T, E: From<ClientError>>(
        &mut self,
        database: &str,
        table: &str,
        operation: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        self.with_lock(database, Some(table), operation)
    }

    /// Runs `operation` while holding the database's lock, which conflicts with every lock on its tables.
    pub fn with_database_lock<T, E: From<ClientError>>(
        &mut self,
        database: &str,
        operation: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        self.with_lock(database, None, operation)
    }

    fn with_lock<T, E: From<ClientError>>(
        &mut self,
        database: &str,
        table: Option<&str>,
        operation: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let object_name = table.map_or_else(|| database.into(), |table| format!("{database}.{table}"));
        let component = LockComponent {
            r#type: LockType::EXCLUSIVE,
            level: if table.is_some() { LockLevel::TABLE } else { LockLevel::DB },
            db_name: database.to_lowercase(),
            table_name: table.map(str::to_lowercase),
            operation_type: Some(DataOperationType::NO_TXN),
            ..Default::default()
        };
        let request = LockRequest {
            components: vec![component],
            user: self.user().into(),
            hostname: self.transport.local_address.ip().to_string(),
            agent_info: Some("skep".into()),
            ..Default::default()
        };
        let lock = self.call(&calls::Lock { request })?;
        let lock_id = lock.lock_id;
        let result = match self.wait_for_lock(lock, database, &object_name) {
            Ok(()) => operation(self),
            Err(error) => Err(error.into()),
        };
        // Return the result of `operation` even if the unlock fails, because an unreleased lock expires.
        if let Err(error) = self.call(&calls::Unlock { request: UnlockRequest { lock_id } }) {
            (get_hooks().report)(&format!("lock {lock_id} on {object_name} was not released: {error}"));
        }
        result
    }

    fn wait_for_lock(&mut self, mut lock: LockResponse, database: &str, object_name: &str) -> Result<(), ClientError> {
        let (hooks, start_time, lock_id) = (get_hooks(), Instant::now(), lock.lock_id);
        let (mut poll_interval, mut next_report_delay) = (Duration::from_millis(2), FIRST_REPORT_DELAY);
        while lock.state != LockState::ACQUIRED {
            if start_time.elapsed() >= next_report_delay {
                let blocker = self.describe_blocker(database, lock_id).unwrap_or_else(|| "another lock".into());
                (hooks.report)(&format!("waiting for the lock on {object_name}, blocked by {blocker}"));
                next_report_delay += REPORT_INTERVAL;
            }
            sleep(poll_interval);
            poll_interval = (poll_interval * 2).min(MAX_POLL_INTERVAL);
            if start_time.elapsed() > WAIT_TIMEOUT || (hooks.is_cancelled)() {
                return Err(ClientError::LockTimeout {
                    object_name: object_name.into(),
                    seconds: start_time.elapsed().as_secs(),
                });
            }
            lock = self.call(&calls::CheckLock { request: CheckLockRequest { lock_id, txn_id: None } })?;
        }
        Ok(())
    }

    /// Formats the id, user and host of the lock that blocks `lock_id`, if the metastore reports it.
    fn describe_blocker(&mut self, database: &str, lock_id: i64) -> Option<String> {
        let request = ShowLocksRequest { db_name: Some(database.to_lowercase()), ..Default::default() };
        let locks = self.call(&calls::ShowLocks { request }).ok()?.locks;
        let blocker_id = locks.iter().find(|lock| lock.lock_id == lock_id)?.blocked_by_ext_id?;
        let blocker = locks.iter().find(|lock| lock.lock_id == blocker_id)?;
        let state = if blocker.state == LockState::ACQUIRED { "held" } else { "requested" };
        Some(format!("lock {blocker_id}, {state} by {} at {}", blocker.user, blocker.hostname))
    }
}
