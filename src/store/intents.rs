//! The rows of file operations in progress, and of the paths that they reserve.

use std::ops::ControlFlow;

use super::backend::{Row, Value, values};
use super::lock_tracker::Resource;
use super::txn::get_descendant_bounds;
use super::{Id, Millis, ReadTxn, Result, ServerId, WriteTxn};

/// A reservation of a path and its descendants. Claims that overlap can coexist unless one is exclusive.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub path: String,
    pub exclusive: bool,
}

/// An intent's id, owning server and epoch. A takeover changes `server`, increments `epoch`, or both.
#[derive(Clone, Copy, Debug)]
pub struct IntentVersion {
    pub id: Id,
    pub server: ServerId,
    pub epoch: i64,
}

pub struct NewIntent<'a> {
    pub id: Id,
    pub server: ServerId,
    pub origin: i64,
    pub created_at: Millis,
    pub plan: &'a str,
    pub manifest: Option<&'a [u8]>,
}

pub struct IntentRow {
    pub version: IntentVersion,
    /// The instance id of the store that wrote this row.
    pub origin: i64,
    pub created_at: Millis,
    pub retry_at: Millis,
    /// The cause of the last failure or of the suspension.
    pub error: Option<String>,
    pub plan: String,
}

/// Builds a `SELECT` of the columns that `read_intent` decodes, followed by `$clauses`.
macro_rules! select_intents {
    ($clauses:literal) => {
        concat!("SELECT id, server_id, epoch, origin, created_at, retry_at, error, plan FROM intents ", $clauses)
    };
}

fn read_intent(row: Row) -> Result<IntentRow> {
    Ok(IntentRow {
        version: IntentVersion { id: row.get(0)?, server: row.get(1)?, epoch: row.get(2)? },
        origin: row.get(3)?,
        created_at: row.get(4)?,
        retry_at: row.get(5)?,
        error: row.get(6)?,
        plan: row.get(7)?,
    })
}

impl ReadTxn<'_> {
    pub fn list_intents(&self) -> Result<Vec<IntentRow>> {
        self.query_all(select_intents!("ORDER BY id"), values![], read_intent)
    }

    pub fn get_intent(&self, id: Id) -> Result<Option<IntentRow>> {
        self.query_optional(select_intents!("WHERE id = ?1"), values![id], read_intent)
    }

    pub fn get_intent_manifest(&self, id: Id) -> Result<Option<Vec<u8>>> {
        Ok(self.query_optional("SELECT manifest FROM intents WHERE id = ?1", values![id], |row| row.get(0))?.flatten())
    }

    pub fn holds_intent(&self, IntentVersion { id, server, epoch }: IntentVersion) -> Result<bool> {
        self.lock_shared(Resource::Intents(server))?;
        self.has_rows(
            "SELECT 1 FROM intents WHERE id = ?1 AND server_id = ?2 AND epoch = ?3",
            values![id, server, epoch],
        )
    }

    /// Returns the ids of the servers that own an intent or a lock's connection.
    pub fn list_owning_servers(&self) -> Result<Vec<ServerId>> {
        self.query_all(
            "SELECT server_id FROM intents UNION SELECT server_id FROM locks WHERE server_id IS NOT NULL",
            values![],
            |row| row.get(0),
        )
    }

    /// Returns the id and epoch of each intent that conflicts with `claim`. `ancestors` yields `claim.path` and its
    /// ancestors.
    pub fn list_conflicting_intents<'p>(
        &self,
        claim: &Claim,
        ancestors: impl Iterator<Item = &'p str>,
    ) -> Result<Vec<(Id, i64)>> {
        self.lock_exclusive(Resource::Path(&claim.path))?;
        let (lower_bound, upper_bound) = get_descendant_bounds(&claim.path);
        let mut claims = self.query_all(
            "SELECT intent_id, exclusive, (SELECT epoch FROM intents WHERE id = intent_id) FROM claims
             WHERE path > ?1 AND path < ?2",
            values![lower_bound, upper_bound],
            read_claim,
        )?;
        self.query_batch(
            "SELECT intent_id, exclusive, (SELECT epoch FROM intents WHERE id = intent_id) FROM claims WHERE path = ?1",
            ancestors.map(|path| [Value::Text(path)]),
            |row| read_claim(row).map(|other| claims.push(other)).map(ControlFlow::Continue),
        )?;
        Ok(claims
            .into_iter()
            .filter(|(_, is_exclusive)| *is_exclusive || claim.exclusive)
            .map(|(intent, _)| intent)
            .collect())
    }
}

