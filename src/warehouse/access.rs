//! The allowlist and settings of remote storage. They apply to directory operations and to Paimon's files.

use std::io;
use std::path::PathBuf;

use super::Location;
use super::bucket::{BucketConfig, split_oss_authority};
use super::hadoop::HadoopConfig;
use super::settings::{self, Key, PROVIDER_PATH, Service, Settings};

const CONF_DIRECTORY_SETTING: &str = "hadoop-conf-dir";
const IMPERSONATE_SETTING: &str = "hdfs.impersonate";
const OBJECT_STORES: [(&str, Service); 2] = [("s3", Service::S3), ("oss", Service::Oss)];

/// The user's configuration of remote storage.
#[derive(Clone)]
pub struct StorageSettings {
    /// The names and values of the settings, with Paimon's or Hadoop's names. A later entry overrides an earlier entry.
    pub values: Vec<(String, String)>,
    /// The filesystems that may be contacted, such as `s3://bucket`, or `s3://` for every bucket. `None` allows all.
    pub allowlist: Option<Vec<Location>>,
}

impl StorageSettings {
    pub const LOCAL_ONLY: Self = Self { values: Vec::new(), allowlist: Some(Vec::new()) };

    /// Whether `name` is a storage setting, supported or not.
    pub fn is_setting_name(name: &str) -> bool {
        let is_own_setting =
            [CONF_DIRECTORY_SETTING, IMPERSONATE_SETTING].iter().any(|setting| is_same_name(setting, name));
        is_own_setting || Key::parse(strip_hadoop_prefix(name)).is_some() || get_hadoop_property(name).is_some()
    }

    /// Whether the value of the setting `name` may contain commas.
    pub fn is_list_setting(name: &str) -> bool {
        get_hadoop_property(name).is_some() || Key::parse(strip_hadoop_prefix(name)).is_some_and(|key| key.is_list())
    }

    /// Fails if `name` is not a storage setting that Skep supports. The error omits `value`, which may be a secret.
    pub fn check_setting(name: &str, value: &str) -> io::Result<()> {
        match Key::parse(strip_hadoop_prefix(name)) {
            Some(key) => settings::check_explicit_setting(&key, name, value),
            None if Self::is_setting_name(name) => Ok(()),
            None => Err(io::Error::other(format!(
                "there is no setting named `{name}`; the settings are s3.*, fs.s3a.*, fs.oss.*, hadoop.dfs.*, \
                 {CONF_DIRECTORY_SETTING} and {IMPERSONATE_SETTING}"
            ))),
        }
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.values
            .iter()
            .rfind(|entry| is_same_name(&entry.0, name))
            .map(|entry| entry.1.as_str())
            .filter(|value| !value.is_empty())
    }

    fn is_scheme_allowed(&self, scheme: &str) -> bool {
        self.allowlist.as_ref().is_none_or(|allowlist| {
            allowlist.iter().any(|allowed_root| allowed_root.with_canonical_scheme().parts().0 == scheme)
        })
    }
}

pub(super) struct StorageAccess {
    pub hadoop: HadoopConfig,
    /// Whether HDFS operations impersonate the caller.
    pub is_impersonating: bool,
    settings: Settings,
    allowlist: Option<Vec<Location>>,
}

impl StorageAccess {
    /// Fails if a setting of allowlisted storage is unsupported. Sends no request to the storage.
    pub fn new(storage_settings: StorageSettings) -> io::Result<Self> {
        let object_stores =
            Vec::from_iter(OBJECT_STORES.into_iter().filter(|store| storage_settings.is_scheme_allowed(store.0)));
        let directory = storage_settings
            .get(CONF_DIRECTORY_SETTING)
            .map(PathBuf::from)
            .or_else(HadoopConfig::find_default_directory);
        if let Some(directory) = directory.as_ref().filter(|path| !path.is_dir())
            && (storage_settings.is_scheme_allowed("hdfs") || !object_stores.is_empty())
        {
            let directory = directory.display();
            return Err(io::Error::other(format!(
                "{CONF_DIRECTORY_SETTING} or HADOOP_CONF_DIR names {directory}, which is not a directory"
            )));
        }
        let overrides = storage_settings
            .values
            .iter()
            .filter_map(|(name, value)| Some((get_hadoop_property(name)?.into(), value.clone())));
        let hadoop = HadoopConfig::load(directory.as_deref(), overrides.collect())?;

        let values =
            storage_settings.values.iter().map(|(name, value)| (strip_hadoop_prefix(name).into(), value.clone()));
        let mut settings = Settings::new(&hadoop, &Vec::from_iter(values));
        if !object_stores.is_empty() {
            settings.load_credential_stores(&hadoop, directory.as_deref())?;
        }
        let is_impersonating = storage_settings.get(IMPERSONATE_SETTING).unwrap_or("true").to_ascii_lowercase().parse();
        let is_impersonating = is_impersonating
            .map_err(|_| io::Error::other(format!("the setting {IMPERSONATE_SETTING} must be true or false")))?;
        let access = Self { hadoop, is_impersonating, settings, allowlist: storage_settings.allowlist };
        object_stores.into_iter().try_for_each(|(scheme, service)| access.check_buckets(scheme, service))?;
        Ok(access)
    }

    /// Validates the global settings of `service`, and the per-bucket settings of each allowlisted bucket.
    fn check_buckets(&self, scheme: &str, service: Service) -> io::Result<()> {
        let is_bucket_allowed =
            |bucket: &&str| self.is_root_allowed(&Location::from_trusted(format!("{scheme}://{bucket}/")));
        let mut buckets =
            [""].into_iter().chain(self.settings.list_buckets(service).into_iter().filter(is_bucket_allowed));
        buckets.try_for_each(|bucket| BucketConfig::new(self.settings.select_bucket(service, bucket)).map(drop))
    }

