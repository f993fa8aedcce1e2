//! Writes XML as .NET's `XmlWriter` does: an element's namespace is made the default wherever it changes.

use encoding_rs::{Encoding, UTF_8};

use super::{Name, XML, XSI};
use crate::error::{Result, check_size, fail, quoted};
use crate::text::{line_break, width};

#[derive(Debug, Clone)]
pub struct WriterSettings {
    pub omits_declaration: bool,
    pub encoding: &'static Encoding,
    /// What each level is indented by. Without it, the document is one line.
    pub indent: Option<String>,
    /// When indenting, whether each attribute has a line.
    pub attributes_on_lines: bool,
    pub new_line: String,
    pub line_ends: LineEnds,
}

/// What becomes of a line end in an element's text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineEnds {
    /// It is written as `new_line`.
    Replace,
    /// A CR is written as a character reference, so that it reads back.
    Entitize,
    Keep,
}

impl Default for WriterSettings {
    fn default() -> Self {
        Self {
            omits_declaration: false,
            encoding: UTF_8,
            indent: None,
            attributes_on_lines: false,
            new_line: "\r\n".to_owned(),
            line_ends: LineEnds::Entitize,
        }
    }
}

pub(crate) struct Writer<'s> {
    settings: &'s WriterSettings,
    xml: String,
    open: Vec<Open>,
    /// Whether the last start tag still lacks its `>`.
    is_in_tag: bool,
    /// The namespaces that the last start tag has given a prefix.
    prefixed: Vec<String>,
}

struct Open {
    name: Name,
    has_children: bool,
    has_text: bool,
}

pub(crate) fn is_xml_character(character: char) -> bool {
    matches!(character, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..)
}

impl<'s> Writer<'s> {
    pub fn new(settings: &'s WriterSettings) -> Self {
        let mut xml = String::new();
        if !settings.omits_declaration {
            let encoding = settings.encoding.name().to_ascii_lowercase();
            xml = format!(r#"<?xml version="1.0" encoding="{}"?>"#, encoding.replace("16le", "16"));
        }
        Self { settings, xml, open: Vec::new(), is_in_tag: false, prefixed: Vec::new() }
    }

    pub fn start(&mut self, name: &Name) -> Result<()> {
        self.close_tag();
        if !self.xml.is_empty() && !self.open.last().is_some_and(|parent| parent.has_text) {
            self.start_line();
        }
        self.xml.push('<');
        self.name(name)?;
        let inherited = self.open.last_mut().map_or("", |parent| {
            parent.has_children = true;
            &parent.name.namespace
        });
        let is_inherited = inherited == name.namespace;
        self.open.push(Open { name: name.clone(), has_children: false, has_text: false });
        self.is_in_tag = true;
        self.prefixed.clear();
        if !is_inherited {
            self.xml.push_str(" xmlns");
            self.attribute_value(&name.namespace)?;
        }
        Ok(())
    }

    /// The prefix, with its colon, that stands for a namespace in the last start tag.
    pub fn prefix(&mut self, namespace: &str) -> Result<String> {
        let known = self.prefixed.iter().position(|known| known == namespace);
        let prefix = match namespace {
            "" => return Ok(String::new()),
            XML => return Ok("xml:".to_owned()),
            XSI => "xsi".to_owned(),
            _ => format!("ns{}", known.unwrap_or(self.prefixed.len())),
        };
        if known.is_none() {
            self.prefixed.push(namespace.to_owned());
            self.xml.extend([" xmlns:", &prefix]);
            self.attribute_value(namespace)?;
        }
        Ok(prefix + ":")
    }

    pub fn attribute(&mut self, name: &Name, value: &str) -> Result<()> {
        let prefix = self.prefix(&name.namespace)?;
        if self.settings.attributes_on_lines && self.settings.indent.is_some() {
            self.start_line();
        } else {
            self.xml.push(' ');
        }
        self.xml.push_str(&prefix);
        self.name(name)?;
        self.attribute_value(value)
    }

    pub fn text(&mut self, text: &str) -> Result<()> {
        let Some(element) = self.open.last_mut().filter(|_| !text.is_empty()) else { return Ok(()) };
        element.has_text = true;
        self.close_tag();
        for (offset, character) in text.char_indices() {
            match (character, self.settings.line_ends) {
                ('\r', LineEnds::Replace) if line_break(&text[offset..]) == "\r\n" => {}
                ('\r' | '\n', LineEnds::Replace) => {
                    self.xml.push_str(&self.settings.new_line);
                    check_size(self.xml.len())?;
                }
                ('\r', LineEnds::Entitize) => self.reference(character),
                _ => self.character(character)?,
            }
        }
        Ok(())
    }

    pub fn end(&mut self) -> Result<()> {
        let Some(element) = self.open.pop() else { return Ok(()) };
        if std::mem::take(&mut self.is_in_tag) {
            self.xml.push_str(" />");
        } else {
            if element.has_children && !element.has_text {
                self.start_line();
            }
            self.xml.extend(["</", &element.name.local, ">"]);
        }
        check_size(self.xml.len())
    }

    pub fn finish(self) -> String {
        self.xml
    }

    fn name(&mut self, name: &Name) -> Result<()> {
        let is_allowed = |character: char| {
            let is_name = character.is_alphanumeric() || matches!(character, '_' | '-' | '.' | '·');
            is_name && width(character, self.settings.encoding).is_some()
        };
        let starts_well = name.local.starts_with(|first: char| first.is_alphabetic() || first == '_');
        if !starts_well || !name.local.chars().all(is_allowed) {
            fail!("{} can't be written as an XML name", quoted(&name.local));
        }
        self.xml.push_str(&name.local);
        Ok(())
    }

    fn attribute_value(&mut self, value: &str) -> Result<()> {
        self.xml.push_str("=\"");
        for character in value.chars() {
            match character {
                '"' => self.xml.push_str("&quot;"),
                '\t' | '\n' | '\r' => self.reference(character),
                _ => self.character(character)?,
            }
        }
        self.xml.push('"');
        Ok(())
    }

    fn character(&mut self, character: char) -> Result<()> {
        match character {
            '&' => self.xml.push_str("&amp;"),
            '<' => self.xml.push_str("&lt;"),
            '>' => self.xml.push_str("&gt;"),
            _ if !is_xml_character(character) => fail!("XML can't hold the character U+{:04X}", character as u32),
            _ if character.is_ascii() || width(character, self.settings.encoding).is_some() => self.xml.push(character),
            _ => self.reference(character),
        }
        Ok(())
    }

    fn reference(&mut self, character: char) {
        self.xml.push_str(&format!("&#x{:X};", character as u32));
    }

    fn close_tag(&mut self) {
        if std::mem::take(&mut self.is_in_tag) {
            self.xml.push('>');
        }
    }

    fn start_line(&mut self) {
        if let Some(indent) = &self.settings.indent {
            self.xml.push_str(&self.settings.new_line);
            self.xml.extend(std::iter::repeat_n(indent.as_str(), self.open.len()));
        }
    }
}
