//! DIGEST-MD5 (RFC 2831), which Hadoop clients use to authenticate with a delegation token.
//!
//! The only supported cipher is 128-bit RC4, which every JDK provides. The mechanism is obsolete, and weaker than TLS.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use md5::{Digest, Md5};
use rc4::{Rc4, StreamCipher};
use subtle::ConstantTimeEq;

use super::{AuthError, Layer, Protection, Token, encode_base64, reject};

/// Hadoop clients use this realm, and a null service name in `DIGEST_URI`.
const REALM: &str = "default";
const DIGEST_URI: &str = "null/default";
const NONCE_COUNT: &str = "00000001";
const CIPHER: &str = "rc4";
const MAC_BYTES: usize = 10;
/// The size of the version and sequence number at the end of each frame.
const TRAILER_BYTES: usize = 6;

fn compute_md5_hex(text: &str) -> String {
    format!("{:032x}", u128::from_be_bytes(Md5::digest(text).into()))
}

fn to_qop(protection: Protection) -> &'static str {
    match protection {
        Protection::Authentication => "auth",
        Protection::Integrity => "auth-int",
        Protection::Privacy => "auth-conf",
    }
}

/// Returns the DIGEST-MD5 challenge with `nonce`, which offers each level of protection from `min_protection` up.
pub fn build_challenge(nonce: &str, min_protection: Protection) -> String {
    let levels = min_protection.iter_at_least().map(to_qop).collect::<Vec<_>>().join(",");
    format!(r#"realm="{REALM}",nonce="{nonce}",qop="{levels}",charset=utf-8,cipher="{CIPHER}",algorithm=md5-sess"#)
}

/// A client's unverified response to the challenge.
pub struct Response(Directives);

impl Response {
    pub fn parse(message: &[u8]) -> Result<Self, AuthError> {
        Directives::parse(message).map(Self)
    }

    /// Returns the token identifier that the client sent as `username`.
    pub fn decode_identifier(&self) -> Result<Vec<u8>, AuthError> {
        BASE64_STANDARD
            .decode(self.0.get("username")?)
            .or_else(|_| reject("the DIGEST-MD5 `username` is not a delegation token identifier"))
    }

    /// Verifies that the client has the password of `token`. Returns the server's final message and the session.
    pub fn verify_password(
        &self,
        token: &Token,
        nonce: &str,
        min_protection: Protection,
    ) -> Result<(String, Session), AuthError> {
        let get_directive = |name| self.0.get(name);
        let protection =
            min_protection.validate_selected(|level| to_qop(level) == get_directive("qop").unwrap_or("auth"))?;
        if protection == Protection::Privacy && get_directive("cipher")? != CIPHER {
            return reject(format!("the only supported cipher is {CIPHER}"));
        }
        if get_directive("authzid").is_ok() {
            return reject("a delegation token login cannot impersonate another user with `authzid`");
        }
        // The digest uses the server's realm and `nonce`, so a response to any other challenge does not match.
        let session =
            Session::new(token, REALM, nonce, get_directive("cnonce")?, get_directive("digest-uri")?, protection);
        if !is_equal(session.compute_proof(Side::Client).as_bytes(), get_directive("response")?.as_bytes()) {
            return reject("the delegation token's password is wrong");
        }
        Ok((format!("rspauth={}", session.compute_proof(Side::Server)), session))
    }
}

/// Returns the client's response to `challenge`, and the session.
pub fn build_response(
    challenge: &[u8],
    token: &Token,
    cnonce: &str,
    min_protection: Protection,
) -> Result<(String, Session), AuthError> {
    let challenge = Directives::parse(challenge)?;
    let is_offered =
        |name, value| challenge.get(name).unwrap_or("auth").split(',').any(|option| option.trim() == value);
    let protection = min_protection.select_offered(|level| {
        is_offered("qop", to_qop(level)) && (level != Protection::Privacy || is_offered("cipher", CIPHER))
    })?;
    let (realm, nonce) = (challenge.get("realm")?, challenge.get("nonce")?);
    let session = Session::new(token, realm, nonce, cnonce, DIGEST_URI, protection);
    let (name, proof, level) =
        (encode_base64(&token.identifier), session.compute_proof(Side::Client), to_qop(protection));
    let cipher = if protection == Protection::Privacy { format!(",cipher={CIPHER}") } else { String::new() };
    let message = format!(
        "charset=utf-8,username={name:?},realm={realm:?},nonce={nonce:?},nc={NONCE_COUNT},cnonce={cnonce:?},\
         digest-uri={DIGEST_URI:?},response={proof},qop={level}{cipher}"
    );
    Ok((message, session))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Client,
    Server,
}

/// The key and parameters that both sides share after the client's response.
pub struct Session {
    key: [u8; 16],
    nonces: String,
    uri: String,
    protection: Protection,
}

impl Session {
    fn new(token: &Token, realm: &str, nonce: &str, cnonce: &str, uri: &str, protection: Protection) -> Self {
        let secret =
            Md5::digest(format!("{}:{realm}:{}", encode_base64(&token.identifier), encode_base64(&token.password)));
        let key = Md5::new_with_prefix(secret).chain_update(format!(":{nonce}:{cnonce}")).finalize().into();
        Self { key, nonces: format!("{nonce}:{NONCE_COUNT}:{cnonce}"), uri: uri.into(), protection }
    }

    /// Returns the digest that `side` sends to prove that it has the password.
    fn compute_proof(&self, side: Side) -> String {
        let method = if side == Side::Client { "AUTHENTICATE" } else { "" };
        let body = if self.protection == Protection::Authentication { String::new() } else { format!(":{:032}", 0) };
        let request_digest = compute_md5_hex(&format!("{method}:{}{body}", self.uri));
        let (key, level) = (u128::from_be_bytes(self.key), to_qop(self.protection));
        compute_md5_hex(&format!("{key:032x}:{}:{level}:{request_digest}", self.nonces))
    }

    /// Verifies `rspauth` in the server's final message.
    pub fn verify_server(&self, message: &[u8]) -> Result<(), AuthError> {
        match is_equal(
            self.compute_proof(Side::Server).as_bytes(),
            Directives::parse(message)?.get("rspauth")?.as_bytes(),
        ) {
            true => Ok(()),
            false => reject("the server's `rspauth` does not match the delegation token's password"),
        }
    }

    pub fn build_layer(&self, side: Side) -> Option<Box<dyn Layer>> {
        let (client_to_server_state, server_to_client_state) =
            (self.derive_state("client-to-server"), self.derive_state("server-to-client"));
        let (outbound_state, inbound_state) = if side == Side::Client {
            (client_to_server_state, server_to_client_state)
        } else {
            (server_to_client_state, client_to_server_state)
        };
        (self.protection > Protection::Authentication)
            .then(|| Box::new(DigestLayer { outbound_state, inbound_state }) as _)
    }

    fn derive_state(&self, direction: &str) -> DirectionState {
        let derive_key = |label: String| Md5::new_with_prefix(self.key).chain_update(label).finalize();
        let signing_key = derive_key(format!("Digest session key to {direction} signing key magic constant"));
        let sealing_key = derive_key(format!("Digest H(A1) to {direction} sealing key magic constant"));
        DirectionState {
            mac: Hmac::new_from_slice(&signing_key).expect("HMAC accepts a key of any length"),
            cipher: (self.protection == Protection::Privacy)
                .then(|| Rc4::new_from_slice(&sealing_key).expect("RC4 accepts a 16-byte key")),
            sequence: 0,
        }
    }
}

struct DirectionState {
    mac: Hmac<Md5>,
    cipher: Option<Rc4>,
    sequence: u32,
}

impl DirectionState {
    /// Returns the MAC and the trailer of the next frame.
    fn compute_signature(&mut self, plaintext: &[u8]) -> Result<Vec<u8>, AuthError> {
        let sequence = self.sequence.to_be_bytes();
        self.sequence =
            self.sequence.checked_add(1).ok_or(AuthError("the DIGEST-MD5 sequence number overflowed".into()))?;
        let mac = self.mac.clone().chain_update(sequence).chain_update(plaintext).finalize().into_bytes();
        Ok([&mac[..MAC_BYTES], &[0, 1], &sequence].concat())
    }

    /// Encrypts or decrypts `frame`, except for its trailer.
    fn apply_cipher(&mut self, frame: &mut [u8]) {
        let end = frame.len() - TRAILER_BYTES;
        if let Some(cipher) = &mut self.cipher {
            cipher.apply_keystream(&mut frame[..end]);
        }
    }
}

struct DigestLayer {
    outbound_state: DirectionState,
    inbound_state: DirectionState,
}

impl Layer for DigestLayer {
    fn wrap(&mut self, plaintext: &[u8]) -> Result<Vec<u8>, AuthError> {
        let mut frame = [plaintext, &self.outbound_state.compute_signature(plaintext)?].concat();
        self.outbound_state.apply_cipher(&mut frame);
        Ok(frame)
    }

    fn unwrap(&mut self, wrapped_frame: &[u8]) -> Result<Vec<u8>, AuthError> {
        let Some(plaintext_size) = wrapped_frame.len().checked_sub(MAC_BYTES + TRAILER_BYTES) else {
            return reject(format!("a frame of {} bytes is too short to contain its signature", wrapped_frame.len()));
        };
        let mut plaintext = wrapped_frame.to_vec();
        self.inbound_state.apply_cipher(&mut plaintext);
        let signature = plaintext.split_off(plaintext_size);
        match is_equal(&signature, &self.inbound_state.compute_signature(&plaintext)?) {
            true => Ok(plaintext),
            false => reject("invalid frame signature: a frame was modified, replayed or dropped in transit"),
        }
    }
}

fn is_equal(left: &[u8], right: &[u8]) -> bool {
    left.ct_eq(right).into()
}

/// The `name=value` pairs of a message.
struct Directives(HashMap<String, String>);

impl Directives {
    fn parse(message: &[u8]) -> Result<Self, AuthError> {
        let build_malformed_error = || AuthError("the DIGEST-MD5 message is malformed".into());
        let mut rest = str::from_utf8(message).map_err(|_| build_malformed_error())?;
        let mut directives = HashMap::new();
        loop {
            rest = rest.trim_start_matches(|ch: char| ch == ',' || ch.is_whitespace());
            if rest.is_empty() {
                return Ok(Self(directives));
            }
            let (name, remainder) = rest.split_once('=').ok_or_else(build_malformed_error)?;
            let (value, remainder) = parse_value(remainder.trim_start()).ok_or_else(build_malformed_error)?;
            if directives.insert(name.trim().to_ascii_lowercase(), value).is_some() {
                return Err(build_malformed_error());
            }
            rest = remainder;
        }
    }

    fn get(&self, name: &str) -> Result<&str, AuthError> {
        self.0
            .get(name)
            .map(String::as_str)
            .ok_or_else(|| AuthError(format!("the DIGEST-MD5 message has no `{name}` directive")))
    }
}

/// Returns the unquoted or quoted value at the start of `text`, and the remaining text.
fn parse_value(text: &str) -> Option<(String, &str)> {
    let Some(quoted_text) = text.strip_prefix('"') else {
        let (value, rest) = text.split_once(',').unwrap_or((text, ""));
        return Some((value.trim_end().into(), rest));
    };
    let (mut value, mut chars) = (String::new(), quoted_text.chars());
    loop {
        match chars.next()? {
            '"' => return Some((value, chars.as_str())),
            '\\' => value.push(chars.next()?),
            other => value.push(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Protection::*;

    fn build_token(password: &str) -> Token {
        Token { identifier: b"ann".into(), password: password.into() }
    }

    /// Returns the client's and the server's security layers, if authentication succeeds.
    fn log_in(token: &Token, nonce: &str, offered_level: Protection) -> Result<[Option<Box<dyn Layer>>; 2], AuthError> {
        let challenge =
            build_challenge(nonce, Authentication).replace("auth-conf,auth-int,auth", to_qop(offered_level));
        let (response, client) = build_response(challenge.as_bytes(), token, "cnonce", Authentication)?;
        let (final_message, server) =
            Response::parse(response.as_bytes())?.verify_password(&build_token("right"), "fresh", Integrity)?;
        client.verify_server(final_message.as_bytes())?;
        Ok([client.build_layer(Side::Client), server.build_layer(Side::Server)])
    }

    #[test]
    fn wrong_passwords_replays_and_downgrades_are_rejected() {
        let get_error = |password, nonce, level| log_in(&build_token(password), nonce, level).err().unwrap().0;
        assert_eq!(get_error("wrong", "fresh", Privacy), "the delegation token's password is wrong");
        assert_eq!(get_error("right", "stale", Privacy), "the delegation token's password is wrong");
        assert!(get_error("right", "fresh", Authentication).contains("too weak"));
    }

    #[test]
    fn modified_and_replayed_frames_are_rejected() {
        for level in [Integrity, Privacy] {
            let build_layers = || log_in(&build_token("right"), "fresh", level).unwrap().map(Option::unwrap);
            let [mut client, mut server] = build_layers();
            let frame = client.wrap(b"hello").unwrap();
            assert_eq!(frame.starts_with(b"hello"), level == Integrity);
            assert_eq!(server.unwrap(&frame).unwrap(), b"hello");
            assert!(server.unwrap(&frame).is_err());
            for index in 0..frame.len() {
                let ([_, mut server], mut modified_frame) = (build_layers(), frame.clone());
                modified_frame[index] ^= 1;
                assert!(server.unwrap(&modified_frame).is_err());
            }
        }
    }
}
