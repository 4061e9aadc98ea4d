//! The configuration snippets that connect each engine to this server.

use maud::{Html, html};

use super::components::render_snippet;
use super::types::{Page, PageRequest};
use crate::catalog::Result;
use crate::flink::syntax::quote_string;
use crate::secrets::mask_text;
use crate::web::app::App;

pub fn render_page(app: &App, request: &PageRequest) -> Result<Page> {
    let body = html! {
        h1 { "Connect" }
        p .lead { "Give any client " code { (build_thrift_uri(app, request)) } " where it expects a Hive Metastore." }
        (render_snippets(app, request))
    };
    Ok(Page { title: "Connect".into(), body })
}

/// Returns the Thrift URI. Substitutes `request.host` if the listen address is a wildcard.
pub fn build_thrift_uri(app: &App, request: &PageRequest) -> String {
    match app.config.thrift_address {
        address if address.ip().is_unspecified() => format!("thrift://{}:{}", request.host, address.port()),
        address => format!("thrift://{address}"),
    }
}

pub fn render_snippets(app: &App, request: &PageRequest) -> Html {
    let uri = build_thrift_uri(app, request);
    let warehouse = quote_string(&mask_text(app.config.catalog.warehouse().root().as_str()));
    let hive_snippet = format!(
        "<configuration>
  <property>
    <name>hive.metastore.uris</name>
    <value>{uri}</value>
  </property>
</configuration>"
    );
    let flink_snippet = "-- Save the hive-site.xml in /etc/skep-client.
CREATE CATALOG skep WITH (
  'type' = 'hive',
  'hive-conf-dir' = '/etc/skep-client'
);
USE CATALOG skep;";
    let paimon_snippet = format!(
        "CREATE CATALOG lake WITH (
  'type' = 'paimon',
  'metastore' = 'hive',
  'uri' = '{uri}',
  'warehouse' = {warehouse}
);"
    );
    let shell_snippet = format!(
        "skep sql --uri {uri} -e \"
  CREATE TABLE clicks (
    url STRING,
    seen TIMESTAMP(3)
  ) WITH ('connector' = 'datagen')
\""
    );
    html! {
        div .pairs {
            (render_snippet("Hive: hive-site.xml", &hive_snippet))
            (render_snippet("Flink", flink_snippet))
            (render_snippet("Paimon, in Flink", &paimon_snippet))
            (render_snippet("With no engine", &shell_snippet))
        }
    }
}
