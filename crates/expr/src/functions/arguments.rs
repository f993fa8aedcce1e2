use crate::culture::Culture;
use crate::error::Result;
use crate::evaluate::Scope;
use crate::number::Number;
use crate::{Error, Object, Value};

/// The evaluated arguments of a call. Each accessor refuses a value of another type, and says which argument it was.
pub(crate) struct Arguments<'a> {
    pub values: &'a [Value],
    pub scope: &'a Scope<'a>,
}

impl<'a> Arguments<'a> {
    pub fn value(&self, index: usize) -> &'a Value {
        self.values.get(index).unwrap_or(&Value::Null)
    }

    pub fn string(&self, index: usize) -> Result<&'a str> {
        self.value(index).as_str().ok_or_else(|| self.wrong(index, "a string"))
    }

    pub fn integer(&self, index: usize) -> Result<i64> {
        self.value(index).as_integer().ok_or_else(|| self.wrong(index, "an integer"))
    }

    /// An integer that isn't negative.
    pub fn count(&self, index: usize) -> Result<usize> {
        usize::try_from(self.integer(index)?).map_err(|_| Error::new(format!("argument {} is negative", index + 1)))
    }

    pub fn number(&self, index: usize) -> Result<Number> {
        Number::of(self.value(index)).ok_or_else(|| self.wrong(index, "a number"))
    }

    pub fn array(&self, index: usize) -> Result<&'a [Value]> {
        self.value(index).as_array().ok_or_else(|| self.wrong(index, "an array"))
    }

    pub fn object(&self, index: usize) -> Result<&'a Object> {
        self.value(index).as_object().ok_or_else(|| self.wrong(index, "an object"))
    }

    /// An argument that may be left out, read by one of the accessors above.
    pub fn optional<T>(&self, index: usize, read: fn(&Self, usize) -> Result<T>) -> Result<Option<T>> {
        (index < self.values.len()).then(|| read(self, index)).transpose()
    }

    /// The locale that an argument names, or en-US.
    pub fn culture(&self, index: usize) -> Result<&'static Culture> {
        self.optional(index, Self::string)?.map_or(Ok(Culture::english()), Culture::named)
    }

    pub fn wrong(&self, index: usize, expected: &str) -> Error {
        wrong_type(index, expected, self.value(index))
    }
}

pub(super) fn wrong_type(index: usize, expected: &str, found: &Value) -> Error {
    Error::new(format!("argument {} must be {expected}, not {}", index + 1, found.type_name()))
}
