//! The settings for network access, authentication and authorization.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use humantime::parse_duration;
use ipnet::IpNet;

use crate::security::sasl::Protection;

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Security")]
pub struct Settings {
    /// The client networks to allow, besides loopback. With a login method, the default is all networks
    #[arg(long, value_name = "CIDR", value_delimiter = ',', value_parser = parse_network)]
    pub allow: Vec<IpNet>,

    /// The server's certificate chain, in PEM format. If set, every port requires TLS
    #[arg(long, value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,

    /// The certificate's private key, in PEM format
    #[arg(long, value_name = "FILE")]
    pub tls_key: Option<PathBuf>,

    /// Authenticate clients by a certificate signed by this CA. Its common name is the user name
    #[arg(long, value_name = "FILE")]
    pub tls_client_ca: Option<PathBuf>,

    /// Authenticate clients by password, against this file, which `skep user` writes
    #[arg(long, value_name = "FILE")]
    pub users: Option<PathBuf>,

    /// Authenticate clients by Kerberos or delegation token. The server accesses HDFS as this keytab's first principal
    #[arg(long, value_name = "FILE")]
    pub keytab: Option<PathBuf>,

    /// The minimum protection for Kerberos and tokens without TLS: authentication, integrity or privacy
    #[arg(long, default_value = "authentication", value_name = "LEVEL")]
    pub sasl_protection: Protection,

    /// Kerberos users who may impersonate any user, or with USER:FOR only the user FOR
    #[arg(long, value_name = "USER[:FOR]", value_delimiter = ',', value_parser = parse_user_name)]
    pub proxy_users: Vec<String>,

    /// The validity period of a delegation token after it is issued or renewed
    #[arg(long, default_value = "1d", value_name = "TIME", value_parser = parse_duration)]
    pub token_renewal: Duration,

    /// The maximum lifetime of a delegation token
    #[arg(long, default_value = "7d", value_name = "TIME", value_parser = parse_duration)]
    pub token_lifetime: Duration,

    /// Authenticate HTTP clients by a JWT signed with a key in this JSON Web Key Set. Its `sub` is the user name
    #[arg(long, value_name = "FILE")]
    pub jwt_keys: Option<PathBuf>,

    /// The `iss` claim that a JWT must have
    #[arg(long, value_name = "NAME")]
    pub jwt_issuer: Option<String>,

    /// The `aud` claim that a JWT must have. If unset, a JWT with an audience is rejected
    #[arg(long, value_name = "NAME")]
    pub jwt_audience: Option<String>,

    /// Accept passwords and JWTs from other hosts without TLS, such as behind a TLS-terminating proxy
    #[arg(long)]
    pub cleartext_logins: bool,

    /// The users who may read; `*` matches every authenticated user
    #[arg(long, default_value = "*", value_name = "USER", value_delimiter = ',', value_parser = parse_user_name)]
    pub readers: Vec<String>,

    /// The users who may also create, alter, drop and lock
    #[arg(long, value_name = "USER", value_delimiter = ',', value_parser = parse_user_name)]
    pub writers: Vec<String>,

    /// The users who may also release other users' locks, back up, restore, and manage roles and grants
    #[arg(long, value_name = "USER", value_delimiter = ',', value_parser = parse_user_name)]
    pub admins: Vec<String>,
}

impl Settings {
    pub fn requires_login(&self) -> bool {
        [&self.tls_client_ca, &self.users, &self.keytab, &self.jwt_keys].iter().any(|method| method.is_some())
    }

    /// Rejects security settings that would have no effect because a setting that they depend on is missing.
    pub(super) fn validate(&self) -> Result<(), &'static str> {
        let assigns_roles = self.readers != ["*"] || !self.writers.is_empty() || !self.admins.is_empty();
        let has_kerberos_options = !self.proxy_users.is_empty() || self.sasl_protection != Protection::Authentication;
        let checks = [
            (self.tls_cert.is_some() != self.tls_key.is_some(), "TLS requires both --tls-cert and --tls-key"),
            (
                self.tls_client_ca.is_some() && self.tls_cert.is_none(),
                "--tls-client-ca requires --tls-cert and --tls-key",
            ),
            (has_kerberos_options && self.keytab.is_none(), "--proxy-users and --sasl-protection require --keytab"),
            (
                self.jwt_issuer.as_ref().or(self.jwt_audience.as_ref()).is_some() && self.jwt_keys.is_none(),
                "--jwt-issuer and --jwt-audience require --jwt-keys",
            ),
            (
                assigns_roles && !self.requires_login(),
                "--readers, --writers and --admins require a login method: --users, --keytab, --jwt-keys or --tls-client-ca",
            ),
        ];
        checks.iter().find(|(is_violated, _)| *is_violated).map_or(Ok(()), |(_, message)| Err(message))
    }
}

fn parse_network(text: &str) -> Result<IpNet, String> {
    let text = text.trim();
    text.parse()
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        .map_err(|_| "expected an IP address or a CIDR block, such as 10.0.0.0/8".into())
}

fn parse_user_name(text: &str) -> Result<String, String> {
    Ok(text.trim().into())
}
