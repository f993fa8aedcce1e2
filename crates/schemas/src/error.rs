use crate::MAX_OUTPUT_BYTES;
use crate::text::line_break;

/// How the message of an [`Error::is_unsupported`] ends.
pub(crate) const NOT_SUPPORTED: &str = "is not supported";
const MAX_QUOTED_CHARACTERS: usize = 40;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a schema or a document can't be used, as a clause that starts in lower case.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

/// Something wrong at a place in a document. Lines and columns count from 1.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("at line {line}, column {column}, {message}")]
pub struct Violation {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

macro_rules! fail {
    ($($message:tt)*) => {
        return Err($crate::Error(format!($($message)*)))
    };
}
pub(crate) use fail;

impl Error {
    /// Whether the schema is sound, and uses something that this crate lacks.
    pub fn is_unsupported(&self) -> bool {
        self.0.ends_with(NOT_SUPPORTED)
    }
}

impl Violation {
    pub(crate) fn at(text: &str, offset: usize, message: String) -> Self {
        let before = text.get(..offset).unwrap_or(text);
        let (mut line, mut rest) = (1, before);
        while let Some(end) = rest.find(['\r', '\n']) {
            rest = &rest[end + line_break(&rest[end..]).len()..];
            line += 1;
        }
        Self { line, column: rest.chars().count() + 1, message }
    }
}

/// All that makes a result comes here as it grows, so this is also where it is stopped.
pub(crate) fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_OUTPUT_BYTES {
        fail!("the result would be larger than {} MB", MAX_OUTPUT_BYTES >> 20);
    }
    crate::stop::check()
}

/// The start of a text, fit for a message.
pub(crate) fn quoted(text: &str) -> String {
    let mut characters = text.chars();
    let mut shown = String::new();
    for character in characters.by_ref().take(MAX_QUOTED_CHARACTERS) {
        if character.is_control() { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    format!("'{shown}{}'", if characters.next().is_some() { "…" } else { "" })
}

/// `a`, `a or b`, `a, b or c`; a long list is cut short.
pub(crate) fn alternatives(mut items: Vec<String>) -> String {
    const MOST: usize = 10;
    if items.len() > MOST {
        let more = items.split_off(MOST - 1).len();
        items.push(format!("one of {more} more"));
    }
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} or {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

impl From<Violation> for Error {
    fn from(violation: Violation) -> Self {
        Self(violation.to_string())
    }
}
