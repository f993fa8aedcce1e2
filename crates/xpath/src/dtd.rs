//! A document's own `<!DOCTYPE>`, and what XPath needs from the declarations inside it. A DTD that is elsewhere is never read.

use std::sync::Arc;

use foldhash::HashMap;

use crate::{QName, markup};

/// The parts of a `<!DOCTYPE>`. One that is absent is empty.
#[derive(Default)]
pub struct Doctype {
    pub name: String,
    pub public: String,
    pub system: String,
    pub internal_subset: String,
    /// By the name of their element. Names are as they are written, prefix included.
    pub(crate) attributes: HashMap<String, Vec<Attribute>>,
    /// The names and the URIs of the entities that are not XML.
    pub(crate) unparsed_entities: Vec<(String, String)>,
}

pub(crate) struct Attribute {
    pub name: Arc<QName>,
    pub is_id: bool,
    pub default: Option<String>,
}

impl Doctype {
    /// The parts that a workflow's data may give.
    pub fn new(name: String, public: String, system: String) -> Self {
        Self { name, public, system, ..Self::default() }
    }

    pub fn write(&self, xml: &mut String) {
        let public = Some(self.public.as_str()).filter(|id| !id.is_empty());
        let system = Some(self.system.as_str()).filter(|id| public.is_some() || !id.is_empty());
        markup::push_doctype(xml, &self.name, public, system, &self.internal_subset);
    }

    /// From a declaration that the parser has accepted.
    pub(crate) fn read(text: &str) -> Self {
        let words = words(text);
        let (name, public, system) = match words[..] {
            [_, name, "PUBLIC", public, system, ..] => (name, unquoted(public), unquoted(system)),
            [_, name, "SYSTEM", system, ..] => (name, "", unquoted(system)),
            [_, name, ..] => (name, "", ""),
            _ => Default::default(),
        };
        let mut dtd = Self::new(name.into(), public.into(), system.into());
        if let (Some(open), Some(end)) = (words.iter().find(|word| **word == "["), text.rfind(']')) {
            let start = open.as_ptr().addr() - text.as_ptr().addr() + 1;
            dtd.internal_subset = text.get(start..end).unwrap_or_default().into();
        }
        for declaration in words.split(|word| *word == ">") {
            let start = declaration.iter().rposition(|word| word.starts_with("<!")).unwrap_or(0);
            match declaration[start..] {
                ["<!ENTITY", name, .., uri, "NDATA", _] => {
                    dtd.unparsed_entities.push((name.into(), unquoted(uri).into()))
                }
                ["<!ATTLIST", element, ref rest @ ..] => {
                    let words =
                        Vec::from_iter(rest.iter().copied().filter(|word| !matches!(*word, "#FIXED" | "NOTATION")));
                    dtd.attributes.entry(element.into()).or_default().extend(words.chunks_exact(3).map(|it| {
                        Attribute {
                            name: QName::new("", it[0], ""),
                            is_id: it[1] == "ID",
                            default: (!it[2].starts_with('#')).then(|| unquoted(it[2]).into()),
                        }
                    }));
                }
                _ => {}
            }
        }
        dtd
    }
}

/// A comment, and what is in quotes or brackets, is one word.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let through = |end: &str| text[1..].find(end).map(|start| 1 + start + end.len());
        let length = match first {
            '"' | '\'' => through(&text[..1]),
            '(' => through(")"),
            '<' if text.starts_with("<!--") => through("-->"),
            '>' | '[' => Some(1),
            _ => text
                .find(|next: char| next.is_whitespace() || matches!(next, '>' | '['))
                .map(|end| end.max(first.len_utf8())),
        };
        let (word, rest) = text.split_at(length.unwrap_or(text.len()));
        words.push(word);
        text = rest.trim_start();
    }
    words
}

fn unquoted(word: &str) -> &str {
    word.get(1..word.len() - 1).unwrap_or_default()
}
