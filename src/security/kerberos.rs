//! Kerberos as SASL's GSSAPI mechanism (RFC 4752): the protection level negotiation that follows authentication.

pub use super::gss::Context;
use super::sasl::{AuthError, Layer, Protection, reject};

/// The maximum frame size that each side advertises. Java ignores the limit, so Skep also accepts larger frames.
const MAX_FRAME_SIZE: [u8; 3] = [1, 0, 0];

fn to_protection_bit(level: Protection) -> u8 {
    1 << level as u8
}

/// Returns the server's message that offers `min_protection` and all stronger levels.
pub fn build_offer(context: &mut Context, min_protection: Protection) -> Result<Vec<u8>, AuthError> {
    context.wrap(&[&[min_protection.iter_at_least().map(to_protection_bit).sum()][..], &MAX_FRAME_SIZE].concat(), false)
}

/// Returns the level that the client selects from `offer`, and the message that reports it to the server.
pub fn select_protection(
    context: &mut Context,
    offer: &[u8],
    min_protection: Protection,
) -> Result<(Protection, Vec<u8>), AuthError> {
    let offered_mask = context.unwrap(offer, false)?.first().copied().unwrap_or_default();
    let level = min_protection.select_offered(|level| offered_mask & to_protection_bit(level) != 0)?;
    Ok((level, context.wrap(&[&[to_protection_bit(level)][..], &MAX_FRAME_SIZE].concat(), false)?))
}

/// Returns the level that the client selected, and the user to impersonate, which is empty for none.
pub fn parse_selection(
    context: &mut Context,
    selection: &[u8],
    min_protection: Protection,
) -> Result<(Protection, String), AuthError> {
    let [selected_mask, _, _, _, authorization_id @ ..] = &context.unwrap(selection, false)?[..] else {
        return reject("the client selected no protection level");
    };
    Ok((
        min_protection.validate_selected(|level| *selected_mask == to_protection_bit(level))?,
        String::from_utf8_lossy(authorization_id).into(),
    ))
}

pub fn build_layer(context: Context, level: Protection) -> Option<Box<dyn Layer>> {
    (level > Protection::Authentication)
        .then(|| Box::new(KerberosLayer { context, encrypt: level == Protection::Privacy }) as _)
}

struct KerberosLayer {
    context: Context,
    encrypt: bool,
}

impl Layer for KerberosLayer {
    fn wrap(&mut self, plaintext: &[u8]) -> Result<Vec<u8>, AuthError> {
        self.context.wrap(plaintext, self.encrypt)
    }

    fn unwrap(&mut self, wrapped_frame: &[u8]) -> Result<Vec<u8>, AuthError> {
        self.context.unwrap(wrapped_frame, self.encrypt)
    }
}

/// Maps `principal` to a user name. A principal in the server's `realm` maps to its first component, as in Hadoop's
/// default rule. Any other principal maps to its full name, so that it cannot impersonate a user of `realm`.
pub fn to_user_name<'a>(principal: &'a str, realm: &str) -> &'a str {
    match principal.split_once('@') {
        Some((name, principal_realm)) if principal_realm == realm && !name.contains('\\') => {
            name.split('/').next().unwrap_or(name)
        }
        _ => principal,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_principals_of_the_server_realm_map_to_short_names() {
        let to_user = |principal| super::to_user_name(principal, "LOCAL");
        assert_eq!(["ann", "ann@LOCAL", "ann/host@LOCAL"].map(to_user), ["ann"; 3]);
        for principal in ["ann@REMOTE", "ann/host@REMOTE", r"ann\@LOCAL@REMOTE", r"ann\/x@LOCAL", "ann@local"] {
            assert_eq!(to_user(principal), principal);
        }
    }
}
