//! Writes XML as .NET's `XmlWriter` does: an element's namespace is made the default wherever it changes.

use encoding_rs::{Encoding, UTF_8};
use xpath::markup::{Markup, attribute_reference, is_xml_character, text_reference};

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
    out: Markup,
    open: Vec<Open>,
    /// The namespaces that the last start tag has given a prefix.
    prefixed: Vec<String>,
}

struct Open {
    name: Name,
    has_children: bool,
    has_text: bool,
}

impl<'s> Writer<'s> {
    pub fn new(settings: &'s WriterSettings) -> Self {
        let mut out = Markup::default();
        if !settings.omits_declaration {
            let encoding = settings.encoding.name().to_ascii_lowercase();
            out.xml = format!(r#"<?xml version="1.0" encoding="{}"?>"#, encoding.replace("16le", "16"));
        }
        Self { settings, out, open: Vec::new(), prefixed: Vec::new() }
    }

    pub fn start(&mut self, name: &Name) -> Result<()> {
        self.out.content();
        if !self.out.xml.is_empty() && !self.open.last().is_some_and(|parent| parent.has_text) {
            self.start_line();
        }
        self.out.start(self.checked(name)?);
        let inherited = self.open.last_mut().map_or("", |parent| {
            parent.has_children = true;
            &parent.name.namespace
        });
        let is_inherited = inherited == name.namespace;
        self.open.push(Open { name: name.clone(), has_children: false, has_text: false });
        self.prefixed.clear();
        if !is_inherited {
            self.out.xml.push_str(" xmlns");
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
            self.out.xml.extend([" xmlns:", &prefix]);
            self.attribute_value(namespace)?;
        }
        Ok(prefix + ":")
    }

    pub fn attribute(&mut self, name: &Name, value: &str) -> Result<()> {
        let prefix = self.prefix(&name.namespace)?;
        if self.settings.attributes_on_lines && self.settings.indent.is_some() {
            self.start_line();
        } else {
            self.out.xml.push(' ');
        }
        let local = self.checked(name)?;
        self.out.xml.extend([&prefix, local]);
        self.attribute_value(value)
    }

    pub fn text(&mut self, text: &str) -> Result<()> {
        let Some(element) = self.open.last_mut().filter(|_| !text.is_empty()) else { return Ok(()) };
        element.has_text = true;
        self.out.content();
        for (offset, character) in text.char_indices() {
            match (character, self.settings.line_ends) {
                ('\r', LineEnds::Replace) if line_break(&text[offset..]) == "\r\n" => {}
                ('\r' | '\n', LineEnds::Replace) => {
                    self.out.xml.push_str(&self.settings.new_line);
                    check_size(self.out.xml.len())?;
                }
                ('\r', LineEnds::Entitize) => self.reference(character),
                _ => self.character(character, text_reference(character))?,
            }
        }
        Ok(())
    }

    pub fn end(&mut self) -> Result<()> {
        let Some(element) = self.open.pop() else { return Ok(()) };
        if element.has_children && !element.has_text {
            self.start_line();
        }
        self.out.end(&element.name.local);
        check_size(self.out.xml.len())
    }

    pub fn finish(self) -> String {
        self.out.xml
    }

    /// The local name, if it can be written.
    fn checked<'n>(&self, name: &'n Name) -> Result<&'n str> {
        let is_allowed = |character: char| {
            let is_name = character.is_alphanumeric() || matches!(character, '_' | '-' | '.' | '·');
            is_name && width(character, self.settings.encoding).is_some()
        };
        let starts_well = name.local.starts_with(|first: char| first.is_alphabetic() || first == '_');
        if !starts_well || !name.local.chars().all(is_allowed) {
            fail!("{} can't be written as an XML name", quoted(&name.local));
        }
        Ok(&name.local)
    }

    fn attribute_value(&mut self, value: &str) -> Result<()> {
        self.out.xml.push_str("=\"");
        value.chars().try_for_each(|character| self.character(character, attribute_reference(character)))?;
        self.out.xml.push('"');
        Ok(())
    }

    fn character(&mut self, character: char, reference: Option<&str>) -> Result<()> {
        match reference {
            Some(reference) => self.out.xml.push_str(reference),
            _ if !is_xml_character(character) => fail!("XML can't hold the character U+{:04X}", character as u32),
            _ if character.is_ascii() || width(character, self.settings.encoding).is_some() => {
                self.out.xml.push(character)
            }
            _ => self.reference(character),
        }
        Ok(())
    }

    fn reference(&mut self, character: char) {
        self.out.xml.push_str(&format!("&#x{:X};", character as u32));
    }

    fn start_line(&mut self) {
        if let Some(indent) = &self.settings.indent {
            self.out.xml.push_str(&self.settings.new_line);
            self.out.xml.extend(std::iter::repeat_n(indent.as_str(), self.open.len()));
        }
    }
}
