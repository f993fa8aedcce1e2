//! From text to [`Element`]s. The parser has no way to fetch a DTD or an entity.

use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;

use uppsala::{PullEvent, PullParser, QName, XmlError};

use super::{Element, MAX_DEPTH, Name, Scope};
use crate::Error;
use crate::error::{Result, fail};

const MAX_PARSER_MESSAGE: usize = 200;

#[derive(Debug, Clone, Copy)]
pub struct ReaderSettings {
    pub dtd: Dtd,
    /// Whether CRLF and CR in text read as LF, which is XML's rule.
    pub normalizes: bool,
}

/// What is done with a `<!DOCTYPE>`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dtd {
    Prohibit,
    /// It may be there, but may not declare entities.
    Ignore,
    /// Entities whose text is in the document are expanded, up to a megabyte in all.
    Parse,
}

impl Default for ReaderSettings {
    fn default() -> Self {
        Self { dtd: Dtd::Ignore, normalizes: true }
    }
}

pub(crate) fn parse(text: &str, settings: ReaderSettings) -> Result<Element> {
    let trimmed = text.trim_start_matches('\u{feff}').trim_ascii_start();
    let source = if trimmed.starts_with("<?xml") { trimmed } else { text };
    let parser = PullParser::new(source)
        .with_max_depth(MAX_DEPTH as u32)
        .with_forbid_dtd(settings.dtd == Dtd::Prohibit)
        .with_forbid_entities(settings.dtd != Dtd::Parse);
    let mut names = Names::default();
    let mut open: Vec<Element> = Vec::new();
    let (mut root, mut count) = (None, 0);
    for event in parser {
        crate::stop::check()?;
        match (event.map_err(malformed)?, open.last_mut()) {
            (PullEvent::StartElement { name, attributes, namespace_declarations, byte_start, .. }, parent) => {
                let outer = parent.map(|parent| parent.scope.clone());
                let prefixes: Vec<_> =
                    namespace_declarations.into_iter().map(|(prefix, uri)| (prefix.into(), uri.into())).collect();
                open.push(Element {
                    name: names.share(name),
                    attributes: attributes
                        .into_iter()
                        .map(|each| (names.share(each.name), each.value.into()))
                        .collect(),
                    children: Vec::new(),
                    text: String::new(),
                    offset: byte_start + text.len() - source.len(),
                    index: count,
                    scope: match outer {
                        Some(outer) if prefixes.is_empty() => outer,
                        outer => Rc::new(Scope { prefixes, outer }),
                    },
                });
                count += 1;
            }
            (PullEvent::EndElement { .. }, _) => match (open.pop(), open.last_mut()) {
                (Some(mut ended), Some(parent)) => {
                    ended.children.shrink_to_fit();
                    parent.children.push(ended);
                }
                (ended, _) => root = ended,
            },
            (
                PullEvent::Text { content, byte_start, byte_end } | PullEvent::CData { content, byte_start, byte_end },
                Some(element),
            ) => {
                let raw = source.get(byte_start..byte_end).filter(|raw| !settings.normalizes && raw.contains('\r'));
                element.text.push_str(&raw.and_then(with_line_ends_kept).map_or(content, Cow::Owned));
            }
            _ => {}
        }
    }
    let Some(root) = root else { fail!("it is not well-formed XML: there is no root element") };
    Ok(root)
}

/// The parser always normalizes, but leaves a character reference alone.
fn with_line_ends_kept(raw: &str) -> Option<String> {
    if let Some(data) = raw.strip_prefix("<![CDATA[") {
        return data.strip_suffix("]]>").map(str::to_owned);
    }
    Some(parse(&format!("<text>{}</text>", raw.replace('\r', "&#xD;")), ReaderSettings::default()).ok()?.text)
}

fn malformed(error: XmlError) -> Error {
    let (line, column, message) = match error {
        XmlError::Parse(error) => (error.line, error.column, error.message),
        XmlError::WellFormedness(error) => (error.line, error.column, error.message),
        XmlError::Namespace(error) => (error.line, error.column, error.message),
        other => return Error(format!("it can't be read as XML: {other}")),
    };
    let message: String = message.chars().take(MAX_PARSER_MESSAGE).collect();
    Error(format!("at line {line}, column {column}, it can't be read as XML: {message}"))
}

/// A document repeats few names many times.
#[derive(Default)]
struct Names<'a>(HashMap<Spelling<'a>, Rc<Name>>);

type Spelling<'a> = (Option<Cow<'a, str>>, Cow<'a, str>);

impl<'a> Names<'a> {
    fn share(&mut self, name: QName<'a>) -> Rc<Name> {
        let entry = self.0.entry((name.namespace_uri, name.local_name));
        entry
            .or_insert_with_key(|(namespace, local)| Name::new(namespace.as_deref().unwrap_or(""), local).into())
            .clone()
    }
}
