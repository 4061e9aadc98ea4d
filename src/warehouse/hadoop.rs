//! Reads Hadoop's configuration files, which define the HDFS clusters and often the object store settings.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs, io};

use regex::Regex;
use roxmltree::{Document, Node, ParsingOptions};

use crate::secrets::mask_text;

const NAME_NODE_PORT: &str = ":8020";
const XINCLUDE_NAMESPACE: &str = "http://www.w3.org/2001/XInclude";
const MAX_INCLUDE_DEPTH: usize = 16;
/// Hadoop's limit on the substitutions in one value.
const MAX_SUBSTITUTION_COUNT: usize = 20;

/// Matches an innermost `${name}`.
pub(super) static VARIABLE_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([^}$ ]+)\}").expect("the pattern is valid"));

#[derive(Clone, Debug, Default)]
pub(super) struct HadoopConfig {
    /// The properties, with their variables expanded.
    pub properties: BTreeMap<String, String>,
    /// The name services, keyed by lower-case name.
    name_services: BTreeMap<String, NameService>,
}

/// A high-availability cluster.
#[derive(Clone, Debug)]
struct NameService {
    /// The name, with the letter case used in its property keys.
    name: String,
    node_ids: Vec<String>,
    node_addresses: Vec<String>,
}

impl HadoopConfig {
    /// Returns `$HADOOP_CONF_DIR` if it is set, or else `$HADOOP_HOME/etc/hadoop` if that directory exists.
    pub fn find_default_directory() -> Option<PathBuf> {
        let get_path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let find_in_hadoop_home = || Some(get_path("HADOOP_HOME")?.join("etc/hadoop")).filter(|path| path.is_dir());
        get_path("HADOOP_CONF_DIR").or_else(find_in_hadoop_home)
    }

    /// Reads `core-site.xml` and `hdfs-site.xml` in `directory`. `overrides` replace even final properties.
    pub fn load(directory: Option<&Path>, overrides: Vec<(String, String)>) -> io::Result<Self> {
        let mut reader = PropertyReader::default();
        for file in
            directory.iter().flat_map(|directory| [directory.join("core-site.xml"), directory.join("hdfs-site.xml")])
        {
            if file.exists() {
                reader.read_file(&file, 0)?;
            }
        }
        let mut raw_properties = reader.properties;
        raw_properties.extend(overrides);
        let properties = BTreeMap::from_iter(
            raw_properties.iter().map(|(key, value)| (key.clone(), expand_variables(value, &raw_properties))),
        );
        let name_services = properties.iter().filter_map(|(key, ids)| {
            let name = key.strip_prefix("dfs.ha.namenodes.")?;
            let node_ids = Vec::from_iter(ids.split(',').map(|id| id.trim().to_owned()));
            let get_address = |id: &String| properties.get(&format!("dfs.namenode.rpc-address.{name}.{id}"));
            let node_addresses =
                node_ids.iter().filter_map(get_address).map(|address| add_default_port(address)).collect();
            Some((name.to_ascii_lowercase(), NameService { name: name.into(), node_ids, node_addresses }))
        });
        Ok(Self { name_services: name_services.collect(), properties })
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.properties.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Returns the canonical name of the cluster at `authority`. An empty `authority` means the default filesystem.
    pub fn canonicalize_cluster(&self, authority: &str) -> String {
        let default_uri = self.get("fs.defaultFS").or_else(|| self.get("fs.default.name"));
        let default_authority = default_uri.and_then(|uri| uri.strip_prefix("hdfs://")?.split('/').next());
        let address = add_default_port(default_authority.filter(|_| authority.is_empty()).unwrap_or(authority));
        match self.name_services.iter().find(|(_, service)| service.node_addresses.contains(&address)) {
            Some((name, _)) => name.clone(),
            None => address.trim_end_matches(NAME_NODE_PORT).into(),
        }
    }

    /// Returns the URL and the properties with which hdfs-native connects to a canonical `cluster`.
    ///
    /// The URL of a name service contains its configured name, which is the key of its properties and delegation
    /// tokens.
    pub fn build_client_config(&self, cluster: &str) -> (String, HashMap<String, String>) {
        const FAILOVER_ATTEMPTS: &str = "dfs.client.failover.max.attempts";
        let mut config = HashMap::from_iter(self.properties.clone().into_iter().filter(|(_, value)| !value.is_empty()));
        let Some(NameService { name, node_ids, node_addresses }) = self.name_services.get(cluster) else {
            // Disable failover retries, because there is only one name node.
            config.insert(FAILOVER_ATTEMPTS.into(), "0".into());
            return (format!("hdfs://{}", add_default_port(cluster)), config);
        };
        // hdfs-native neither trims the ids nor adds the default port.
        config.insert(format!("dfs.ha.namenodes.{name}"), node_ids.join(","));
        for id in node_ids {
            config
                .entry(format!("dfs.namenode.rpc-address.{name}.{id}"))
                .and_modify(|address| *address = add_default_port(address));
        }
        let resolve_needed_value = self.get(&format!("dfs.client.failover.resolve-needed.{name}"));
        if node_addresses.len() == 1 && !resolve_needed_value.is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            config.entry(FAILOVER_ATTEMPTS.into()).or_insert("0".into());
        }
        (format!("hdfs://{name}"), config)
    }
}

