//! The JSON form of a document, which its schema shapes: what may repeat is an array, and numbers are numbers.

mod compose;
mod parse;

pub use compose::{ComposeOptions, Composed};
pub use parse::ParseOptions;

use crate::Schema;
use crate::xsd::{Declaration, Term, Type};

const ATTRIBUTE_MARK: &str = ":Attribute:";
const TYPE_KEY: &str = ":Attribute:xsi:type";
const TEXT_KEY: &str = "#text";

impl Schema {
    /// The element that a type is nothing but a list of. An element of such a type is an array.
    fn listed_element(&self, list: &Type) -> Option<&Declaration> {
        if !list.attributes.is_empty() || list.any_attribute.is_some() || list.is_mixed {
            return None;
        }
        let (mut particle, mut repeats) = (list.content.as_ref()?, false);
        loop {
            repeats |= particle.max > 1;
            match &particle.term {
                Term::Group(_, members) if members.len() == 1 => particle = &members[0],
                Term::Element(id) if repeats => {
                    return Some(&self.elements[*id]).filter(|it| it.substitutes.is_empty());
                }
                _ => return None,
            }
        }
    }
}
