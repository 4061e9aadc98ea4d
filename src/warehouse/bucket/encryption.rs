//! The headers of server-side encryption.

use std::io;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderMap;

use super::message::{Headers, compute_md5_base64, get_header};
use crate::warehouse::settings::{BucketSettings, Service};

const ALGORITHM_SETTING: &str = "encryption.algorithm";
const KEY_SETTING: &str = "encryption.key";
const CONTEXT_SETTING: &str = "encryption.context";
const S3_CONTEXT_HEADER: &str = "x-amz-server-side-encryption-context";
/// The encryption headers of an object: the algorithm first, then the KMS key id, then any others.
const S3_HEADERS: &[&str] = &["x-amz-server-side-encryption", "x-amz-server-side-encryption-aws-kms-key-id"];
const OSS_HEADERS: &[&str] =
    &["x-oss-server-side-encryption", "x-oss-server-side-encryption-key-id", "x-oss-server-side-data-encryption"];

pub enum Encryption {
    /// Server-managed keys. If `headers` is empty, the bucket's default encryption applies.
    Managed { service: Service, headers: Headers },
    /// SSE-C: every request for an object's content includes the key.
    CustomerKey { key_base64: String, key_md5: String },
}

impl Encryption {
    pub fn new(settings: BucketSettings) -> io::Result<Self> {
        let (service, name) =
            (settings.service, settings.get(ALGORITHM_SETTING).unwrap_or("none").to_ascii_lowercase());
        let algorithm = match (service, name.as_str()) {
            (_, "none") => None,
            (_, "aes256") | (Service::S3, "sse-s3" | "s3") => Some("AES256"),
            (Service::S3, "sse-kms" | "aws:kms" | "kms") => Some("aws:kms"),
            (Service::S3, "dsse-kms" | "aws:kms:dsse") => Some("aws:kms:dsse"),
            (Service::S3, "sse-c" | "custom") => return Self::read_customer_key(settings),
            (Service::S3, _) => {
                return Err(settings.build_error(ALGORITHM_SETTING, "must be AES256, SSE-KMS, DSSE-KMS or SSE-C"));
            }
            (Service::Oss, "kms") => Some("KMS"),
            (Service::Oss, "sm4") => Some("SM4"),
            (Service::Oss, _) => return Err(settings.build_error(ALGORITHM_SETTING, "must be AES256, KMS or SM4")),
        };
        let (key_id, is_kms) = (settings.get_header_value(KEY_SETTING)?, name.contains("kms"));
        // If a per-bucket setting unsets `algorithm`, the inherited global `key_id` is ignored.
        let is_unset_for_bucket = algorithm.is_none() && !settings.bucket.is_empty();
        if key_id.is_some() && !is_kms && !is_unset_for_bucket {
            return Err(settings.build_error(KEY_SETTING, "requires an encryption algorithm that uses a key"));
        }
        let data_algorithm = settings.get_header_value("server.side.data.encryption")?;
        let values = [algorithm.map(String::from), key_id.filter(|_| is_kms), data_algorithm];
        let pairs = get_header_names(service).iter().zip(values);
        let mut headers = Headers::from_iter(pairs.filter_map(|(name, value)| Some((name.to_string(), value?))));
        let context = settings.parse(CONTEXT_SETTING, "a list of key=value pairs", encode_context)?;
        headers.extend(context.filter(|_| is_kms).map(|value| (S3_CONTEXT_HEADER.into(), value)));
        Ok(Self::Managed { service, headers })
    }

    fn read_customer_key(settings: BucketSettings) -> io::Result<Self> {
        let decode_key = |text| BASE64_STANDARD.decode(text).ok().filter(|key| key.len() == 32);
        let key = settings.parse(KEY_SETTING, "a 256-bit key in Base64", decode_key)?;
        let key =
            key.ok_or_else(|| settings.build_error(ALGORITHM_SETTING, "is SSE-C, which needs fs.s3a.encryption.key"))?;
        Ok(Self::CustomerKey { key_base64: BASE64_STANDARD.encode(&key), key_md5: compute_md5_base64(&key) })
    }

    /// Builds the headers for a request that reads an object, or uploads a part.
    pub fn build_access_headers(&self) -> Headers {
        self.build_customer_key_headers("x-amz")
    }

    pub fn build_copy_source_headers(&self) -> Headers {
        self.build_customer_key_headers("x-amz-copy-source")
    }

    pub fn build_create_headers(&self) -> Headers {
        match self {
            Self::Managed { headers, .. } => headers.clone(),
            Self::CustomerKey { .. } => self.build_access_headers(),
        }
    }

    /// Builds the headers for a copy of an object with `source_headers`. As in Hadoop, the source's KMS key
    /// overrides the settings.
    pub fn build_copy_target_headers(&self, source_headers: &HeaderMap) -> Headers {
        let Self::Managed { service, headers } = self else { return self.build_create_headers() };
        let names = get_header_names(*service);
        // S3 encrypts every object, but OSS would store the copy unencrypted.
        let keeps_source_encryption =
            source_headers.contains_key(names[1]) || *service == Service::Oss && headers.is_empty();
        if !keeps_source_encryption {
            return headers.clone();
        }
        let inherited_headers =
            names.iter().filter_map(|name| Some((name.to_string(), get_header(source_headers, name)?.into())));
        inherited_headers.chain(headers.iter().filter(|(name, _)| name == S3_CONTEXT_HEADER).cloned()).collect()
    }

    fn build_customer_key_headers(&self, prefix: &str) -> Headers {
        let Self::CustomerKey { key_base64, key_md5 } = self else { return Headers::new() };
        let fields = [("algorithm", "AES256"), ("key", key_base64), ("key-md5", key_md5)];
        fields.map(|(field, value)| (format!("{prefix}-server-side-encryption-customer-{field}"), value.into())).into()
    }
}

fn get_header_names(service: Service) -> &'static [&'static str] {
    if service == Service::S3 { S3_HEADERS } else { OSS_HEADERS }
}

/// Converts `key=value,key=value` to the Base64 of a JSON object.
fn encode_context(text: &str) -> Option<String> {
    let parse_pair = |pair: &str| pair.split_once('=').map(|(key, value)| (key.trim().into(), value.trim().into()));
    let context = text.split(',').map(parse_pair).collect::<Option<serde_json::Map<String, serde_json::Value>>>()?;
    Some(BASE64_STANDARD.encode(serde_json::Value::Object(context).to_string()))
}
