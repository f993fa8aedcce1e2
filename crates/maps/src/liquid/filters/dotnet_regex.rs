//! Rewrites a regular expression of .NET for `fancy_regex`, where the same characters often mean something else.

use std::ops::RangeInclusive;

use fancy_regex::{Captures, Regex};

use crate::{Error, Result, fail};

const SURROGATES: RangeInclusive<u32> = 0xd800..=0xdfff;
const MAX_SUBTRACTIONS: usize = 16;
/// The Unicode blocks that maps use to find foreign characters.
const BLOCKS: [(&str, &str); 4] = [
    ("IsBasicLatin", r"\x00-\x7f"),
    ("IsLatin-1Supplement", r"\x{80}-\x{ff}"),
    ("IsLatinExtended-A", r"\x{100}-\x{17f}"),
    ("IsCombiningDiacriticalMarks", r"\x{300}-\x{36f}"),
];

pub struct DotNetRegex {
    pub regex: Regex,
    groups: Groups,
}

impl DotNetRegex {
    /// `$` also matches before a last line feed, which takes a slower pattern. So say whether the text ends in one.
    pub fn new(pattern: &str, has_last_line_feed: bool) -> Result<Self> {
        // A reference may come before its group, so the first reading only finds the groups.
        let (_, groups) = Rewriter::read(pattern, has_last_line_feed, None)?;
        let (rewritten, _) = Rewriter::read(pattern, has_last_line_feed, Some(&groups))?;
        Ok(Self { regex: Regex::new(&rewritten).map_err(|error| Error::new(error.to_string()))?, groups })
    }

    /// What the group of this name or number matched. None if there is no such group.
    pub fn group<'t>(&self, captures: &Captures<'t, str>, name: &str) -> Option<&'t str> {
        let last = self.groups.positions(name)?.into_iter().rev().find_map(|position| captures.get(position));
        Some(last.map_or("", |found| found.as_str()))
    }

    pub fn last_group_number(&self) -> usize {
        self.groups.numbered.len()
    }
}

/// .NET numbers the groups that have names after all the others, and several may share a name.
struct Groups {
    /// From number 1: the name, and the positions in the pattern.
    numbered: Vec<(String, Vec<usize>)>,
}

impl Groups {
    /// From each group's name, which may be empty, in the order of the pattern.
    fn new(names: Vec<String>) -> Self {
        let (unnamed, named): (Vec<_>, Vec<_>) = names.into_iter().zip(1..).partition(|(name, _)| name.is_empty());
        let mut numbered = Vec::from_iter(unnamed.into_iter().map(|(name, position)| (name, vec![position])));
        for (name, position) in named {
            match numbered.iter_mut().find(|(known, _)| *known == name) {
                Some((_, positions)) => positions.push(position),
                None => numbered.push((name, vec![position])),
            }
        }
        Self { numbered }
    }

    fn positions(&self, name: &str) -> Option<Vec<usize>> {
        let named = self.numbered.iter().find(|(known, _)| !name.is_empty() && known == name);
        match (named, name.parse::<usize>()) {
            (None, Ok(0)) => Some(vec![0]),
            (None, Ok(number)) => self.numbered.get(number - 1).map(|(_, positions)| positions.clone()),
            (named, _) => named.map(|(_, positions)| positions.clone()),
        }
    }
}

struct Rewriter<'a> {
    rest: &'a str,
    out: String,
    names: Vec<String>,
    groups: Option<&'a Groups>,
    /// The options `n` and `x`.
    captures_only_named: bool,
    has_comments: bool,
}

enum Item {
    /// A UTF-16 unit, if it was written as one.
    Character(u32),
    Class(String),
}

impl<'a> Rewriter<'a> {
    fn read(pattern: &'a str, has_last_line_feed: bool, groups: Option<&'a Groups>) -> Result<(String, Groups)> {
        let (out, names) = Default::default();
        let mut this = Self { rest: pattern, out, names, groups, captures_only_named: false, has_comments: false };
        while let Some(character) = this.next() {
            let piece = match character {
                '\\' if this.eat("Z") => r"(?=\n?\z)".to_owned(),
                '\\' => this.escape()?,
                '$' if has_last_line_feed => r"(?:$|(?=\n\z))".to_owned(),
                '[' => this.class(0)?,
                '(' => this.group()?,
                '{' => this.count().unwrap_or(r"\{".to_owned()),
                '}' | ']' => format!("\\{character}"),
                '#' if this.has_comments => {
                    this.rest = this.rest.split_once('\n').unwrap_or_default().1;
                    continue;
                }
                _ => character.to_string(),
            };
            this.out.push_str(&piece);
        }
        Ok((this.out, Groups::new(this.names)))
    }

