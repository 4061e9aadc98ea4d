//! The state that every handler shares.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::State;

use super::activity::Activity;
use super::blocking::Pools;
use super::index::Index;
use crate::catalog::Catalog;
use crate::server;
use crate::store::Health;
use crate::sync::Syncer;

/// The configuration and data sources of the web server.
pub struct WebConfig {
    pub catalog: Catalog,
    pub store_health: Arc<Health>,
    pub paimon: Arc<Syncer>,
    /// The Thrift port's options, which also apply to HTTP.
    pub options: server::Options,
    pub thrift_address: SocketAddr,
    /// The names by which browsers may reach the pages, in addition to addresses and `localhost`.
    pub hosts: Vec<String>,
}

pub(super) struct App {
    pub config: WebConfig,
    pub index: Index,
    pub activity: Activity,
    pub pools: Pools,
}

pub(super) type SharedState = State<Arc<App>>;
