//! The settings of `skep serve` for its pages, metrics and health checks.

use std::net::{Ipv4Addr, SocketAddr};

use clap::Args;
use tokio::net::TcpListener;

use super::arguments::parse_address;
use super::output::Failure;

const DEFAULT_ADDRESS: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 9084);

#[derive(Args)]
pub struct PageSettings {
    /// The address on which to serve the web pages, metrics and health checks, or `off` [default: 127.0.0.1:9084]
    #[arg(long, value_name = "HOST:PORT", value_parser = parse_http_bind)]
    http: Option<HttpBind>,

    /// The host names allowed in the Host header of --http requests, in addition to IP addresses and localhost
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = parse_host_name)]
    http_host: Vec<String>,
}

#[derive(Clone)]
enum HttpBind {
    Off,
    Address { address: SocketAddr, host: String },
}

fn parse_http_bind(text: &str) -> Result<HttpBind, String> {
    Ok(if text == "off" {
        HttpBind::Off
    } else {
        HttpBind::Address { address: parse_address(text)?, host: parse_host_name(text)? }
    })
}

fn parse_host_name(text: &str) -> Result<String, String> {
    let authority = text.trim().parse::<axum::http::uri::Authority>();
    authority
        .map(|authority| authority.host().into())
        .map_err(|_| "expected a host name, such as skep.example.com".into())
}

impl PageSettings {
    /// Returns the address given as `--http`, if any.
    pub fn address(&self) -> Option<SocketAddr> {
        if let Some(HttpBind::Address { address, .. }) = self.http { Some(address) } else { None }
    }

    pub fn list_hosts(&self) -> Vec<String> {
        let bind_host = if let Some(HttpBind::Address { host, .. }) = &self.http { Some(host) } else { None };
        self.http_host.iter().chain(bind_host).cloned().collect()
    }

    /// Binds the HTTP listener. An address in use is an error even if it is `DEFAULT_ADDRESS`, because health probes
    /// would otherwise reach another server.
    pub async fn bind(&self) -> Result<Option<TcpListener>, Failure> {
        if matches!(self.http, Some(HttpBind::Off)) {
            return Ok(None);
        }
        let address = self.address().unwrap_or(DEFAULT_ADDRESS);
        let hint = "set --http to another HOST:PORT, or to `off`";
        let listener = TcpListener::bind(address).await;
        Ok(Some(listener.map_err(|cause| format!("cannot listen on {address} for the pages: {cause}; {hint}"))?))
    }
}