    /// After a `{`, which is itself unless it opens `{2}`, `{2,}` or `{2,3}`.
    fn count(&mut self) -> Option<String> {
        let length = self.rest.find(|next: char| !next.is_ascii_digit() && next != ',')?;
        let (bounds, after) = self.rest.split_at(length);
        let is_count = bounds.starts_with(|first: char| first.is_ascii_digit()) && bounds.matches(',').count() < 2;
        self.rest = after.strip_prefix('}').filter(|_| is_count)?;
        Some(format!("{{{bounds}}}"))
    }

    /// After a `(`.
    fn group(&mut self) -> Result<String> {
        if !self.eat("?") {
            self.names.extend((!self.captures_only_named).then(String::new));
            return Ok(if self.captures_only_named { "(?:" } else { "(" }.to_owned());
        }
        if let Some(kind) = [":", "=", "!", ">", "<=", "<!"].into_iter().find(|kind| self.eat(kind)) {
            return Ok(format!("(?{kind}"));
        }
        if self.eat("#") {
            return self.until(')').map(|_| String::new());
        }
        if self.eat("(") {
            let name = self.until(')')?;
            return Ok(format!("(?({})", self.position(name)?));
        }
        if let Some(name) = self.name()? {
            if name.is_empty() || name.contains('-') {
                fail!("a group's name is empty, or it balances another");
            }
            self.names.push(name.to_owned());
            return Ok("(".to_owned());
        }
        let (options, after) = self.rest.split_at(self.rest.find([')', ':']).unwrap_or(0));
        let is_on = |option| options.split('-').next().is_some_and(|on| on.contains(option));
        self.captures_only_named |= is_on('n');
        self.has_comments |= is_on('x');
        self.rest = after;
        let kept = options.replace('n', "");
        Ok(if kept.is_empty() && self.eat(")") { String::new() } else { format!("(?{kept}") })
    }

    /// After a `\` that is not in a class.
    fn escape(&mut self) -> Result<String> {
        if let Some(anchor) = ["A", "z", "b", "B", "G"].into_iter().find(|anchor| self.eat(anchor)) {
            return Ok(format!("\\{anchor}"));
        }
        let reference = if self.eat("k") {
            Some(self.name()?.unwrap_or_default())
        } else if self.rest.starts_with(|first| matches!(first, '1'..='9')) {
            Some(self.take(self.rest.find(|next: char| !next.is_ascii_digit()).unwrap_or(self.rest.len())))
        } else {
            None
        };
        if let Some(name) = reference {
            return Ok(format!("(?:\\{})", self.position(name)?));
        }
        match self.escaped_item()? {
            Item::Class(class) => Ok(class),
            Item::Character(high @ 0xd800..0xdc00) if self.eat("\\") => match self.escaped_item()? {
                Item::Character(low @ 0xdc00..0xe000) => literal(0x10000 + ((high - 0xd800) << 10) + low - 0xdc00),
                _ => literal(high),
            },
            Item::Character(code) => literal(code),
        }
    }

    /// After a `\`, for what means the same inside a class and outside.
    fn escaped_item(&mut self) -> Result<Item> {
        if self.rest.starts_with(|first: char| first.is_digit(8)) {
            let length = self.rest.chars().take(3).take_while(|next| next.is_digit(8)).count();
            return self.code(length, 8);
        }
        let Some(character) = self.next() else { fail!("it ends in a backslash") };
        Ok(Item::Character(match character {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => return Ok(Item::Class(format!("\\{character}"))),
            'p' | 'P' if self.eat("{") => {
                let (name, not) = (self.until('}')?, if character == 'P' { "^" } else { "" });
                let block = BLOCKS.iter().find(|(known, _)| *known == name).map(|(_, range)| format!("[{not}{range}]"));
                return Ok(Item::Class(block.unwrap_or_else(|| format!("\\{character}{{{name}}}"))));
            }
            'x' => return self.code(2, 16),
            'u' => return self.code(4, 16),
            'c' if self.rest.starts_with(|next: char| next.is_ascii_alphabetic()) => {
                u32::from(self.take(1).as_bytes()[0] % 32)
            }
            'a' => 7,
            'b' => 8,
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            'e' => 27,
            _ if character.is_alphanumeric() || character == '_' => fail!("'\\{character}' is no escape"),
            _ => character.into(),
        }))
    }

