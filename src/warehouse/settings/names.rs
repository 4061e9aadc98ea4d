//! The names of S3's and OSS's settings, and the support level of each. The lists follow Hadoop 3.4.
//!
//! A normalized name has no prefix such as `fs.s3a.`, is in lower case, and has `.` in place of each `-`.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Service {
    S3,
    Oss,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Supported,
    /// A tuning option of Hadoop's client, which affects neither the data that Skep stores nor the hosts that it
    /// contacts.
    Tuning,
    /// Supported only with these values, which match Skep's fixed behavior.
    Only(&'static [&'static str]),
    Unsupported,
}

const COMMON_SETTINGS: &str = "connection.establish.timeout connection.ssl.enabled connection.timeout \
    credentials.provider encryption.algorithm encryption.key endpoint endpoint.region list.version path.style.access \
    proxy.host proxy.password proxy.port proxy.username access.key secret.key session.token";

const S3_SETTINGS: &str = "acl.default assumed.role.arn assumed.role.credentials.provider assumed.role.external.id \
    assumed.role.policy assumed.role.session.duration assumed.role.session.name assumed.role.sts.endpoint \
    assumed.role.sts.endpoint.region auth.profile.file auth.profile.name aws.credentials.provider.mapping \
    bulk.delete.page.size create.conditional.enabled create.storage.class cross.region.access.enabled \
    encryption.context endpoint.fips multiobjectdelete.enable multipart.uploads.enabled object.content.encoding \
    proxy.ssl.enabled requester.pays.enabled retry.http.5xx.errors retry.interval retry.limit retry.throttle.interval \
    retry.throttle.limit security.credential.provider.path";

const OSS_SETTINGS: &str = "attempts.maximum cname.support.enabled server.side.data.encryption signatureversion";

/// The tuning settings. Each entry also matches as a dot-separated prefix.
const TUNING_SETTINGS: &str = "analytics attempts.maximum audit authoritative block.size bucket.probe buffer.dir \
    change.detection checksum classloader committer connection.acquisition.timeout connection.expect.continue \
    connection.idle.time connection.keepalive connection.maximum connection.part.upload.timeout \
    connection.request.timeout connection.ttl create.multipart create.performance custom.signers directory \
    downgrade.syncable.exceptions encryption.cse entropy etag.checksum.enabled executor.capacity experimental fast \
    http.signer.class impl input io.rate.limit max metadatastore multipart optimized paging.maximum performance \
    prefetch readahead request.md5.header s3express.create.session s3guard select socket ssl.channel.mode threads \
    upload user.agent vectored";

const FIXED_VALUES: &[(&str, &[&str])] = &[
    ("access.grants.enabled", &["false"]),
    ("accesspoint.required", &["false"]),
    ("create.checksum.algorithm", &["NONE"]),
    ("http.signer.enabled", &["false"]),
    ("metadatastore.impl", &["org.apache.hadoop.fs.s3a.s3guard.NullMetadataStore"]),
    ("s3.client.factory.impl", &["org.apache.hadoop.fs.s3a.DefaultS3ClientFactory"]),
    ("signing.algorithm", &["AWS4SignerType", "AWSS3V4SignerType"]),
];

/// Maps deprecated names, Paimon's names and OSS's names to the equivalent S3 names.
const ALIASES: &[(&str, &str)] = &[
    ("accesskeyid", "access.key"),
    ("accesskeysecret", "secret.key"),
    ("aws.credentials.provider", "credentials.provider"),
    ("connection.secure.enabled", "connection.ssl.enabled"),
    ("region", "endpoint.region"),
    ("securitytoken", "session.token"),
    ("server.side.encryption", "encryption.algorithm"),
    ("server.side.encryption.algorithm", "encryption.algorithm"),
    ("server.side.encryption.key", "encryption.key"),
    ("server.side.encryption.key.id", "encryption.key"),
    ("sld.enabled", "path.style.access"),
    ("sse.key", "encryption.key"),
    ("sse.type", "encryption.algorithm"),
    ("usepathstyle", "path.style.access"),
];

/// The settings that Hadoop looks up in its credential stores.
const SECRET_SETTINGS: &str = "access.key secret.key session.token encryption.algorithm encryption.context encryption.key \
    proxy.password proxy.username";

/// The settings whose values may contain commas.
const LIST_SETTINGS: &str = "assumed.role.credentials.provider assumed.role.policy aws.credentials.provider.mapping \
    credentials.provider encryption.context security.credential.provider.path";

/// The normalized name of a setting.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub service: Service,
    /// `None` for a setting of all buckets.
    pub bucket: Option<String>,
    pub name: String,
}

impl Key {
    /// Returns `None` if `text` has none of the prefixes of S3 and OSS.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let (service, rest) = match text.strip_prefix("fs.").unwrap_or(&text).split_once('.')? {
            ("s3" | "s3a", rest) => (Service::S3, rest),
            ("oss", rest) => (Service::Oss, rest),
            _ => return None,
        };
        let build_key = |bucket: Option<&str>, name: &str| {
            let name = name.strip_prefix("fs.s3a.").unwrap_or(name).replace('-', ".");
            let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name.clone(), |entry| entry.1.into());
            Self { service, bucket: bucket.map(String::from), name }
        };
        // A bucket name may contain dots, so split at the start of a known setting name.
        let bucket_and_name = rest.strip_prefix("bucket.").unwrap_or_default();
        let splits = bucket_and_name
            .match_indices('.')
            .map(|(index, _)| build_key(Some(&bucket_and_name[..index]), &bucket_and_name[index + 1..]));
        let best_split = splits.min_by_key(|key| match key.get_support() {
            Support::Supported | Support::Only(_) => 0,
            Support::Tuning => 1,
            Support::Unsupported => 2,
        });
        best_split.or_else(|| Some(build_key(None, rest)))
    }

    pub fn get_support(&self) -> Support {
        let service_settings = if self.service == Service::S3 { S3_SETTINGS } else { OSS_SETTINGS };
        let is_under =
            |entry| self.name.strip_prefix(entry).is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('.'));
        if self.is_listed_in(COMMON_SETTINGS) || self.is_listed_in(service_settings) {
            Support::Supported
        } else if let Some((_, values)) = FIXED_VALUES.iter().find(|(name, _)| *name == self.name) {
            Support::Only(values)
        } else if TUNING_SETTINGS.split(' ').any(is_under) {
            Support::Tuning
        } else {
            Support::Unsupported
        }
    }

    pub fn is_secret(&self) -> bool {
        self.is_listed_in(SECRET_SETTINGS)
    }

    pub fn is_list(&self) -> bool {
        self.is_listed_in(LIST_SETTINGS)
    }

    fn is_listed_in(&self, names: &str) -> bool {
        names.split(' ').any(|name| name == self.name)
    }
}

/// Whether Hadoop's own S3 or OSS client reads a property of this name.
pub fn has_hadoop_prefix(text: &str) -> bool {
    text.starts_with("fs.s3a.") || text.starts_with("fs.oss.")
}

/// Returns the precedence of `text` among the aliases of one setting in Hadoop's files. The greatest takes effect.
pub fn get_name_precedence(text: &str) -> impl Ord + use<> {
    let is_deprecated = text.contains(".server-side-encryption");
    let is_long_bucket_form = text.contains(".fs.s3a.");
    (has_hadoop_prefix(text), !is_deprecated, is_long_bucket_form)
}
