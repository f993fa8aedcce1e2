//! The instructions that choose what is done next.

use std::rc::Rc;

use xpath::{Builder, Expr, Focus, Node};

use super::{Context, Frame, Run};
use crate::xslt::model::{Body, Instruction, Sort};
use crate::{Result, fail};

impl Run<'_> {
    pub fn body(&self, body: &Body, context: Context, frame: &mut Frame, out: &mut Builder) -> Result {
        let (slots, held) = (frame.len(), self.held.get());
        for (place, instruction) in body {
            let done = self.check(out).and_then(|()| self.instruction(instruction, context, frame, out));
            done.map_err(|error| self.locate(error, *place))?;
        }
        frame.truncate(slots);
        self.held.set(held);
        Ok(())
    }

    /// Recursion passes through here, so all that takes much of the stack is in other functions.
    fn instruction(&self, instruction: &Instruction, context: Context, frame: &mut Frame, out: &mut Builder) -> Result {
        let focus = context.focus;
        match instruction {
            Instruction::ApplyImports => {
                let Some((template, mode)) = context.rule else {
                    fail!("xsl:apply-imports needs a template that matched, and can't be in xsl:for-each");
                };
                self.apply(focus, mode, &|rule| template.imported.contains(&rule.precedence), &[], out)
            }
            Instruction::ApplyTemplates { select, mode, sorts, arguments } => {
                let nodes = self.select(select.as_ref(), sorts, focus, frame)?;
                self.apply_all(&nodes, *mode, &self.arguments(arguments, context, frame, out)?, out)
            }
            Instruction::CallTemplate { name, arguments } => {
                let template = &self.sheet.templates[self.sheet.named[*name]];
                self.invoke(template, context, &self.arguments(arguments, context, frame, out)?, out)
            }
            Instruction::Choose(branches) => match self.choose(branches, focus, frame)? {
                Some(body) => self.body(body, context, frame, out),
                None => Ok(()),
            },
            Instruction::ForEach { select, sorts, body } => {
                let nodes = self.select(Some(select), sorts, focus, frame)?;
                Focus::each(&nodes).try_for_each(|focus| self.body(body, Context { focus, rule: None }, frame, out))
            }
            Instruction::Variable(source) => self.bind(source, context, frame, out).map(|value| frame.push(value)),
            Instruction::Literal(literal) => self.literal(literal, context, frame, out),
            Instruction::Element { name, sets, body } => {
                out.open(self.name(name, true, focus, frame)?);
                self.fill(sets, body, context, frame, out)
            }
            Instruction::Copy { sets, body } => self.copy(sets, body, context, frame, out),
            Instruction::CopyOf(select) => self.copy_of(self.evaluate(select, focus, frame)?, out),
            Instruction::Text { value, is_unescaped } => {
                self.evaluate(value, focus, frame).map(|value| out.text(&value.text(), *is_unescaped))
            }
            Instruction::Attribute { name, body } => self.attribute(name, body, context, frame, out),
            Instruction::Comment(body) => self.comment(body, context, frame, out),
            Instruction::Directive { name, body } => self.processing_instruction(name, body, context, frame, out),
            Instruction::Number(numbering) => self.number(numbering, focus, frame).map(|text| out.text(&text, false)),
            Instruction::Terminate(body) => self.terminate(body, context, frame, out),
            Instruction::Fail(error) => Err(error.clone()),
        }
    }

    /// With no expression, the children.
    fn select(&self, select: Option<&Expr>, sorts: &[Sort], focus: Focus, frame: &Frame) -> Result<Rc<Vec<Node>>> {
        let nodes = match select {
            Some(select) => self.evaluate(select, focus, frame)?.nodes()?,
            None => Rc::new(focus.node.children().collect()),
        };
        self.hold(size_of_val(nodes.as_slice()));
        if sorts.is_empty() { Ok(nodes) } else { self.sorted(&nodes, sorts, focus, frame).map(Rc::new) }
    }

    fn choose<'b>(
        &self,
        branches: &'b [(Option<Expr>, Body)],
        focus: Focus,
        frame: &Frame,
    ) -> Result<Option<&'b Body>> {
        for (test, body) in branches {
            if test.as_ref().map_or(Ok(true), |test| self.evaluate(test, focus, frame).map(|it| it.boolean()))? {
                return Ok(Some(body));
            }
        }
        Ok(None)
    }

    fn terminate(&self, body: &Body, context: Context, frame: &mut Frame, out: &Builder) -> Result {
        let message = self.fragment(body, context, frame, out)?;
        fail!("it stopped with the message '{:.1000}'", message.as_str().trim())
    }
}