    fn code(&mut self, length: usize, radix: u32) -> Result<Item> {
        let code = self.rest.get(..length).and_then(|digits| u32::from_str_radix(digits, radix).ok());
        let Some(code) = code else { fail!("an escape lacks digits") };
        self.take(length);
        Ok(Item::Character(code))
    }

    /// After a `[`. In .NET, `[`, `&&` and `~~` are themselves in a class, and `-[...]` takes characters out of it.
    fn class(&mut self, depth: usize) -> Result<String> {
        let (not, mut members) = (if self.eat("^") { "^" } else { "" }, String::new());
        while members.is_empty() || !self.eat("]") {
            if !members.is_empty() && self.eat("-[") {
                if depth == MAX_SUBTRACTIONS {
                    fail!("its classes are nested too deeply");
                }
                let taken_out = self.class(depth + 1)?;
                return self.until(']').map(|_| format!("[[{not}{members}]--{taken_out}]"));
            }
            match self.class_item()? {
                Item::Class(class) => members.push_str(&class),
                Item::Character(first) => {
                    let is_range = !self.rest.starts_with("-]") && !self.rest.starts_with("-[") && self.eat("-");
                    let last = if is_range { self.class_item()? } else { Item::Character(first) };
                    let Item::Character(last) = last else { fail!("a range ends in a class") };
                    members.push_str(&range(first, last)?);
                }
            }
        }
        Ok(format!("[{not}{members}]"))
    }

    fn class_item(&mut self) -> Result<Item> {
        match self.next() {
            Some('\\') => self.escaped_item(),
            Some(character) => Ok(Item::Character(character.into())),
            None => fail!("a '[' has no ']'"),
        }
    }

    /// `<name>` or `'name'`, if that comes next.
    fn name(&mut self) -> Result<Option<&'a str>> {
        let brackets = [("<", '>'), ("'", '\'')].into_iter().find(|(opening, _)| self.eat(opening));
        brackets.map(|(_, closing)| self.until(closing)).transpose()
    }

    /// Of the group that a reference means.
    fn position(&self, name: &str) -> Result<usize> {
        match self.groups.map(|groups| groups.positions(name)) {
            None => Ok(0),
            Some(Some(positions)) if positions.len() == 1 => Ok(positions[0]),
            Some(_) => fail!("it refers to '{name:.40}', which is not one group"),
        }
    }

    fn until(&mut self, end: char) -> Result<&'a str> {
        let Some((before, after)) = self.rest.split_once(end) else { fail!("a '{end}' is missing") };
        self.rest = after;
        Ok(before)
    }

    fn eat(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).inspect(|after| self.rest = after).is_some()
    }

    fn next(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|character| _ = self.take(character.len_utf8()))
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }
}

fn literal(code: u32) -> Result<String> {
    if SURROGATES.contains(&code) {
        fail!("it matches half of a surrogate pair");
    }
    Ok(format!("\\x{{{code:x}}}"))
}

/// A range with every surrogate in it matches every character that UTF-16 writes as a pair.
fn range(first: u32, last: u32) -> Result<String> {
    let between = |first, last| Ok(format!("{}-{}", literal(first)?, literal(last)?));
    if first > *SURROGATES.start() || last < *SURROGATES.end() || last > 0xffff {
        return between(first, last);
    }
    let pieces = [(first, SURROGATES.start() - 1), (SURROGATES.end() + 1, last), (0x10000, char::MAX.into())];
    pieces.into_iter().filter(|(first, last)| first <= last).map(|(first, last)| between(first, last)).collect()
}
