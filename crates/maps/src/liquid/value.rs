//! What a template sees, and how it converts and compares.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use rust_decimal::Decimal;
use xpath::{Document, Element};

use crate::collation::Collator;
use crate::{Error, Result, fail, tree_of};

const MAX_DIGITS: usize = 128;

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Value {
    #[default]
    Nil,
    Bool(bool),
    Integer(i64),
    Decimal(Decimal),
    Text(Arc<str>),
    List(Arc<[Value]>),
    Object(Arc<IndexMap<Arc<str>, Value, RandomState>>),
    /// A key and its value, as a loop over an object gives them. It stands for the value, and also tells the key.
    Entry(Arc<(Arc<str>, Value)>),
    /// An XML element that has others in it: its local name, and theirs with their values.
    Element(Arc<(String, Vec<(String, Value)>)>),
    /// `empty` or `blank`, which equals a text, a list or an object with nothing in it.
    Empty,
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Integer(count as i64)
    }
}

impl Value {
    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(items.into_iter().collect())
    }

    pub fn object<K: Into<Arc<str>>>(members: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::Object(Arc::new(members.into_iter().map(|(name, value)| (name.into(), value)).collect()))
    }

    /// A number that a decimal can't hold stays as its text.
    pub fn number(text: &str) -> Self {
        parse_decimal(text).map_or_else(|| text.into(), Self::Decimal)
    }

    /// The document's element. Attributes can't be seen.
    pub fn from_xml(document: &Document) -> Result<Self> {
        let tree = tree_of(document).map_err(Error::Content)?;
        Ok(members(tree.document()).pop().map(|(name, value)| Self::element(name, value)).unwrap_or_default())
    }

    /// A document of one element can still be asked for it by name.
    fn element(name: String, value: Self) -> Self {
        if matches!(value, Self::Element(_)) {
            value
        } else {
            Self::Element(Arc::new((String::new(), vec![(name, value)])))
        }
    }

    pub(super) fn without_key(self) -> Self {
        if let Self::Entry(entry) = &self { entry.1.clone() } else { self }
    }

    pub(super) fn is_truthy(&self) -> bool {
        !matches!(self, Self::Nil | Self::Bool(false))
    }

    pub(super) fn member(&self, key: &Self) -> Option<Self> {
        match (self, key) {
            (Self::Object(members), Self::Text(name)) => members.get(name).cloned(),
            (Self::Entry(entry), _) => match &*key.text().ok()? {
                "itemName" | "Key" | "0" => Some(Self::Text(entry.0.clone())),
                "Value" | "1" => Some(entry.1.clone()),
                _ => entry.1.member(key),
            },
            (Self::Element(element), Self::Text(name)) => {
                let is_named = |other: &str| other.eq_ignore_ascii_case(name);
                let child = || element.1.iter().find(|(child, _)| is_named(child)).map(|(_, value)| value.clone());
                if is_named(&element.0) { Some(self.clone()) } else { child() }
            }
            (Self::List(items), Self::Integer(index)) => {
                items.get(usize::try_from(if *index < 0 { index + items.len() as i64 } else { *index }).ok()?).cloned()
            }
            _ => None,
        }
    }

    /// What a loop goes through, if it is a collection.
    pub(super) fn items(&self) -> Option<Arc<[Self]>> {
        match self {
            Self::List(items) => Some(items.clone()),
            Self::Element(element) => Some(element.1.iter().map(|(_, value)| value.clone()).collect()),
            _ => None,
        }
    }

    /// As .NET counts, for text.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.encode_utf16().count(),
            Self::List(items) => items.len(),
            Self::Object(members) => members.len(),
            Self::Element(element) => element.1.len(),
            _ => 0,
        }
    }

    /// The first or the last item or character.
    pub(super) fn end(&self, is_first: bool) -> Self {
        let found = match self {
            Self::Text(text) => {
                if is_first { text.chars().next() } else { text.chars().last() }.map(|it| it.to_string().into())
            }
            _ => self.items().and_then(|items| if is_first { items.first() } else { items.last() }.cloned()),
        };
        found.unwrap_or_default()
    }

    /// What a filter that takes text makes of it.
    pub(super) fn text(&self) -> Result<Cow<'_, str>> {
        Ok(match self {
            Self::Nil | Self::Empty => "".into(),
            Self::Bool(flag) => if *flag { "True" } else { "False" }.into(),
            Self::Integer(number) => number.to_string().into(),
            Self::Decimal(number) => number.to_string().into(),
            Self::Text(text) => Cow::Borrowed(text),
            Self::List(_) => fail!("text is needed, and this is a list"),
            Self::Object(_) | Self::Entry(_) | Self::Element(_) => fail!("text is needed, and this is an object"),
        })
    }

    pub(super) fn decimal(&self) -> Option<Decimal> {
        match self {
            Self::Integer(number) => Some((*number).into()),
            Self::Decimal(number) => Some(*number),
            Self::Text(text) => parse_decimal(&text.trim().replace(',', "")),
            _ => None,
        }
    }

    pub(super) fn needed_decimal(&self) -> Result<Decimal> {
        self.decimal().ok_or_else(|| Error::new("a number is needed, and this is not one"))
    }

    pub(super) fn whole_number(&self) -> Result<i64> {
        if *self == Self::Nil {
            return Ok(0);
        }
        i64::try_from(self.needed_decimal()?.round()).map_err(|_| Error::new("a number is too large"))
    }

    /// The other is first converted to this one's type.
    pub(super) fn equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Empty, it) | (it, Self::Empty) => {
                matches!(it, Self::Text(_) | Self::List(_) | Self::Object(_)) && it.size() == 0
            }
            (Self::Nil, _) | (_, Self::Nil) => self == other,
            (Self::Integer(_) | Self::Decimal(_), _) => self.decimal() == other.decimal(),
            (Self::Text(text), _) => other.text().is_ok_and(|other| **text == *other),
            (Self::Bool(flag), Self::Text(text)) => text.trim().eq_ignore_ascii_case(&flag.to_string()),
            _ => self == other,
        }
    }

    /// The other is first converted to this one's type. Nothing is before or after nil.
    pub(super) fn compare(&self, other: &Self) -> Result<Option<Ordering>> {
        Ok(match (self, other) {
            (Self::Nil, _) | (_, Self::Nil) => None,
            (Self::Integer(_) | Self::Decimal(_), _) => Some(self.needed_decimal()?.cmp(&other.needed_decimal()?)),
            _ => Some(Collator::default().key(&self.text()?).cmp(&Collator::default().key(&other.text()?))),
        })
    }
}

fn parse_decimal(text: &str) -> Option<Decimal> {
    // The parser recurses for each digit.
    let text = Some(text).filter(|text| text.len() <= MAX_DIGITS)?;
    text.parse().or_else(|_| Decimal::from_scientific(text)).ok().filter(|_| !text.contains('_'))
}

fn members(parent: Element) -> Vec<(String, Value)> {
    let member = |element: Element| {
        let (name, inner) = (element.name().local.clone(), members(element));
        let value =
            if inner.is_empty() { (*element.text()).into() } else { Value::Element(Arc::new((name.clone(), inner))) };
        (name, value)
    };
    parent.children().map(member).collect()
}
