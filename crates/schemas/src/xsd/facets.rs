//! What a restriction asks of a value.

use std::sync::Arc;

use uppsala::{XmlWriter, XsdRegex, XsdValidator};

use super::simple::{Spacing, Variety, digits};
use super::sources::Part;
use super::{Family, Simple};
use crate::error::{Result, alternatives, quoted};
use crate::xml::XS;

pub(super) enum Facet {
    BuiltIn(Library),
    /// With the words for a value that is out of bounds.
    Bound(Library, String),
    /// One of them has to match.
    Patterns(Vec<(String, XsdRegex)>),
    /// Canonical values.
    Enumeration(Vec<String>),
    Length(usize),
    MinLength(usize),
    MaxLength(usize),
    TotalDigits(usize),
    FractionDigits(usize),
}

/// The library's validator for a document that is one value of a built-in type.
pub(super) struct Library(Box<XsdValidator>);

impl Library {
    pub fn new(built_in: &str, bound: Option<(&str, &str)>) -> Self {
        let mut schema = XmlWriter::new();
        schema.start_element("schema", &[("xmlns", XS)]);
        schema.start_element("element", &[("name", "value")]);
        schema.start_element("simpleType", &[]);
        schema.start_element("restriction", &[("base", built_in)]);
        if let Some((facet, value)) = bound {
            schema.empty_element(facet, &[("value", value)]);
        }
        ["restriction", "simpleType", "element", "schema"].into_iter().for_each(|name| schema.end_element(name));
        let validator = uppsala::parse(schema.as_str()).and_then(|schema| XsdValidator::from_schema(&schema));
        Self(Box::new(validator.expect("the schema is well-formed, and names only a built-in type")))
    }

    fn accepts(&self, simple: &Simple, text: &str) -> bool {
        let mut document = XmlWriter::new();
        document.start_element("value", &[]);
        // The library refuses a decimal that ends in its point, which the standard allows.
        let whole = text.strip_suffix('.').filter(|whole| simple.built_in == "decimal" && !whole.contains('.'));
        document.text(whole.unwrap_or(text));
        document.end_element("value");
        uppsala::parse(document.as_str()).is_ok_and(|document| self.0.validate(&document).is_empty())
    }
}

impl Facet {
    pub fn objection(&self, simple: &Simple, text: &str) -> Option<String> {
        let length = || match (&simple.variety, simple.built_in) {
            (Variety::List(_), _) => text.split_ascii_whitespace().count(),
            (_, "hexBinary") => text.len() / 2,
            (_, "base64Binary") => text.bytes().filter(|byte| !b"= ".contains(byte)).count() * 3 / 4,
            _ => text.chars().count(),
        };
        Some(match self {
            Self::BuiltIn(library) if !library.accepts(simple, text) => {
                format!("is not a valid xs:{}", simple.built_in)
            }
            Self::Bound(library, words) if !library.accepts(simple, text) => words.clone(),
            Self::Patterns(patterns) if !patterns.iter().any(|(_, pattern)| pattern.is_match(text)) => {
                let patterns = patterns.iter().map(|(source, _)| format!("'{source}'")).collect();
                format!("doesn't match the pattern {}", alternatives(patterns))
            }
            Self::Enumeration(values) if !values.contains(&simple.canonical(text).into_owned()) => {
                format!("is not {}", alternatives(values.iter().map(|value| quoted(value)).collect()))
            }
            Self::Length(wanted) if length() != *wanted => format!("has a length of {}, not {wanted}", length()),
            Self::MinLength(least) if length() < *least => format!("has a length of {}, under {least}", length()),
            Self::MaxLength(most) if length() > *most => format!("has a length of {}, over {most}", length()),
            Self::TotalDigits(most) if digits(text).0.len() + digits(text).1.len() > *most => {
                format!("has more than {most} digits")
            }
            Self::FractionDigits(most) if digits(text).1.len() > *most => {
                format!("has more than {most} digits after the point")
            }
            _ => return None,
        })
    }
}

/// Adds the facets of an `xs:restriction` to its base.
pub(super) fn restrict(base: &Simple, restriction: Part) -> Result<Simple> {
    let mut simple = base.clone();
    let (mut patterns, mut values) = (Vec::new(), Vec::new());
    for part in restriction.parts() {
        let Some(value) = part.get("value") else { continue };
        let count = || part.count("value").map(Option::unwrap_or_default);
        let bound = |words: &str| {
            if base.built_in.is_empty() || (base.family == Family::Text && base.spacing != Spacing::Collapse) {
                return Err(part.error(format!("xs:{} needs a type whose values have an order", part.kind())));
            }
            let library = Library::new(base.built_in, Some((part.kind(), value.trim())));
            Ok(Facet::Bound(library, format!("is {words} {value}")))
        };
        match part.kind() {
            "pattern" => patterns.push((value.to_owned(), pattern(value, part)?)),
            "enumeration" => values.push(base.canonical(value).into_owned()),
            "whiteSpace" if value == "collapse" => simple.spacing = Spacing::Collapse,
            "whiteSpace" if value == "replace" => simple.spacing = Spacing::Replace,
            "whiteSpace" => {}
            kind => simple.facets.push(Arc::new(match kind {
                "length" => Facet::Length(count()?),
                "minLength" => Facet::MinLength(count()?),
                "maxLength" => Facet::MaxLength(count()?),
                "totalDigits" => Facet::TotalDigits(count()?),
                "fractionDigits" => Facet::FractionDigits(count()?),
                "minInclusive" => bound("less than")?,
                "minExclusive" => bound("not more than")?,
                "maxInclusive" => bound("more than")?,
                "maxExclusive" => bound("not less than")?,
                _ => return Err(part.error(format!("xs:{kind} is not a facet of XML Schema 1.0"))),
            })),
        }
    }
    simple.facets.extend((!patterns.is_empty()).then(|| Facet::Patterns(patterns).into()));
    simple.facets.extend((!values.is_empty()).then(|| Facet::Enumeration(values).into()));
    Ok(simple)
}

fn pattern(source: &str, part: Part) -> Result<XsdRegex> {
    // The standard has no anchors, but .NET does, and schemas written for it use them.
    let bare = source.strip_prefix('^').unwrap_or(source);
    let bare = bare.strip_suffix('$').filter(|rest| !rest.ends_with('\\')).unwrap_or(bare);
    XsdRegex::compile(bare).map_err(|why| part.error(format!("the pattern {} is not valid: {why}", quoted(source))))
}
