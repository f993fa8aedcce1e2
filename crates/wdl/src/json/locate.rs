//! From pointers to lines and columns.

use std::collections::{HashMap, HashSet};

use super::Json;
use crate::{Position, Problem, pointer};

/// A place that is asked for: the keys still to follow, and the number of the question.
type Question<'a> = (&'a [String], usize);

impl Json {
    /// Where a member's key or an item begins. For one that is missing, where its nearest ancestor does.
    pub fn position(&self, pointer: &str) -> Position {
        self.positions([pointer])[0]
    }

    /// Gives a position to each problem that has none, and sorts them into the order of the text.
    pub fn locate(&self, problems: &mut [Problem]) {
        if problems.is_empty() {
            return;
        }
        let positions = self.positions(problems.iter().map(|problem| problem.pointer.as_str()));
        for (problem, position) in problems.iter_mut().zip(positions) {
            problem.position.get_or_insert(position);
        }
        problems.sort_by_key(|problem| problem.position.map(|position| (position.line, position.column)));
    }

    /// A warning for each key that hides an earlier one of the same name. `at` is the pointer to this value.
    pub(crate) fn find_repeated_keys(&self, at: &str, problems: &mut Vec<Problem>) {
        let mut seen = HashSet::new();
        for (index, entry) in self.entries().iter().enumerate().rev() {
            let here = || entry.name().map_or_else(|| format!("{at}/{index}"), |name| pointer::child(at, name));
            if let Some(name) = entry.name().filter(|name| !seen.insert(*name)) {
                let message = format!("'{name}' is also written earlier in this object. Only this last one counts.");
                problems.push(Problem::warning("RepeatedKey", &here(), message));
            } else if !entry.value.entries().is_empty() {
                entry.value.find_repeated_keys(&here(), problems);
            }
        }
    }

    /// Goes over the text once, however many pointers there are.
    fn positions<'a>(&self, pointers: impl IntoIterator<Item = &'a str>) -> Vec<Position> {
        let paths: Vec<Vec<String>> =
            pointers.into_iter().map(|p| pointer::keys(p).map(Into::into).collect()).collect();
        let mut cursor = Position::START.after(self.margin(0).trim_start_matches('\u{feff}'));
        let mut answers = vec![cursor; paths.len()];
        self.answer(paths.iter().map(Vec::as_slice).zip(0..).collect(), &mut cursor, &mut answers);
        answers
    }

    fn answer(&self, questions: Vec<Question>, cursor: &mut Position, answers: &mut [Position]) {
        let Some(container) = self.container().filter(|_| !questions.is_empty()) else {
            return self.print(&mut |piece| *cursor = cursor.after(piece));
        };
        let mut by_key: HashMap<&str, Vec<Question>> = HashMap::new();
        for (path, number) in questions {
            if let Some((key, rest)) = path.split_first() {
                by_key.entry(key).or_default().push((rest, number));
            }
        }
        cursor.column += 1;
        for (index, entry) in container.entries.iter().enumerate() {
            // A repeated key is answered again, so the last one stands.
            let asked = entry.name().map_or_else(|| by_key.get(&*index.to_string()), |name| by_key.get(name));
            let asked = asked.cloned().unwrap_or_default();
            asked.iter().for_each(|(_, number)| answers[*number] = cursor.after(&entry.lead));
            *cursor = entry.before_value().into_iter().fold(*cursor, Position::after);
            entry.value.answer(asked, cursor, answers);
            *cursor = entry.after_value().into_iter().fold(*cursor, Position::after);
        }
        *cursor = cursor.after(&container.closing);
        cursor.column += 1;
    }
}
