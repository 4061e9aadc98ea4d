//! `skep user`.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Subcommand};
use tempfile::NamedTempFile;

use super::output::Failure;
use crate::security::read_text;
use crate::server::{Role, Users};

#[derive(Subcommand)]
pub enum Command {
    /// Add a user, or change one's password. The password is prompted for, or read from standard input
    Add {
        #[command(flatten)]
        target: Target,
        /// The user's role [default: the current role, or reader for a new user]
        #[arg(long)]
        role: Option<Role>,
    },
    /// Remove a user
    Remove(Target),
}

#[derive(Args)]
pub struct Target {
    /// The user's name
    name: String,
    /// The users file. A running server reloads it at the next login
    #[arg(long, value_name = "FILE", required = false)]
    users: PathBuf,
}

pub fn run(command: Command) -> Result<ExitCode, Failure> {
    match command {
        Command::Add { target: Target { name, users: users_path }, role } => {
            let password = read_password()?;
            edit_users_file(&users_path, |users| {
                users.put_user(&name, role.or(users.get_role(&name)).unwrap_or(Role::Reader), &password)
            })
        }
        Command::Remove(Target { name, users: users_path }) => edit_users_file(&users_path, |users| {
            users.remove(&name).then_some(()).ok_or(format!("there is no user {name:?}"))
        }),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn read_password() -> Result<String, Failure> {
    if !io::stdin().is_terminal() {
        let text = io::read_to_string(io::stdin())?;
        return Ok(text.trim_start_matches('\u{feff}').lines().next().unwrap_or_default().into());
    }
    let password = rpassword::prompt_password("Password: ")?;
    if password == rpassword::prompt_password("Confirm password: ")? {
        Ok(password)
    } else {
        Err("the passwords do not match".into())
    }
}

fn edit_users_file(path: &Path, apply_change: impl FnOnce(&mut Users) -> Result<(), String>) -> Result<(), Failure> {
    let describe_write_error = |cause: io::Error| format!("cannot write {}: {cause}", path.display());
    let path = &fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(describe_write_error)?;
    let directory = path.parent().unwrap_or(path);
    // The lock prevents lost updates between concurrent commands.
    let lock = File::open(directory).map_err(describe_write_error)?;
    lock.lock().map_err(describe_write_error)?;
    let text = if path.exists() { read_text(path)? } else { String::new() };
    let mut users = Users::parse(&text).map_err(|cause| format!("cannot use {}: {cause}", path.display()))?;
    apply_change(&mut users)?;
    Ok(replace_file(path, directory, &users.rewrite_file(&text)).map_err(describe_write_error)?)
}

/// Replaces `path` atomically, preserving its owner and mode. A new file is accessible only to its owner.
fn replace_file(path: &Path, directory: &Path, text: &str) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(directory)?;
    if let Ok(old_metadata) = path.metadata() {
        fchown(&file, Some(old_metadata.uid()), Some(old_metadata.gid()))?;
        file.as_file().set_permissions(old_metadata.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}
