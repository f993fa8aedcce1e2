//! `xsl:number`.

use std::iter::successors;

use xpath::{Axis, Focus, Node, Object};

use super::{Frame, Run};
use crate::Result;
use crate::xslt::model::{Level, Numbering};
use crate::xslt::numerals::Style;

impl Run<'_> {
    pub fn number(&self, numbering: &Numbering, focus: Focus, frame: &Frame) -> Result<String> {
        let numbers = match &numbering.value {
            None => Counter { run: self, numbering, frame, current: focus.node }.numbers()?,
            Some(value) => match self.evaluate(value, focus, frame)?.number() {
                number if (0.5..1e18).contains(&number) => vec![xpath::round(number) as u64],
                other => return Ok(Object::Number(other).text().to_string()),
            },
        };
        let text = |pieces| self.join(pieces, focus, frame);
        let style = Style {
            format: &text(&numbering.format)?,
            is_alphabetic: text(&numbering.letter_value)? == "alphabetic",
            separator: &text(&numbering.grouping_separator)?,
            group_size: text(&numbering.grouping_size)?.trim().parse().unwrap_or(0),
        };
        Ok(style.write(&numbers))
    }
}

struct Counter<'a> {
    run: &'a Run<'a>,
    numbering: &'a Numbering,
    frame: &'a Frame,
    current: &'a Node,
}

impl Counter<'_> {
    fn numbers(&self) -> Result<Vec<u64>> {
        if self.numbering.level == Level::Any {
            return Ok(vec![self.count_back(self.current, before_in_document)?]);
        }
        let mut numbers = Vec::new();
        for node in self.current.along(Axis::AncestorOrSelf) {
            if node != *self.current && self.is_boundary(&node)? {
                break;
            }
            if self.is_counted(&node)? {
                numbers.insert(0, self.count_back(&node, |node| node.along(Axis::PrecedingSibling).next())?);
                if self.numbering.level == Level::Single {
                    break;
                }
            }
        }
        Ok(numbers)
    }

    /// Stops at a node whose own count is known, or numbering each of a long list would walk it each time.
    fn count_back(&self, start: &Node, before: fn(&Node) -> Option<Node>) -> Result<u64> {
        let memory = |node: &Node| (std::ptr::from_ref(self.numbering).addr(), node.id());
        let mut count = 0;
        for node in successors(Some(start.clone()), before) {
            self.run.request.limits.check_time()?;
            if self.is_counted(&node)? {
                if let Some(known) = self.run.counts.borrow().get(&memory(&node)) {
                    count += known;
                    break;
                }
                count += 1;
            }
            if self.numbering.level == Level::Any && self.is_boundary(&node)? {
                break;
            }
        }
        if !self.numbering.reads_variables {
            self.run.counts.borrow_mut().insert(memory(start), count);
        }
        Ok(count)
    }

    fn is_counted(&self, node: &Node) -> Result<bool> {
        let (kind, name) = (self.current.kind(), self.current.name());
        match &self.numbering.count {
            Some(patterns) => self.run.matches(patterns, node, self.frame),
            None => Ok(node.kind() == kind && node.name().is(&name.namespace, &name.local)),
        }
    }

    fn is_boundary(&self, node: &Node) -> Result<bool> {
        self.numbering.from.as_ref().map_or(Ok(false), |patterns| self.run.matches(patterns, node, self.frame))
    }
}

fn before_in_document(node: &Node) -> Option<Node> {
    node.along(Axis::Preceding).next().max(node.parent())
}
