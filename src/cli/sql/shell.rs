//! The interactive shell. A statement may span lines, and is edited and recalled as a whole.

use std::env;

use rustyline::error::ReadlineError;
use rustyline::history::{FileHistory, History};
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Config, Editor, Helper, completion, highlight, hint};

use super::runner::Runner;
use super::signals::{self, InterruptScope};
use crate::secrets::sql::mask_secrets;
use crate::sql::{self, Source};
use crate::text::escape_line;

const HISTORY_FILE: &str = ".skep_history";
const MAX_HISTORY_ENTRIES: usize = 1000;

const HELP: &str = "\
A statement ends with a semicolon. Ctrl-C clears it; QUIT or Ctrl-D exits.

  CREATE | ALTER | DROP   DATABASE | TABLE | VIEW | FUNCTION …
  SHOW DATABASES | TABLES | VIEWS | FUNCTIONS | CATALOGS
  SHOW CREATE TABLE | TBLPROPERTIES | PARTITIONS   name
  DESCRIBE name
  USE database | USE CATALOG catalog";

/// A command that the shell handles itself, with or without a semicolon.
enum Builtin {
    Help,
    Quit,
}

fn parse_builtin(input: &str) -> Option<Builtin> {
    match input.trim().trim_end_matches(';').to_lowercase().as_str() {
        "help" => Some(Builtin::Help),
        "quit" | "exit" => Some(Builtin::Quit),
        _ => None,
    }
}

struct StatementValidator;

impl Validator for StatementValidator {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let is_complete = parse_builtin(context.input()).is_some() || sql::is_complete(context.input());
        Ok(if is_complete { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

impl completion::Completer for StatementValidator {
    type Candidate = String;
}

impl hint::Hinter for StatementValidator {
    type Hint = String;
}

impl highlight::Highlighter for StatementValidator {}

impl Helper for StatementValidator {}

pub fn run_shell(runner: &mut Runner) -> rustyline::Result<()> {
    let config = Config::builder().max_history_size(MAX_HISTORY_ENTRIES)?.build();
    let mut editor = Editor::<StatementValidator, FileHistory>::with_config(config.clone())?;
    editor.set_helper(Some(StatementValidator));
    // Ignore errors on `HISTORY_FILE`, which is missing on the first run or if the home directory is read-only.
    let history_path = env::home_dir().map(|home| home.join(HISTORY_FILE));
    history_path.iter().for_each(|path| _ = editor.load_history(path));
    // The in-memory history is unmasked. Secrets are masked in `masked_history`, which is written to the history file.
    let mut masked_history = FileHistory::with_config(&config);

    eprintln!("Skep's Flink DDL shell. Type HELP for help.");
    loop {
        signals::deliver_pending_signal(InterruptScope::Input);
        let input = match editor.readline(&format!("{}> ", escape_line(runner.session.database()))) {
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            input => input?,
        };
        editor.add_history_entry(&input)?;
        masked_history.add(&mask_secrets(&input))?;
        history_path.iter().for_each(|path| _ = masked_history.append(path));
        match parse_builtin(&input) {
            Some(Builtin::Quit) => return Ok(()),
            Some(Builtin::Help) => eprintln!("{HELP}"),
            None => match runner.run(&Source::new("input", &input)) {
                Ok(true) => eprintln!("OK"),
                Ok(false) => {}
                Err(message) => eprintln!("error: {message}"),
            },
        }
    }
}
