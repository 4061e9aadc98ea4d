//! `skep sql`: runs a script, or a shell.

mod runner;
mod shell;
mod signals;

use std::fs;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use self::runner::Runner;
use self::signals::InterruptScope;
use super::arguments::Connection;
use super::format::Format;
use super::output::Failure;
use crate::sql::{Session, Source};
use crate::text::escape_line;
use crate::wire::Client;

#[derive(clap::Args)]
pub struct Arguments {
    /// Statements to run
    #[arg(short = 'e', long = "execute", value_name = "SQL", allow_hyphen_values = true)]
    execute: Option<String>,
    /// A script to run; with neither this nor -e, standard input or a shell
    #[arg(short, long, conflicts_with = "execute")]
    file: Option<PathBuf>,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Print passwords, keys and tokens as they are stored
    #[arg(long)]
    show_secrets: bool,
    /// Skip the statements that need Flink, such as INSERT and SELECT
    #[arg(long)]
    ddl_only: bool,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    storage: super::storage::Arguments,
}

pub fn run(arguments: Arguments) -> Result<ExitCode, Failure> {
    let session =
        Session::with_storage(&arguments.connection.uri, arguments.show_secrets, arguments.storage.build_settings()?);
    let mut runner = Runner { session, format: arguments.format, ddl_only: arguments.ddl_only };
    Client::set_lock_hooks(signals::is_signal_pending, |message| eprintln!("{}", escape_line(message)));
    let (name, text) = match (&arguments.execute, &arguments.file) {
        (Some(text), _) => ("-e".into(), Ok(text.clone())),
        (_, Some(path)) if path.as_os_str() != "-" => (path.display().to_string(), fs::read_to_string(path)),
        (_, None) if io::stdin().is_terminal() => {
            signals::install_handler(InterruptScope::Input)?;
            shell::run_shell(&mut runner).map_err(|cause| format!("cannot use the terminal: {cause}"))?;
            return Ok(ExitCode::SUCCESS);
        }
        _ => ("stdin".into(), io::read_to_string(io::stdin())),
    };
    let text = text.map_err(|cause| format!("cannot read {name}: {cause}"))?;
    signals::install_handler(InterruptScope::Process)?;
    let outcome = runner.run(&Source::new(&name, &text));
    if let Err(message) = &outcome {
        // The parts of `message` are already masked. If the whole `message` were masked, an unterminated secret would
        // hide the lines that follow the secret.
        eprintln!("error: {message}");
    }
    signals::deliver_pending_signal(InterruptScope::Process);
    Ok(if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
