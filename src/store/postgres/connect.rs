//! Tries each address of each endpoint until one accepts a session that can write.
//!
//! As in libpq, the password file and the certificates are read for each connection, so they can be rotated.

use std::error::Error as _;
use std::io;
use std::net::IpAddr;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::net::lookup_host;
use tokio::time::timeout;
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config, Error, NoTls};

use super::address::{Address, Endpoint, get_default_socket_directory};
use super::error::format_error;
use super::password_file::read_password;
use super::tls::TlsMode;

/// A client, and the future that performs its I/O until the connection closes.
type Connected = (Client, BoxFuture<'static, Result<(), Error>>);

pub async fn connect(address: &Address) -> Result<Connected, String> {
    let mut failures = Vec::new();
    for endpoint in order_candidates(address, Vec::from_iter(&address.endpoints)) {
        match connect_to_endpoint(address, endpoint).await {
            Ok(connection) => return Ok(connection),
            Err(cause) if address.endpoints.len() == 1 => failures.push(cause),
            Err(cause) => failures.push(format!("{endpoint}: {cause}")),
        }
    }
    Err(failures.join("; "))
}

fn order_candidates<T>(address: &Address, mut candidates: Vec<T>) -> Vec<T> {
    if address.is_order_random {
        candidates.sort_by_cached_key(|_| getrandom::u64().unwrap_or_default());
    }
    candidates
}

async fn connect_to_endpoint(address: &Address, endpoint: &Endpoint) -> Result<Connected, String> {
    let mut config = address.config.clone();
    config.host(endpoint.get_name()).port(endpoint.port);
    let password_file_error = load_password(&mut config, address, endpoint).err();
    let mut failures = Vec::new();
    for ip_address in resolve_host(address, endpoint).await? {
        let connect_future = connect_to_address(address, endpoint, config.clone(), ip_address);
        match timeout(address.connect_timeout, connect_future).await {
            Ok(Ok(connection)) => return Ok(connection),
            Ok(Err(cause)) => failures.push(cause),
            Err(_) => failures.push(format!("no reply within the connect_timeout of {:?}", address.connect_timeout)),
        }
    }
    failures.dedup();
    failures.extend(password_file_error);
    Err(failures.join("; "))
}

fn load_password(config: &mut Config, address: &Address, endpoint: &Endpoint) -> Result<(), String> {
    let (None, Some(path)) = (config.get_password(), &address.password_file) else { return Ok(()) };
    let host = if endpoint.host == get_default_socket_directory() { "localhost".into() } else { endpoint.get_name() };
    let (database, user) = (config.get_dbname().unwrap_or_default(), config.get_user().unwrap_or_default());
    if let Some(password) = read_password(path, [&host, &endpoint.port.to_string(), database, user])? {
        config.password(password);
    }
    Ok(())
}

/// Resolves `endpoint` to IP addresses. Returns a single `None` for a Unix socket.
async fn resolve_host(address: &Address, endpoint: &Endpoint) -> Result<Vec<Option<IpAddr>>, String> {
    if endpoint.is_unix_socket() || endpoint.hostaddr.is_some() {
        return Ok(vec![endpoint.hostaddr]);
    }
    let lookup_result = timeout(address.connect_timeout, lookup_host((endpoint.host.as_str(), endpoint.port))).await;
    let socket_addresses = lookup_result.unwrap_or_else(|elapsed| Err(elapsed.into()));
    let socket_addresses = socket_addresses.map_err(|cause| format!("cannot resolve {}: {cause}", endpoint.host))?;
    Ok(order_candidates(address, socket_addresses.map(|socket_address| Some(socket_address.ip())).collect()))
}

async fn connect_to_address(
    address: &Address,
    endpoint: &Endpoint,
    mut config: Config,
    ip_address: Option<IpAddr>,
) -> Result<Connected, String> {
    // libpq never uses TLS on a Unix socket, whatever the mode.
    let mode = ip_address.map_or(TlsMode::Disable, |_| address.tls.mode);
    if let Some(ip_address) = ip_address {
        config.hostaddr(ip_address);
    }
    let ssl_modes: &[SslMode] = match mode {
        TlsMode::Disable => &[SslMode::Disable],
        TlsMode::Allow => &[SslMode::Disable, SslMode::Require],
        TlsMode::Prefer => &[SslMode::Prefer, SslMode::Disable],
        TlsMode::Require | TlsMode::VerifyCa | TlsMode::VerifyFull => &[SslMode::Require],
    };
    let mut failures = Vec::new();
    for ssl_mode in ssl_modes {
        config.ssl_mode(*ssl_mode);
        let (result, has_begun_handshake) = if *ssl_mode == SslMode::Disable {
            (config.connect(NoTls).await.map(|(client, driver)| (client, driver.boxed())), false)
        } else {
            let (connector, verifier) = address.tls.build_connector(&endpoint.host)?;
            let result = config.ssl_negotiation(address.tls.negotiation).connect(connector).await;
            (result.map(|(client, driver)| (client, driver.boxed())), verifier.has_seen_certificate())
        };
        let error = match result {
            Ok(connection) => return Ok(connection),
            Err(error) => error,
        };
        failures.push(format_error(&error));
        // If the server has no TLS, the attempt under `prefer` was already unencrypted.
        if !is_rejection(&error) || (*ssl_mode == SslMode::Prefer && !has_begun_handshake) {
            break;
        }
    }
    failures.dedup();
    Err(failures.join("; "))
}

/// Whether `error` is a login rejected by the server, or a server certificate rejected by Skep.
///
/// Other TLS failures, such as an algorithm that only OpenSSL supports, might not occur with libpq, so they must not
/// cause a fallback to plaintext.
fn is_rejection(error: &Error) -> bool {
    use rustls::CertificateError::{BadSignature, Expired, ExpiredContext, UnknownIssuer};
    let io_error = error.source().and_then(|source| source.downcast_ref::<io::Error>());
    match io_error.and_then(|error| error.get_ref()?.downcast_ref::<rustls::Error>()) {
        Some(rustls::Error::InvalidCertificate(UnknownIssuer | BadSignature | Expired | ExpiredContext { .. })) => true,
        _ => error.as_db_error().is_some(),
    }
}