fn read_claim(row: Row) -> Result<((Id, i64), bool)> {
    Ok(((row.get(0)?, row.get(2)?), row.get(1)?))
}

impl WriteTxn<'_> {
    pub fn add_intent(&self, intent: &NewIntent, claims: &[Claim]) -> Result<()> {
        let NewIntent { id, server, origin, created_at, plan, manifest } = *intent;
        self.execute_deferred(
            Resource::Unlocked,
            "INSERT INTO intents (id, server_id, origin, created_at, plan, manifest) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            values![id, server, origin, created_at, plan, manifest],
        )?;
        claims.iter().try_for_each(|claim| {
            self.execute_deferred(
                Resource::Path(&claim.path),
                "INSERT INTO claims (path, intent_id, exclusive) VALUES (?1, ?2, ?3)",
                values![claim.path, id, claim.exclusive],
            )
        })
    }

    /// Updates the intent to `new_version` if it is still at `old_version`, and returns whether it was updated.
    pub fn take_over_intent(&self, old_version: IntentVersion, new_version: IntentVersion) -> Result<bool> {
        // A server takes over its own intent only while none of its transactions relies on that intent.
        let is_own = old_version.server == new_version.server;
        let resource = if is_own { Resource::Unlocked } else { Resource::Intents(old_version.server) };
        let statement = "UPDATE intents SET server_id = ?4, epoch = ?5 WHERE id = ?1 AND server_id = ?2 AND epoch = ?3";
        Ok(self.execute(
            resource,
            statement,
            values![old_version.id, old_version.server, old_version.epoch, new_version.server, new_version.epoch],
        )? > 0)
    }

    pub fn set_intent_manifest(
        &self,
        IntentVersion { id, server, epoch }: IntentVersion,
        manifest: &[u8],
    ) -> Result<()> {
        self.execute_deferred(
            Resource::Unlocked,
            "UPDATE intents SET manifest = ?4 WHERE id = ?1 AND server_id = ?2 AND epoch = ?3",
            values![id, server, epoch, manifest],
        )
    }

    pub fn set_intent_error(
        &self,
        IntentVersion { id, server, epoch }: IntentVersion,
        error: &str,
        retry_at: Millis,
    ) -> Result<()> {
        self.execute_deferred(
            Resource::Unlocked,
            "UPDATE intents SET error = ?4, retry_at = ?5 WHERE id = ?1 AND server_id = ?2 AND epoch = ?3",
            values![id, server, epoch, error, retry_at],
        )
    }

    pub fn set_intent_origin(
        &self,
        IntentVersion { id, server, epoch }: IntentVersion,
        origin: i64,
        error: Option<&str>,
    ) -> Result<()> {
        self.execute_deferred(
            Resource::Unlocked,
            "UPDATE intents SET origin = ?4, error = ?5 WHERE id = ?1 AND server_id = ?2 AND epoch = ?3",
            values![id, server, epoch, origin, error],
        )
    }

    /// Prevents other servers from taking over the intents of `server` until the transaction ends.
    pub fn lock_intents(&self, server: ServerId) -> Result<()> {
        self.lock_shared(Resource::Intents(server))
    }

    /// Deletes the intent `id` and its claims, if `server` and `epoch` still match.
    pub fn delete_intent(&self, IntentVersion { id, server, epoch }: IntentVersion) -> Result<()> {
        self.execute_deferred(
            Resource::Unlocked,
            "DELETE FROM intents WHERE id = ?1 AND server_id = ?2 AND epoch = ?3",
            values![id, server, epoch],
        )?;
        self.execute_deferred(
            Resource::Unlocked,
            "DELETE FROM claims WHERE intent_id = ?1 AND NOT EXISTS (SELECT 1 FROM intents WHERE id = ?1)",
            values![id],
        )
    }
}
