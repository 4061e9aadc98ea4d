//! Network access control, authentication and authorization.
//!
//! Without a login method, every allowed client is an administrator, and its user name is unverified. With a login
//! method, every client must log in, even on loopback, and only the login determines its user name and role.

mod access;
mod jwt;
mod sasl;
mod settings;
mod throttle;
mod users;
mod watched;

use std::net::{IpAddr, SocketAddr};

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::CertificateDer;
use tokio::task::block_in_place;
use tokio_rustls::TlsAcceptor;

pub use access::Role;
pub use settings::Settings;
pub use users::Users;

use crate::security::kerberos;
use crate::security::sasl::{AuthError, Protection, reject};
use crate::security::tls::{self, KeyPair};

/// An authenticated user.
#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub user: String,
    pub role: Role,
    /// The proxy user that impersonates `user`.
    pub proxy: Option<String>,
    /// The server's realm, if the login used a Kerberos ticket.
    pub(super) realm: Option<String>,
}

pub struct Auth {
    pub(super) settings: Settings,
    tls: Option<TlsAcceptor>,
    passwords: Option<users::PasswordAuthenticator>,
    jwt: Option<jwt::Verifier>,
}

impl Auth {
    /// Reads every file in `settings`, so that errors are reported at startup.
    pub fn new(settings: Settings) -> Result<Self, String> {
        settings.validate()?;
        let key_pair = settings.tls_cert.as_deref().zip(settings.tls_key.as_deref());
        let tls = key_pair.map(|(certificate, key)| {
            tls::build_server_config(KeyPair { certificate, key }, settings.tls_client_ca.as_deref())
        });
        if let Some(keytab) = &settings.keytab {
            kerberos::Context::new_acceptor(keytab)
                .map_err(|cause| format!("cannot use {}: {cause}", keytab.display()))?;
        }
        Ok(Self {
            tls: tls.transpose()?.map(TlsAcceptor::from),
            passwords: settings.users.as_deref().map(users::PasswordAuthenticator::open).transpose()?,
            jwt: settings.jwt_keys.as_deref().map(|keys| jwt::Verifier::open(keys, &settings)).transpose()?,
            settings,
        })
    }

    pub fn requires_login(&self) -> bool {
        self.settings.requires_login()
    }

    pub fn tls(&self) -> Option<&TlsAcceptor> {
        self.tls.as_ref()
    }

    /// Rejects a listen `address` that would allow unrestricted access, or expose passwords in transit.
    pub fn check_listen_address(&self, address: SocketAddr) -> Result<(), String> {
        let accepts_secrets = self.passwords.is_some() || self.jwt.is_some();
        if address.ip().is_loopback() {
            Ok(())
        } else if self.settings.allow.is_empty() && !self.requires_login() {
            Err(format!(
                "any client that can connect to {address} could read passwords and delete data: specify the client \
                 networks with --allow CIDR, or require a login with --users, --keytab, --jwt-keys or \
                 --tls-client-ca"
            ))
        } else if accepts_secrets && self.tls.is_none() && !self.settings.cleartext_logins {
            Err(format!(
                "passwords and JWTs would be sent to {address} unencrypted: specify --tls-cert and --tls-key, or \
                 --cleartext-logins if the network is otherwise protected"
            ))
        } else {
            Ok(())
        }
    }

    /// Returns whether the address `client` may connect.
    pub fn is_allowed(&self, client: IpAddr) -> bool {
        let (client, allowed_networks) = (client.to_canonical(), &self.settings.allow);
        client.is_loopback()
            || allowed_networks.iter().any(|network| network.contains(&client))
            || (allowed_networks.is_empty() && self.requires_login())
    }

    /// Returns the identity for a `certificate` that TLS has verified.
    pub(super) fn authenticate_certificate(&self, certificate: &CertificateDer) -> Result<Identity, AuthError> {
        let Some(name) = tls::get_common_name(certificate) else {
            return reject("the client's certificate does not have exactly one common name");
        };
        self.resolve_identity(&name, None)
    }

