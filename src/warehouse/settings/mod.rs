//! The settings of S3 and OSS: their sources and precedence.
//!
//! A per-bucket setting overrides a global setting, regardless of their sources. Within a scope, an explicit setting
//! has the highest precedence, then Hadoop's credential stores, then Hadoop's files.
//!
//! An error names the setting but not its value, which may be a secret.

mod credential_store;
mod keystore;
mod names;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::io;
use std::path::Path;
use std::time::Duration;

use self::credential_store::CredentialStores;
pub(super) use self::credential_store::PROVIDER_PATH;
use self::names::Support;
pub(super) use self::names::{Key, Service};
use super::hadoop::{HadoopConfig, VARIABLE_PATTERN};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    File,
    CredentialStore,
    Explicit,
}

struct Setting {
    /// The name before normalization.
    name: String,
    /// An empty value unsets the setting.
    value: String,
    source: Source,
}

impl Setting {
    fn build_error(&self, cause: impl Display) -> io::Error {
        let name = &self.name;
        io::Error::other(match self.source {
            Source::Explicit => format!("the setting {name} {cause}"),
            Source::CredentialStore => format!("{name} in Hadoop's credential store {cause}"),
            Source::File => format!(
                "{name} in Hadoop's configuration {cause}. To override it for Skep, pass --storage {name}=VALUE; \
                 an empty VALUE unsets it"
            ),
        })
    }

    fn check_support(&self, key: &Key) -> io::Result<()> {
        match key.get_support() {
            _ if self.value.is_empty() => Ok(()),
            Support::Unsupported => Err(self.build_error("is unknown, or not supported")),
            Support::Only(values) if !values.iter().any(|value| value.eq_ignore_ascii_case(&self.value)) => {
                Err(self.build_error(format_args!("is supported only as {}", values.join(" or "))))
            }
            Support::Supported if self.source == Source::File && VARIABLE_PATTERN.is_match(&self.value) => {
                Err(self.build_error("has an undefined ${variable}"))
            }
            _ => Ok(()),
        }
    }
}

/// Fails if the explicit setting `name` is unsupported, independently of the other settings.
pub(super) fn check_explicit_setting(key: &Key, name: &str, value: &str) -> io::Result<()> {
    Setting { name: name.into(), value: value.into(), source: Source::Explicit }.check_support(key)
}

pub(super) struct Settings(BTreeMap<Key, Setting>);

impl Settings {
    /// A later entry of `explicit_settings` overrides an earlier entry. Only the settings of S3 and OSS are kept.
    pub fn new(hadoop: &HadoopConfig, explicit_settings: &[(String, String)]) -> Self {
        let allows_clear_text = hadoop
            .get("hadoop.security.credential.clear-text-fallback")
            .is_none_or(|value| !value.eq_ignore_ascii_case("false"));
        let mut properties = Vec::from_iter(&hadoop.properties);
        properties.sort_by_key(|(name, _)| names::get_name_precedence(name));
        let file_settings = properties.into_iter().map(|(name, value)| (name, value, Source::File));
        let mut settings = BTreeMap::new();
        for (name, value, source) in
            file_settings.chain(explicit_settings.iter().map(|(name, value)| (name, value, Source::Explicit)))
        {
            let Some(key) = Key::parse(name) else { continue };
            // The rest of `fs.s3.*` configures other clients, such as Amazon EMR's.
            let is_for_skep = names::has_hadoop_prefix(name) || key.get_support() == Support::Supported;
            if source == Source::Explicit || is_for_skep && (allows_clear_text || !key.is_secret()) {
                settings.insert(key, Setting { name: name.clone(), value: value.trim().into(), source });
            }
        }
        Self(settings)
    }

    /// Adds the secrets of the credential stores that the settings name. `directory` is Hadoop's configuration
    /// directory.
    pub fn load_credential_stores(&mut self, hadoop: &HadoopConfig, directory: Option<&Path>) -> io::Result<()> {
        let stores = CredentialStores { hadoop, directory };
        // The stores are read in ascending order of precedence.
        let global_setting = Setting {
            name: PROVIDER_PATH.into(),
            value: hadoop.get(PROVIDER_PATH).unwrap_or("").into(),
            source: Source::File,
        };
        let mut secrets_by_bucket = vec![(
            None,
            stores.read_secrets(&global_setting.value).map_err(|cause| global_setting.build_error(cause))?,
        )];
        for (key, setting) in self.0.iter().filter(|(key, _)| key.name == "security.credential.provider.path") {
            let secrets = stores.read_secrets(&setting.value).map_err(|cause| setting.build_error(cause))?;
            secrets_by_bucket.push((key.bucket.clone(), secrets));
        }
        for (store_bucket, secrets) in secrets_by_bucket {
            for (mut key, name, value) in secrets {
                match (&store_bucket, &key.bucket) {
                    (Some(_), None) => key.bucket = store_bucket.clone(),
                    (Some(expected_bucket), Some(actual_bucket)) if expected_bucket != actual_bucket => continue,
                    _ => {}
                }
                if self.0.get(&key).is_none_or(|setting| setting.source != Source::Explicit) {
                    self.0.insert(key, Setting { name, value, source: Source::CredentialStore });
                }
            }
        }
        Ok(())
    }

    /// Returns the buckets that have per-bucket settings.
    pub fn list_buckets(&self, service: Service) -> BTreeSet<&str> {
        self.0.keys().filter(|key| key.service == service).filter_map(|key| key.bucket.as_deref()).collect()
    }