    /// Returns the canonical form of a remote `location`.
    pub fn canonicalize_location(&self, location: &Location) -> Location {
        let location = location.with_canonical_scheme();
        match location.parts() {
            ("hdfs", authority, _) => location.with_authority(&self.hadoop.canonicalize_cluster(authority)),
            ("oss", authority, _) => match split_oss_authority(authority, &self.settings) {
                Some(bucket) => location.with_authority(bucket),
                None => location,
            },
            _ => location,
        }
    }

    /// Returns the canonical root of the filesystem that contains `location`. Fails if that root may not be contacted.
    pub fn get_root(&self, location: &Location) -> io::Result<Location> {
        let root = self.canonicalize_location(location).root();
        let (scheme, authority, _) = root.parts();
        let is_bucket_name = authority.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
        let cause = if !matches!(scheme, "hdfs" | "s3" | "oss") {
            format!("the scheme {scheme} is not supported; Skep supports local disks, HDFS, S3 and OSS")
        } else if scheme == "oss" && authority.contains('.') {
            format!("{root} names an endpoint that is neither fs.oss.endpoint nor one of OSS's regional endpoints")
        } else if authority.is_empty()
            || authority.contains([',', '?', '#', '@', '\\'])
            || scheme != "hdfs" && !is_bucket_name
        {
            format!("{root} names no cluster or bucket")
        } else if !self.is_root_allowed(&root) {
            format!("--reach does not allow {root}")
        } else {
            return Ok(root);
        };
        Err(io::Error::other(cause))
    }

    /// Builds the configuration of the bucket at `root`, a result of [`Self::get_root`].
    pub fn build_bucket_config(&self, root: &Location) -> io::Result<BucketConfig> {
        let (scheme, bucket, _) = root.parts();
        BucketConfig::new(self.settings.select_bucket(if scheme == "oss" { Service::Oss } else { Service::S3 }, bucket))
    }

    fn is_root_allowed(&self, root: &Location) -> bool {
        let covers_root = |allowed_root: &Location| match allowed_root.with_canonical_scheme().parts() {
            (scheme, "", _) => scheme == root.parts().0,
            _ => self.canonicalize_location(allowed_root).root() == *root,
        };
        self.allowlist.as_ref().is_none_or(|allowlist| allowlist.iter().any(covers_root))
    }
}

fn is_same_name(left: &str, right: &str) -> bool {
    left.replace('-', ".").eq_ignore_ascii_case(&right.replace('-', "."))
}

/// Strips from `name` the prefix `hadoop.`, which marks a Hadoop property in a Paimon catalog's options.
fn strip_hadoop_prefix(name: &str) -> &str {
    name.strip_prefix("hadoop.").unwrap_or(name)
}

/// Returns the Hadoop property that `name` sets, if any. Object store settings are excluded.
fn get_hadoop_property(name: &str) -> Option<&str> {
    let is_property =
        |property: &&str| ["dfs.", "fs.", "hadoop.", "ipc."].iter().any(|prefix| property.starts_with(prefix));
    match name {
        PROVIDER_PATH => Some(name),
        _ => name.strip_prefix("hadoop.").filter(is_property).filter(|property| Key::parse(property).is_none()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve_root(values: &[(&str, &str)], allowed_uris: &[&str], location: &str) -> Result<String, String> {
        let directory = tempfile::tempdir().unwrap();
        let values = [&[(CONF_DIRECTORY_SETTING, directory.path().to_str().unwrap())], values].concat();
        let values = values.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let allowed_roots = Some(allowed_uris.iter().map(|uri| Location::from_argument(uri).unwrap()).collect());
        let access = StorageAccess::new(StorageSettings { values, allowlist: allowed_roots }).unwrap();
        access.get_root(&Location::from_trusted(location)).map(String::from).map_err(|error| error.to_string())
    }

    #[test]
    fn only_allowlisted_storage_may_be_contacted() {
        let resolve = |location| resolve_root(&[], &["s3a://lake", "oss:///", "hdfs://node:8020"], location);
        assert_eq!(resolve("s3n://key:secret@LAKE/t").unwrap(), "s3://lake/");
        assert_eq!(resolve("oss://any/t").unwrap(), "oss://any/");
        assert_eq!(resolve("hdfs://node/t").unwrap(), "hdfs://node/");
        assert_eq!(resolve("s3://lake2/t").unwrap_err(), "--reach does not allow s3://lake2/");
        assert!(resolve("hdfs://node:9000/t").is_err());
        assert!(resolve("gs://lake/t").is_err());
    }

    #[test]
    fn an_oss_location_cannot_direct_requests_to_another_host() {
        let values = [("fs.oss.endpoint", "https://oss.corp.test"), ("fs.oss.region", "corp")];
        let resolve = |location| resolve_root(&values, &["oss:///"], location);
        assert_eq!(resolve("oss://lake.oss.corp.test/t").unwrap(), "oss://lake/");
        assert_eq!(resolve("oss://lake.oss-cn-beijing-internal.aliyuncs.com/t").unwrap(), "oss://lake/");
        assert!(resolve("oss://lake.other.test/t").unwrap_err().contains("names an endpoint"));
        assert!(resolve("oss://lake.cn-beijing.oss-dls.aliyuncs.com/t").unwrap_err().contains("names an endpoint"));
    }

    #[test]
    fn a_paimon_catalogs_hadoop_options_define_a_name_service() {
        let values = [("hadoop.dfs.ha.namenodes.lake", "a"), ("hadoop.dfs.namenode.rpc-address.lake.a", "node:9000")];
        assert_eq!(resolve_root(&values, &["hdfs://lake"], "hdfs://node:9000/t").unwrap(), "hdfs://lake/");
    }
}
