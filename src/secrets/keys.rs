//! Classifies a property key by its words, ignoring case and separators.
//!
//! Words are scanned from last to first. A secret term marks the value as a secret, unless an attribute word follows
//! the term: `token` is a secret, but `token.endpoint.url` is not. Unknown words are skipped, so `password.prod` is a
//! secret.

use std::sync::LazyLock;

use regex::Regex;

/// Terms that match anywhere in a word, as in `sslpassword` and `password2`.
const PASSWORD_TERMS: &[&str] = &["password", "passwd", "passphrase"];

/// Terms that match at the end of a word. A term may span several words.
#[rustfmt::skip]
const SECRET_TERMS: &[&str] = &[
    "secret", "secrets", "token", "pwd", "authparams", "authparammap", "dbpass", "keypass", "storepass", "requirepass",
    "masterauth", "secretkey", "privatekey", "accountkey", "apikey", "appkey", "authkey", "servicekey", "sessionkey",
    "sharedkey", "masterkey", "signingkey", "licensekey", "subscriptionkey", "keystorekey", "encryptionkey",
    "decryptionkey", "ssekey", "sseckey", "ssecustomerkey", "saskey",
    // The identifier of a key pair is half of the credential.
    "accesskey", "accesskeyid", "accessid", "secretid",
];

/// Terms that match only as the last whole words of a key. In `es.net.http.auth.user`, `auth` is a namespace.
#[rustfmt::skip]
const FINAL_TERMS: &[&str] = &[
    "pass", "auth", "authorization", "credential", "credentials", "userinfo", "sig", "signature", "sas", "jwt", "cookie",
];

/// Terms for pagination and stream cursors, which are not secrets.
const CURSOR_TERMS: &[&str] = &["resumetoken", "continuationtoken", "pagetoken", "nexttoken", "starttoken", "endtoken"];

/// Words that name a value's encoding. They may follow a term in `FINAL_TERMS`.
const ENCODING_WORDS: &[&str] = &["base64", "content", "data", "header", "json", "pem", "string", "value"];

/// Words that mark a key as a non-secret attribute of a secret, as in `token.endpoint`.
#[rustfmt::skip]
const ATTRIBUTE_WORDS: &[&str] = &[
    "algorithm", "alias", "arn", "audience", "binding", "class", "column", "count", "dir", "directory", "enable",
    "enabled", "encoding", "endpoint", "expiration", "expires", "expiry", "factory", "field", "file", "format", "fpp",
    "host", "id", "identifier", "impl", "interval", "issuer", "items", "kind", "length", "lifetime", "loader", "location",
    "method", "mode", "ms", "name", "path", "period", "policy", "port", "prefix", "provider", "providers", "range",
    "ratio", "region", "renewer", "retries", "scope", "seconds", "server", "size", "source", "timeout", "ttl", "type",
    "uri", "url", "user", "username", "version",
];

/// Values that select a mode, as in `auth=noSasl`.
#[rustfmt::skip]
const MODE_VALUES: &[&str] = &[
    "basic", "bearer", "custom", "delegationtoken", "digest", "iam", "kerberos", "ldap", "none", "nosasl", "null",
    "oauth", "oauth2", "plain", "requested", "required", "simple",
];

/// Terms for the account or the server address that a secret applies to.
#[rustfmt::skip]
const LOGIN_TERMS: &[&str] = &[
    "user", "username", "clientid", "accountname", "email", "mechanism", "url", "uri", "endpoint", "host", "hosts",
    "hostname", "port", "servers", "nodes",
];

/// Matches a JAAS entry that has only non-secret options, such as a Kerberos or AWS IAM entry.
static PUBLIC_JAAS_ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x) ^ \s* [A-Za-z0-9_.$]+ \s+ (?: required | requisite | sufficient | optional )
        (?: \s+ (?: useKeyTab | keyTab | principal | storeKey | useTicketCache | ticketCache | renewTGT | renewTicket
                  | serviceName | doNotPrompt | refreshKrb5Config | isInitiator | client | debug
                  | awsProfileName | awsRoleArn | awsRoleSessionName | awsStsRegion | awsDebugCreds )
            \s* = \s* (?: "[^"]*" | [^\s;"]+ ) )*
        \s* ;? \s* $"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// The kind of value that a key's name implies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum KeyClass {
    Password,
    /// A token, a cryptographic key, or other credential.
    Credential,
    JaasEntry,
    HttpHeaders,
    ConnectionString,
}

