use std::sync::Arc;

use jsonc_parser::common::{Range, Ranged};
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ScannerOptions, ast};
use serde_json::Value;

use super::{Container, Entry, Json, Key, Node, Text};
use crate::{Position, Problem};

/// How deep objects and arrays may nest. It leaves room under serde_json's 128 to carry a definition in a message.
pub const MAX_DEPTH: usize = 110;
const MAX_BYTES: usize = 16 << 20;

const JSON_WITH_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// The text of a file: UTF-8, or UTF-16 with a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<String, Problem> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, encoding, true) => {
            let message = format!("The file is not valid {} text. Save it as UTF-8.", encoding.name());
            Err(Problem::error("InvalidEncoding", "", message))
        }
    }
}

impl Json {
    /// Takes comments, trailing commas and a byte order mark.
    pub fn parse(file: &str) -> Result<Self, Problem> {
        if file.len() > MAX_BYTES {
            let message = format!("The file has {} bytes, and the limit is {MAX_BYTES}.", file.len());
            return Err(Problem::error("LimitExceeded", "", message));
        }
        let text = file.trim_start_matches('\u{feff}');
        let reader = Reader { text };
        let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &JSON_WITH_COMMENTS)
            .map_err(|error| reader.fault(error.range().start, &error.kind().to_string()))?;
        let root = parsed.value.ok_or_else(|| reader.fault(0, "There is no value in it"))?;
        let margins = [file[..file.len() - text.len() + root.start()].into(), text[root.end()..].into()];
        let has_margins = margins.iter().any(|margin: &Text| !margin.is_empty());
        Ok(Self { margins: has_margins.then(|| Arc::new(margins)), ..reader.value(&root, 1)? })
    }

    /// The text of each comment, without its marks.
    pub fn comments(&self) -> Vec<String> {
        let (text, mut comments) = (self.to_string(), Vec::new());
        let mut scanner = Scanner::new(text.trim_start_matches('\u{feff}'), &ScannerOptions::default());
        while let Ok(Some(token)) = scanner.scan() {
            if let Token::CommentLine(comment) | Token::CommentBlock(comment) = token {
                comments.push(comment.trim().to_owned());
            }
        }
        comments
    }
}

/// Pairs the parser's tree with the text between its nodes.
struct Reader<'a> {
    text: &'a str,
}

impl Reader<'_> {
    fn value(&self, node: &ast::Value, depth: usize) -> Result<Json, Problem> {
        let value = match node {
            ast::Value::Object(object) => {
                let members = object.properties.iter().map(|member| (Some(&member.name), &member.value));
                return self.container(object.range, true, members, depth);
            }
            ast::Value::Array(array) => {
                return self.container(array.range, false, array.elements.iter().map(|item| (None, item)), depth);
            }
            ast::Value::StringLit(string) => Value::from(&*string.value),
            ast::Value::BooleanLit(boolean) => Value::Bool(boolean.value),
            ast::Value::NullKeyword(_) => Value::Null,
            ast::Value::NumberLit(number) => {
                Value::Number(number.value.parse().map_err(|_| self.fault(node.start(), "Unreadable number"))?)
            }
        };
        Ok(Node::Scalar { value, text: self.slice(node.start(), node.end()) }.into())
    }

    fn container<'n>(
        &self,
        range: Range,
        is_object: bool,
        children: impl Iterator<Item = (Option<&'n ast::ObjectPropName<'n>>, &'n ast::Value<'n>)>,
        depth: usize,
    ) -> Result<Json, Problem> {
        if depth > MAX_DEPTH {
            return Err(self.fault(range.start, &format!("It is nested more than {MAX_DEPTH} deep")));
        }
        let start_of = |(name, value): &(Option<&ast::ObjectPropName>, &ast::Value)| {
            name.map_or(value.start(), |name| name.start())
        };
        let mut children = children.peekable();
        let mut entries = Vec::with_capacity(children.size_hint().0);
        let mut lead = &self.text[range.start + 1..children.peek().map_or(range.end - 1, start_of)];
        while let Some((name, value)) = children.next() {
            let gap = &self.text[value.end()..children.peek().map_or(range.end - 1, start_of)];
            let [comma, remark, next_lead] = split_gap(gap);
            let key = name.map(|name| Key {
                name: name.as_str().into(),
                text: self.slice(name.start(), name.end()),
                colon: self.slice(name.end(), value.start()),
            });
            let value = self.value(value, depth + 1)?;
            entries.push(Entry { lead: lead.into(), key, value, comma: comma.into(), remark: remark.into() });
            lead = next_lead;
        }
        Ok(Node::Container(Container { is_object, entries, closing: lead.into() }).into())
    }

    fn slice(&self, start: usize, end: usize) -> Text {
        self.text[start..end].into()
    }

    fn fault(&self, offset: usize, reason: &str) -> Problem {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let problem = Problem::error("InvalidJson", "", format!("This is not valid JSON. {reason}."));
        Problem { position: Some(Position::START.after(before)), ..problem }
    }
}

/// Cuts what follows a value into its comma, the comments on the same line, and what leads up to the next entry.
fn split_gap(gap: &str) -> [&str; 3] {
    let (mut comma_end, mut remark_end) = (0, 0);
    let mut scanner = Scanner::new(gap, &ScannerOptions::default());
    while let Ok(Some(token)) = scanner.scan() {
        if token == Token::Comma {
            (comma_end, remark_end) = (scanner.token_end(), scanner.token_end());
        } else if !gap[remark_end..scanner.token_start()].contains('\n') {
            remark_end = scanner.token_end();
        }
    }
    [&gap[..comma_end], &gap[comma_end..remark_end], &gap[remark_end..]]
}
