//! The flags that configure access to remote storage.

use clap::Args;

use crate::warehouse::{Location, StorageSettings};

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// A setting for HDFS, S3 or OSS, named as in Hadoop or a Paimon catalog: s3.endpoint=http://store:9000
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',')]
    storage: Vec<String>,

    /// The allowlist of clusters and buckets, in addition to the warehouse's: all, none, s3://, hdfs://lake
    #[arg(long, default_value = "all", value_name = "URI", value_delimiter = ',', value_parser = parse_allowlist_entry)]
    reach: Vec<AllowlistEntry>,
}

#[derive(Clone, PartialEq)]
enum AllowlistEntry {
    All,
    None,
    Only(Location),
}

fn parse_allowlist_entry(text: &str) -> Result<AllowlistEntry, String> {
    match text.trim() {
        "all" => Ok(AllowlistEntry::All),
        "none" => Ok(AllowlistEntry::None),
        uri if uri.contains("://") => {
            let location = Location::from_argument(&format!("{uri}/")).map_err(|cause| cause.to_string())?;
            match location.parent() {
                Some(_) => Err("expected the URI of a cluster or bucket, without a path".into()),
                None => Ok(AllowlistEntry::Only(location)),
            }
        }
        _ => Err("expected all, none, or a URI such as s3://bucket".into()),
    }
}

impl Arguments {
    /// Builds the storage settings. Values are validated here because clap would print an invalid value, which may be a
    /// secret.
    pub fn build_settings(&self) -> Result<StorageSettings, String> {
        let values = parse_settings(&self.storage).map_err(|cause| format!("--storage: {cause}"))?;
        let allowed_roots = self
            .reach
            .iter()
            .filter_map(|entry| if let AllowlistEntry::Only(root) = entry { Some(root) } else { None });
        let allowlist = (!self.reach.contains(&AllowlistEntry::All)).then(|| allowed_roots.cloned().collect());
        Ok(StorageSettings { values, allowlist })
    }
}

/// Parses `items` as `NAME=VALUE` pairs. Rejoins list values, which clap has split at every comma.
fn parse_settings(items: &[String]) -> Result<Vec<(String, String)>, String> {
    let mut settings = Vec::<(String, String)>::new();
    for item in items {
        let pair = item.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
        if !pair.is_some_and(|(name, _)| StorageSettings::is_setting_name(name))
            && let Some((_, list)) = settings.last_mut().filter(|(name, _)| StorageSettings::is_list_setting(name))
        {
            list.extend([",", item]);
            continue;
        }
        let (name, value) = pair.ok_or("expected NAME=VALUE")?;
        StorageSettings::check_setting(name, value).map_err(|cause| cause.to_string())?;
        settings.push((name.into(), value.into()));
    }
    Ok(settings)
}