    pub fn select_bucket<'a>(&'a self, service: Service, bucket: &'a str) -> BucketSettings<'a> {
        BucketSettings { settings: self, service, bucket }
    }
}

/// The effective settings of one bucket.
#[derive(Clone, Copy)]
pub(super) struct BucketSettings<'a> {
    settings: &'a Settings,
    pub service: Service,
    pub bucket: &'a str,
}

impl<'a> BucketSettings<'a> {
    /// Fails if any of the settings is unsupported.
    pub fn check_support(self) -> io::Result<()> {
        let keys = self.settings.0.keys().filter(|key| key.service == self.service);
        keys.filter_map(|key| Some((key, self.find_setting(&key.name)?)))
            .try_for_each(|(key, setting)| setting.check_support(key))
    }

    pub fn get(self, name: &str) -> Option<&'a str> {
        self.find_setting(name).map(|setting| setting.value.as_str()).filter(|value| !value.is_empty())
    }

    /// Applies `parse` to the setting `name`. If `parse` returns `None`, the error says that it must be `expected`.
    pub fn parse<T>(
        self,
        name: &str,
        expected: &str,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> io::Result<Option<T>> {
        let parse_value =
            |value| parse(value).ok_or_else(|| self.build_error(name, format_args!("must be {expected}")));
        self.get(name).map(parse_value).transpose()
    }

    pub fn get_bool(self, name: &str) -> io::Result<Option<bool>> {
        self.parse(name, "true or false", |value| value.to_ascii_lowercase().parse().ok())
    }

    pub fn get_count(self, name: &str) -> io::Result<Option<u32>> {
        self.parse(name, "a non-negative integer", |value| value.parse().ok())
    }

    /// Parses the setting `name` as a Hadoop duration. A number without a unit is in `default_unit`.
    pub fn get_duration(self, name: &str, default_unit: &str) -> io::Result<Option<Duration>> {
        self.parse(name, "a duration such as 500ms or 30s", |value| {
            let unit = if value.bytes().all(|byte| byte.is_ascii_digit()) { default_unit } else { "" };
            humantime::parse_duration(&format!("{}{unit}", value.to_ascii_lowercase())).ok()
        })
    }

    /// Returns the setting `name`, validated as an HTTP header value.
    pub fn get_header_value(self, name: &str) -> io::Result<Option<String>> {
        let is_printable = |value: &str| value.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic());
        self.parse(name, "printable ASCII", |value| is_printable(value).then(|| value.into()))
    }

    /// Builds an error whose message is the setting's name followed by `cause`.
    pub fn build_error(self, name: &str, cause: impl Display) -> io::Error {
        match self.find_setting(name) {
            Some(setting) => setting.build_error(cause),
            None => io::Error::other(format!("the setting {name} {cause}")),
        }
    }

    fn find_setting(self, name: &str) -> Option<&'a Setting> {
        let get_setting = |bucket| self.settings.0.get(&Key { service: self.service, bucket, name: name.into() });
        get_setting(Some(self.bucket.into())).or_else(|| get_setting(None))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_settings(file_properties: &[(&str, &str)], explicit_settings: &[(&str, &str)]) -> Settings {
        let to_owned = |pairs: &[(&str, &str)]| Vec::from_iter(pairs.iter().map(|pair| (pair.0.into(), pair.1.into())));
        Settings::new(&HadoopConfig::load(None, to_owned(file_properties)).unwrap(), &to_owned(explicit_settings))
    }

    #[test]
    fn precedence_is_per_bucket_then_explicit_then_file() {
        let file_properties = [
            ("fs.s3a.access.key", "file"),
            ("fs.s3a.bucket.my-lake.access.key", "hyphen"),
            ("fs.s3a.bucket.my.lake.access.key", "dot"),
            ("fs.s3a.bucket.a.select.b.access.key", "tuning infix"),
            ("fs.s3a.bucket.long.access.key", "short form"),
            ("fs.s3a.bucket.long.fs.s3a.access.key", "long form"),
            ("fs.s3a.bucket.both.access.key", "file"),
            ("fs.s3a.bucket.unset.access.key", ""),
        ];
        let settings =
            build_settings(&file_properties, &[("s3.access-key", "explicit"), ("s3.bucket.both.access-key", "own")]);
        for (bucket, expected) in [
            ("other", Some("explicit")),
            ("my-lake", Some("hyphen")),
            ("my.lake", Some("dot")),
            ("a.select.b", Some("tuning infix")),
            ("long", Some("long form")),
            ("both", Some("own")),
            ("unset", None),
        ] {
            assert_eq!(settings.select_bucket(Service::S3, bucket).get("access.key"), expected, "{bucket}");
        }
    }

    #[test]
    fn a_current_name_overrides_a_deprecated_name_of_the_same_scope() {
        let file_properties = [
            ("fs.s3a.encryption.key", "current"),
            ("fs.s3a.server-side-encryption.key", "deprecated"),
            ("fs.s3a.bucket.old.server-side-encryption.key", "own"),
        ];
        let settings = build_settings(&file_properties, &[]);
        let keys = ["lake", "old"].map(|bucket| settings.select_bucket(Service::S3, bucket).get("encryption.key"));
        assert_eq!(keys, [Some("current"), Some("own")]);
    }
}
