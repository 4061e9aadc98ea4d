//! Runs the scripts in `testdata/filter/`. Each command is a line `> VERB TEXT`.

use std::collections::BTreeMap;
use std::error::Error;

use goldenscript::{Command, Context, Runner};

use super::parse_keys;
use crate::filter::{LikeDialect, NameRange, Pattern, Predicate, TableAttributes, TableFilter, compare_values};

#[derive(Default)]
struct Script {
    keys: String,
    names: Vec<String>,
}

impl Script {
    fn execute(&mut self, verb: &str, text: &str) -> Result<String, Box<dyn Error>> {
        let split_text = |separator| text.split(separator).map(str::to_owned).collect::<Vec<_>>();
        match verb {
            "keys" => self.keys = text.to_owned(),
            "names" => self.names = split_text(", "),
            "filter" => return self.select_partitions(Predicate::parse(text, LikeDialect::Auto)?),
            "hive4" => return self.select_partitions(Predicate::parse(text, LikeDialect::Sql)?),
            "msck" => return self.select_partitions(Predicate::decode(text.as_bytes())?),
            "spec" => {
                return self.select_partitions(Predicate::from_partial_spec(&parse_keys(&self.keys), &split_text(",")));
            }
            "ranges" => {
                let matcher = Predicate::parse(text, LikeDialect::Auto)?.bind(&parse_keys(&self.keys))?;
                return Ok(matcher.compute_ranges().iter().map(format_range).collect());
            }
            "sort" => {
                self.names.sort_by(|left, right| compare_values(text, left, right));
                return Ok(self.format_names(|_| true));
            }
            "pattern" => {
                let pattern = Pattern::new(text)?;
                return Ok(self.format_names(|name| pattern.matches(name)));
            }
            "kryo" => return Ok(super::kryo::check_hive_fixtures(text)),
            "tables" => return select_tables(text),
            _ => panic!("unknown command {verb}"),
        }
        Ok(String::new())
    }

    fn select_partitions(&self, predicate: Predicate) -> Result<String, Box<dyn Error>> {
        let matcher = predicate.bind(&parse_keys(&self.keys))?;
        let ranges = matcher.compute_ranges();
        let is_covered = |name: &str| ranges.iter().any(|range| range.contains(name));
        Ok(self.format_names(|name| is_covered(name) && matcher.matches(name)))
    }

    fn format_names(&self, predicate: impl Fn(&str) -> bool) -> String {
        let names = self.names.iter().filter(|name| predicate(name));
        format!("[{}]", names.cloned().collect::<Vec<_>>().join(", "))
    }
}

fn format_range(range: &NameRange) -> String {
    match &range.end {
        Some(end) => format!("{:?}..{end:?}\n", range.start),
        None => format!("{:?}..\n", range.start),
    }
}

fn select_tables(filter: &str) -> Result<String, Box<dyn Error>> {
    let filter = TableFilter::parse(filter)?;
    let parameters = BTreeMap::from([("retention.days".to_owned(), "30".to_owned())]);
    let orders = TableAttributes {
        name: "orders",
        table_type: "MANAGED_TABLE",
        owner: Some("etl"),
        last_access_time: 90,
        parameters: &parameters,
    };
    let view = TableAttributes {
        name: "orders_view",
        table_type: "VIRTUAL_VIEW",
        owner: None,
        last_access_time: 100,
        parameters: &BTreeMap::new(),
    };
    let tables = [orders, view].into_iter().filter(|table| filter.matches(table));
    Ok(format!("[{}]", Vec::from_iter(tables.map(|table| table.name)).join(", ")))
}

impl Runner for Script {
    type Command = Command;

    fn run(&mut self, command: &Command, _: &Context) -> Result<String, Box<dyn Error>> {
        let (verb, text) = command.name.split_once(' ').unwrap_or((&command.name, ""));
        let result = self.execute(verb, text);
        Ok(result.unwrap_or_else(|error| format!("Error: {error}")))
    }
}

#[test]
fn golden_scripts_pass() {
    for script in ["grammar", "types", "ranges", "patterns", "kryo/rejections"] {
        goldenscript::run(&mut Script::default(), format!("testdata/filter/{script}")).unwrap();
    }
}
