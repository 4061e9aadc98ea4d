//! The server's per-connection state.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use super::auth::{Identity, Role};
use super::backup::Backup;
use super::context::Context;
use super::monitor::CallRecorder;
use super::socket::SocketWatcher;
use crate::catalog::{Caller, CancellationFlag, Catalog, Error, Result, WriteOptions};
use crate::wire::hive::EnvironmentContext;

const ANONYMOUS_USER: &str = "anonymous";
const CHECK_COLUMN_TYPES: &str = "metastore.disallow.incompatible.col.type.changes";

/// The settings that Hive lets a client change for its own connection, with their defaults. All but the first
/// configure features that Skep does not have, so they are stored and have no effect.
const SESSION_SETTINGS: &[(&str, &str)] = &[
    (CHECK_COLUMN_TYPES, "true"),
    ("metastore.try.direct.sql", "true"),
    ("metastore.try.direct.sql.ddl", "true"),
    ("metastore.client.socket.timeout", "600s"),
    ("metastore.client.capability.check", "true"),
    ("metastore.partition.name.whitelist.pattern", ""),
    ("metastore.partition.order.expr", ""),
    ("metastore.expression.proxy", "org.apache.hadoop.hive.ql.optimizer.ppr.PartitionExpressionForMetastore"),
];

/// A session shared by the HTTP requests of one connection. Requests run sequentially, so the lock is uncontended.
pub(super) type SharedSession = Arc<tokio::sync::Mutex<Session>>;

pub(super) struct Session {
    pub context: Arc<Context>,
    /// The catalog, with this client as its caller.
    pub catalog: Catalog,
    pub peer: SocketAddr,
    pub connection_id: i64,
    pub socket_watcher: SocketWatcher,
    pub recorder: CallRecorder,
    pub has_requested_locks: bool,
    /// The id of the last lock that this session's identity acquired. Authorizing access to that lock needs no query.
    pub last_lock_id: Option<i64>,
    /// The backup that the client is downloading.
    pub backup: Option<Backup>,
    identity: Option<Identity>,
    /// Whether the previous HTTP request claimed a user name in a header.
    has_header_user: bool,
    settings: HashMap<&'static str, String>,
}

impl Session {
    pub fn new(
        context: Arc<Context>,
        peer: SocketAddr,
        is_local: bool,
        connection_id: i64,
        socket_watcher: SocketWatcher,
    ) -> Self {
        let caller = Caller {
            user: ANONYMOUS_USER.into(),
            proxy: None,
            address: Some(peer.ip()),
            is_local,
            connection: Some(connection_id),
            cancellation: CancellationFlag::default(),
        };
        Self {
            catalog: context.catalog.for_caller(caller),
            recorder: context.options.monitor.register_connection(connection_id, peer),
            context,
            peer,
            connection_id,
            socket_watcher,
            has_requested_locks: false,
            last_lock_id: None,
            backup: None,
            identity: None,
            has_header_user: false,
            settings: HashMap::new(),
        }
    }

    /// The authenticated identity, or `None` if the client has not logged in.
    pub fn identity(&self) -> Option<&Identity> {
        self.identity.as_ref()
    }

    /// Sets the identity. Over HTTP each request is authenticated, and a proxy may reuse a connection for many users.
    pub fn log_in(&mut self, identity: Identity) {
        if self.identity.as_ref() != Some(&identity) {
            tracing::debug!(peer = %self.peer, user = identity.user, role = %identity.role, "logged in");
            self.switch_user(identity.user.clone(), identity.proxy.clone());
            (self.identity, self.last_lock_id) = (Some(identity), None);
        }
    }

    /// Sets the user name to the unverified `user`, unless the client is authenticated. This grants no role.
    pub fn set_unverified_user(&mut self, user: String) -> Result<()> {
        check_length("the user name", &user)?;
        if self.identity.is_none() && self.catalog.caller().user != user {
            self.switch_user(user, None);
        }
        Ok(())
    }

    /// Sets the unverified `user` from an HTTP header. Unlike a name from `set_ugi`, it applies to the current request
    /// only.
    pub fn set_header_user(&mut self, user: Option<String>) -> Result<()> {
        let had_header_user = std::mem::replace(&mut self.has_header_user, user.is_some());
        match user {
            Some(user) => self.set_unverified_user(user),
            None if had_header_user => self.set_unverified_user(ANONYMOUS_USER.into()),
            None => Ok(()),
        }
    }

    /// Discards the previous user's state: copy mode, settings and any backup in progress.
    fn switch_user(&mut self, user: String, proxy: Option<String>) {
        // Derived from the server's catalog, because `self.catalog` may be in copy mode.
        self.catalog = self.context.catalog.for_caller(Caller { user, proxy, ..self.catalog.caller().clone() });
        self.settings.clear();
        self.backup = None;
    }

    /// Fails unless the client has `role`. `operation` names the denied action in the error and the log.
    pub fn require_role(&self, role: Role, operation: &str) -> Result<()> {
        if self
            .identity
            .as_ref()
            .map_or_else(|| !self.context.options.auth.requires_login(), |identity| identity.role >= role)
        {
            return Ok(());
        }
        let user = &self.catalog.caller().user;
        tracing::warn!(user, address = %self.peer.ip(), "denied {operation}");
        Err(Error::Forbidden(format!(
            "permission denied: {operation} requires the role {role}, and {user:?} is not in --{role}s"
        )))
    }

    pub fn get_setting(&self, key: &str) -> Result<&str> {
        let (key, default) = find_setting(key)?;
        Ok(self.settings.get(key).map_or(default, String::as_str))
    }

    pub fn set_setting(&mut self, key: &str, value: String) -> Result<()> {
        check_length("the setting's value", &value)?;
        self.settings.insert(find_setting(key)?.0, value);
        Ok(())
    }

    /// Returns the options for altering a table, from `context` and this connection's settings.
    pub fn build_alter_options(&self, context: EnvironmentContext) -> WriteOptions {
        let allow_any_column_type =
            self.settings.get(CHECK_COLUMN_TYPES).is_some_and(|value| value.eq_ignore_ascii_case("false"));
        WriteOptions { allow_any_column_type, ..context.into() }
    }
}

/// Fails if `text`, which the server retains after the call, exceeds `MAX_BYTES`. The error includes `field_name`.
pub(super) fn check_length(field_name: &str, text: &str) -> Result<()> {
    const MAX_BYTES: usize = 1024;
    if text.len() <= MAX_BYTES {
        Ok(())
    } else {
        Err(Error::InvalidRequest(format!(
            "{field_name} has {} bytes, but at most {MAX_BYTES} bytes are allowed",
            text.len()
        )))
    }
}

fn find_setting(key: &str) -> Result<(&'static str, &'static str)> {
    let setting = SESSION_SETTINGS.iter().find(|(name, _)| key.strip_prefix("hive.").unwrap_or(key) == *name);
    setting.copied().ok_or_else(|| Error::InvalidRequest(format!("{key} is not a setting that a client can change")))
}
