//! Reads the values of BizTalk's annotations.

use crate::Error;
use crate::error::{Result, fail, quoted};
use crate::xsd::Notes;

/// The annotation of one part of a schema, and the schema's own, which has the defaults.
#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub own: &'a Notes,
    pub schema: &'a Notes,
}

impl Settings<'_> {
    pub fn flag(self, name: &str, default: bool) -> Result<bool> {
        let words = [("true", true), ("false", false), ("1", true), ("0", false)];
        Ok(self.choice(name, &words)?.unwrap_or(default))
    }

    pub fn number(self, name: &str) -> Result<Option<usize>> {
        let wrong = |text| Error(format!("{name} must be a whole number, not {}", quoted(text)));
        let number = |text| str::trim(text).parse::<u32>().map(|number| number as usize).map_err(|_| wrong(text));
        self.own.get(name).map(number).transpose()
    }

    /// One of some words, or with `default`, the schema's.
    pub fn choice<T: Copy>(self, name: &str, words: &[(&str, T)]) -> Result<Option<T>> {
        let given = match self.own.get(name) {
            Some("default") => self.schema.get(&format!("default_{name}")),
            given => given,
        };
        let Some(given) = given.filter(|given| !given.is_empty()) else { return Ok(None) };
        match words.iter().find(|(word, _)| word.eq_ignore_ascii_case(given)) {
            Some(&(_, meaning)) => Ok(Some(meaning)),
            None => fail!("{name} can't be {}", quoted(given)),
        }
    }

    /// A delimiter, which `{name}_type` says how to read.
    pub fn text(self, name: &str) -> Result<Option<String>> {
        let kind = format!("{name}_type");
        match self.own.get(&kind) {
            Some("default") => self.default_text(name),
            kind => spelled(name, kind, self.own.get(name)),
        }
    }

    pub fn default_text(self, name: &str) -> Result<Option<String>> {
        spelled(name, self.schema.get(&format!("{name}_type")), self.schema.get(&format!("default_{name}")))
    }

    pub fn character(self, name: &str) -> Result<Option<char>> {
        single(name, self.text(name)?)
    }
}

pub(super) fn single(name: &str, text: Option<String>) -> Result<Option<char>> {
    let parse =
        |text: String| text.parse().map_err(|_| Error(format!("{name} must be one character, not {}", quoted(&text))));
    text.map(parse).transpose()
}

fn spelled(name: &str, kind: Option<&str>, value: Option<&str>) -> Result<Option<String>> {
    let text = match (kind, value) {
        (Some("none"), _) | (_, None) => return Ok(None),
        (Some("hex"), Some(codes)) => {
            let lower = codes.to_ascii_lowercase().replace("0x", " ");
            let characters = lower.split_whitespace().map(|code| char::from_u32(u32::from_str_radix(code, 16).ok()?));
            let Some(text) = characters.collect() else {
                fail!("{name} must be codes such as '0xD 0xA', not {}", quoted(codes));
            };
            text
        }
        (Some("char" | "default") | None, Some(text)) => text.to_owned(),
        (Some(kind), _) => fail!("{name}_type can't be {}", quoted(kind)),
    };
    Ok(Some(text).filter(|text: &String| !text.is_empty()))
}
