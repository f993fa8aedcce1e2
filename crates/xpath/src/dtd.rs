//! What XPath needs from the declarations inside a document's own DOCTYPE. One that is elsewhere is never read.

use foldhash::HashMap;

#[derive(Default)]
pub struct Dtd<'a> {
    /// By the name of their element. Names are as they are written, prefix included.
    pub attributes: HashMap<&'a str, Vec<Attribute<'a>>>,
    /// The names and the URIs of the entities that are not XML.
    pub unparsed_entities: Vec<(String, String)>,
}

pub struct Attribute<'a> {
    pub name: &'a str,
    pub is_id: bool,
    pub default: Option<&'a str>,
}

impl<'a> Dtd<'a> {
    /// The XML parser has checked the text.
    pub fn read(doctype: &'a str) -> Self {
        let mut dtd = Self::default();
        for declaration in words(doctype).split(|word| *word == ">") {
            let start = declaration.iter().rposition(|word| word.starts_with("<!")).unwrap_or(0);
            match declaration[start..] {
                ["<!ENTITY", name, .., uri, "NDATA", _] => {
                    dtd.unparsed_entities.push((name.into(), unquoted(uri).into()))
                }
                ["<!ATTLIST", element, ref rest @ ..] => {
                    let words =
                        Vec::from_iter(rest.iter().copied().filter(|word| !matches!(*word, "#FIXED" | "NOTATION")));
                    dtd.attributes.entry(element).or_default().extend(words.chunks_exact(3).map(|it| Attribute {
                        name: it[0],
                        is_id: it[1] == "ID",
                        default: (!it[2].starts_with('#')).then(|| unquoted(it[2])),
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
