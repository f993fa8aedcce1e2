use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Something wrong with a definition or a project file, and where it is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub severity: Severity,
    pub code: String,
    pub message: String,
    /// A JSON pointer from the root of the file.
    pub pointer: String,
    #[serde(flatten, skip_serializing_if = "Option::is_none")]
    pub position: Option<Position>,
    /// The trigger or action that the pointer leads into.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Azure would refuse the definition.
    Error,
    /// Valid, but Millrace can't run it.
    Unsupported,
    Warning,
}

/// Counted from 1, in characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl Problem {
    pub fn new(severity: Severity, code: &str, pointer: &str, message: impl Into<String>) -> Self {
        let (code, pointer) = (code.to_owned(), pointer.to_owned());
        Self { severity, code, message: message.into(), pointer, position: None, action: None }
    }

    pub fn error(code: &str, pointer: &str, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, pointer, message)
    }

    pub fn warning(code: &str, pointer: &str, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, pointer, message)
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Position { line, column }) = self.position {
            write!(out, "line {line}, column {column}: ")?;
        }
        out.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };

    /// The position reached by going over this text.
    pub fn after(self, text: &str) -> Self {
        let columns = |line: &str| line.chars().count() as u32;
        match text.rsplit_once('\n') {
            Some((lines, last)) => {
                Self { line: self.line + 1 + lines.matches('\n').count() as u32, column: 1 + columns(last) }
            }
            None => Self { column: self.column + columns(text), ..self },
        }
    }
}

/// As much of a user's text as fits in a message.
pub(crate) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 100;
    shortened(text, LONGEST)
}

/// The first `characters` of a text, with an ellipsis if it has more.
pub fn shortened(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A sentence to append that offers the nearest of some names, or nothing if none is near.
pub fn suggestion<'a>(misspelt: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    // Comparing costs the product of the lengths, and no real name is this long.
    const LONGEST: usize = 128;
    if misspelt.len() > LONGEST {
        return String::new();
    }
    let misspelt = misspelt.to_lowercase();
    let tolerance = (misspelt.chars().count() / 3).max(1);
    let plausible = names.into_iter().filter(|name| name.len().abs_diff(misspelt.len()) <= tolerance);
    let distances = plausible.map(|name| (strsim::osa_distance(&misspelt, &name.to_lowercase()), name));
    let nearest = distances.filter(|(distance, _)| *distance <= tolerance).min_by_key(|(distance, _)| *distance);
    nearest.map(|(_, name)| format!(" Did you mean '{name}'?")).unwrap_or_default()
}
