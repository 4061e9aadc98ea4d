//! Runs the statements of a script or of one shell input, and prints their results.

use super::signals;
use crate::cli::format::Format;
use crate::cli::output::print;
use crate::flink::syntax::SyntaxError;
use crate::secrets::mask_text;
use crate::sql::{self, Error, Session, Source, Statement};
use crate::wire::ClientError;

pub struct Runner {
    pub session: Session,
    pub format: Format,
    /// Whether statements that need Flink are skipped instead of rejected.
    pub ddl_only: bool,
}

impl Runner {
    /// Runs `source` until the first error or signal. Returns whether statements ran without printing any output.
    pub fn run(&mut self, source: &Source) -> Result<bool, String> {
        let statements = self.prepare_script(source)?;
        let mut has_output = false;
        for (index, statement) in statements.iter().enumerate() {
            let describe_failure = |cause: &str| {
                let mut message = format_error(source, statement.offset, &mask_text(cause));
                if statements.len() > 1 {
                    message += &format!("\n{index} of {} statements ran before this one", statements.len());
                }
                message
            };
            let outcome = signals::defer_signals(|| {
                (!signals::is_signal_pending()).then(|| self.session.run_statement(statement))
            });
            match outcome {
                Some(Ok(outcome)) => {
                    for warning in outcome.warnings {
                        eprintln!("warning: {}: {}", source.format_position(statement.offset), mask_text(&warning));
                    }
                    if let Some(output) = outcome.output {
                        let format = self.format;
                        let separator = if has_output { format.separator() } else { "" };
                        print(&format!("{separator}{}", format.render(&output)))
                            .map_err(|cause| format!("cannot write the result: {cause}"))?;
                        has_output = true;
                    }
                }
                Some(Err(error @ Error::NeedsFlink(_))) if self.ddl_only => {
                    eprintln!("skipped: {}: {error}", source.format_position(statement.offset))
                }
                Some(Err(Error::Client(ClientError::LockTimeout { .. }))) if signals::is_signal_pending() => {
                    return Err(describe_failure(
                        "interrupted while waiting for a lock, so this statement did not run",
                    ));
                }
                Some(Err(error)) => return Err(describe_failure(&error.to_string())),
                None => return Err(describe_failure("interrupted before this statement")),
            }
        }
        Ok(!has_output && !statements.is_empty())
    }

    /// Parses `source` and validates its statements before execution.
    fn prepare_script(&mut self, source: &Source) -> Result<Vec<Statement>, String> {
        let statements = sql::parse(source.text())
            .map_err(|SyntaxError { offset, message }| format_error(source, offset, &message))?;
        if !self.ddl_only
            && let Some((offset, kind)) =
                statements.iter().find_map(|statement| Some((statement.offset, statement.get_flink_only_kind()?)))
        {
            let message = format!("{kind} needs Flink, so nothing was run; --ddl-only skips such statements");
            return Err(format_error(source, offset, &message));
        }
        let outcome = self.session.prepare_script(&statements);
        outcome.map_err(|(offset, error)| format_error(source, offset, &mask_text(&error.to_string())))?;
        Ok(statements)
    }
}

fn format_error(source: &Source, offset: usize, message: &str) -> String {
    format!("{message}\n{}", source.format_excerpt(offset))
}