fn add_default_port(address: &str) -> String {
    let has_port = address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    format!("{}{}", address.to_ascii_lowercase(), if has_port { "" } else { NAME_NODE_PORT })
}

/// Expands each `${name}` in `value`. As in Hadoop, expansion stops at the first undefined variable, which is left
/// unchanged.
fn expand_variables(value: &str, properties: &BTreeMap<String, String>) -> String {
    let mut value = value.to_owned();
    for _ in 0..MAX_SUBSTITUTION_COUNT {
        let Some(captures) = VARIABLE_PATTERN.captures(&value) else { break };
        let Some(replacement) = resolve_variable(&captures[1], properties) else { break };
        value = value.replacen(&captures[0], &replacement, 1);
    }
    value
}

fn resolve_variable(name: &str, properties: &BTreeMap<String, String>) -> Option<String> {
    let Some(expression) = name.strip_prefix("env.") else {
        // `user.name` and `user.home` are Java system properties, so they are read from the environment.
        let variable = [("user.name", "USER"), ("user.home", "HOME")].into_iter().find(|entry| entry.0 == name);
        return variable.and_then(|entry| env::var(entry.1).ok()).or_else(|| properties.get(name).cloned());
    };
    let Some((variable, default)) = expression.split_once('-') else { return env::var(expression).ok() };
    let value = match variable.strip_suffix(':') {
        Some(variable) => env::var(variable).ok().filter(|value| !value.is_empty()),
        None => env::var(variable).ok(),
    };
    value.or_else(|| Some(default.into()))
}

/// Collects properties in document order. A later value overrides an earlier value, unless the property is final.
#[derive(Default)]
struct PropertyReader {
    properties: BTreeMap<String, String>,
    final_names: HashSet<String>,
}

impl PropertyReader {
    fn read_file(&mut self, file: &Path, depth: usize) -> io::Result<()> {
        let mut read_document = || {
            let text = fs::read_to_string(file)?;
            let options = ParsingOptions { allow_dtd: true, ..Default::default() };
            let document = Document::parse_with_options(&text, options).map_err(io::Error::other)?;
            self.read_children(document.root(), file, depth)
        };
        read_document().map_err(|cause| io::Error::other(format!("cannot read {}: {cause}", file.display())))
    }

    fn read_children(&mut self, parent: Node, file: &Path, depth: usize) -> io::Result<()> {
        for node in parent.children().filter(Node::is_element) {
            match node.tag_name().name() {
                "property" => self.read_property(node),
                "include" => self.read_include(node, file, depth)?,
                _ => self.read_children(node, file, depth)?,
            }
        }
        Ok(())
    }

    fn read_property(&mut self, property: Node) {
        let get_field = |tag: &str| {
            let element = property.children().find(|child| child.tag_name().name() == tag);
            let text = element.map(|element| {
                String::from_iter(element.children().filter(Node::is_text).filter_map(|child| child.text()))
            });
            // Hadoop ignores an empty value, but a whitespace-only value overrides an earlier value.
            let text = text.filter(|text| !text.is_empty()).or_else(|| property.attribute(tag).map(String::from));
            text.map(|text| text.trim().to_owned())
        };
        let Some(name) = get_field("name").filter(|name| !self.final_names.contains(name)) else { return };
        if get_field("final").is_some_and(|value| value == "true") {
            self.final_names.insert(name.clone());
        }
        self.properties.extend(get_field("value").map(|value| (name, value)));
    }

