//! `for`, `tablerow` and Azure's `JSONArrayFor`.

use super::Value;
use super::expression::{Operand, is_word_part, split};
use super::parser::{Body, Node};
use super::render::{Flow, Renderer};
use crate::{Result, fail};

#[derive(Debug)]
pub struct Loop {
    kind: Kind,
    /// The variable's and the collection's, which `offset: continue` goes by.
    name: String,
    variable: String,
    collection: Operand,
    /// `where`: the name of the elements, or the text of the items, to go through.
    only: Option<String>,
    is_reversed: bool,
    continues: bool,
    offset: Option<Operand>,
    limit: Option<Operand>,
    columns: Option<Operand>,
    pub body: Body,
    pub otherwise: Body,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    For,
    Table,
    /// Its comma goes before the last line end of the body's closing text, which is this many bytes from the end.
    JsonArray(usize),
}

impl Loop {
    pub fn new(tag: &str, markup: &str, body: Body, otherwise: Body) -> Result<Self> {
        let words = Vec::from_iter(split(markup, |next| next.is_whitespace() || matches!(next, ',' | ':' | '|')));
        let ([variable, "in", collection], options) = words.split_at(words.len().min(3)) else {
            fail!("'{tag}' is written as: {tag} item in collection");
        };
        if !variable.chars().all(is_word_part) {
            fail!("'{variable:.40}' can't be the name of a loop's variable");
        }
        let option = |name| options.windows(2).find(|pair| pair[0] == name).map(|pair| pair[1]);
        let kind = match (tag, body.last()) {
            ("for", _) => Kind::For,
            ("tablerow", _) => Kind::Table,
            (_, Some((_, Node::Text(text)))) => {
                let line_end = text.rfind('\n').map(|end| text[..end].trim_end_matches('\r').len());
                Kind::JsonArray(line_end.map_or(0, |end| text.len() - end))
            }
            _ => Kind::JsonArray(0),
        };
        Ok(Self {
            kind,
            name: format!("{variable}-{collection}"),
            variable: (*variable).to_owned(),
            collection: Operand::parse(collection),
            only: option("where").filter(|_| matches!(kind, Kind::JsonArray(_))).map(str::to_owned),
            is_reversed: options.contains(&"reversed"),
            continues: option("offset") == Some("continue"),
            offset: option("offset").map(Operand::parse),
            limit: option("limit").map(Operand::parse),
            columns: option("cols").map(Operand::parse),
            body,
            otherwise,
        })
    }

    pub fn render<'a>(&'a self, renderer: &mut Renderer<'a>) -> Result<Flow> {
        let items = self.items(renderer)?;
        if items.is_empty() {
            return renderer.body(&self.otherwise);
        }
        let (length, outer) = (items.len(), renderer.loop_variables.len());
        let columns = count(renderer, &self.columns)?.filter(|&columns| columns > 0).unwrap_or(length);
        // Where the comma after the last item goes, once another has written something.
        let mut comma_at = None;
        for (index, item) in items.into_iter().enumerate() {
            let (row, column) = (index / columns, index % columns);
            let facts = match self.kind {
                Kind::For => Some("forloop"),
                Kind::Table => Some("tablerowloop"),
                Kind::JsonArray(_) => None,
            };
            renderer.loop_variables.push((&self.variable, item));
            renderer.loop_variables.extend(facts.map(|name| (name, self.facts(index, length, columns))));
            if self.kind == Kind::Table {
                if column == 0 {
                    let row_start = if row == 0 {
                        "<tr class=\"row1\">\n".into()
                    } else {
                        format!("</tr>\n<tr class=\"row{}\">", row + 1)
                    };
                    renderer.push(&row_start)?;
                }
                renderer.push(&format!("<td class=\"col{}\">", column + 1))?;
            }
            let start = renderer.out.len();
            let flow = renderer.body(&self.body)?;
            renderer.loop_variables.truncate(outer);
            match self.kind {
                Kind::Table => renderer.push("</td>")?,
                Kind::JsonArray(tail) if flow == Flow::Done || !renderer.out[start..].trim().is_empty() => {
                    if let Some(position) = comma_at {
                        renderer.out.insert(position, ',');
                    }
                    comma_at = Some(renderer.out.len() - if flow == Flow::Done { tail } else { 0 });
                }
                _ => {}
            }
            if flow == Flow::Break {
                break;
            }
        }
        renderer.push(if self.kind == Kind::Table { "</tr>\n" } else { "" }).map(|()| Flow::Done)
    }

    fn items<'a>(&'a self, renderer: &mut Renderer<'a>) -> Result<Vec<Value>> {
        let collection = renderer.value(&self.collection)?;
        let all = match (&collection, &self.only) {
            (Value::Element(element), Some(only)) => {
                element.1.iter().filter(|(name, _)| name == only).map(|(_, value)| value.clone()).collect()
            }
            (Value::List(items), Some(only)) => {
                items.iter().filter(|item| item.text().is_ok_and(|text| text == *only)).cloned().collect()
            }
            // To `for`, .NET's strings are collections of characters.
            (Value::Text(text), _) if self.kind == Kind::For => {
                renderer.limits.check_memory(text.len() * 2 * size_of::<Value>())?;
                text.chars().map(|character| character.to_string().into()).collect()
            }
            (Value::Object(members), _) if !matches!(self.kind, Kind::JsonArray(_)) => {
                members.iter().map(|(key, value)| Value::Entry((key.clone(), value.clone()).into())).collect()
            }
            _ => collection.items().unwrap_or_default(),
        };
        let offset =
            if self.continues { renderer.offsets.get(&*self.name).copied() } else { count(renderer, &self.offset)? };
        let (offset, limit) = (offset.unwrap_or(0), count(renderer, &self.limit)?.unwrap_or(usize::MAX));
        let mut items = Vec::from_iter(all.iter().skip(offset).take(limit).cloned());
        renderer.offsets.insert(&self.name, offset + items.len());
        if self.is_reversed {
            items.reverse();
        }
        Ok(items)
    }

    fn facts(&self, index: usize, length: usize, columns: usize) -> Value {
        let column = index % columns;
        let common = [
            ("length", length.into()),
            ("index", (index + 1).into()),
            ("index0", index.into()),
            ("rindex", (length - index).into()),
            ("rindex0", (length - index - 1).into()),
            ("first", Value::Bool(index == 0)),
            ("last", Value::Bool(index + 1 == length)),
        ];
        let of_table = [
            ("col", (column + 1).into()),
            ("col0", column.into()),
            ("col_first", Value::Bool(column == 0)),
            ("col_last", Value::Bool(column + 1 == columns)),
        ];
        Value::object(common.into_iter().chain(of_table.into_iter().filter(|_| self.kind == Kind::Table)))
    }
}

fn count(renderer: &Renderer, operand: &Option<Operand>) -> Result<Option<usize>> {
    operand.as_ref().map(|operand| Ok(renderer.value(operand)?.whole_number()?.max(0) as usize)).transpose()
}
