//! How much of a text is shown.

use super::xml;

const SHOWN_CHARACTERS: usize = 20_000;
/// How many lines are shown on each side of one that matches, and how many characters of a line before its match.
const CONTEXT_LINES: usize = 2;
const CONTEXT_CHARACTERS: usize = 200;

/// A text, indented if it is XML. With a `needle`, which is in lower case, only the lines around its matches.
pub fn shown(text: &str, needle: &str) -> String {
    let indented = xml::indented(text);
    let text = indented.as_deref().unwrap_or(text);
    shortened(excerpts(text, needle).as_deref().unwrap_or(text))
}

pub fn shortened(text: &str) -> String {
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}… (search or download it to see the rest)", &text[..end]),
        None => text.to_owned(),
    }
}

fn excerpts(text: &str, needle: &str) -> Option<String> {
    if needle.is_empty() {
        return None;
    }
    let lines: Vec<_> = text.lines().map(|line| (line, column_of(needle, line))).collect();
    let mut shown: Vec<String> = Vec::new();
    for (number, (line, column)) in lines.iter().enumerate() {
        let near = &lines[number.saturating_sub(CONTEXT_LINES)..lines.len().min(number + CONTEXT_LINES + 1)];
        if near.iter().any(|(_, column)| column.is_some()) {
            shown.push(around(line, column.unwrap_or(0), needle.len()));
        } else if shown.last().is_none_or(|last| last != "…") {
            shown.push("…".into());
        }
    }
    lines.iter().any(|(_, column)| column.is_some()).then(|| shown.join("\n"))
}

/// In characters.
fn column_of(needle: &str, line: &str) -> Option<usize> {
    let line = line.to_lowercase();
    Some(line[..line.find(needle)?].chars().count())
}

fn around(line: &str, column: usize, length: usize) -> String {
    let skipped = column.saturating_sub(CONTEXT_CHARACTERS);
    let mut rest = line.chars().skip(skipped);
    let part: String = rest.by_ref().take(length + 2 * CONTEXT_CHARACTERS).collect();
    let cut = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{part}{}", cut(skipped > 0), cut(rest.next().is_some()))
}