    fn read_include(&mut self, include: Node, file: &Path, depth: usize) -> io::Result<()> {
        let href = include.attribute("href").ok_or_else(|| io::Error::other("an XInclude has no href"))?;
        let path = href.strip_prefix("file://").or_else(|| href.strip_prefix("file:")).unwrap_or(href);
        if path.contains("://") {
            return Err(io::Error::other(format!(
                "an XInclude names the URL {}, and only local files can be included",
                mask_text(href)
            )));
        } else if depth == MAX_INCLUDE_DEPTH {
            return Err(io::Error::other(format!("XIncludes are nested more than {MAX_INCLUDE_DEPTH} deep")));
        }
        let included_file = file.parent().unwrap_or(file).join(path);
        match include.children().find(|child| child.has_tag_name((XINCLUDE_NAMESPACE, "fallback"))) {
            Some(fallback) if !included_file.exists() => self.read_children(fallback, file, depth),
            _ => self.read_file(&included_file, depth + 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_properties(properties: &[(&str, &str)]) -> String {
        let format_property =
            |(key, value): &(&str, &str)| format!("<property><name>{key}</name><value>{value}</value></property>");
        properties.iter().map(format_property).collect()
    }

    fn load_files(files: &[(&str, &str)]) -> io::Result<HadoopConfig> {
        let directory = tempfile::tempdir().unwrap();
        for (name, body) in files {
            let text = format!("\u{feff}<configuration xmlns:xi='{XINCLUDE_NAMESPACE}'>{body}</configuration>");
            fs::write(directory.path().join(name), text).unwrap();
        }
        HadoopConfig::load(Some(directory.path()), Vec::new())
    }

    fn load_cluster() -> HadoopConfig {
        let properties = format_properties(&[
            ("fs.defaultFS", "hdfs://Lake/"),
            ("domain", "example"),
            ("dfs.ha.namenodes.Lake", "a, b"),
            ("dfs.namenode.rpc-address.Lake.a", "\r\n  first.${domain}\r\n"),
            ("dfs.namenode.rpc-address.Lake.b", "second.example:9000"),
            ("dfs.client.failover.random.order.Lake", "true"),
        ]);
        load_files(&[("hdfs-site.xml", &properties)]).unwrap()
    }

    #[test]
    fn every_alias_of_a_cluster_has_one_canonical_name() {
        let hadoop = load_cluster();
        for authority in ["", "lake", "LAKE:8020", "first.example", "first.example:8020", "second.example:9000"] {
            assert_eq!(hadoop.canonicalize_cluster(authority), "lake", "{authority}");
        }
        assert_eq!(hadoop.canonicalize_cluster("second.example:8020"), "second.example");
    }

    #[test]
    fn a_name_service_keeps_the_name_that_keys_its_properties() {
        let (url, config) = load_cluster().build_client_config("lake");
        assert_eq!(url, "hdfs://Lake");
        assert_eq!(config["dfs.ha.namenodes.Lake"], "a,b");
        assert_eq!(config["dfs.namenode.rpc-address.Lake.a"], "first.example:8020");
        assert_eq!(config["dfs.client.failover.random.order.Lake"], "true");
        assert_eq!(load_cluster().build_client_config("other.example").0, "hdfs://other.example:8020");
    }

    #[test]
    fn includes_final_properties_and_variables_are_resolved() {
        let core_site_xml = "<property name='fixed' value='first' final='true'/><xi:include href='included.xml'/>\
            <xi:include href='absent.xml'><xi:fallback><property name='spare' value='1'/></xi:fallback></xi:include>";
        let included_xml = format_properties(&[("fixed", "second"), ("kept", "${nested}"), ("cleared", "x")]);
        let hdfs_properties =
            [("nested", "${env.SKEP_UNDEFINED:-${fixed}}"), ("kept", ""), ("cleared", " "), ("cycle", "${cycle}")];
        let files = [
            ("core-site.xml", core_site_xml),
            ("included.xml", &included_xml),
            ("hdfs-site.xml", &format_properties(&hdfs_properties)),
        ];
        let hadoop = load_files(&files).unwrap();
        let values = ["fixed", "spare", "kept", "cleared", "cycle"].map(|key| hadoop.get(key));
        assert_eq!(values, [Some("first"), Some("1"), Some("first"), None, Some("${cycle}")]);
    }

    #[test]
    fn an_include_that_cannot_be_followed_is_an_error() {
        for (href, expected) in
            [("absent.xml", "absent.xml"), ("core-site.xml", "nested"), ("http://host.test/a", "URL")]
        {
            let error = load_files(&[("core-site.xml", &format!("<xi:include href='{href}'/>"))]).unwrap_err();
            assert!(error.to_string().contains(expected), "{error}");
        }
    }
}
