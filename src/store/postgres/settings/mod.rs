//! Collects libpq's connection parameters. The URL overrides the service file, which overrides the `PG*` variables.
//!
//! An error names a parameter and its source. It never quotes the value, which could be a secret.

mod keywords;
mod service_file;
mod url;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use keywords::{KEYWORDS, Support};
use service_file::find_service;
use url::parse_url;
pub use url::strip_scheme;

/// Where Debian's libpq looks for the system's service file, unless `PGSYSCONFDIR` is set.
const SYSTEM_CONFIG_DIRECTORY: &str = "/etc/postgresql-common";

#[derive(Default)]
pub struct Environment {
    pub variables: HashMap<String, String>,
    pub home_directory: Option<PathBuf>,
}

impl Environment {
    pub fn from_process() -> Result<Self, String> {
        let mut variables = HashMap::new();
        for (name, value) in env::vars_os() {
            if let Some(name) = name.to_str().filter(|name| name.starts_with("PG")) {
                variables.insert(name.to_owned(), value.into_string().map_err(|_| format!("{name} is not UTF-8"))?);
            }
        }
        Ok(Self { variables, home_directory: env::home_dir() })
    }
}

pub struct Settings {
    values: HashMap<&'static str, Setting>,
    pub environment: Environment,
}

struct Setting {
    value: String,
    /// The name of this setting in error messages.
    label: String,
}

impl Settings {
    /// Fails if a parameter requests a feature that Skep lacks.
    pub fn load(url: &str, environment: Environment) -> Result<Self, String> {
        let mut settings = Self { values: HashMap::new(), environment };
        for (keyword, value) in parse_url(url)?.into_iter().rev() {
            settings.set_default(keyword, value, keyword.into());
        }
        settings.load_variables(|keyword| keyword.starts_with("service"));
        settings.load_service()?;
        settings.load_variables(|_| true);
        if settings.environment.variables.get("PGREQUIRESSL").is_some_and(|value| value.starts_with('1')) {
            settings.set_default("sslmode", "require".into(), "PGREQUIRESSL".into());
        }
        settings.check_support().map(|()| settings)
    }

    /// Returns the value of `keyword`, or `None` if it is unset or empty.
    pub fn get_text(&self, keyword: &str) -> Option<&str> {
        self.values.get(keyword).map(|setting| setting.value.as_str()).filter(|value| !value.is_empty())
    }

    pub fn get_integer(&self, keyword: &str) -> Result<Option<i32>, String> {
        let parse_integer = |setting: &Setting| setting.value.trim_ascii().parse::<i32>();
        let integer = self.values.get(keyword).map(parse_integer).transpose();
        integer.map_err(|_| format!("{} must be an integer", self.get_label(keyword)))
    }

    pub fn get_choice<T: Copy>(&self, keyword: &str, choices: &[(&str, T)]) -> Result<Option<T>, String> {
        let Some(setting) = self.values.get(keyword) else { return Ok(None) };
        match choices.iter().find(|(name, _)| *name == setting.value) {
            Some((_, choice)) => Ok(Some(*choice)),
            None => {
                let names = Vec::from_iter(choices.iter().map(|(name, _)| *name));
                Err(format!("{} must be one of {}", setting.label, names.join(", ")))
            }
        }
    }

    /// Returns the path that `keyword` specifies, or else `default_path` under the home directory.
    pub fn get_path(&self, keyword: &str, default_path: &str) -> Option<PathBuf> {
        let get_default = || Some(self.environment.home_directory.as_ref()?.join(default_path));
        self.get_text(keyword).map(PathBuf::from).or_else(get_default)
    }

    /// Returns the label of the setting that supplied `keyword`, or `keyword` if unset.
    pub fn get_label<'a>(&'a self, keyword: &'a str) -> &'a str {
        self.values.get(keyword).map_or(keyword, |setting| setting.label.as_str())
    }

    fn set_default(&mut self, keyword: &'static str, value: String, label: String) {
        self.values.entry(keyword).or_insert(Setting { value, label });
    }

    fn load_variables(&mut self, is_selected: impl Fn(&str) -> bool) {
        for keyword in KEYWORDS.iter().filter(|keyword| is_selected(keyword.name)) {
            if let Some(variable) = keyword.variable
                && let Some(value) = self.environment.variables.get(variable).cloned()
            {
                self.set_default(keyword.name, value, variable.into());
            }
        }
    }

    fn load_service(&mut self) -> Result<(), String> {
        let Some(name) = self.get_text("service").map(str::to_owned) else { return Ok(()) };
        let is_explicit = self.get_text("servicefile").is_some();
        let user_file = self.get_path("servicefile", ".pg_service.conf").filter(|path| is_explicit || path.exists());
        let system_directory = self.environment.variables.get("PGSYSCONFDIR").map(String::as_str);
        let system_file = Path::new(system_directory.unwrap_or(SYSTEM_CONFIG_DIRECTORY)).join("pg_service.conf");
        for path in user_file.into_iter().chain(Some(system_file).filter(|path| path.exists())) {
            let file_name = format!("the service file {}", path.display());
            let text = fs::read_to_string(&path).map_err(|cause| format!("cannot read {file_name}: {cause}"))?;
            if let Some(service) = find_service(&text, &name).map_err(|cause| format!("{file_name}, {cause}"))? {
                for (keyword, value) in service {
                    self.set_default(keyword, value, format!("{keyword} in {file_name}"));
                }
                return Ok(());
            }
        }
        Err(format!("no service file defines {name:?}, which {} names", self.get_label("service")))
    }

    fn check_support(&self) -> Result<(), String> {
        for keyword in KEYWORDS {
            if let Support::Limited { accepted_values, feature } = keyword.support
                && let Some(value) = self.get_text(keyword.name)
                && !accepted_values.iter().any(|accepted_value| accepted_value.eq_ignore_ascii_case(value))
            {
                let hint = match accepted_values {
                    [] => "unset it".to_owned(),
                    _ => format!("set it to {}", accepted_values.join(" or ")),
                };
                let label = self.get_label(keyword.name);
                return Err(format!("{label} is rejected, because Skep does not support {feature}: {hint}"));
            }
        }
        Ok(())
    }
}
