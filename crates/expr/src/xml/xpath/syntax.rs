//! XPath's grammar. Whether `div` or `*` is an operator depends on where it stands, so there is no separate lexer.

use super::tree::XML_NAMESPACE;
use crate::error::{Result, fail, quoted};

const MAX_NESTING: usize = 16;

/// From the loosest binding to the tightest. Where one spelling starts another, the longer comes first.
const OPERATORS: [&[(&str, Operator)]; 6] = {
    use Operator::*;
    [
        &[("or", Or)],
        &[("and", And)],
        &[("=", Equal), ("!=", NotEqual)],
        &[("<=", LessOrEqual), ("<", Less), (">=", GreaterOrEqual), (">", Greater)],
        &[("+", Add), ("-", Subtract)],
        &[("*", Multiply), ("div", Divide), ("mod", Remainder)],
    ]
};

#[derive(Debug)]
pub(super) enum Expr<'a> {
    Literal(&'a str),
    Number(f64),
    Call(&'a str, Vec<Expr<'a>>),
    /// Operators of one precedence, applied from the left.
    Chain(Box<Expr<'a>>, Vec<(Operator, Expr<'a>)>),
    Root,
    Context,
    Filter(Box<Expr<'a>>, Vec<Expr<'a>>),
    Path(Box<Expr<'a>>, Vec<Step<'a>>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Union,
}

