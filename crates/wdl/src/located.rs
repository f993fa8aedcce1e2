use std::borrow::Cow;

use serde_json::Value;

use crate::problem::excerpt;
use crate::{Json, Problem, lenient, pointer, syntax};

/// A value in a file, perhaps a missing one, with the pointer to it.
#[derive(Clone)]
pub(crate) struct Located<'a> {
    /// Null when it is missing.
    pub value: &'a Value,
    pub pointer: String,
}

impl<'a> Located<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, pointer: String::new() }
    }

    /// The member with this key, in any letter case.
    pub fn get(&self, key: &str) -> Self {
        self.follow([key.into()], key.len() + 1)
    }

    /// Follows a pointer, in any letter case.
    pub fn at(&self, path: &str) -> Self {
        self.follow(pointer::keys(path), path.len())
    }

    fn follow<'k>(&self, keys: impl IntoIterator<Item = Cow<'k, str>>, length: usize) -> Self {
        let mut place = Self { value: self.value, pointer: String::with_capacity(self.pointer.len() + length) };
        place.pointer += &self.pointer;
        for key in keys {
            let entry = lenient::entry(place.value, &key);
            pointer::push(&mut place.pointer, entry.map_or(&key, |(spelt, _)| spelt));
            place.value = entry.map_or(&Value::Null, |(_, value)| value);
        }
        place
    }

    pub fn exists(&self) -> bool {
        !self.value.is_null()
    }

    pub fn given(self) -> Option<Self> {
        self.exists().then_some(self)
    }

    pub fn text(&self) -> Option<&'a str> {
        self.value.as_str()
    }

    /// Whether this is that word, in any letter case.
    pub fn is(&self, word: &str) -> bool {
        self.text().is_some_and(|text| text.eq_ignore_ascii_case(word))
    }

    /// The member with this key, even a null one.
    pub fn written(&self, key: &str) -> Option<&'a Value> {
        lenient::entry(self.value, key).map(|(_, value)| value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.written(key).is_some()
    }

    pub fn whole_number(&self) -> Option<i64> {
        lenient::whole_number(self.value)
    }

    /// The value as a message shows it.
    pub fn quoted(&self) -> String {
        excerpt(&self.value.to_string())
    }

    /// Whether this is a string with an expression in it.
    pub fn is_computed(&self) -> bool {
        self.text().is_some_and(|text| !syntax::expression_spans(text).is_empty())
    }

    /// Whether an expression is anywhere in this.
    pub fn holds_expression(&self) -> bool {
        self.is_computed()
            || self.items().chain(self.members().map(|member| member.1)).any(|inner| inner.holds_expression())
    }

    /// This, if it is there and is known before the run.
    pub fn literal(self) -> Option<Self> {
        self.given().filter(|place| !place.is_computed())
    }

    /// The last key of the pointer.
    pub fn key(&self) -> Cow<'_, str> {
        pointer::split_last(&self.pointer).map(|(_, key)| key).unwrap_or_default()
    }

    pub fn members(&self) -> impl Iterator<Item = (&'a str, Self)> + use<'a> {
        let parent = self.pointer.clone();
        let members = self.value.as_object().into_iter().flatten();
        members.map(move |(key, value)| (key.as_str(), Self { value, pointer: pointer::child(&parent, key) }))
    }

    pub fn items(&self) -> impl Iterator<Item = Self> + use<'a> {
        let parent = self.pointer.clone();
        let items = self.value.as_array().into_iter().flatten().enumerate();
        items.map(move |(index, value)| Self { value, pointer: format!("{parent}/{index}") })
    }

    pub fn error(&self, code: &str, message: impl Into<String>) -> Problem {
        Problem::error(code, &self.pointer, message)
    }

    pub fn warning(&self, code: &str, message: impl Into<String>) -> Problem {
        Problem::warning(code, &self.pointer, message)
    }

    /// The problem, if there is something here and it is not an object.
    pub fn expect_object(&self) -> Option<Problem> {
        (self.exists() && !self.value.is_object()).then(|| {
            let subject = if self.pointer.is_empty() { "The file".to_owned() } else { format!("'{}'", self.key()) };
            self.error("InvalidValue", format!("{subject} must be a JSON object."))
        })
    }
}

/// Parses a file that holds an object, hands it to `read`, and gives lines and columns to the problems found.
pub(crate) fn read_file<T: Default>(
    text: &str,
    read: impl FnOnce(&Located, &mut Vec<Problem>) -> T,
) -> (T, Vec<Problem>) {
    let file = match Json::parse(text) {
        Ok(file) => file,
        Err(problem) => return (T::default(), vec![problem]),
    };
    let value = file.to_value();
    let root = Located::root(&value);
    let mut problems = Vec::from_iter(root.expect_object());
    let content = read(&root, &mut problems);
    file.locate(&mut problems);
    (content, problems)
}
