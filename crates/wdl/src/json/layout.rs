//! Making new and moved values look like their surroundings.

use std::sync::Arc;

use super::{Container, Json, Node, Text};

const DEFAULT_STEP: &str = "  ";

/// How the line that holds a value begins, and what each further level adds.
#[derive(Clone)]
pub(super) struct Indent {
    /// A line break and the white space after it.
    line: String,
    step: String,
}

impl Indent {
    fn deeper(&self) -> Self {
        Self { line: [&*self.line, &self.step].concat(), step: self.step.clone() }
    }

    pub(super) fn line(&self) -> Text {
        self.line.as_str().into()
    }
}

/// The last line break of some white space and comments, with the indentation after it.
fn last_line(text: &str) -> Option<&str> {
    let feed = text.rfind('\n')?;
    let start = if text[..feed].ends_with('\r') { feed - 1 } else { feed };
    Some(&text[start..text.len() - text[feed + 1..].trim_start_matches([' ', '\t']).len()])
}

impl Json {
    /// This value as a file of its own: laid out if it had no white space, else moved to the left edge.
    pub fn pretty(&self) -> Self {
        let edge = Indent { line: "\n".to_owned(), step: DEFAULT_STEP.to_owned() };
        Self { margins: Some(Arc::new([Text::default(), "\n".into()])), ..self.clone().fitted(Some(&edge)) }
    }

    /// This value as it should look on a line with this indentation, or within a line.
    pub(super) fn fitted(mut self, indent: Option<&Indent>) -> Self {
        self.margins = None;
        let (Some(container), Some(indent)) = (self.container(), indent) else { return self };
        if container.is_compact() {
            return Node::Container(container.clone().laid_out(indent)).into();
        }
        if let Some(old) = last_line(&container.closing).filter(|old| *old != indent.line).map(str::to_owned) {
            self.shift(&old, &indent.line);
        }
        self
    }

    fn shift(&mut self, old: &str, new: &str) {
        let Node::Container(container) = Arc::make_mut(&mut self.node) else { return };
        for entry in &mut container.entries {
            entry.lead = entry.lead.replace(old, new).into();
            entry.value.shift(old, new);
        }
        container.closing = container.closing.replace(old, new).into();
    }
}

impl Container {
    fn is_compact(&self) -> bool {
        let is_bare = |entry: &super::Entry| {
            entry.lead.is_empty() && entry.remark.is_empty() && entry.key.as_ref().is_none_or(|key| &*key.colon == ":")
        };
        !self.entries.is_empty() && self.closing.is_empty() && self.entries.iter().all(is_bare)
    }

    fn laid_out(mut self, indent: &Indent) -> Self {
        let inner = indent.deeper();
        for entry in &mut self.entries {
            entry.lead = inner.line();
            entry.key.iter_mut().for_each(|key| key.colon = ": ".into());
            entry.value = entry.value.clone().fitted(Some(&inner));
        }
        Self { closing: indent.line(), ..self }
    }

    /// The indentation of the entries, given the container's own. None if they share a line.
    pub(super) fn indent(&self, own: Option<&Indent>) -> Option<Indent> {
        if self.entries.is_empty() {
            return own.map(Indent::deeper);
        }
        let line = self.entries.iter().rev().find_map(|entry| last_line(&entry.lead))?;
        let step = last_line(&self.closing).and_then(|outer| line.strip_prefix(outer)).filter(|step| !step.is_empty());
        let step = step.or(own.map(|own| own.step.as_str())).unwrap_or(DEFAULT_STEP);
        Some(Indent { line: line.to_owned(), step: step.to_owned() })
    }

    /// Mends the commas after entries came or went, and keeps a line comment from swallowing what now follows it.
    pub(super) fn punctuate(&mut self, trailing_comma: bool) {
        let count = self.entries.len();
        let mut in_comment = false;
        for (index, entry) in self.entries.iter_mut().enumerate() {
            let needs_comma = index + 1 < count || trailing_comma;
            if needs_comma == entry.comma.is_empty() {
                entry.comma = if needs_comma { ",".into() } else { Text::default() };
            }
            end_comment(in_comment, &mut entry.lead);
            in_comment = entry.remark.contains("//");
        }
        end_comment(in_comment, &mut self.closing);
    }
}

fn end_comment(in_comment: bool, next: &mut Text) {
    if in_comment && !next.trim_start_matches([' ', '\t', '\r']).starts_with('\n') {
        *next = format!("\n{next}").into();
    }
}
