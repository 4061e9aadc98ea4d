//! A connection to the source or target metastore, which handles the differences between Hive releases.

use std::collections::HashSet;

use super::types::{Error, Result};
use crate::catalog::CatalogName;
use crate::table::names::normalize;
use crate::wire::calls::{Exception, GetName, SetMetaConf, SkepBeginCopy};
use crate::wire::{Call, Client, ClientError, add_catalog_prefix};

pub struct Metastore {
    client: Client,
    /// `source` or `target`.
    pub side: &'static str,
    /// Whether the metastore stores statistics per engine, or `None` if not yet determined.
    pub separates_engines: Option<bool>,
    catalog: CatalogName,
    is_skep: bool,
    unavailable_methods: HashSet<&'static str>,
}

impl Metastore {
    pub fn connect(side: &'static str, uri: &str, catalog: &str) -> Result<Self> {
        let client = Client::connect(uri).map_err(|cause| Error::Connection { side, cause })?;
        let (catalog, unavailable_methods) = (CatalogName::new(catalog), HashSet::new());
        let mut metastore =
            Self { client, side, separates_engines: None, catalog, is_skep: false, unavailable_methods };
        metastore.is_skep = metastore.call(&GetName {})? == "Skep";
        metastore.separates_engines = metastore.is_skep.then_some(true);
        Ok(metastore)
    }

    pub fn is_skep(&self) -> bool {
        self.is_skep
    }

    /// Configures this connection so that the target stores objects unmodified. Skips settings that the target lacks.
    pub fn prepare_for_writing(&mut self) -> Result<()> {
        // The source has already accepted every column type change, so disable the target's compatibility check.
        let key = "hive.metastore.disallow.incompatible.col.type.changes".into();
        match self.call(&SetMetaConf { key, value: "false".into() }) {
            // Hive 2 does not allow a client to change the setting `key`.
            Ok(()) | Err(Error::Rejected { .. }) => self.call_if_supported(&SkepBeginCopy {}).map(drop),
            Err(error) => Err(error),
        }
    }

    pub fn call<C: Call>(&mut self, call: &C) -> Result<C::Output> {
        self.client.call(call).map_err(|cause| match cause {
            ClientError::CallFailed(_) => Error::Rejected { side: self.side, cause },
            _ => Error::Connection { side: self.side, cause },
        })
    }

    /// Sends a call that some releases lack. Returns `None` if the method is unknown.
    pub fn call_if_supported<C: Call>(&mut self, call: &C) -> Result<Option<C::Output>> {
        if self.unavailable_methods.contains(C::METHOD.name) {
            return Ok(None);
        }
        match self.call(call) {
            Err(Error::Rejected { cause, .. }) if cause.is_unknown_method() => {
                self.unavailable_methods.insert(C::METHOD.name);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// Sends a Skep-specific read call. Returns `None` for Hive, an older Skep, or an unauthorized user. Returns the
    /// default output if the object does not exist.
    pub fn call_extension<C: Call<Output: Default>>(&mut self, call: &C) -> Result<Option<C::Output>> {
        if !self.is_skep || self.unavailable_methods.contains(C::METHOD.name) {
            return Ok(None);
        }
        match self.find_object(call) {
            Err(Error::Rejected { .. }) => {
                self.unavailable_methods.insert(C::METHOD.name);
                Ok(None)
            }
            outcome => outcome.map(|output| Some(output.unwrap_or_default())),
        }
    }

    /// Sends `call`, and returns `None` if the object does not exist.
    pub fn find_object<C: Call>(&mut self, call: &C) -> Result<Option<C::Output>> {
        match self.call(call) {
            Err(Error::Rejected { cause, .. }) if cause.exception() == Some(Exception::NoSuchObject) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    pub fn has_default_catalog(&self) -> bool {
        self.catalog.is_default()
    }

    pub fn get_catalog_name(&self) -> &str {
        self.catalog.as_str()
    }

    /// Returns the value for a request's catalog name field.
    pub fn get_catalog_field(&self) -> Option<String> {
        Some(self.catalog.to_string())
    }

    /// Returns whether `catalog`, an object's catalog name field, refers to this connection's catalog.
    pub fn is_own_catalog(&self, catalog: &Option<String>) -> bool {
        CatalogName::or_default(catalog.as_deref()) == self.catalog
    }

    /// Returns `database` qualified with the catalog, for a call without a catalog field. The default catalog is
    /// omitted, because Hive 2 supports only unqualified names.
    pub fn qualify_database(&self, database: &str) -> String {
        if self.has_default_catalog() {
            database.into()
        } else {
            add_catalog_prefix(self.catalog.as_str(), &normalize(database))
        }
    }
}
