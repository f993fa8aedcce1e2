//! A field: how its value is padded, wrapped and escaped, and how that is written.

use super::delimiter::Delimiter;
use super::notes::{Settings, single};
use super::{FlatFile, Node, Record};
use crate::error::{Result, check_size, fail, quoted};
use crate::text::width;
use crate::xsd::{Family, Preset, Simple};

pub(super) struct Field {
    pub is_attribute: bool,
    /// In a positional record, the gap before it.
    pub offset: usize,
    /// Without it, the field runs up to a delimiter.
    pub length: Option<usize>,
    pub min_length: usize,
    pub is_right_justified: bool,
    pub pad: char,
    pub wrap: Option<char>,
    pub escape: Option<char>,
    pub date_format: Option<(String, Family)>,
    is_numeric: bool,
    /// Written when the XML lacks the field.
    pub preset: Option<String>,
}

impl Field {
    pub fn new(settings: Settings, record: &Record, simple: Option<&Simple>, preset: &Preset) -> Result<Self> {
        let is_positional = record.is_positional();
        let position = |name| if is_positional { settings.number(name) } else { Ok(None) };
        let default_pad = single("default_pad_char", settings.default_text("pad_char")?)?;
        let family = simple.map(|simple| simple.family).filter(|family| family.is_temporal());
        let date_format = settings.own.get("datetime_format").filter(|format| !format.is_empty());
        Ok(Self {
            is_attribute: false,
            offset: position("pos_offset")?.unwrap_or(0),
            length: position("pos_length")?.filter(|&length| length > 0),
            min_length: settings.number("min_length_with_pad")?.unwrap_or(0),
            is_right_justified: settings.choice("justification", &[("left", false), ("right", true)])? == Some(true),
            pad: settings.character("pad_char")?.or(default_pad).unwrap_or(' '),
            wrap: settings.character("wrap_char")?.filter(|_| !is_positional),
            escape: record.escape.filter(|_| !is_positional),
            // .NET would take a lone letter for one of its standard formats.
            date_format: date_format.map(|it| if it.len() == 1 { format!("%{it}") } else { it.to_owned() }).zip(family),
            is_numeric: simple.is_some_and(Simple::is_numeric),
            preset: preset.value.clone(),
        })
    }

    pub fn unpadded<'t>(&self, text: &'t str) -> &'t str {
        let bare =
            if self.is_right_justified { text.trim_start_matches(self.pad) } else { text.trim_end_matches(self.pad) };
        // A number that is padded with zeros keeps the one that is its value.
        if self.is_numeric && self.pad == '0' && bare.is_empty() { text.get(..1).unwrap_or(bare) } else { bare }
    }

    /// The field as the file has it.
    pub fn write(&self, file: &FlatFile, node: &Node, value: &str) -> Result<String> {
        let mut value = match &self.date_format {
            Some((format, family)) if !value.is_empty() => match file.dates.to_format(value, format, *family) {
                Some(formatted) => formatted,
                None => fail!("{} is not a date or time that can be written as '{format}'", quoted(value)),
            },
            _ => value.to_owned(),
        };
        if let Some(case) = file.case {
            value = case(&value);
        }
        if let Some(missing) = value.chars().find(|&character| width(character, file.encoding).is_none()) {
            fail!("{} has '{missing}', which {} lacks", quoted(&value), file.encoding.name());
        }

        let used: usize = value.chars().map(|character| file.width(character)).sum();
        let length = self.length.unwrap_or(self.min_length.max(used));
        check_size(self.offset + length)?;
        if used > length {
            fail!("{} takes {used} positions, and there are only {length}", quoted(&value));
        }
        let padding = self.pad.to_string().repeat((length - used) / file.width(self.pad));
        let padded = if self.is_right_justified { padding + &value } else { value + &padding };
        Ok(" ".repeat(self.offset / file.width(' ')) + &self.protect(padded, &node.stops)?)
    }

    /// Keeps a value from being read as anything but itself.
    fn protect(&self, value: String, stops: &[Delimiter]) -> Result<String> {
        let ends_lines = stops.iter().any(Delimiter::ends_line);
        let is_break = |character: char| ends_lines && matches!(character, '\r' | '\n');
        let escaped = |escape: char, is_special: &dyn Fn(char) -> bool| -> String {
            let with_escape = |character| (character == escape || is_special(character)).then_some(escape);
            value.chars().flat_map(|character| with_escape(character).into_iter().chain([character])).collect()
        };
        match (self.wrap, self.escape) {
            (Some(wrap), escape) => Ok(format!("{wrap}{}{wrap}", escaped(escape.unwrap_or(wrap), &|it| it == wrap))),
            (None, Some(escape)) => {
                Ok(escaped(escape, &|it| is_break(it) || stops.iter().any(|stop| stop.0.starts_with(it))))
            }
            (None, None) => {
                // The end of the value may also join with a delimiter to make one that starts too soon.
                let is_in_value = |stop: &&Delimiter| {
                    stop.0.chars().next().is_some_and(|first| value.contains(first))
                        && [&*value, &*stop.0].concat().find(&stop.0) < Some(value.len())
                };
                let found = stops.iter().find(is_in_value).map(|stop| format!("the delimiter {}", quoted(&stop.0)));
                match found.or_else(|| value.contains(is_break).then(|| "a line end".to_owned())) {
                    Some(found) => fail!("{} has {found}, and no wrap or escape character protects it", quoted(&value)),
                    None => Ok(value),
                }
            }
        }
    }
}
