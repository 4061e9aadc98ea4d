//! Delegation tokens. Each token has a random password and is persisted in the store, so it is valid on every server
//! and across restarts.

use std::time::Duration;

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::retention::RetentionClock;
use super::write::{WriteAction, WriteObject};
use super::{Catalog, Error, Result, to_millis};
use crate::security::generate_random_bytes;
use crate::security::sasl::Token;
use crate::store::{Millis, ReadTxn, WriteTxn};
use crate::wire::Codec;
use crate::wire::hive::{StoredToken, TokenUsers};

impl Catalog {
    /// Issues a token that is valid for `period`, and renewable until `lifetime` has elapsed.
    pub fn issue_token(&self, users: TokenUsers, period: Duration, lifetime: Duration) -> Result<Token> {
        let (issued_at, generate_id) = (self.now(), || u64::from(u32::from_be_bytes(generate_random_bytes()) >> 1));
        let renewable_until = issued_at.saturating_add(to_millis(lifetime));
        let names = [&users.owner, &users.renewer, &users.requester].map(String::as_str);
        let identifier =
            Token::encode_identifier(names, [issued_at as u64, renewable_until as u64, generate_id(), generate_id()]);
        let token = Token { identifier, password: generate_random_bytes::<20>().into() };
        let stored_token = StoredToken {
            users,
            password: token.password.clone().into(),
            expires_at: 0,
            renewable_until,
            issued_at: Some(issued_at),
        };
        self.write(WriteAction::IssueToken, &[WriteObject::Server], |txn| {
            self.extend_token(txn, &token, stored_token.clone(), period)
        })?;
        Ok(token)
    }

    /// Returns the unexpired token with `identifier`, and its users.
    pub fn get_token(&self, identifier: Vec<u8>) -> Result<(Token, TokenUsers)> {
        let stored_token = self.look_up(|txn| self.load_live_token(txn, &identifier))?;
        Ok((Token { identifier, password: stored_token.password.to_vec() }, stored_token.users))
    }

    /// Extends `token` to `period` from now, and returns its new expiry time.
    pub fn renew_token(&self, token: &Token, period: Duration) -> Result<Millis> {
        self.write(WriteAction::RenewToken, &[WriteObject::Server], |txn| {
            self.extend_token(txn, token, self.load_authorized_token(txn, token)?, period)
        })
    }

    pub fn cancel_token(&self, token: &Token) -> Result<()> {
        self.write(WriteAction::CancelToken, &[WriteObject::Server], |txn| {
            self.load_authorized_token(txn, token)?;
            Ok(txn.delete_token(&hash_identifier(&token.identifier))?)
        })
    }

    /// Scans up to `limit` tokens after `after_digest`, and deletes the expired tokens. A token that was issued while
    /// the wall clock was ahead has its lifetime restarted. Returns the next `after_digest`, or `None` after the last
    /// token.
    pub(super) fn sweep_tokens(
        &self,
        txn: &WriteTxn,
        after_digest: &str,
        clock: &RetentionClock,
        limit: i64,
    ) -> Result<Option<String>> {
        let rows = txn.list_tokens(after_digest, limit)?;
        for (digest, body) in &rows {
            let mut token = StoredToken::decode(body)?;
            if token.expires_at <= clock.get_time() {
                txn.delete_token(digest)?;
            } else if let Some(issued_at) = token.issued_at.filter(|time| *time > self.get_horizon(clock)) {
                token.expires_at -= issued_at - clock.wall_time;
                token.renewable_until -= issued_at - clock.wall_time;
                token.issued_at = Some(clock.wall_time);
                txn.put_token(digest, &token.encode())?;
            }
        }
        Ok(rows.into_iter().nth(limit as usize - 1).map(|(digest, _)| digest))
    }

    /// Returns the stored token if the password of `token` matches and the caller is one of its users.
    fn load_authorized_token(&self, txn: &ReadTxn, token: &Token) -> Result<StoredToken> {
        let (stored_token, user) = (self.load_live_token(txn, &token.identifier)?, &self.caller.user);
        let TokenUsers { owner, renewer, requester } = &stored_token.users;
        if !bool::from(stored_token.password.ct_eq(&token.password)) {
            return Err(Error::forbidden("the delegation token's password is wrong"));
        }
        if ![owner, renewer, requester].contains(&user) {
            return Err(Error::Forbidden(format!(
                "{user:?} is not the delegation token's owner, renewer or requester"
            )));
        }
        Ok(stored_token)
    }

    fn load_live_token(&self, txn: &ReadTxn, identifier: &[u8]) -> Result<StoredToken> {
        let stored_token =
            txn.get_token(&hash_identifier(identifier))?.map(|body| StoredToken::decode(&body)).transpose()?;
        let live_token = stored_token.filter(|stored_token| stored_token.expires_at > self.now());
        live_token.ok_or_else(|| {
            Error::forbidden("the delegation token has expired, was cancelled, or was issued by another metastore")
        })
    }

    fn extend_token(
        &self,
        txn: &WriteTxn,
        token: &Token,
        mut stored_token: StoredToken,
        period: Duration,
    ) -> Result<Millis> {
        stored_token.expires_at = self.now().saturating_add(to_millis(period)).min(stored_token.renewable_until);
        txn.put_token(&hash_identifier(&token.identifier), &stored_token.encode())?;
        Ok(stored_token.expires_at)
    }
}

fn hash_identifier(identifier: &[u8]) -> String {
    Sha256::digest(identifier).iter().map(|byte| format!("{byte:02x}")).collect()
}