    /// Authenticates an HTTP request by its `Authorization` header, or else by its connection's `certificate`.
    pub async fn authenticate_request(
        &self,
        header: Option<&str>,
        certificate: Option<&CertificateDer<'_>>,
        peer: IpAddr,
    ) -> Result<Identity, AuthError> {
        if let (None, Some(certificate)) = (header, certificate) {
            return self.authenticate_certificate(certificate);
        }
        let (scheme, value) = header.unwrap_or_default().trim().split_once(' ').unwrap_or_default();
        let decode_credentials =
            || BASE64_STANDARD.decode(value.trim()).or_else(|_| reject("the credentials are not valid Base64"));
        match (scheme.to_ascii_lowercase().as_str(), &self.passwords, &self.jwt, &self.settings.keytab) {
            ("basic", Some(passwords), ..) => {
                let text = String::from_utf8_lossy(&decode_credentials()?).into_owned();
                let (user, password) = text.split_once(':').unwrap_or_default();
                self.resolve_identity(user, Some(passwords.verify_password(user, password, peer).await?))
            }
            ("bearer", _, Some(jwt), _) => self.resolve_identity(&jwt.verify_token(value.trim())?, None),
            ("negotiate", .., Some(keytab)) => block_in_place(|| {
                let mut context = kerberos::Context::new_acceptor(keytab)?;
                context.process_token(&decode_credentials()?)?;
                self.resolve_kerberos_identity(&mut context, "")
            }),
            _ => Err(self.build_login_required_error()),
        }
    }

    /// Returns whether `header` is a Kerberos login over plain HTTP, while `--sasl-protection` requires protection.
    pub(super) fn needs_protection(&self, header: Option<&str>) -> bool {
        let is_kerberos = header.is_some_and(|header| header.trim().to_ascii_lowercase().starts_with("negotiate"));
        is_kerberos && self.tls.is_none() && self.settings.sasl_protection > Protection::Authentication
    }

    /// Returns the `WWW-Authenticate` header values for a 401 response.
    pub fn list_challenges(&self) -> impl Iterator<Item = &'static str> {
        let schemes = [
            (self.settings.keytab.is_some(), "Negotiate"),
            (self.jwt.is_some(), "Bearer"),
            (self.passwords.is_some(), r#"Basic realm="Skep", charset="UTF-8""#),
        ];
        schemes.into_iter().filter_map(|(is_enabled, scheme)| is_enabled.then_some(scheme))
    }

    pub(super) fn build_login_required_error(&self) -> AuthError {
        let methods = [
            (&self.settings.keytab, "by Kerberos or a delegation token (hive.metastore.sasl.enabled)"),
            (&self.settings.users, "by password"),
            (&self.settings.jwt_keys, "by JWT over HTTP"),
            (&self.settings.tls_client_ca, "by client certificate"),
        ];
        let methods: Vec<_> = methods.iter().filter(|(file, _)| file.is_some()).map(|(_, method)| *method).collect();
        AuthError(format!("this metastore requires a login, {}", methods.join(" or ")))
    }

    /// Returns the identity of `user`, with the highest of `base_role` and the roles that the settings assign to it.
    fn resolve_identity(&self, user: &str, base_role: Option<Role>) -> Result<Identity, AuthError> {
        let Settings { readers, writers, admins, .. } = &self.settings;
        let role_members = [(admins, Role::Admin), (writers, Role::Writer), (readers, Role::Reader)];
        let assigned_role = role_members.iter().find(|(names, _)| names.iter().any(|name| name == "*" || name == user));
        match assigned_role.map(|(_, role)| *role).max(base_role).filter(|_| !user.is_empty()) {
            Some(role) => Ok(Identity { user: user.into(), role, proxy: None, realm: None }),
            None => reject(format!("{user:?} is not in the server's --readers, --writers or --admins")),
        }
    }

    /// Returns the identity for `actor` impersonating `user`. The identity has the admin role only if both users are
    /// admins.
    pub(super) fn resolve_proxy_identity(&self, actor: &str, user: &str) -> Result<Identity, AuthError> {
        if actor == user {
            return self.resolve_identity(user, None);
        }
        let is_match = |entry: &String| entry.split_once(':').map_or(entry == actor, |pair| pair == (actor, user));
        if !self.settings.proxy_users.iter().any(is_match) {
            return reject(format!("{actor:?} may not impersonate {user:?}: it is not in the server's --proxy-users"));
        }
        let max_role = self.resolve_identity(actor, Some(Role::Writer))?.role;
        let identity = self.resolve_identity(user, None)?;
        Ok(Identity { role: identity.role.min(max_role), proxy: Some(actor.into()), ..identity })
    }

    fn resolve_kerberos_identity(
        &self,
        context: &mut kerberos::Context,
        authorization_id: &str,
    ) -> Result<Identity, AuthError> {
        let (client, server) = context.get_principals()?;
        let (_, realm) = server.rsplit_once('@').unwrap_or_default();
        let actor = kerberos::to_user_name(&client, realm);
        let user = if authorization_id.is_empty() { actor } else { kerberos::to_user_name(authorization_id, realm) };
        Ok(Identity { realm: Some(realm.into()), ..self.resolve_proxy_identity(actor, user)? })
    }
}
