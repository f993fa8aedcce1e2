use serde_json::Value;

use crate::{Json, Problem, lenient, pointer};

/// A value in a file, perhaps a missing one, with the pointer to it.
#[derive(Clone)]
pub(crate) struct Place<'a> {
    /// Null when it is missing.
    pub value: &'a Value,
    pub pointer: String,
}

impl<'a> Place<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, pointer: String::new() }
    }

    /// The member with this key, in any letter case.
    pub fn get(&self, key: &str) -> Self {
        match lenient::entry(self.value, key) {
            Some((key, value)) => Self { value, pointer: pointer::child(&self.pointer, key) },
            None => Self { value: &Value::Null, pointer: pointer::child(&self.pointer, key) },
        }
    }

    /// Follows a pointer, in any letter case.
    pub fn at(&self, path: &str) -> Self {
        pointer::keys(path).fold(self.clone(), |parent, key| parent.get(&key))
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
        let subject = pointer::split_last(&self.pointer).map_or("The file".to_owned(), |(_, key)| format!("'{key}'"));
        let is_wrong = self.exists() && !self.value.is_object();
        is_wrong.then(|| self.error("InvalidValue", format!("{subject} must be a JSON object.")))
    }
}

/// Parses a file that holds an object, hands it to `read`, and gives lines and columns to the problems found.
pub(crate) fn read_file<T: Default>(
    text: &str,
    read: impl FnOnce(&Place, &mut Vec<Problem>) -> T,
) -> (T, Vec<Problem>) {
    let file = match Json::parse(text) {
        Ok(file) => file,
        Err(problem) => return (T::default(), vec![problem]),
    };
    let value = file.to_value();
    let root = Place::root(&value);
    let mut problems = Vec::from_iter(root.expect_object());
    let content = read(&root, &mut problems);
    file.locate(&mut problems);
    (content, problems)
}
