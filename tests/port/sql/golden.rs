//! Runs the scripts in `testdata/sql/`, each on a new server.
//!
//! - `> SQL` runs `skep sql -e SQL`, and returns its combined output. The SQL's lines are joined; `\n` is a newline.
//! - `flags …` sets the flags of the commands that follow.
//! - `> store NAME {…}` stores a table with these properties, as another client would.
//! - `> partition TABLE […]` adds a partition with these values.

use std::error::Error;

use goldenscript::{Command, Context, Runner};
use skep::wire::calls;

use crate::support::{Server, build_partition, build_table, create_table, get_table};

struct Script {
    server: Server,
    flags: Vec<String>,
}

impl Runner for Script {
    type Command = Command;

    fn run(&mut self, command: &Command, _: &Context) -> Result<String, Box<dyn Error>> {
        let client = &mut self.server.connect_client();
        match command.name.splitn(3, ' ').collect::<Vec<_>>()[..] {
            ["flags"] => {
                let mut arguments = command.consume_args();
                self.flags = std::iter::from_fn(|| arguments.next_pos().map(String::from)).collect();
            }
            ["store", name, properties] => {
                let mut table = build_table(&format!("default.{name}"), "", "");
                table.parameters = serde_json::from_str(properties)?;
                create_table(client, &table);
            }
            ["partition", name, values] => {
                let partition = build_partition(
                    &get_table(client, &format!("default.{name}"))?,
                    &serde_json::from_str::<Vec<_>>(values)?,
                );
                client.call(&calls::AddPartition { partition })?;
            }
            _ => {
                let output = self
                    .server
                    .build_command(&["sql", "-e", &command.name.replace("\\n", "\n")])
                    .args(&self.flags)
                    .output()?;
                return Ok(String::from_utf8([output.stderr, output.stdout].concat())?);
            }
        }
        Ok(String::new())
    }
}

#[test]
fn scripts() {
    for entry in std::fs::read_dir("testdata/sql").unwrap() {
        goldenscript::run(&mut Script { server: Server::start(), flags: Vec::new() }, entry.unwrap().path()).unwrap();
    }
}
