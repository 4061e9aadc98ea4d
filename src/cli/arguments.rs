//! The arguments that several commands share.

use std::net::{SocketAddr, ToSocketAddrs};

use clap::Args;

use crate::wire::DEFAULT_URI;

/// The connection settings of a client command.
#[derive(Args)]
pub struct Connection {
    /// The metastore, or several separated by commas. Login options follow a `?`, as in `?tls&user=ann` or `?kerberos`
    #[arg(long, default_value = DEFAULT_URI, value_name = "thrift://HOST:PORT")]
    pub uri: String,
}

pub fn parse_address(text: &str) -> Result<SocketAddr, String> {
    let mut addresses: Vec<_> =
        text.to_socket_addrs().map_err(|cause| format!("{cause}; expected HOST:PORT"))?.collect();
    addresses.sort_by_key(SocketAddr::is_ipv6);
    addresses.first().copied().ok_or_else(|| format!("{text} resolves to no address"))
}
