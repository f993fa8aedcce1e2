//! Simple types: what a value may be.

use std::borrow::Cow;
use std::sync::Arc;

use super::facets::{Facet, Library};
use crate::error::quoted;

#[derive(Clone, Default)]
pub(crate) struct Simple {
    /// The nearest built-in type.
    pub(super) built_in: &'static str,
    pub family: Family,
    pub(super) variety: Variety,
    pub(super) spacing: Spacing,
    /// Its own and its bases'.
    pub(super) facets: Vec<Arc<Facet>>,
}

/// The kinds of value that are read or written in a way of their own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Family {
    #[default]
    Text,
    Boolean,
    Decimal,
    Float,
    DateTime,
    Date,
    Time,
}

#[derive(Clone, Default)]
pub(super) enum Variety {
    #[default]
    Atomic,
    List(Arc<Simple>),
    Union(Vec<Arc<Simple>>),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Spacing {
    #[default]
    Preserve,
    Replace,
    Collapse,
}

impl Simple {
    pub(super) fn built_in(name: &'static str, base: &Self) -> Self {
        let family = match name {
            "boolean" => Family::Boolean,
            "decimal" => Family::Decimal,
            "float" | "double" => Family::Float,
            "dateTime" => Family::DateTime,
            "date" => Family::Date,
            "time" => Family::Time,
            _ => base.family,
        };
        let spacing = match name {
            "string" => Spacing::Preserve,
            "normalizedString" => Spacing::Replace,
            _ => Spacing::Collapse,
        };
        let checked_as = match name {
            "string" | "normalizedString" | "token" | "anyURI" => None,
            // The library can't see the prefixes that the document declares.
            "QName" | "NOTATION" => Some("Name"),
            _ => Some(name),
        };
        let facets = checked_as.map(|checked_as| Facet::BuiltIn(Library::new(checked_as, None)).into());
        Self { built_in: name, family, variety: Variety::Atomic, spacing, facets: facets.into_iter().collect() }
    }

    pub(super) fn list(item: Arc<Self>) -> Self {
        Self { variety: Variety::List(item), spacing: Spacing::Collapse, ..Self::default() }
    }

    pub fn is_numeric(&self) -> bool {
        matches!(self.family, Family::Decimal | Family::Float)
    }

    /// The text with its white space as the type wants it.
    pub fn normalize<'t>(&self, text: &'t str) -> Cow<'t, str> {
        match self.spacing {
            _ if !text.contains([' ', '\t', '\r', '\n']) => text.into(),
            Spacing::Preserve => text.into(),
            Spacing::Replace => text.replace(['\t', '\r', '\n'], " ").into(),
            Spacing::Collapse => text.split_ascii_whitespace().collect::<Vec<_>>().join(" ").into(),
        }
    }

    /// One spelling for all the texts that mean the same value.
    pub fn canonical<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let text = self.normalize(text);
        match (self.family, &*text) {
            (Family::Boolean, "1") => "true".into(),
            (Family::Boolean, "0") => "false".into(),
            (Family::Float, _) => text.parse::<f64>().map_or(text, |number| number.to_string().into()),
            (Family::Decimal, _) => match digits(&text) {
                ("", "") => "0".into(),
                (whole, fraction) => {
                    let sign = if text.starts_with('-') { "-" } else { "" };
                    let whole = if whole.is_empty() { "0" } else { whole };
                    format!("{sign}{whole}{}{fraction}", if fraction.is_empty() { "" } else { "." }).into()
                }
            },
            _ => text,
        }
    }

    /// Says what is wrong with a value, as a clause that starts with it.
    pub fn check(&self, text: &str) -> Result<(), String> {
        let text = self.normalize(text);
        match &self.variety {
            Variety::Atomic => {}
            Variety::List(item) => text.split_ascii_whitespace().try_for_each(|each| item.check(each))?,
            Variety::Union(members) if members.iter().any(|member| member.check(&text).is_ok()) => {}
            Variety::Union(_) => return Err(format!("{} is of none of the types that are allowed", quoted(&text))),
        }
        match self.facets.iter().find_map(|facet| facet.objection(self, &text)) {
            Some(objection) => Err(format!("{} {objection}", quoted(&text))),
            None => Ok(()),
        }
    }
}

/// A decimal's digits before and after the point, without the zeros that say nothing.
pub(super) fn digits(decimal: &str) -> (&str, &str) {
    let unsigned = decimal.trim_start_matches(['+', '-']);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    (whole.trim_start_matches('0'), fraction.trim_end_matches('0'))
}
