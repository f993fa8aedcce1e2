//! Applies a stylesheet's templates to a document.

mod construct;
mod functions;
mod instructions;
mod microsoft;
mod numbering;
mod sort;
mod variables;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use foldhash::HashMap;
use xpath::{
    Builder, Document, Evaluator, Expr, Focus, Host, Kind, Name, Node, NodeKey, Object, Pattern, Selections, Text, Tree,
};

use self::functions::Index;
use self::variables::{Argument, Lazy};
use super::model::{Key, Rule, SourceLine, Template};
use super::stack::Stack;
use super::{Request, Stylesheet};
use crate::{Error, Result, parse_xml, tree_of};

struct Run<'a> {
    sheet: &'a Stylesheet,
    request: &'a Request<'a>,
    stack: Stack,
    source: Node,
    /// How many trees have been made.
    trees: Cell<usize>,
    /// Roughly the bytes of the variables in scope and of the results that wait for them.
    held: Cell<usize>,
    globals: RefCell<Vec<Lazy<Object>>>,
    /// By the key's name and the tree's number.
    indexes: RefCell<HashMap<(Key, usize), Lazy<Index>>>,
    selections: Selections,
    documents: RefCell<HashMap<String, Node>>,
    /// What an `xsl:number`, by its address, has counted up to a node.
    counts: RefCell<HashMap<(usize, NodeKey), u64>>,
}

/// The values of a template's parameters and variables, by their slots.
type Frame = Vec<Object>;

/// Where an instruction is carried out.
#[derive(Clone, Copy)]
struct Context<'a> {
    focus: Focus<'a>,
    /// The template that matched, and its mode.
    rule: Option<(&'a Template, usize)>,
}

/// What an expression sees.
struct Scope<'a> {
    run: &'a Run<'a>,
    frame: &'a [Object],
    current: &'a Node,
}

/// Gives the root of the result.
pub fn transform(sheet: &Stylesheet, request: &Request, stack: Stack) -> Result<Node> {
    let run = Run {
        sheet,
        request,
        stack,
        source: read(sheet, request.content).map_err(Error::Content)?.root(0),
        trees: Cell::new(1),
        held: Cell::new(0),
        globals: RefCell::new(vec![Lazy::Unknown; sheet.globals.len()]),
        indexes: RefCell::default(),
        selections: Selections::default(),
        documents: RefCell::default(),
        counts: RefCell::default(),
    };
    let mut out = Builder::default();
    run.apply(Focus::on(&run.source), 0, &|_| true, &[], &mut out)?;
    Ok(run.finish(out))
}

fn read(sheet: &Stylesheet, document: &Document) -> std::result::Result<Arc<Tree>, String> {
    let strips = |name: &Name| {
        let fits = |part: &Option<String>, own: &String| part.as_ref().is_none_or(|part| part == own);
        let mut spaces = sheet.spaces.iter();
        spaces
            .find(|it| fits(&it.local, &name.local) && fits(&it.namespace, &name.namespace))
            .is_some_and(|it| it.strips)
    };
    if sheet.spaces.iter().any(|it| it.strips) { parse_xml(document.text(), &strips) } else { tree_of(document) }
}

impl Host for Scope<'_> {
    type Error = Error;

    fn visit(&self, _: usize) -> Result {
        self.run.request.limits.check_time()
    }

    fn check_text(&self, bytes: usize) -> Result {
        self.run.request.limits.check_size(bytes)
    }

    fn variable(&self, number: usize) -> Result<Object> {
        if number % 2 == 1 { Ok(self.frame[number / 2].clone()) } else { self.run.global(number / 2) }
    }

    fn call(&self, number: usize, arguments: Vec<Object>, focus: Focus) -> Result<Object> {
        self.run.call(&self.run.sheet.calls[number], arguments, focus.node, self.current)
    }
}

impl Run<'_> {
    fn evaluate(&self, expression: &Expr, focus: Focus, frame: &[Object]) -> Result<Object> {
        Evaluator(Scope { run: self, frame, current: focus.node }).evaluate(expression, focus)
    }

    /// The value of an attribute value template.
    fn join(&self, pieces: &[Expr], focus: Focus, frame: &[Object]) -> Result<Text> {
        if let [piece] = pieces {
            return Ok(self.evaluate(piece, focus, frame)?.text());
        }
        let mut text = String::new();
        for piece in pieces {
            text.push_str(&self.evaluate(piece, focus, frame)?.text());
            self.request.limits.check_size(text.len())?;
        }
        Ok(text.into())
    }

    fn matches(&self, patterns: &[Pattern], node: &Node, frame: &[Object]) -> Result<bool> {
        let evaluator = Evaluator(Scope { run: self, frame, current: node });
        // Only a template's own variables can change.
        let memory = if frame.is_empty() { &self.selections } else { &Selections::default() };
        for pattern in patterns {
            if evaluator.matches(pattern, node, memory)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn finish(&self, tree: Builder) -> Node {
        tree.finish(self.next_tree_number())
    }

    fn next_tree_number(&self) -> usize {
        self.trees.replace(self.trees.get() + 1)
    }

    fn locate(&self, error: Error, place: SourceLine) -> Error {
        error.at(&self.sheet.files[place.file], place.line)
    }

    fn check(&self, out: &Builder) -> Result {
        let limits = &self.request.limits;
        self.stack.check()?;
        limits.check_time()?;
        limits.check_size(out.size())?;
        limits.check_memory(self.held.get() + out.memory())
    }

    /// Carries out the best of the mode's rules that `may_use` allows, or else the built-in one.
    fn apply(
        &self,
        focus: Focus,
        mode: usize,
        may_use: &dyn Fn(&Rule) -> bool,
        arguments: &[Argument],
        out: &mut Builder,
    ) -> Result {
        self.check(out)?;
        for rule in &self.sheet.modes[mode] {
            if may_use(rule) && self.matches(std::slice::from_ref(&rule.pattern), focus.node, &[])? {
                let template = &self.sheet.templates[rule.template];
                return self.invoke(template, Context { focus, rule: Some((template, mode)) }, arguments, out);
            }
        }
        match focus.node.kind() {
            Kind::Root | Kind::Element => self.apply_all(&Vec::from_iter(focus.node.children()), mode, &[], out)?,
            Kind::Text | Kind::Attribute => out.text(focus.node.as_str(), false),
            _ => {}
        }
        Ok(())
    }

    fn apply_all(&self, nodes: &[Node], mode: usize, arguments: &[Argument], out: &mut Builder) -> Result {
        for focus in Focus::each(nodes) {
            self.apply(focus, mode, &|_| true, arguments, out)?;
        }
        Ok(())
    }

    fn invoke(&self, template: &Template, context: Context, arguments: &[Argument], out: &mut Builder) -> Result {
        let (mut frame, held) = (Frame::new(), self.held.get());
        for parameter in &template.parameters {
            let value = match arguments.iter().find(|(name, _)| **name == parameter.name) {
                Some((_, value)) => value.clone(),
                None => self.bind(&parameter.value, context, &mut frame, out)?,
            };
            frame.push(value);
        }
        self.body(&template.body, context, &mut frame, out).map(|()| self.held.set(held))
    }
}
