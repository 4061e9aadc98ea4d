//! Parses a metastore URI into addresses and login options. A URI contains paths of secret files, never secrets.

use std::path::PathBuf;

use super::ClientError;
use crate::security::sasl::Protection;

const OPTION_NAMES: &str =
    "tls, ca, cert, key, user, password-file, kerberos, protection, token-file, jwt-file and cleartext";

/// The address of one server.
pub(super) struct Address<'a> {
    pub host: &'a str,
    pub port: u16,
    pub is_tls: bool,
    /// The request path, if the transport is HTTP.
    pub http_path: Option<&'a str>,
}

impl<'a> Address<'a> {
    pub fn parse(uri: &'a str) -> Option<Self> {
        let (scheme, rest) = uri.split_once("://")?;
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (host, port) = authority.rsplit_once(':').filter(|_| !authority.contains('@'))?;
        let http_path = match (scheme, path) {
            ("thrift", "" | "/") => None,
            ("http" | "https", "") => Some("/metastore"),
            ("http" | "https", path) if !path.contains(char::is_whitespace) => Some(path),
            _ => return None,
        };
        Some(Self {
            host: host.trim_matches(['[', ']']),
            port: port.parse().ok()?,
            is_tls: scheme == "https",
            http_path,
        })
    }
}

#[derive(Default)]
pub(super) enum Login {
    #[default]
    None,
    Password {
        user: String,
    },
    /// The server's service name or principal.
    Kerberos(String),
    Token(PathBuf),
    Jwt(PathBuf),
}

/// The options in the query string, which apply to all servers in the URI.
#[derive(Default)]
pub(super) struct Options {
    pub tls: bool,
    /// Whether a password or a JWT may be sent to another host without TLS.
    pub cleartext: bool,
    pub ca_file: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub login: Login,
    pub password_file: Option<PathBuf>,
    pub protection: Option<Protection>,
}

impl Options {
    pub fn parse(query: &str) -> Result<Self, ClientError> {
        let build_error = |message: &str| ClientError::InvalidOption(message.into());
        let (mut options, mut logins) = (Self::default(), Vec::new());
        for option in query.split('&').map(str::trim).filter(|option| !option.is_empty()) {
            match option.split_once('=').unwrap_or((option, "")) {
                ("tls", "" | "true") => options.tls = true,
                ("cleartext", "" | "true") => options.cleartext = true,
                ("kerberos", "") => logins.push(Login::Kerberos("hive".into())),
                ("password", _) => {
                    return Err(build_error("set the password in SKEP_PASSWORD, or use the option password-file"));
                }
                ("ca", file) => options.ca_file = Some(file.into()),
                ("cert", file) => options.certificate = Some(file.into()),
                ("key", file) => options.key = Some(file.into()),
                ("password-file", file) => options.password_file = Some(file.into()),
                ("protection", level) => options.protection = Some(level.parse().map_err(build_error)?),
                ("user", user) => logins.push(Login::Password { user: user.into() }),
                ("kerberos", service) => logins.push(Login::Kerberos(service.into())),
                ("token-file", file) => logins.push(Login::Token(file.into())),
                ("jwt-file", file) => logins.push(Login::Jwt(file.into())),
                (name, _) => {
                    return Err(build_error(&format!("invalid option `{name}`; the options are {OPTION_NAMES}")));
                }
            }
        }
        options.login = logins.pop().unwrap_or_default();
        options.tls |= options.ca_file.is_some() || options.certificate.is_some();
        if !logins.is_empty() {
            Err(build_error("specify only one of user, kerberos, token-file and jwt-file"))
        } else if options.certificate.is_some() != options.key.is_some() {
            Err(build_error("cert and key must be specified together"))
        } else if options.protection.is_some() && !matches!(options.login, Login::Kerberos(_) | Login::Token(_)) {
            Err(build_error("protection requires kerberos or token-file"))
        } else {
            Ok(options)
        }
    }
}

/// Splits `uri` into its comma-separated servers and its query string.
pub(super) fn split_uri(uri: &str) -> (impl Iterator<Item = &str>, &str) {
    let (servers, query) = uri.split_once('?').unwrap_or((uri, ""));
    (servers.split(',').map(str::trim), query)
}

/// Returns `user_uri` if it lists every server in `script_uri`, else `script_uri`, so the user's credentials are sent
/// only to the user's servers. Rejects options in `script_uri`, with which a script could send any file to any host.
pub fn resolve_script_uri<'a>(script_uri: &'a str, user_uri: &'a str) -> Result<&'a str, ClientError> {
    if script_uri.contains('?') {
        return Err(ClientError::InvalidOption("a catalog's URI cannot have options: specify them in --uri".into()));
    }
    let parse_endpoint = |uri| Address::parse(uri).map(|address| (address.host, address.port));
    let is_user_server = |server| {
        parse_endpoint(server).is_some()
            && split_uri(user_uri).0.any(|user_server| parse_endpoint(user_server) == parse_endpoint(server))
    };
    Ok(if split_uri(script_uri).0.all(is_user_server) { user_uri } else { script_uri })
}

#[cfg(test)]
mod tests {
    use super::resolve_script_uri;

    #[test]
    fn credentials_are_used_only_for_servers_in_the_user_uri() {
        let user_uri = "thrift://a:1,thrift://b:1?user=ann";
        assert_eq!(resolve_script_uri("thrift://b:1/", user_uri).unwrap(), user_uri);
        assert_eq!(resolve_script_uri("thrift://a:2", user_uri).unwrap(), "thrift://a:2");
        assert_eq!(resolve_script_uri("thrift://c:1,thrift://a:1", user_uri).unwrap(), "thrift://c:1,thrift://a:1");
        assert!(resolve_script_uri("thrift://c:1?user=ann", user_uri).is_err());
    }
}
