//! The visible rows of a JSON tree. Only what is unfolded is parsed, and numbers keep their spelling.

use std::collections::BTreeSet;
use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

const OPEN_LEVELS: usize = 3;
const OPEN_MEMBERS: usize = 30;
const SHOWN_CHARACTERS: usize = 20_000;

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
    /// A content envelope, with its text unless it is binary.
    File {
        content_type: String,
        bytes: Vec<u8>,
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
    let needle = as_written_in_json(search);
    let mut pending = match parse(json.trim()) {
        Node::Leaf(content) => return vec![Row { path: Path::new(), key: String::new(), content }],
        Node::Branch(members) => kept(members, &[], &needle),
    };
    let mut rows = Vec::new();
    while let Some(Pending { path, key, json, needle }) = pending.pop().filter(|_| rows.len() < limit) {
        let content = match parse(json) {
            Node::Leaf(content) => content,
            Node::Branch(members) => {
                let is_small = path.len() < OPEN_LEVELS && members.len() <= OPEN_MEMBERS && key != "headers";
                let is_open = (is_small || !needle.is_empty()) != toggled.contains(&path);
                let content = Content::Branch { is_array: json.starts_with('['), members: members.len(), is_open };
                if is_open {
                    pending.extend(kept(members, &path, needle));
                }
                content
            }
        };
        rows.push(Row { path, key, content });
    }
    rows
}

struct Pending<'a> {
    path: Path,
    key: String,
    json: &'a str,
    /// Empty below a key that matched.
    needle: &'a str,
}

/// The members that match, last first.
fn kept<'a>(members: Vec<(String, &'a RawValue)>, parent: &[usize], needle: &'a str) -> Vec<Pending<'a>> {
    let keep = |(index, (key, value)): (usize, (String, &'a RawValue))| {
        let needle = if key.to_lowercase().contains(needle) { "" } else { needle };
        let matches = needle.is_empty() || value.get().to_lowercase().contains(needle);
        matches.then(|| Pending { path: [parent, &[index]].concat(), key, json: value.get(), needle })
    };
    members.into_iter().enumerate().rev().filter_map(keep).collect()
}

fn as_written_in_json(search: &str) -> String {
    search.to_lowercase().replace('\\', "\\\\").replace('"', "\\\"")
}

enum Node<'a> {
    Leaf(Content),
    Branch(Vec<(String, &'a RawValue)>),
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
        let text = serde_json::from_str::<String>(json).map(|text| Content::Text(shortened(&text)));
        return Node::Leaf(text.unwrap_or_else(|_| Content::Literal(shortened(json))));
    }
    file(&members).map_or(Node::Branch(members), Node::Leaf)
}

fn file(members: &[(String, &RawValue)]) -> Option<Content> {
    let text_of = |wanted: &str| {
        let (_, value) = members.iter().find(|(key, _)| key == wanted)?;
        serde_json::from_str::<String>(value.get()).ok()
    };
    let content_type = text_of("$content-type").filter(|_| members.len() == 2)?;
    let bytes = BASE64_STANDARD.decode(text_of("$content")?).ok()?;
    let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0')).map(shortened);
    Some(Content::File { content_type, bytes, text })
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}… (download it to see the rest)", &text[..end]),
        None => text.to_owned(),
    }
}

/// An object's members in their order, with the values unparsed.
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
