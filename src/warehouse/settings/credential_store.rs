//! Finds and opens the credential stores that `hadoop credential create` writes.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::{env, fs};

use super::keystore::parse_keystore;
use super::names::{Key, get_name_precedence, has_hadoop_prefix};
use crate::secrets::mask_text;
use crate::warehouse::hadoop::HadoopConfig;

pub const PROVIDER_PATH: &str = "hadoop.security.credential.provider.path";
const PASSWORD_FILE: &str = "hadoop.security.credstore.java-keystore-provider.password-file";
const DEFAULT_PASSWORD: &str = "none";

pub(super) struct CredentialStores<'a> {
    pub hadoop: &'a HadoopConfig,
    /// Hadoop's configuration directory.
    pub directory: Option<&'a Path>,
}

impl CredentialStores<'_> {
    /// Returns the key, alias and value of each secret of S3 and OSS in a comma-separated list of stores, in ascending
    /// order of precedence.
    pub fn read_secrets(&self, uris: &str) -> Result<Vec<(Key, String, String)>, String> {
        let mut secrets = Vec::new();
        // Skip `user:///`, which contains a job's credentials and does not apply to a server.
        for uri in uris.rsplit(',').map(str::trim).filter(|uri| !uri.is_empty() && !uri.starts_with("user:")) {
            let format_error = |cause| format!("names {}, which cannot be read: {cause}", mask_text(uri));
            secrets.extend(self.read_store(uri).map_err(format_error)?);
        }
        Ok(secrets)
    }

    fn read_store(&self, uri: &str) -> io::Result<Vec<(Key, String, String)>> {
        let path =
            uri.strip_prefix("local").unwrap_or(uri).strip_prefix("jceks://file").filter(|path| path.starts_with('/'));
        let path = path.ok_or_else(|| io::Error::other("only jceks://file/ and localjceks://file/ are supported"))?;
        let content = match fs::read(path) {
            // Hadoop treats a missing store as empty.
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            content => content?,
        };
        let mut entries = parse_keystore(&content)?;
        entries.sort_by_key(|entry| get_name_precedence(&entry.alias));
        let mut secrets = Vec::new();
        for entry in entries.into_iter().filter(|entry| has_hadoop_prefix(&entry.alias)) {
            if let Some(key) = Key::parse(&entry.alias).filter(Key::is_secret) {
                let value = entry.decrypt(&self.read_password()?)?;
                secrets.push((key, entry.alias, value.trim().into()));
            }
        }
        Ok(secrets)
    }

    fn read_password(&self) -> io::Result<String> {
        if let Ok(password) = env::var("HADOOP_CREDSTORE_PASSWORD") {
            return Ok(password);
        }
        let Some(name) = self.hadoop.get(PASSWORD_FILE) else { return Ok(DEFAULT_PASSWORD.into()) };
        // Hadoop searches the class path, which starts with its configuration directory.
        let file = self.directory.unwrap_or(Path::new("")).join(name);
        let password =
            fs::read_to_string(&file).map_err(|cause| io::Error::other(format!("{}: {cause}", file.display())));
        Ok(password?.trim().into())
    }
}
