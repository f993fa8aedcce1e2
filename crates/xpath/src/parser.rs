//! XPath's grammar. Whether `div` or `*` is an operator depends on where it stands, so there is no separate lexer.

use crate::cursor::{Cursor, QUOTED, is_name_start};
use crate::syntax::{Operator, Step, Test};
use crate::{Axis, Expr, XML_NAMESPACE, fail, functions};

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

/// What the names in an expression stand for.
pub trait Names {
    type Error: From<crate::Error>;
    /// How deep brackets may go, which bounds the stack that parsing and evaluating take.
    const MAX_NESTING: usize;

    fn namespace(&self, prefix: &str) -> Result<String, Self::Error>;
    fn variable(&mut self, namespace: &str, local: &str) -> Result<usize, Self::Error>;
    /// A function that is not one of XPath's own. Its `name` is as it was written.
    fn function(&mut self, namespace: &str, name: &str, arguments: usize) -> Result<usize, Self::Error>;
}

pub fn parse<N: Names>(path: &str, names: &mut N) -> Result<Expr, N::Error> {
    let mut parser = Parser { text: Cursor(path.trim_start()), names, nesting: 0 };
    let expression = parser.expression()?;
    if parser.text.0.is_empty() { Ok(expression) } else { Err(parser.text.expected("an operator").into()) }
}

struct Parser<'a, N> {
    text: Cursor<'a>,
    names: &'a mut N,
    nesting: usize,
}

