//! The pieces of markup that every writer of XML spells alike.

use std::fmt::Write;

/// XML that is being written. An element that is given no content is written as `<a />`.
#[derive(Default)]
pub struct Markup {
    pub xml: String,
    /// Whether the last start tag still lacks its `>`.
    is_in_tag: bool,
}

impl Markup {
    pub fn start(&mut self, name: &str) {
        self.content().extend(["<", name]);
        self.is_in_tag = true;
    }

    /// Ends the start tag, and gives the text that the element's content is added to.
    pub fn content(&mut self) -> &mut String {
        self.xml.extend(std::mem::take(&mut self.is_in_tag).then_some('>'));
        &mut self.xml
    }

    pub fn end(&mut self, name: &str) {
        if std::mem::take(&mut self.is_in_tag) { self.xml.push_str(" />") } else { self.xml.extend(["</", name, ">"]) }
    }
}

pub fn is_xml_character(character: char) -> bool {
    matches!(character, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..)
}

/// The reference that stands for a character in an element's text, if it needs one.
pub fn text_reference(character: char) -> Option<&'static str> {
    match character {
        '&' => Some("&amp;"),
        '<' => Some("&lt;"),
        '>' => Some("&gt;"),
        _ => None,
    }
}

/// The reference that stands for a character in an attribute's value, where a parser would make a space of a line end.
pub fn attribute_reference(character: char) -> Option<&'static str> {
    match character {
        '"' => Some("&quot;"),
        '\t' => Some("&#x9;"),
        '\n' => Some("&#xA;"),
        '\r' => Some("&#xD;"),
        _ => text_reference(character),
    }
}

pub fn escape_text(text: &str) -> String {
    let mut xml = String::with_capacity(text.len());
    push_text(&mut xml, text);
    xml
}

pub fn push_text(xml: &mut String, text: &str) {
    push_escaped(xml, text, text_reference);
}

/// Writes text as .NET's `HtmlEncode` does, which also gives Latin-1 and emoji as numbers.
pub fn push_html(html: &mut String, text: &str) {
    for character in text.chars() {
        match character {
            _ if let Some(reference) = text_reference(character) => html.push_str(reference),
            '"' => html.push_str("&quot;"),
            '\'' | '\u{a0}'..='\u{ff}' | '\u{10000}'.. => _ = write!(html, "&#{};", u32::from(character)),
            _ => html.push(character),
        }
    }
}

/// Writes an attribute, with the space before it.
pub fn push_attribute(xml: &mut String, name: &str, value: &str) {
    xml.extend([" ", name, "=\""]);
    push_escaped(xml, value, attribute_reference);
    xml.push('"');
}

/// Writes a CDATA section, or several if the text has the mark that ends one.
pub fn push_cdata(xml: &mut String, text: &str) {
    xml.extend(["<![CDATA[", &text.replace("]]>", "]]]]><![CDATA[>"), "]]>"]);
}

/// Writes a `<!DOCTYPE>`. An empty `subset` is left out.
pub fn push_doctype(xml: &mut String, name: &str, public: Option<&str>, system: Option<&str>, subset: &str) {
    xml.extend(["<!DOCTYPE ", name]);
    xml.extend(public.map(|_| " PUBLIC").or(system.map(|_| " SYSTEM")));
    for id in [public, system].into_iter().flatten() {
        let quote = if id.contains('"') { "'" } else { "\"" };
        xml.extend([" ", quote, id, quote]);
    }
    if !subset.is_empty() {
        xml.extend(["[", subset, "]"]);
    }
    xml.push('>');
}

fn push_escaped(xml: &mut String, text: &str, reference: impl Fn(char) -> Option<&'static str>) {
    let mut plain_from = 0;
    // Only ASCII needs a reference, and no byte of another character is ASCII.
    for (offset, byte) in text.bytes().enumerate() {
        if let Some(reference) = reference(byte.into()) {
            xml.extend([&text[plain_from..offset], reference]);
            plain_from = offset + 1;
        }
    }
    xml.push_str(&text[plain_from..]);
}
