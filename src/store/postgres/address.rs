//! The endpoints and connection options, parsed from libpq's parameters. Only hosts, ports and the database name are
//! displayed.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, TargetSessionAttrs};

use super::settings::{Environment, Settings, strip_scheme};
use super::tls::TlsSettings;

const DEFAULT_PORT: u16 = 5432;
/// Unlike libpq, which uses the operating system's timeouts, these defaults detect an unreachable host in about 10
/// seconds.
const DEFAULT_CONNECT_TIMEOUT_SECONDS: i32 = 5;
const DEFAULT_KEEPALIVE_IDLE_SECONDS: i32 = 5;
const DEFAULT_KEEPALIVE_INTERVAL_SECONDS: i32 = 2;
const DEFAULT_USER_TIMEOUT_MILLIS: i32 = 10_000;
/// The environment variables that libpq sends to the server as settings of the session.
const SESSION_VARIABLES: [(&str, &str); 3] = [("PGDATESTYLE", "datestyle"), ("PGTZ", "timezone"), ("PGGEQO", "geqo")];

pub struct Address {
    pub(super) endpoints: Vec<Endpoint>,
    /// The settings that all endpoints share.
    pub(super) config: Config,
    pub(super) tls: TlsSettings,
    pub(super) password_file: Option<PathBuf>,
    /// The connection timeout per IP address, including authentication.
    pub(super) connect_timeout: Duration,
    pub(super) is_order_random: bool,
}

pub(super) struct Endpoint {
    /// A host name, an IP address or a socket's directory. It may be empty if there is a `hostaddr`.
    pub host: String,
    pub hostaddr: Option<IpAddr>,
    pub port: u16,
}

impl Address {
    pub fn is_url(text: &str) -> bool {
        strip_scheme(text).is_some()
    }

    pub fn parse(url: &str) -> Result<Self, String> {
        Self::from_settings(&Settings::load(url, Environment::from_process()?)?)
    }

    fn from_settings(settings: &Settings) -> Result<Self, String> {
        let mut config = build_session_config(settings)?;
        configure_tcp(&mut config, settings)?;
        let connect_timeout = match settings.get_integer("connect_timeout")?.unwrap_or(DEFAULT_CONNECT_TIMEOUT_SECONDS)
        {
            ..=0 => Duration::MAX,
            seconds => Duration::from_secs(seconds.unsigned_abs().into()),
        };
        let is_order_random = settings.get_choice("load_balance_hosts", &[("disable", false), ("random", true)])?;
        Ok(Self {
            endpoints: parse_endpoints(settings)?,
            config,
            tls: TlsSettings::from_settings(settings)?,
            password_file: settings.get_path("passfile", ".pgpass"),
            connect_timeout,
            is_order_random: is_order_random.unwrap_or(false),
        })
    }
}

impl Endpoint {
    pub fn is_unix_socket(&self) -> bool {
        self.hostaddr.is_none() && self.host.starts_with('/')
    }

    pub fn get_name(&self) -> String {
        self.hostaddr.filter(|_| self.host.is_empty()).map_or_else(|| self.host.clone(), |address| address.to_string())
    }
}

/// Returns `/var/run/postgresql` (the default of distributions' libpq builds) if it exists, else `/tmp` (the upstream
/// default).
pub(super) fn get_default_socket_directory() -> &'static str {
    Some("/var/run/postgresql").filter(|directory| Path::new(directory).is_dir()).unwrap_or("/tmp")
}

