//! The filters that take a regular expression.

use std::fmt::Display;

use foldhash::HashMap;

use super::dotnet_regex::DotNetRegex;
use crate::{Error, Limits, Result};

const CAPACITY: usize = 64;

/// Those that have been compiled, as a loop uses the same few again and again. Each is kept with whether it is for
/// text that ends in a line feed.
#[derive(Default)]
pub struct Patterns(HashMap<(String, bool), DotNetRegex>);

impl Patterns {
    /// Only when replacing every match does `$1` in the replacement stand for a group.
    pub fn replace(
        &mut self,
        text: &str,
        pattern: &str,
        replacement: &str,
        all: bool,
        limits: Limits,
    ) -> Result<String> {
        if text.is_empty() || pattern.is_empty() {
            return Ok(text.to_owned());
        }
        let invalid =
            |why: &dyn Display| Error::new(format!("the regular expression '{pattern:.40}' can't be used: {why}"));
        let key = (pattern.to_owned(), text.ends_with('\n'));
        if !self.0.contains_key(&key) {
            if self.0.len() >= CAPACITY {
                self.0.clear();
            }
            self.0.insert(key.clone(), DotNetRegex::new(pattern, key.1).map_err(|error| invalid(&error))?);
        }
        let (compiled, mut replaced, mut copied, mut from) = (&self.0[&key], String::new(), 0, Some(0));
        while let Some(start) = from
            && let Some(captures) = compiled.regex.captures_from_pos(text, start).map_err(|error| invalid(&error))?
            && let Some(found) = captures.get(0)
        {
            replaced.push_str(&text[copied..found.start()]);
            copied = found.end();
            let meaning = |name: &str| match name {
                "$" => Some("$"),
                "&" => Some(found.as_str()),
                "`" => Some(&text[..found.start()]),
                "'" => Some(&text[found.end()..]),
                "_" => Some(text),
                "+" => compiled.group(&captures, &compiled.last_group_number().to_string()),
                _ => compiled.group(&captures, name),
            };
            let mut rest = replacement;
            while let Some((before, after)) = rest.split_once('$').filter(|_| all) {
                let known = substitution(after).and_then(|(name, length)| Some((meaning(name)?, length)));
                let (piece, length) = known.unwrap_or(("$", 0));
                replaced.extend([before, piece]);
                limits.check_size(replaced.len())?;
                rest = &after[length..];
            }
            replaced.push_str(rest);
            limits.check_size(replaced.len())?;
            limits.check_time()?;
            // In .NET an empty match may follow straight on another match.
            let step =
                if found.as_str().is_empty() { text[copied..].chars().next().map(char::len_utf8) } else { Some(0) };
            from = step.filter(|_| all).map(|step| copied + step);
        }
        Ok(replaced + &text[copied..])
    }
}

/// The name, number or sign that follows a `$`, and its length as it is written.
fn substitution(after: &str) -> Option<(&str, usize)> {
    match after.as_bytes().first()? {
        b'$' | b'&' | b'`' | b'\'' | b'_' | b'+' => Some((&after[..1], 1)),
        b'{' => after[1..].split_once('}').map(|(name, _)| (name, name.len() + 2)),
        _ => {
            let digits = after.find(|next: char| !next.is_ascii_digit()).unwrap_or(after.len());
            Some((&after[..digits], digits))
        }
    }
}
