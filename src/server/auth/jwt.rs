//! Verifies JSON Web Tokens against a set of public keys.

use std::path::Path;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation, decode, decode_header};
use serde::Deserialize;

use super::Settings;
use super::watched::WatchedFile;
use crate::security::sasl::{AuthError, reject};

struct Key {
    id: Option<String>,
    public_key: DecodingKey,
}

pub(super) struct Verifier {
    keys: WatchedFile<Vec<Key>>,
    validation: Validation,
}

#[derive(Deserialize)]
struct Claims {
    sub: Option<String>,
}

impl Verifier {
    pub fn open(keys: &Path, settings: &Settings) -> Result<Self, String> {
        let mut validation = Validation { validate_nbf: true, ..Validation::default() };
        let mut required_claims = vec!["exp", "sub"];
        if let Some(issuer) = &settings.jwt_issuer {
            validation.set_issuer(&[issuer]);
            required_claims.push("iss");
        }
        if let Some(audience) = &settings.jwt_audience {
            validation.set_audience(&[audience]);
            required_claims.push("aud");
        }
        validation.set_required_spec_claims(&required_claims);
        Ok(Self { keys: WatchedFile::open(keys, parse_keys)?, validation })
    }

    /// Verifies `token`, and returns its subject.
    pub fn verify_token(&self, token: &str) -> Result<String, AuthError> {
        let header = decode_header(token).or_else(|_| reject("the bearer token is not a signed JWT"))?;
        let mut validation = self.validation.clone();
        // The library rejects an algorithm whose family differs from the key's.
        validation.algorithms = vec![header.alg];
        for key in self.keys.get_current()?.iter().filter(|key| header.kid.is_none() || key.id == header.kid) {
            let cause = match decode::<Claims>(token, &key.public_key, &validation).map_err(|error| error.into_kind()) {
                Ok(token) => return Ok(token.claims.sub.unwrap_or_default()),
                Err(ErrorKind::ExpiredSignature) => "has expired".into(),
                Err(ErrorKind::ImmatureSignature) => "is not valid yet".into(),
                Err(ErrorKind::InvalidIssuer) => "has an issuer other than the server's --jwt-issuer".into(),
                Err(ErrorKind::InvalidAudience) => "has an audience other than the server's --jwt-audience".into(),
                Err(ErrorKind::MissingRequiredClaim(claim)) => format!("lacks the claim `{claim}`"),
                Err(_) => continue,
            };
            return reject(format!("the JWT {cause}"));
        }
        reject("no key in the server's --jwt-keys signed the JWT")
    }
}

/// Parses the JSON Web Key Set `text`. Skips encryption, HMAC and unsupported keys, which providers may include in the
/// set.
fn parse_keys(text: &str) -> Result<Vec<Key>, String> {
    let key_set: serde_json::Value =
        serde_json::from_str(text).map_err(|cause| format!("the key set is not JSON: {cause}"))?;
    let parse_key = |key| {
        let key =
            Jwk::deserialize(key).ok().filter(|key| key.common.public_key_use != Some(PublicKeyUse::Encryption))?;
        let public_key = DecodingKey::from_jwk(&key).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
        Some(Key { id: key.common.key_id, public_key })
    };
    let keys: Vec<_> = key_set["keys"].as_array().into_iter().flatten().filter_map(parse_key).collect();
    if keys.is_empty() { Err("`keys` contains no RSA, EC or Ed25519 signature key".into()) } else { Ok(keys) }
}