fn parse_endpoints(settings: &Settings) -> Result<Vec<Endpoint>, String> {
    let split_list = |keyword| settings.get_text(keyword).map_or_else(Vec::new, |list| Vec::from_iter(list.split(',')));
    let (hosts, hostaddrs, ports) = (split_list("host"), split_list("hostaddr"), split_list("port"));
    let endpoint_count = if hostaddrs.is_empty() { hosts.len().max(1) } else { hostaddrs.len() };
    let build_error = |keyword: &str, requirement: &str| format!("{} must {requirement}", settings.get_label(keyword));
    if !hosts.is_empty() && hosts.len() != endpoint_count {
        return Err(build_error("hostaddr", "have one entry for each host"));
    }
    if ports.len() > 1 && ports.len() != endpoint_count {
        return Err(build_error("port", "have one entry, or one for each host"));
    }
    let parse_endpoint = |index: usize| -> Result<Endpoint, String> {
        let hostaddr = hostaddrs.get(index).filter(|text| !text.is_empty()).map(|text| text.parse::<IpAddr>());
        let hostaddr = hostaddr.transpose().map_err(|_| build_error("hostaddr", "contain IP addresses"))?;
        let port = match ports.get(index).or(ports.first()).filter(|text| !text.is_empty()) {
            None => Some(DEFAULT_PORT),
            Some(text) => text.trim_ascii().parse::<u16>().ok().filter(|port| *port > 0),
        };
        let host = match hosts.get(index).copied().unwrap_or_default() {
            "" if hostaddr.is_none() => get_default_socket_directory(),
            host if host.starts_with('@') => return Err(build_error("host", "not be an abstract socket")),
            host => host,
        };
        Ok(Endpoint {
            host: host.into(),
            hostaddr,
            port: port.ok_or_else(|| build_error("port", "be from 1 to 65535"))?,
        })
    };
    (0..endpoint_count).map(parse_endpoint).collect()
}

fn build_session_config(settings: &Settings) -> Result<Config, String> {
    let user = match settings.get_text("user") {
        Some(user) => user.to_owned(),
        None => whoami::username()
            .map_err(|cause| format!("cannot determine the process's user name, so set the user parameter: {cause}"))?,
    };
    let application_name = settings.get_text("application_name").or(settings.get_text("fallback_application_name"));
    let bindings = [
        ("disable", ChannelBinding::Disable),
        ("prefer", ChannelBinding::Prefer),
        ("require", ChannelBinding::Require),
    ];
    let mut config = Config::new();
    config
        .dbname(settings.get_text("dbname").unwrap_or(&user))
        .user(&user)
        .application_name(application_name.unwrap_or("skep"))
        .channel_binding(settings.get_choice("channel_binding", &bindings)?.unwrap_or(ChannelBinding::Prefer))
        .target_session_attrs(TargetSessionAttrs::ReadWrite);
    if let Some(password) = settings.get_text("password") {
        config.password(password);
    }
    let mut options = Vec::from_iter(settings.get_text("options").map(str::to_owned));
    for (variable, name) in SESSION_VARIABLES {
        if let Some(value) = settings.environment.variables.get(variable)
            && !value.eq_ignore_ascii_case("default")
        {
            options.push(format!("-c{name}={}", value.replace('\\', "\\\\").replace(' ', "\\ ")));
        }
    }
    if !options.is_empty() {
        config.options(options.join(" "));
    }
    Ok(config)
}