impl KeyClass {
    /// Returns whether all of `value` is a secret. If false, `value` may still contain an embedded secret.
    pub fn is_secret(self, value: &str) -> bool {
        let is_in_list = |list: &[&str]| list.iter().any(|item| value.eq_ignore_ascii_case(item));
        // With SSE-KMS, the value is the ARN or alias of a KMS key, which is not a secret.
        let is_kms_key = || value.starts_with("arn:aws") || value.starts_with("alias/");
        let is_public_header = |header: &str| {
            let header = header.trim_start().to_ascii_lowercase();
            ["accept", "content-", "user-agent"].iter().any(|prefix| header.starts_with(prefix))
        };
        match self {
            _ if is_in_list(&["true", "false"]) => false,
            Self::Password => true,
            Self::Credential => !is_in_list(MODE_VALUES) && !is_kms_key(),
            Self::JaasEntry => !PUBLIC_JAAS_ENTRY.is_match(value),
            Self::HttpHeaders => !value.split([',', ';', '\n']).all(is_public_header),
            // A value without `:` or `;` is opaque, such as an encrypted connection string, and is masked entirely.
            Self::ConnectionString => !value.contains([':', ';']),
        }
    }
}

/// A key's letters and digits in lower case, and the offsets between its words.
struct TokenizedKey {
    letters: String,
    /// The word boundaries as offsets into `letters`, including 0 and the length of `letters`.
    boundaries: Vec<usize>,
}

impl TokenizedKey {
    /// Splits `key` into words at separators and at case changes, as in `tlsKeyStore` and `SASToken`.
    fn parse(key: &str) -> Self {
        let (mut letters, mut boundaries) = (String::with_capacity(key.len()), vec![0]);
        for segment in
            key.split(|ch: char| !ch.is_ascii_alphanumeric()).filter(|segment| !segment.is_empty()).map(str::as_bytes)
        {
            for (index, byte) in segment.iter().enumerate() {
                let precedes_lowercase = || segment.get(index + 1).is_some_and(u8::is_ascii_lowercase);
                if index > 0
                    && byte.is_ascii_uppercase()
                    && (!segment[index - 1].is_ascii_uppercase() || precedes_lowercase())
                {
                    boundaries.push(letters.len());
                }
                letters.push(byte.to_ascii_lowercase().into());
            }
            boundaries.push(letters.len());
        }
        Self { letters, boundaries }
    }
}

pub(super) fn classify_key(key: &str) -> Option<KeyClass> {
    // Match `sk` only as a whole segment, because surrogate key column names also end in `_sk`.
    if key.rsplit(['.', '-']).next() == Some("sk") {
        return Some(KeyClass::Credential);
    }
    let TokenizedKey { letters, boundaries } = TokenizedKey::parse(strip_user_defined_names(key));
    let mut is_final = true;
    for pair in boundaries.windows(2).rev() {
        let (head, word) = (&letters[..pair[1]], &letters[pair[0]..pair[1]]);
        let ends_with_any = |terms: &[&str]| terms.iter().any(|term| head.ends_with(term));
        let ends_with_words =
            |term: &&str| head.strip_suffix(term).is_some_and(|prefix| boundaries.binary_search(&prefix.len()).is_ok());
        if let Some((_, suffix)) = PASSWORD_TERMS.iter().find_map(|term| word.split_once(term)) {
            return (!ATTRIBUTE_WORDS.contains(&suffix)).then_some(KeyClass::Password);
        } else if ends_with_any(PASSWORD_TERMS) {
            return Some(KeyClass::Password);
        } else if ends_with_any(CURSOR_TERMS) {
            return None;
        } else if ends_with_any(SECRET_TERMS) || is_final && FINAL_TERMS.iter().any(ends_with_words) {
            return Some(KeyClass::Credential);
        } else if ends_with_any(&["jaas", "jaasconfig"]) {
            return Some(KeyClass::JaasEntry);
        } else if head.ends_with("httpheaders") {
            return Some(KeyClass::HttpHeaders);
        } else if head.ends_with("connectionstring") {
            return Some(KeyClass::ConnectionString);
        } else if ATTRIBUTE_WORDS.contains(&word) {
            return None;
        }
        is_final &= ENCODING_WORDS.contains(&word);
    }
    None
}

/// Whether `key` names the account or the address that a secret is valid for.
pub fn is_login_key(key: &str) -> bool {
    let TokenizedKey { letters, boundaries } = TokenizedKey::parse(strip_user_defined_names(key));
    letters.ends_with("fenodes") || boundaries.iter().any(|start| LOGIN_TERMS.contains(&&letters[*start..]))
}

/// Removes the user-defined column, bucket or Azure account name from `key`, because that name may be any word.
fn strip_user_defined_names(key: &str) -> &str {
    let key = key.strip_prefix("flink.").unwrap_or(key);
    let qualified_option = key.strip_prefix("fields.").or_else(|| Some(key.split_once("s3a.bucket.")?.1));
    if let Some((_, option)) = qualified_option.and_then(|suffix| suffix.split_once('.')) {
        return option;
    }
    let azure_account = [".dfs.core.", ".blob.core.", ".dfs.fabric."].iter().find_map(|domain| key.split_once(domain));
    if let Some((option, _)) = azure_account.and_then(|(prefix, _)| prefix.rsplit_once('.')) {
        return option;
    }
    key.split_once(".column.").filter(|_| key.starts_with("write.")).map_or(key, |(option, _)| option)
}
