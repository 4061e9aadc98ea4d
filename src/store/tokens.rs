//! The rows of delegation tokens, by the digest of their identifier.

use super::backend::values;
use super::lock_tracker::Resource;
use super::{ReadTxn, Result, WriteTxn};

impl ReadTxn<'_> {
    pub fn get_token(&self, digest: &str) -> Result<Option<Vec<u8>>> {
        self.lock_shared(Resource::Token(digest))?;
        self.query_optional("SELECT body FROM tokens WHERE digest = ?1", values![digest], |row| row.get(0))
    }

    /// Returns the digest and body of up to `limit` tokens after `after_digest`, in order.
    pub fn list_tokens(&self, after_digest: &str, limit: i64) -> Result<Vec<(String, Vec<u8>)>> {
        self.lock_exclusive(Resource::Group("tokens"))?;
        self.query_all(
            "SELECT digest, body FROM tokens WHERE digest > ?1 ORDER BY digest LIMIT ?2",
            values![after_digest, limit],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }
}

impl WriteTxn<'_> {
    pub fn put_token(&self, digest: &str, body: &[u8]) -> Result<()> {
        self.execute_deferred(
            Resource::Token(digest),
            "INSERT INTO tokens (digest, body) VALUES (?1, ?2) ON CONFLICT (digest) DO UPDATE SET body = ?2",
            values![digest, body],
        )
    }

    pub fn delete_token(&self, digest: &str) -> Result<()> {
        self.execute_deferred(Resource::Token(digest), "DELETE FROM tokens WHERE digest = ?1", values![digest])
    }
}