#[derive(Debug)]
pub(super) struct Step<'a> {
    pub axis: Axis,
    pub test: Test<'a>,
    pub predicates: Vec<Expr<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Axis {
    Ancestor,
    AncestorOrSelf,
    Attribute,
    Child,
    Descendant,
    DescendantOrSelf,
    Following,
    FollowingSibling,
    Namespace,
    Parent,
    Preceding,
    PrecedingSibling,
    Itself,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Test<'a> {
    Node,
    Text,
    Comment,
    Instruction(Option<&'a str>),
    AnyName,
    Name { namespace: &'a str, local_name: &'a str },
}

pub(super) fn parse(path: &str) -> Result<Expr<'_>> {
    let mut parser = Parser { rest: path.trim_start(), nesting: 0 };
    let expression = parser.expression()?;
    if parser.rest.is_empty() { Ok(expression) } else { parser.expected("an operator") }
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    /// Never starts with white space.
    rest: &'a str,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn expression(&mut self) -> Result<Expr<'a>> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            fail!("the path is nested more than {MAX_NESTING} deep");
        }
        let expression = self.level(0)?;
        self.nesting -= 1;
        Ok(expression)
    }

    fn level(&mut self, level: usize) -> Result<Expr<'a>> {
        match OPERATORS.get(level) {
            Some(operators) => self.chain(operators, &|parser| parser.level(level + 1)),
            None => self.signed(),
        }
    }

    fn chain(
        &mut self,
        operators: &[(&str, Operator)],
        operand: &dyn Fn(&mut Self) -> Result<Expr<'a>>,
    ) -> Result<Expr<'a>> {
        let first = operand(self)?;
        let mut rest = Vec::new();
        while let Some(&(_, operator)) = operators.iter().find(|(spelling, _)| self.take(spelling)) {
            rest.push((operator, operand(self)?));
        }
        Ok(if rest.is_empty() { first } else { Expr::Chain(Box::new(first), rest) })
    }

    fn signed(&mut self) -> Result<Expr<'a>> {
        let mut sign = None;
        while self.take("-") {
            sign = Some(-sign.unwrap_or(1.0));
        }
        let union = self.chain(&[("|", Operator::Union)], &Self::path)?;
        Ok(match sign {
            Some(sign) => Expr::Chain(Box::new(union), vec![(Operator::Multiply, Expr::Number(sign))]),
            None => union,
        })
    }

    fn path(&mut self) -> Result<Expr<'a>> {
        let mut steps = Vec::new();
        let start = if let Some(primary) = self.primary()? {
            let predicates = self.predicates()?;
            if predicates.is_empty() { primary } else { Expr::Filter(Box::new(primary), predicates) }
        } else if let Some(after) = self.rest.strip_prefix('/') {
            if !after.trim_start().starts_with(|next| is_name_start(next) || matches!(next, '/' | '.' | '@' | '*')) {
                self.take("/");
                return Ok(Expr::Root);
            }
            Expr::Root
        } else {
            steps.push(self.step()?);
            Expr::Context
        };
        while self.rest.starts_with('/') {
            if self.take("//") {
                steps.push(Step { axis: Axis::DescendantOrSelf, test: Test::Node, predicates: Vec::new() });
            } else {
                self.take("/");
            }
            steps.push(self.step()?);
        }
        Ok(if steps.is_empty() { start } else { Expr::Path(Box::new(start), steps) })
    }

    fn primary(&mut self) -> Result<Option<Expr<'a>>> {
        if self.take("(") {
            let inner = self.expression()?;
            return self.expect(")").map(|()| Some(inner));
        }
        if let Some(text) = self.literal() {
            return Ok(Some(Expr::Literal(text)));
        }
        let mut ahead = *self;
        if let Ok(number) = ahead.take_while(|next| next.is_ascii_digit() || next == '.').parse() {
            *self = ahead;
            return Ok(Some(Expr::Number(number)));
        }
        let mut ahead = *self;
        let Some(name) = ahead.name().filter(|name| node_test(name).is_none() && ahead.take("(")) else {
            return Ok(None);
        };
        *self = ahead;
        let mut arguments = Vec::new();
        while !self.take(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.expression()?);
        }
        Ok(Some(Expr::Call(name, arguments)))
    }

    fn step(&mut self) -> Result<Step<'a>> {
        let (axis, test) = if self.take("..") {
            (Axis::Parent, Test::Node)
        } else if self.take(".") {
            (Axis::Itself, Test::Node)
        } else {
            (self.axis()?, self.test()?)
        };
        Ok(Step { axis, test, predicates: self.predicates()? })
    }

    fn axis(&mut self) -> Result<Axis> {
        let mut ahead = *self;
        let Some(name) = ahead.name().filter(|_| ahead.take("::")) else {
            return Ok(if self.take("@") { Axis::Attribute } else { Axis::Child });
        };
        *self = ahead;
        Ok(match name {
            "ancestor" => Axis::Ancestor,
            "ancestor-or-self" => Axis::AncestorOrSelf,
            "attribute" => Axis::Attribute,
            "child" => Axis::Child,
            "descendant" => Axis::Descendant,
            "descendant-or-self" => Axis::DescendantOrSelf,
            "following" => Axis::Following,
            "following-sibling" => Axis::FollowingSibling,
            "namespace" => Axis::Namespace,
            "parent" => Axis::Parent,
            "preceding" => Axis::Preceding,
            "preceding-sibling" => Axis::PrecedingSibling,
            "self" => Axis::Itself,
            _ => fail!("{} is not an XPath axis", quoted(name)),
        })
    }

    fn test(&mut self) -> Result<Test<'a>> {
        if self.take("*") {
            return Ok(Test::AnyName);
        }
        let namespace = if self.take("xml:") { XML_NAMESPACE } else { "" };
        let Some(name) = self.name() else { return self.expected("a name") };
        if self.take(":") {
            fail!("a path can't use the prefix {}; write *[local-name()='…'] instead", quoted(name));
        }
        let test = match node_test(name).filter(|_| self.take("(")) {
            None => return Ok(Test::Name { namespace, local_name: name }),
            Some(Test::Instruction(_)) => Test::Instruction(self.literal()),
            Some(test) => test,
        };
        self.expect(")").map(|()| test)
    }

    fn predicates(&mut self) -> Result<Vec<Expr<'a>>> {
        let mut predicates = Vec::new();
        while self.take("[") {
            predicates.push(self.expression()?);
            self.expect("]")?;
        }
        Ok(predicates)
    }

    fn literal(&mut self) -> Option<&'a str> {
        let quote = self.rest.chars().next().filter(|next| matches!(next, '\'' | '"'))?;
        let (text, rest) = self.rest[1..].split_once(quote)?;
        self.rest = rest.trim_start();
        Some(text)
    }

    fn name(&mut self) -> Option<&'a str> {
        let is_part = |next: char| is_name_start(next) || matches!(next, '0'..='9' | '-' | '.');
        self.rest.starts_with(is_name_start).then(|| self.take_while(is_part))
    }

    fn take_while(&mut self, is_part: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|next| !is_part(next)).unwrap_or(self.rest.len()));
        self.rest = rest.trim_start();
        taken
    }

    fn take(&mut self, token: &str) -> bool {
        let splits_a_name = |rest: &&str| token.ends_with(is_name_start) && rest.starts_with(is_name_start);
        self.rest
            .strip_prefix(token)
            .filter(|rest| !splits_a_name(rest))
            .map(|rest| self.rest = rest.trim_start())
            .is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.take(token) { Ok(()) } else { self.expected(&format!("'{token}'")) }
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        let place = if self.rest.is_empty() { "its end".to_owned() } else { quoted(self.rest) };
        fail!("the path is not valid: {what} is expected at {place}")
    }
}

fn is_name_start(character: char) -> bool {
    character.is_ascii_alphabetic() || character == '_' || !character.is_ascii() && !character.is_whitespace()
}

fn node_test(name: &str) -> Option<Test<'static>> {
    match name {
        "node" => Some(Test::Node),
        "text" => Some(Test::Text),
        "comment" => Some(Test::Comment),
        "processing-instruction" => Some(Test::Instruction(None)),
        _ => None,
    }
}
