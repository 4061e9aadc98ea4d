//! The input and output of a page.

use maud::Html;
use serde::Deserialize;

/// The parameters of a page request.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PageRequest {
    /// The name of the database or table, from the URL path.
    #[serde(skip)]
    pub name: String,
    /// The host in the `Host` header.
    #[serde(skip)]
    pub host: String,
    /// The search or filter text.
    pub q: String,
    /// The pagination cursor: the last key of the previous page.
    pub after: String,
}

pub struct Page {
    pub title: String,
    pub body: Html,
}
