use wdl::Template;
use xpath::markup::push_html;

use super::{evaluate_for, input, invalid_input};
use crate::value::check_text_size;
use crate::{Compiled, Context, Failure, Names, Object, Value, effort};

#[derive(Debug, Default)]
pub(super) struct Table {
    /// Empty when the columns come from the rows' own keys.
    columns: Vec<Column>,
}

#[derive(Debug)]
struct Column {
    header: Compiled,
    value: Compiled,
}

impl Table {
    pub fn has_columns(&self) -> bool {
        !self.columns.is_empty()
    }

    pub fn with_columns(columns: &[Template], names: &dyn Names) -> Self {
        let compile =
            |column: &Template, name| Compiled::new(column.field(name).unwrap_or(&Template::NULL), Some(names));
        let column = |column| Column { header: compile(column, "header"), value: compile(column, "value") };
        Self { columns: columns.iter().map(column).collect() }
    }

    pub fn run(&self, rows: &[Value], inputs: &Value, context: &dyn Context) -> Result<Value, Failure> {
        let mut sheet = Sheet::new(input(inputs, "format"))?;
        if !input(inputs, "columns").is_null() {
            return Err(invalid_input("'columns' must be written as a list of headers and values.".to_owned()));
        }
        if self.columns.is_empty() {
            let keys = all_keys(rows)?;
            sheet.head(keys.iter().map(|(key, _)| Ok(key.clone().into())))?;
            for row in rows.iter().filter_map(Value::as_object) {
                sheet.row(keys.iter().map(|(key, _)| Ok(row.get_exact(key).cloned().unwrap_or_default())))?;
            }
        } else {
            sheet.head(self.columns.iter().map(|column| Ok(column.header.evaluate(context)?)))?;
            for (index, row) in rows.iter().enumerate() {
                sheet.row(self.columns.iter().map(|column| evaluate_for(&column.value, index, row, context)))?;
            }
        }
        Ok(sheet.finish().into())
    }
}

/// Every key of every row, in the order of first appearance.
fn all_keys(rows: &[Value]) -> Result<Object, Failure> {
    let mut keys = Object::default();
    for (index, row) in rows.iter().enumerate() {
        let row = row.as_object().ok_or_else(|| {
            invalid_input(format!(
                "Without 'columns' each item must be an object, but item {index} is {}.",
                row.type_name()
            ))
        })?;
        row.iter().for_each(|(key, _)| keys.insert(key.clone(), Value::Null));
    }
    Ok(keys)
}

struct Sheet {
    is_html: bool,
    text: String,
}

impl Sheet {
    fn new(format: &Value) -> Result<Self, Failure> {
        match format.to_text().to_ascii_uppercase().as_str() {
            "CSV" => Ok(Self { is_html: false, text: String::new() }),
            "HTML" => Ok(Self { is_html: true, text: "<table>".to_owned() }),
            _ => Err(invalid_input("'format' must be CSV or HTML.".to_owned())),
        }
    }

    fn head(&mut self, cells: impl ExactSizeIterator<Item = Result<Value, Failure>>) -> Result<(), Failure> {
        if cells.len() > 0 {
            self.markup("<thead>");
            self.line(("<th>", "</th>"), cells)?;
            self.markup("</thead>");
        }
        self.markup("<tbody>");
        Ok(())
    }

    fn row(&mut self, cells: impl Iterator<Item = Result<Value, Failure>>) -> Result<(), Failure> {
        self.line(("<td>", "</td>"), cells)
    }

    fn line(&mut self, tags: (&str, &str), cells: impl Iterator<Item = Result<Value, Failure>>) -> Result<(), Failure> {
        self.markup("<tr>");
        for (position, cell) in cells.enumerate() {
            let cell = cell?;
            effort::spend_on(std::slice::from_ref(&cell))?;
            self.markup(tags.0);
            if self.is_html {
                push_html(&mut self.text, &cell.to_text());
            } else {
                self.csv_cell(position, &cell.to_text());
            }
            self.markup(tags.1);
            check_text_size(self.text.len())?;
        }
        self.text.push_str(if self.is_html { "</tr>" } else { "\r\n" });
        Ok(())
    }

    fn csv_cell(&mut self, position: usize, cell: &str) {
        if position > 0 {
            self.text.push(',');
        }
        if cell.contains(['"', ',', '\r', '\n']) {
            self.text.extend(["\"", &cell.replace('"', "\"\""), "\""]);
        } else {
            self.text.push_str(cell);
        }
    }

    fn markup(&mut self, tags: &str) {
        if self.is_html {
            self.text.push_str(tags);
        }
    }

    fn finish(mut self) -> String {
        self.markup("</tbody></table>");
        self.text
    }
}
