use std::fmt;

use wdl::shortened;

use crate::content::ContentError;

/// How many characters of a value an error may quote.
const QUOTED_VALUE: usize = 40;
const QUOTED_EXPRESSION: usize = 400;

pub(crate) type Result<T = crate::Value> = std::result::Result<T, Error>;

/// Why an expression has no value. Boxed, so that results stay small on the path where nothing goes wrong.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    reason: String,
    function: Option<&'static str>,
    expression: Option<String>,
}

impl Error {
    /// `reason` is a clause without a full stop, such as "the divisor is zero".
    pub(crate) fn new(reason: impl Into<String>) -> Self {
        Self(Box::new(Details { reason: reason.into(), function: None, expression: None }))
    }

    pub(crate) fn in_function(mut self, name: &'static str) -> Self {
        self.0.function.get_or_insert(name);
        self
    }

    pub(crate) fn in_expression(mut self, text: &str) -> Self {
        self.0.expression.get_or_insert_with(|| shortened(text.trim(), QUOTED_EXPRESSION));
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { reason, function, expression } = &*self.0;
        match (expression, function) {
            (Some(text), Some(name)) => write!(formatter, "The expression \"{text}\" failed in {name}(): {reason}."),
            (Some(text), None) => write!(formatter, "The expression \"{text}\" failed: {reason}."),
            (None, Some(name)) => write!(formatter, "The function {name}() failed: {reason}."),
            (None, None) => formatter.write_str(reason),
        }
    }
}

impl std::error::Error for Error {}

impl From<ContentError> for Error {
    fn from(error: ContentError) -> Self {
        Self::new(error.to_string())
    }
}

/// Returns from the function with an [`Error`] whose reason is formatted from the arguments.
macro_rules! fail {
    ($($reason:tt)*) => {
        return Err($crate::Error::new(format!($($reason)*)))
    };
}
pub(crate) use fail;

/// The start of a value in quotes: an error must never carry a whole payload into history or a log.
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", shortened(text, QUOTED_VALUE))
}
