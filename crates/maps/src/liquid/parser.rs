//! From tokens to a tree of tags.

use super::Value;
use super::condition::Condition;
use super::expression::{Operand, Pipeline, split, words};
use super::loops::Loop;
use super::tokens::{Token, Tokens};
use crate::{Error, Result, fail};

/// DotLiquid's limit.
const MAX_NESTING: usize = 80;

/// Each with its line.
pub type Body = Vec<(u32, Node)>;

#[derive(Debug)]
pub enum Node {
    Text(String),
    Output(Pipeline),
    Assign(String, Pipeline),
    Capture(String, Body),
    /// `if` and `unless`: the first branch whose condition comes out as given, or that has none.
    Choose(Vec<Branch>),
    /// Every `when` that matches, and then what `else` has if none did.
    Case(Operand, Vec<(Vec<Operand>, Body)>, Body),
    Loop(Box<Loop>),
    Break,
    Continue,
    /// The name of its group, and its values.
    Cycle(Operand, Vec<Operand>),
    IfChanged(Body),
    /// `increment` and `decrement`, with the step.
    Count(String, i64),
}

#[derive(Debug)]
pub struct Branch {
    pub line: u32,
    pub condition: Option<(Condition, bool)>,
    pub body: Body,
}

/// A stretch of a block, and the tag that began it.
struct Section<'a> {
    line: u32,
    tag: &'a str,
    markup: &'a str,
    body: Body,
}

struct Parser<'a> {
    name: &'a str,
    tokens: Tokens<'a>,
    depth: usize,
}

pub fn parse(name: &str, text: &str) -> Result<Body> {
    Parser { name, tokens: Tokens::new(text), depth: 0 }.body(&[]).map(|(body, _)| body)
}

impl<'a> Parser<'a> {
    /// Up to one of the tags in `ends`, which it gives with its markup, or to the end of the text.
    fn body(&mut self, ends: &[&str]) -> Result<(Body, Option<(&'a str, &'a str)>)> {
        let mut body = Body::new();
        while let Some(token) = self.tokens.take().map_err(|error| error.at(self.name, self.tokens.line))? {
            let line = self.tokens.line;
            let node = match token {
                Token::Text(text) => Node::Text(text.to_owned()),
                Token::Output(markup) => Node::Output(Pipeline::parse(markup)),
                Token::Tag(tag, markup) if ends.contains(&tag) => return Ok((body, Some((tag, markup)))),
                Token::Tag(tag, markup) => self.tag(tag, markup).map_err(|error| error.at(self.name, line))?,
            };
            body.push((line, node));
        }
        Ok((body, None))
    }

    /// A block that has just been opened, as the sections that `dividers` split it into.
    fn block(&mut self, tag: &'a str, markup: &'a str, dividers: &[&str]) -> Result<Vec<Section<'a>>> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            fail!("tags are nested more than {MAX_NESTING} deep");
        }
        let (end, mut sections, mut start) = (format!("end{tag}"), Vec::new(), (tag, markup));
        while start.0 != end {
            let line = self.tokens.line;
            let (body, Some(next)) = self.body(&[dividers, &[end.as_str()]].concat())? else {
                fail!("'{tag}' has no '{end}'");
            };
            sections.push(Section { line, tag: start.0, markup: start.1, body });
            start = next;
        }
        self.depth -= 1;
        Ok(sections)
    }

    fn plain_block(&mut self, tag: &'a str) -> Result<Body> {
        Ok(self.block(tag, "", &[])?.remove(0).body)
    }

    fn tag(&mut self, tag: &'a str, markup: &'a str) -> Result<Node> {
        let word = || words(markup).next().ok_or_else(|| Error::new(format!("'{tag}' needs a name or a value")));
        let operands = |text| Vec::from_iter(words(text).filter(|word| *word != "or").map(Operand::parse));
        Ok(match tag {
            "assign" => match markup.split_once('=') {
                Some((name, value)) => Node::Assign(name.trim().to_owned(), Pipeline::parse(value)),
                None => fail!("'assign' is written as: assign name = value"),
            },
            "capture" => Node::Capture(word()?.trim_matches(['"', '\'']).to_owned(), self.plain_block(tag)?),
            "if" | "unless" => {
                let sections = self.block(tag, markup, &["elsif", "elseif", "else"])?;
                Node::Choose(sections.into_iter().map(|section| self.branch(section)).collect::<Result<_>>()?)
            }
            "case" => {
                let (mut whens, mut otherwise) = (Vec::new(), Body::new());
                for section in self.block(tag, markup, &["when", "else"])?.into_iter().skip(1) {
                    match section.tag {
                        "when" => whens.push((operands(section.markup), section.body)),
                        _ => otherwise.extend(section.body),
                    }
                }
                Node::Case(Operand::parse(word()?), whens, otherwise)
            }
            "for" | "tablerow" | "JSONArrayFor" => {
                let mut bodies = self.block(tag, markup, &["else"])?.into_iter().map(|section| section.body);
                let body = bodies.next().unwrap_or_default();
                Node::Loop(Box::new(Loop::new(tag, markup, body, bodies.flatten().collect())?))
            }
            "break" => Node::Break,
            "continue" => Node::Continue,
            "cycle" => match Vec::from_iter(split(markup, |character| character == ':'))[..] {
                [group, values] => Node::Cycle(Operand::parse(group), operands(values)),
                _ => {
                    Node::Cycle(Operand::Literal(Value::from(Vec::from_iter(words(markup)).concat())), operands(markup))
                }
            },
            "ifchanged" => Node::IfChanged(self.plain_block(tag)?),
            "increment" => Node::Count(word()?.to_owned(), 1),
            "decrement" => Node::Count(word()?.to_owned(), -1),
            "raw" | "literal" => Node::Text(self.tokens.verbatim(tag)?.to_owned()),
            "comment" => self.tokens.verbatim(tag).map(|_| Node::Text(String::new()))?,
            "include" | "extends" => fail!("'{tag}' can't be used: as in Azure, a template has no other files"),
            _ if tag.starts_with("end") || matches!(tag, "else" | "elsif" | "elseif" | "when") => {
                fail!("'{tag:.40}' doesn't belong to a tag that is open")
            }
            _ => fail!("'{tag:.40}' is not a tag"),
        })
    }

    fn branch(&self, Section { line, tag, markup, body }: Section) -> Result<Branch> {
        let condition = (tag != "else").then(|| Condition::parse(markup)).transpose();
        let condition = condition.map_err(|error| error.at(self.name, line))?;
        Ok(Branch { line, condition: condition.map(|condition| (condition, tag != "unless")), body })
    }
}