impl<N: Names> Parser<'_, N> {
    fn expression(&mut self) -> Result<Expr, N::Error> {
        self.nesting += 1;
        if self.nesting > N::MAX_NESTING {
            fail!("the path is nested more than {} deep", N::MAX_NESTING);
        }
        let expression = self.level(0)?;
        self.nesting -= 1;
        Ok(expression)
    }

    fn level(&mut self, level: usize) -> Result<Expr, N::Error> {
        match OPERATORS.get(level) {
            Some(operators) => self.chain(operators, &|parser| parser.level(level + 1)),
            None => self.signed(),
        }
    }

    fn chain(
        &mut self,
        operators: &[(&str, Operator)],
        operand: &dyn Fn(&mut Self) -> Result<Expr, N::Error>,
    ) -> Result<Expr, N::Error> {
        let first = operand(self)?;
        let mut rest = Vec::new();
        while let Some(&(_, operator)) = operators.iter().find(|(spelling, _)| self.text.take(spelling)) {
            rest.push((operator, operand(self)?));
        }
        Ok(if rest.is_empty() { first } else { Expr::Chain(Box::new(first), rest) })
    }

    fn signed(&mut self) -> Result<Expr, N::Error> {
        let mut sign = None;
        while self.text.take("-") {
            sign = Some(-sign.unwrap_or(1.0));
        }
        let union = self.chain(&[("|", Operator::Union)], &Self::path)?;
        Ok(match sign {
            Some(sign) => Expr::Chain(Box::new(union), vec![(Operator::Multiply, Expr::Number(sign))]),
            None => union,
        })
    }

    fn path(&mut self) -> Result<Expr, N::Error> {
        let mut steps = Vec::new();
        let start = if let Some(primary) = self.primary()? {
            let predicates = self.predicates()?;
            if predicates.is_empty() { primary } else { Expr::Filter(Box::new(primary), predicates) }
        } else if let Some(after) = self.text.0.strip_prefix('/') {
            if !after.trim_start().starts_with(|next| is_name_start(next) || matches!(next, '/' | '.' | '@' | '*')) {
                self.text.take("/");
                return Ok(Expr::Root);
            }
            Expr::Root
        } else {
            steps.push(self.step()?);
            Expr::Context
        };
        while self.text.0.starts_with('/') {
            if self.text.take("//") {
                steps.push(Step::new(Axis::DescendantOrSelf, Test::Node, Vec::new()));
            } else {
                self.text.take("/");
            }
            steps.push(self.step()?);
        }
        Ok(if steps.is_empty() { start } else { Expr::Path(Box::new(start), steps) })
    }

    fn primary(&mut self) -> Result<Option<Expr>, N::Error> {
        if self.text.take("(") {
            let inner = self.expression()?;
            return Ok(self.text.expect(")").map(|()| Some(inner))?);
        }
        if let Some(text) = self.text.literal() {
            return Ok(Some(Expr::Literal(text.into())));
        }
        let mut ahead = self.text;
        if let Ok(number) = ahead.take_while(|next| next.is_ascii_digit() || next == '.').parse() {
            self.text = ahead;
            return Ok(Some(Expr::Number(number)));
        }
        if self.text.take("$") {
            let name = self.text.qualified_name().ok_or_else(|| self.text.expected("a name"))?;
            let (namespace, local) = self.resolve(name)?;
            return Ok(Some(Expr::Variable(self.names.variable(&namespace, local)?)));
        }
        let mut ahead = self.text;
        let Some(name) = ahead.qualified_name().filter(|name| node_test(name).is_none() && ahead.take("(")) else {
            return Ok(None);
        };
        self.text = ahead;
        let mut arguments = Vec::new();
        while !self.text.take(")") {
            if !arguments.is_empty() {
                self.text.expect(",")?;
            }
            arguments.push(self.expression()?);
        }
        Ok(Some(match functions::core(name, arguments.len()) {
            Some(name) => Expr::Call(name, arguments),
            None => Expr::HostCall(self.names.function(&self.resolve(name)?.0, name, arguments.len())?, arguments),
        }))
    }

    /// The namespace and the local part.
    fn resolve<'n>(&self, name: &'n str) -> Result<(String, &'n str), N::Error> {
        Ok(match name.split_once(':') {
            None => (String::new(), name),
            Some(("xml", local)) => (XML_NAMESPACE.to_owned(), local),
            Some((prefix, local)) => (self.names.namespace(prefix)?, local),
        })
    }

    fn step(&mut self) -> Result<Step, N::Error> {
        let (axis, test) = if self.text.take("..") {
            (Axis::Parent, Test::Node)
        } else if self.text.take(".") {
            (Axis::Itself, Test::Node)
        } else {
            (self.axis()?, self.test()?)
        };
        Ok(Step::new(axis, test, self.predicates()?))
    }

    fn axis(&mut self) -> Result<Axis, N::Error> {
        let mut ahead = self.text;
        let Some(name) = ahead.name().filter(|_| ahead.take("::")) else {
            return Ok(if self.text.take("@") { Axis::Attribute } else { Axis::Child });
        };
        self.text = ahead;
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
            _ => fail!("'{name:.QUOTED$}' is not an XPath axis"),
        })
    }

    fn test(&mut self) -> Result<Test, N::Error> {
        if self.text.take("*") {
            return Ok(Test::AnyName);
        }
        let name = self.text.qualified_name().ok_or_else(|| self.text.expected("a name"))?;
        if self.text.take(":*") {
            return Ok(Test::Namespace(self.resolve(&format!("{name}:"))?.0));
        }
        let test = match node_test(name).filter(|_| self.text.take("(")) {
            None => return self.resolve(name).map(|(namespace, local)| Test::Name { namespace, local: local.into() }),
            Some(Test::Instruction(_)) => Test::Instruction(self.text.literal().map(str::to_owned)),
            Some(test) => test,
        };
        Ok(self.text.expect(")").map(|()| test)?)
    }

    fn predicates(&mut self) -> Result<Vec<Expr>, N::Error> {
        let mut predicates = Vec::new();
        while self.text.take("[") {
            predicates.push(self.expression()?);
            self.text.expect("]")?;
        }
        Ok(predicates)
    }
}

fn node_test(name: &str) -> Option<Test> {
    match name {
        "node" => Some(Test::Node),
        "text" => Some(Test::Text),
        "comment" => Some(Test::Comment),
        "processing-instruction" => Some(Test::Instruction(None)),
        _ => None,
    }
}
