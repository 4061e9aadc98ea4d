//! Determines whether a catalog in a script refers to the metastore at `--uri`.
//!
//! A catalog in a script written for Flink may refer to another metastore. Skep never connects to an address in
//! `hive-site.xml`, so that testing a script against `--uri` cannot access a production metastore.

use std::fs;
use std::path::Path;

use super::error::{Error, Result};
use crate::flink::Options;
use crate::flink::syntax::quote_name;
use crate::wire::resolve_script_uri;

const URIS_PROPERTY: &str = "hive.metastore.uris";

/// Whether a catalog refers to the session's metastore. Each `String` is the cause and remedy for an error message.
#[derive(Clone)]
pub enum Binding {
    Confirmed,
    /// The catalog's metastore is unknown. Statements may read and create objects, but not alter or drop them.
    Assumed(String),
    /// The catalog refers to a different metastore, so all statements that access it are rejected.
    Mismatched(String),
}

impl Binding {
    /// Compares the metastore URIs configured in `options`, if any, with `session_uri`.
    pub fn from_options(options: &Options, session_uri: &str) -> Self {
        let named_uris = match (options.get("uri").or(options.get(URIS_PROPERTY)), options.get("hive-conf-dir")) {
            (Some(uris), _) => Ok(uris.clone()),
            (None, Some(directory)) => read_metastore_uris(directory),
            (None, None) => return Self::Confirmed,
        };
        match named_uris {
            Ok(uris) if uris.split(',').any(|uri| is_same_server(uri, session_uri)) => Self::Confirmed,
            Ok(uris) => Self::Mismatched(format!("it is the metastore at {uris}; pass that address as --uri")),
            Err(cause) => Self::Assumed(format!("{cause}; correct or remove 'hive-conf-dir'")),
        }
    }

    pub fn check_access(&self, catalog_name: &str) -> Result<()> {
        match self {
            Self::Mismatched(cause) => Err(Error::for_object(format!("catalog {}", quote_name(catalog_name)), cause)),
            Self::Confirmed | Self::Assumed(_) => Ok(()),
        }
    }

    pub fn check_alter_or_drop(&self, catalog_name: &str) -> Result<()> {
        match self {
            Self::Assumed(cause) => Err(Error::Rejected(format!(
                "cannot alter or drop in catalog {}, which may not be the metastore at --uri: {cause}",
                quote_name(catalog_name)
            ))),
            Self::Confirmed | Self::Mismatched(_) => self.check_access(catalog_name),
        }
    }
}

fn is_same_server(uri: &str, session_uri: &str) -> bool {
    let [uri, session_uri] = [uri, session_uri].map(|uri| uri.replace("://localhost:", "://127.0.0.1:"));
    resolve_script_uri(&uri, &session_uri).is_ok_and(|chosen_uri| chosen_uri == session_uri)
}

fn read_metastore_uris(directory: &str) -> Result<String, String> {
    let path = Path::new(directory.strip_prefix("file:").unwrap_or(directory)).join("hive-site.xml");
    let describe_error = |cause: &dyn std::error::Error| format!("cannot read {}: {cause}", path.display());
    let xml = fs::read_to_string(&path).map_err(|cause| describe_error(&cause))?;
    let document = roxmltree::Document::parse(&xml).map_err(|cause| describe_error(&cause))?;
    let get_child_text = |property: roxmltree::Node, tag: &str| {
        Some(property.children().find(|child| child.has_tag_name(tag))?.text()?.trim().to_owned())
    };
    // For a duplicate property name, Hadoop uses the last value.
    let mut properties = document.root_element().children();
    let property = properties.rfind(|property| get_child_text(*property, "name").as_deref() == Some(URIS_PROPERTY));
    let uris = property.and_then(|property| get_child_text(property, "value"));
    uris.filter(|uris| !uris.is_empty()).ok_or_else(|| format!("{} does not set {URIS_PROPERTY}", path.display()))
}
