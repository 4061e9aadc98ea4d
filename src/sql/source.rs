//! A script's text, and the formatting of positions in it with secrets masked.

use unicode_width::UnicodeWidthStr;

use crate::secrets::sql::mask_secrets;

/// The maximum number of characters shown on each side of an error position.
const CONTEXT_CHARS: usize = 80;

pub struct Source {
    name: String,
    text: String,
    line_starts: Vec<usize>,
}

impl Source {
    /// Creates a source from `text`, stripping a byte-order mark and normalizing line endings to LF. `name` identifies
    /// the script in messages.
    pub fn new(name: &str, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(index, _)| index + 1)).collect();
        Self { name: name.into(), text, line_starts }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns the 1-based number of the line that contains `offset`.
    fn get_line_number(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset)
    }

    /// Formats `offset` as `name:line`.
    pub fn format_position(&self, offset: usize) -> String {
        format!("{}:{}", self.name, self.get_line_number(offset))
    }

    /// Formats the line and column numbers of `offset`, followed by the source line with a caret under `offset`.
    pub fn format_excerpt(&self, offset: usize) -> String {
        let line_number = self.get_line_number(offset);
        let column_number = self.text[self.line_starts[line_number - 1]..offset].chars().count() + 1;

        let masked_text = mask_secrets(&self.text);
        let masked_offset = masked_text.floor_char_boundary(mask_secrets(&self.text[..offset]).len());
        let (prefix, suffix) = masked_text.split_at(masked_offset);
        let replace_control = |ch: char| if ch.is_control() { ' ' } else { ch };
        let is_same_line = |ch: &char| *ch != '\n';
        let prefix: Vec<_> =
            prefix.chars().rev().take_while(is_same_line).take(CONTEXT_CHARS).map(replace_control).collect();
        let prefix: String = prefix.into_iter().rev().collect();
        let suffix: String = suffix.chars().take_while(is_same_line).take(CONTEXT_CHARS).map(replace_control).collect();

        let gutter = " ".repeat(line_number.to_string().len());
        let indent = " ".repeat(prefix.width());
        format!(
            "{gutter}--> {}, line {line_number}, column {column_number}\n\
             {line_number} | {prefix}{suffix}\n{gutter} | {indent}^",
            self.name
        )
    }
}
