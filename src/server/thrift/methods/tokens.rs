//! Handlers that issue, renew and cancel delegation tokens.

use crate::catalog::{Error, Result};
use crate::security::kerberos::to_user_name;
use crate::security::sasl::Token;
use crate::server::auth::Role::Reader;
use crate::server::session::{Session, check_length};
use crate::server::thrift::routes::Routes;
use crate::wire::calls::*;
use crate::wire::hive::TokenUsers;

pub(super) fn register_routes(routes: &mut Routes) {
    routes.add_write(Reader, issue_token);
    routes.add_write(Reader, |session, call: RenewDelegationToken| {
        require_kerberos_user(session)?;
        session.catalog.renew_token(&decode_token(&call.token)?, session.context.options.auth.settings.token_renewal)
    });
    routes.add_write(Reader, |session, call: CancelDelegationToken| {
        session.catalog.cancel_token(&decode_token(&call.token)?)?;
        tracing::info!(user = session.catalog.caller().user, address = %session.peer.ip(), "cancelled a delegation token");
        Ok(())
    });
}

fn issue_token(session: &mut Session, call: GetDelegationToken) -> Result<String> {
    check_length("the token's owner", &call.owner)?;
    check_length("the token's renewer", &call.renewer)?;
    let (auth, (user, realm)) = (&session.context.options.auth, require_kerberos_user(session)?);
    let owner = if call.owner.is_empty() { user } else { to_user_name(&call.owner, realm) };
    auth.resolve_proxy_identity(user, owner).map_err(Error::forbidden)?;
    let renewer = to_user_name(&call.renewer, realm).into();
    let users = TokenUsers { owner: owner.into(), renewer, requester: user.into() };
    let token = session.catalog.issue_token(users, auth.settings.token_renewal, auth.settings.token_lifetime)?;
    tracing::info!(user, address = %session.peer.ip(), owner, "issued a delegation token");
    Ok(token.encode())
}

/// Returns the user name and the server's realm. Requires a direct Kerberos login, so that a token cannot be used to
/// issue or renew tokens, and a proxy cannot obtain a token that omits the proxy's identity.
fn require_kerberos_user(session: &Session) -> Result<(&str, &str)> {
    let identity = session.identity().filter(|identity| identity.proxy.is_none());
    let names = identity.and_then(|identity| Some((identity.user.as_str(), identity.realm.as_deref()?)));
    names.ok_or_else(|| Error::forbidden("delegation tokens are issued and renewed only after a login by Kerberos"))
}

fn decode_token(text: &str) -> Result<Token> {
    Token::decode(text).map_err(Error::invalid_request)
}
