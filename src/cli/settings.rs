//! Resolves each setting from its flag, its `SKEP_*` environment variable or the TOML file, in that order.
//!
//! The settings are the flags of `skep serve` and the connection flags of the other commands.

use std::fs;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{Arg, Args, Command, Parser, value_parser};
use toml::{Table, Value};

use super::arguments::Connection;
use super::serve;

const CONFIG_FLAG: &str = "config";

/// Builds the clap command for `T`, with a global `--config` flag.
pub(super) fn build_command<T: Parser>() -> Command {
    let config_flag = Arg::new(CONFIG_FLAG)
        .long(CONFIG_FLAG)
        .env("SKEP_CONFIG")
        .value_name("FILE")
        .value_parser(value_parser!(PathBuf));
    T::command().arg(config_flag.global(true).help("A TOML settings file, whose keys are the flags' names"))
}

/// Reads the command line, or exits with a usage error.
pub(super) fn parse_arguments<T: Parser>() -> T {
    let mut command = build_command::<T>();
    let names = list_setting_names();
    let first_pass_matches = command.clone().ignore_errors(true).try_get_matches().ok();
    let file_settings = match first_pass_matches.as_ref().and_then(|matches| matches.get_one::<PathBuf>(CONFIG_FLAG)) {
        Some(path) => read_config_file(path, &names).unwrap_or_else(|cause| {
            command
                .error(ErrorKind::InvalidValue, format!("cannot use the settings in {}: {cause}", path.display()))
                .exit()
        }),
        None => Table::new(),
    };
    T::from_arg_matches(&with_sources(command, &names, &file_settings).get_matches())
        .unwrap_or_else(|error| error.exit())
}

fn list_setting_names() -> Vec<String> {
    let flags = Connection::augment_args(serve::Arguments::augment_args(Command::new("")));
    flags.get_arguments().filter_map(|flag| flag.get_long().map(String::from)).collect()
}

fn read_config_file(path: &Path, names: &[String]) -> Result<Table, String> {
    let text = fs::read_to_string(path).map_err(|cause| cause.to_string())?;
    // Report only the line number and message: the error's `Display` output quotes the line, which may contain a
    // password.
    let file_settings: Table = text.parse().map_err(|cause: toml::de::Error| {
        let line_number = cause.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
        format!("line {line_number}: {}", cause.message())
    })?;
    match file_settings.keys().find(|key| !names.contains(key)) {
        Some(key) => Err(format!("there is no setting named `{key}`; the settings are {}", names.join(", "))),
        None => Ok(file_settings),
    }
}

/// Adds each setting's environment variable, and its value in `file_settings` as the default.
fn with_sources(command: Command, names: &[String], file_settings: &Table) -> Command {
    let to_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    // Match by argument id, to exclude a command-specific flag that has the same long name as a setting.
    let command = command.mut_args(|flag| {
        let Some(name) = names.iter().find(|name| *flag.get_id() == name.replace('-', "_")) else { return flag };
        let flag = flag.env(format!("SKEP_{}", name.to_uppercase().replace('-', "_"))).hide_env_values(true);
        match file_settings.get(name) {
            Some(Value::Array(values)) => flag.default_values(values.iter().map(to_text)).hide_default_value(true),
            Some(value) => flag.default_value(to_text(value)).hide_default_value(true),
            None => flag,
        }
    });
    command.mut_subcommands(|subcommand| with_sources(subcommand, names, file_settings))
}
