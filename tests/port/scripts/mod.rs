//! Runs the golden scripts in `testdata/scripts/`, each against a server of its own. `UPDATE_GOLDENFILES=1` rewrites
//! their outputs.
//!
//! A command's prefix selects its connection. Paths are relative to the server's directory, which contains `warehouse`.
//! The argument `p.KEY=value` sets a property, and `ctx.KEY=value` sets an environment context entry.

mod files;
mod locks;
mod metadata;
mod partitions;
mod tables;

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::path::Path;

use goldenscript::{Argument, Command, Context, Runner};
use regex::Regex;
use skep::wire::hive::EnvironmentContext;
use skep::wire::{Call, Client, ClientError};

use crate::support::Server;

type Output = Result<Vec<String>, ClientError>;

struct Script {
    server: Server,
    clients: HashMap<String, Client>,
    /// The name of the connection that the current command uses.
    current_connection: String,
    /// The id of the most recently requested lock, by connection name.
    locks: HashMap<String, i64>,
    log_offset: usize,
}

struct Args {
    positionals: Vec<String>,
    options: BTreeMap<String, String>,
}

impl Args {
    fn get(&self, key: &str) -> Option<String> {
        self.options.get(key).cloned()
    }

    fn get_text(&self, key: &str) -> String {
        self.get(key).unwrap_or_default()
    }

    fn is_flag_set(&self, key: &str) -> bool {
        self.get_text(key) == "true"
    }

    fn get_prefixed_options(&self, prefix: &str) -> BTreeMap<String, String> {
        self.options.iter().filter_map(|(key, value)| Some((key.strip_prefix(prefix)?.into(), value.clone()))).collect()
    }

    fn build_context(&self) -> EnvironmentContext {
        EnvironmentContext { properties: self.get_prefixed_options("ctx.") }
    }

    /// Parses the first positional argument as a database name and a table name.
    fn parse_table_name(&self) -> (String, String) {
        split_name(&self.positionals[0])
    }
}

fn split_name(name: &str) -> (String, String) {
    let (database, table) = name.rsplit_once('.').unwrap_or(("default", name));
    (database.into(), table.into())
}

impl Script {
    fn call<C: Call>(&mut self, call: C) -> Result<C::Output, ClientError> {
        self.clients.entry(self.current_connection.clone()).or_insert_with(|| self.server.connect_client()).call(&call)
    }

    /// Sends `call`, and discards a successful result.
    fn run_call(&mut self, call: impl Call) -> Output {
        self.call(call).map(|_| Vec::new())
    }

    fn resolve_location(&self, args: &Args) -> Option<String> {
        let resolve_path = |path| format!("{}/{path}", self.server.directory().display());
        args.get("location").map(|path| if path.contains(':') { path } else { resolve_path(path) })
    }

    /// Replaces paths, ids and times, which differ between runs.
    fn normalize_output(&self, text: &str) -> String {
        let directory = self.server.directory().display().to_string();
        let text = text.replace(&format!("file:{directory}/"), "").replace(&directory, "");
        let text = Regex::new(r"\b\d{13}-[0-9a-f]{32}").unwrap().replace_all(&text, "BIN");
        let text = Regex::new(r"\b(lock |[a-z]{2}_)\d+\b").unwrap().replace_all(&text, "${1}N");
        Regex::new(r"\b\d{10}\b").unwrap().replace_all(&text, "TIME").into()
    }
}

impl Runner for Script {
    type Command = Command;

    fn run(&mut self, command: &Command, context: &Context) -> Result<String, Box<dyn Error>> {
        let mut args = Args { positionals: Vec::new(), options: BTreeMap::new() };
        for argument in command.args.clone() {
            match argument {
                Argument::Positional(value) => args.positionals.push(value),
                Argument::KeyValue(key, value) => drop(args.options.insert(key, value)),
                other => return Err(format!("unexpected argument {other}").into()),
            }
        }
        self.current_connection = context.prefix.clone().unwrap_or_default();
        let handlers = [
            tables::run_command,
            partitions::run_command,
            locks::run_command,
            metadata::run_command,
            files::run_command,
        ];
        let output =
            handlers.iter().find_map(|handler| handler(self, &command.name, &args)).ok_or("no such command")?;
        Ok(self.normalize_output(&match output {
            Ok(lines) => lines.join("\n"),
            Err(error) => {
                format!("{}: {error}", error.exception().map_or("Error".into(), |class| format!("{class:?}")))
            }
        }))
    }
}

/// Runs the golden script `file` against `server`, and returns `server`.
pub fn run_script(server: Server, file: &Path) -> Server {
    let (clients, locks) = Default::default();
    let mut script = Script { server, clients, current_connection: String::new(), locks, log_offset: 0 };
    goldenscript::run(&mut script, file).unwrap();
    script.server
}

macro_rules! scripts {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            run_script(Server::start(), Path::new(concat!("testdata/scripts/", stringify!($name))));
        }
    )*};
}

scripts!(
    databases,
    tables,
    table_formats,
    partitions,
    partition_moves,
    directories,
    locks,
    constraints,
    statistics,
    privileges,
    events
);
