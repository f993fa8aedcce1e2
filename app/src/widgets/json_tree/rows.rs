//! The visible rows of a JSON tree. Only what is unfolded is parsed, and numbers keep their spelling.

use std::collections::BTreeSet;
use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::file::File;
use super::text::{shortened, shown};

const OPEN_LEVELS: usize = 3;
const OPEN_MEMBERS: usize = 30;

/// A value's position among its siblings, at each level.
pub type Path = Vec<usize>;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Row {
    pub path: Path,
    /// Empty for a document that is one plain value.
    pub key: String,
    pub content: Content,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Content {
    /// A number, `true`, `false`, `null`, `{}` or `[]`, as written.
    Literal(String),
    Text(String),
    /// A content envelope, or a text body with a content type. It has no text if it is binary.
    File {
        file: File,
        text: Option<String>,
    },
    Branch {
        is_array: bool,
        members: usize,
        is_open: bool,
    },
}

/// The first `limit` rows. `toggled` are the branches that the user has folded or unfolded. A search keeps the
/// rows that match, with what is above and below them.
pub fn rows(json: &str, toggled: &BTreeSet<Path>, search: &str, limit: usize) -> Vec<Row> {
    let needle = search.to_lowercase();
    let json = json.trim();
    let mut pending = match parse(json) {
        Node::Branch(members) => kept(members, &[], &needle),
        _ if !contains(json, &needle) => Vec::new(),
        leaf => return vec![Row { path: Path::new(), key: String::new(), content: leaf.content(json, None, &needle) }],
    };
    let mut rows = Vec::new();
    while let Some(Pending { path, key, json, headers, needle }) = pending.pop().filter(|_| rows.len() < limit) {
        let content = match parse(json) {
            Node::Branch(members) => {
                let is_small = path.len() < OPEN_LEVELS && members.len() <= OPEN_MEMBERS && key != "headers";
                let is_open = (is_small || !needle.is_empty()) != toggled.contains(&path);
                let content = Content::Branch { is_array: json.starts_with('['), members: members.len(), is_open };
                if is_open {
                    pending.extend(kept(members, &path, needle));
                }
                content
            }
            leaf => leaf.content(json, headers, needle),
        };
        rows.push(Row { path, key, content });
    }
    rows
}

struct Pending<'a> {
    path: Path,
    key: String,
    json: &'a str,
    /// Of a message's `body`: the `headers` beside it.
    headers: Option<&'a RawValue>,
    /// Empty below a key that matched.
    needle: &'a str,
}

/// The members that match, last first.
fn kept<'a>(members: Vec<(String, &'a RawValue)>, parent: &[usize], needle: &'a str) -> Vec<Pending<'a>> {
    let headers = member(&members, "headers");
    // A form's envelope also has its content taken apart, which is where to search.
    let is_form = member(&members, "$formdata").or_else(|| member(&members, "$multipart")).is_some();
    let keep = |(index, (key, value)): (usize, (String, &'a RawValue))| {
        let needle = if key.to_lowercase().contains(needle) { "" } else { needle };
        let matches = needle.is_empty() || (!(is_form && key == "$content") && contains(value.get(), needle));
        let headers = headers.filter(|_| key == "body");
        matches.then(|| Pending { path: [parent, &[index]].concat(), key, json: value.get(), headers, needle })
    };
    members.into_iter().enumerate().rev().filter_map(keep).collect()
}

/// Looks in an envelope's text, not in its base64. A value without envelopes is searched unparsed.
fn contains(json: &str, needle: &str) -> bool {
    let has = |text: &str| text.to_lowercase().contains(needle);
    match json.contains("\"$content\"").then(|| parse(json)) {
        Some(Node::Branch(members)) => !kept(members, &[], needle).is_empty(),
        Some(Node::Envelope(file)) => has(&file.content_type) || file.text().as_deref().is_some_and(has),
        _ => json.to_lowercase().contains(&needle.replace('\\', "\\\\").replace('"', "\\\"")),
    }
}

enum Node<'a> {
    Plain,
    Envelope(File),
    Branch(Vec<(String, &'a RawValue)>),
}

impl Node<'_> {
    /// Of a node that isn't a branch.
    fn content(self, json: &str, headers: Option<&RawValue>, needle: &str) -> Content {
        let Members(headers) = headers.and_then(|it| serde_json::from_str(it.get()).ok()).unwrap_or_default();
        let (text, file) = match (self, serde_json::from_str::<String>(json), text_of(&headers, "Content-Type")) {
            (Self::Envelope(file), ..) => (file.text(), file),
            (_, Ok(text), Some(content_type)) if !text.is_empty() => {
                let file = File::of_text(content_type, &text);
                (Some(text), file)
            }
            (_, Ok(text), _) => return Content::Text(shown(&text, needle)),
            (_, Err(_), _) => return Content::Literal(shortened(json)),
        };
        let file = File { disposition: text_of(&headers, "Content-Disposition"), ..file };
        Content::File { file, text: text.map(|text| shown(&text, needle)) }
    }
}

fn parse(json: &str) -> Node<'_> {
    let members = match json.as_bytes().first() {
        Some(b'{') => serde_json::from_str(json).map(|Members(members)| members).unwrap_or_default(),
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
            items.into_iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
        }
        _ => Vec::new(),
    };
    if members.is_empty() {
        return Node::Plain;
    }
    envelope(&members).map_or(Node::Branch(members), Node::Envelope)
}

fn envelope(members: &[(String, &RawValue)]) -> Option<File> {
    let content_type = text_of(members, "$content-type").filter(|_| members.len() == 2)?;
    let bytes = BASE64_STANDARD.decode(text_of(members, "$content")?).ok()?;
    Some(File { content_type, bytes, disposition: None })
}

fn member<'a>(members: &[(String, &'a RawValue)], name: &str) -> Option<&'a RawValue> {
    members.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| *value)
}

fn text_of(members: &[(String, &RawValue)], name: &str) -> Option<String> {
    serde_json::from_str(member(members, name)?.get()).ok()
}

/// An object's members in their order, with the values unparsed.
#[derive(Default)]
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