/// Applies the keepalive and user timeout `settings` to `config`. A value of 0 selects the operating system's default.
fn configure_tcp(config: &mut Config, settings: &Settings) -> Result<(), String> {
    let get_positive = |keyword: &str, default: i32| -> Result<Option<u32>, String> {
        let value = settings.get_integer(keyword)?.unwrap_or(default);
        Ok((value > 0).then_some(value.unsigned_abs()))
    };
    config.keepalives(settings.get_integer("keepalives")? != Some(0));
    if let Some(seconds) = get_positive("keepalives_idle", DEFAULT_KEEPALIVE_IDLE_SECONDS)? {
        config.keepalives_idle(Duration::from_secs(seconds.into()));
    }
    if let Some(seconds) = get_positive("keepalives_interval", DEFAULT_KEEPALIVE_INTERVAL_SECONDS)? {
        config.keepalives_interval(Duration::from_secs(seconds.into()));
    }
    if let Some(count) = get_positive("keepalives_count", 0)? {
        config.keepalives_retries(count);
    }
    // On Linux, a user timeout overrides the count of probes.
    let has_count = settings.get_text("keepalives_count").is_some();
    if let Some(millis) = get_positive("tcp_user_timeout", if has_count { 0 } else { DEFAULT_USER_TIMEOUT_MILLIS })? {
        config.tcp_user_timeout(Duration::from_millis(millis.into()));
    }
    Ok(())
}

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.get_name() {
            name if name.contains(':') => write!(formatter, "[{name}]:{}", self.port),
            name => write!(formatter, "{name}:{}", self.port),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let endpoints = Vec::from_iter(self.endpoints.iter().map(Endpoint::to_string));
        write!(formatter, "postgres://{}/{}", endpoints.join(","), self.config.get_dbname().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str, variables: &[(&str, &str)]) -> Result<Address, String> {
        let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Address::from_settings(&Settings::load(url, Environment { variables, home_directory: None })?)
    }

    #[test]
    fn neither_an_address_nor_its_error_contains_the_password() {
        for (url, expected) in [
            ("postgres://me:hunter2@a,[::1]:6432/skep?sslmode=require", "postgres://a:5432,[::1]:6432/skep"),
            ("postgresql://a?user=me&password=hunter2", "postgres://a:5432/me"),
            ("postgres://me:1/hunter2@a/skep", "write @ as %40"),
            ("postgres://me:x@hunter2@a/skep", "write @ as %40"),
            ("postgres://me:x?hunter2@a/skep", "write @ as %40"),
            ("postgres://a/skep?password=x&hunter2=y", "write & as %26"),
            ("postgres://me:hunter2/skep", "port must be from 1 to 65535"),
            ("postgres://a/skep?sslpassword=hunter2", "sslpassword is rejected"),
            ("postgres://me:hunter2@a/skep?sslmode=yes", "sslmode must be one of"),
        ] {
            let output = parse(url, &[]).map_or_else(|cause| cause, |address| address.to_string());
            assert!(output.contains(expected) && !output.contains("hunter2"), "{url}: {output}");
        }
    }

    #[test]
    fn an_error_names_the_parameter_or_variable() {
        for (query, variables, expected) in [
            ("sslcrl=a.crl", &[][..], "sslcrl is rejected"),
            ("", &[("PGGSSENCMODE", "require")], "PGGSSENCMODE is rejected"),
            ("", &[("PGREQUIREAUTH", "md5")], "PGREQUIREAUTH is rejected"),
            ("target_session_attrs=standby", &[], "target_session_attrs is rejected"),
            ("", &[("PGCONNECT_TIMEOUT", "3s")], "PGCONNECT_TIMEOUT must be an integer"),
            ("sslrootcert=system", &[("PGSSLMODE", "require")], "PGSSLMODE must be verify-full"),
            ("sslnegotiation=direct", &[], "sslmode must be require"),
            ("ssl_max_protocol_version=TLSv1.1", &[], "ssl_max_protocol_version"),
            ("port=1,2", &[], "port must have one entry"),
            ("keepalives_retries=1", &[], "no parameter \"keepalives_retries\""),
        ] {
            let cause = parse(&format!("postgres://me@a/skep?{query}"), variables).err().expect(expected);
            assert!(cause.contains(expected), "{cause}");
        }
    }

    #[test]
    fn tcp_parameters_have_the_units_of_libpq() {
        let config = parse("postgres://me@a?tcp_user_timeout=1500&keepalives_idle=30", &[]).unwrap().config;
        assert_eq!(config.get_tcp_user_timeout(), Some(&Duration::from_millis(1500)));
        assert_eq!(config.get_keepalives_idle(), Duration::from_secs(30));
        let config = parse("postgres://me@a?keepalives_count=3", &[]).unwrap().config;
        assert_eq!((config.get_keepalives_retries(), config.get_tcp_user_timeout()), (Some(3), None));
    }
}
