//! Why a file doesn't fit its schema. Of all the readings that were tried, the one that came furthest says so.

use super::delimiter::Input;
use super::{FlatFile, NodeId};
use crate::Violation;
use crate::error::{alternatives, quoted};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Problem {
    /// The record doesn't start here.
    Absent,
    MissingField(NodeId),
    ShortField(NodeId),
    SplitCharacter(NodeId),
    UnclosedWrap(NodeId),
    TextAfterWrap(NodeId),
    NotADate(NodeId),
    /// The record is complete, but no delimiter follows.
    Unended,
    /// The root is complete.
    Leftover,
}

#[derive(Default)]
pub(super) struct Mismatch {
    pub at: usize,
    problem: Option<Problem>,
    /// The records that were tried.
    records: Vec<NodeId>,
}

impl Mismatch {
    pub fn note(&mut self, at: usize, record: NodeId, problem: Problem) {
        if at > self.at || self.problem.is_none() {
            (self.at, self.problem) = (at, Some(problem));
            self.records.clear();
            self.records.push(record);
        } else if at == self.at && problem == Problem::Absent && self.problem == Some(problem) {
            self.records.push(record);
        }
    }

    pub fn explain(mut self, file: &FlatFile, input: Input) -> Violation {
        let line = input.text[self.at..].split(['\r', '\n']).next().unwrap_or_default();
        let found = match line {
            _ if self.at >= input.end => "the end of the file".to_owned(),
            "" if input.text[..self.at].ends_with(['\r', '\n']) => "a blank line".to_owned(),
            "" => "the end of the line".to_owned(),
            _ => quoted(line),
        };
        self.records.sort_unstable();
        self.records.dedup();
        let described = self.records.iter().map(|&id| match &file.nodes[id] {
            node if node.tag().is_empty() => node.describe(),
            node => format!("{} (tag {})", node.describe(), quoted(node.tag())),
        });
        let record = alternatives(described.collect());
        let field = |id: NodeId| format!("the field {} of {record}", file.nodes[id].name);
        let message = match self.problem.unwrap_or(Problem::Leftover) {
            Problem::Absent => format!("expected {record}, but found {found}"),
            Problem::MissingField(id) => format!("expected {}, but found {found}", field(id)),
            Problem::ShortField(id) => format!("expected more of {}, but found {found}", field(id)),
            Problem::SplitCharacter(id) => format!("{} ends in the middle of a character", field(id)),
            Problem::UnclosedWrap(id) => format!("{} opens with a wrap character that nothing closes", field(id)),
            Problem::TextAfterWrap(id) => format!("expected a delimiter after {}, but found {found}", field(id)),
            Problem::NotADate(id) => {
                let format = match &file.nodes[id].kind {
                    super::Kind::Field(super::Field { date_format: Some((format, _)), .. }) => format,
                    _ => "",
                };
                format!("expected {} in the format '{format}', but found {found}", field(id))
            }
            Problem::Unended => format!("expected the delimiter that ends {record}, but found {found}"),
            Problem::Leftover => format!("expected the file to end with {record}, but found {found}"),
        };
        Violation::at(input.text, self.at, message)
    }
}
