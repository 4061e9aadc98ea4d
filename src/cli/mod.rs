//! The command line: arguments, output and progress. It contains no catalog logic.
//!
//! Results are written to stdout, and progress and errors to stderr. The exit code is 0 for success, 1 for failure and
//! 2 for a usage error.
//!
//! Names, comments, paths and errors are untrusted, so commands write through `print` and this module's `eprintln!`,
//! which escape all terminal control characters.

/// Shadows the standard macro in all of `cli`, so that no message can bypass `print_to_stderr`.
macro_rules! eprintln {
    () => { eprintln!("") };
    ($($argument:tt)+) => { $crate::cli::output::print_to_stderr(&format!($($argument)+)) };
}

mod arguments;
mod backup;
mod copy;
mod files;
mod format;
mod history;
mod locks;
mod logging;
mod output;
mod pages;
mod paimon;
mod serve;
mod settings;
mod sql;
mod storage;
mod user;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::secrets::mask_text;
use output::{Failure, print};

/// A single-binary Hive Metastore with native support for Flink and Paimon tables.
#[derive(Parser)]
#[command(name = "skep", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the metastore
    Serve(Box<serve::Arguments>),
    /// Work with Paimon tables
    #[command(subcommand)]
    Paimon(paimon::Command),
    /// Show a table's versions, with the author, time and diff of each
    History(history::HistoryArguments),
    /// Restore a dropped table, or revert a table to an earlier version
    Restore(history::RestoreArguments),
    /// List the held and waiting locks, or release one
    Locks(locks::Arguments),
    /// List the file operations that have failed or are suspended, or resolve one
    Files(files::Arguments),
    /// Print a shell completion script
    Completions { shell: clap_complete::Shell },
    /// Run Flink DDL with no JVM, or open a shell for it
    Sql(sql::Arguments),
    /// Write a consistent backup of a running server's catalog to a file
    Backup(backup::Arguments),
    /// Copy a catalog from one metastore to another, and compare the two
    Copy(copy::Arguments),
    /// Manage the users file for password authentication
    #[command(subcommand)]
    User(user::Command),
}

pub fn main() -> ExitCode {
    let outcome = match settings::parse_arguments::<Cli>().command {
        Command::Backup(arguments) => backup::run(arguments),
        Command::Serve(arguments) => serve::run(*arguments),
        Command::Copy(arguments) => copy::run(arguments),
        Command::History(arguments) => history::run_history(arguments),
        Command::Restore(arguments) => history::run_restore(arguments),
        Command::Locks(arguments) => locks::run(arguments),
        Command::Files(arguments) => files::run(arguments),
        Command::Completions { shell } => print_completions(shell),
        Command::Sql(arguments) => sql::run(arguments),
        Command::Paimon(command) => paimon::run(command),
        Command::User(command) => user::run(command),
    };
    outcome.unwrap_or_else(|failure| {
        eprintln!("error: {}", mask_text(&failure.to_string()));
        ExitCode::FAILURE
    })
}

fn print_completions(shell: clap_complete::Shell) -> Result<ExitCode, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut settings::build_command::<Cli>(), "skep", &mut script);
    print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}
