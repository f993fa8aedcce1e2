//! `xsl:sort`.

use std::cmp::Ordering;

use xpath::{Focus, Node};

use super::{Frame, Run};
use crate::collation::{Collator, SortKey};
use crate::xslt::model::{Pieces, Sort};
use crate::{Error, Result, fail};

/// What is not a number comes before every number.
#[derive(PartialEq, PartialOrd)]
enum Key {
    Number(Option<f64>),
    Text(SortKey),
}

pub(super) fn collator(language: &str) -> Result<Collator> {
    Collator::of(language.trim())
        .ok_or_else(|| Error::unsupported(format!("it orders text in the language '{language:.40}'")))
}

impl Run<'_> {
    /// Nodes with the same keys stay in document order.
    pub fn sorted(&self, nodes: &[Node], sorts: &[Sort], focus: Focus, frame: &Frame) -> Result<Vec<Node>> {
        let (mut columns, mut bytes) = (Vec::new(), 0);
        for sort in sorts {
            let is = |pieces: &Pieces, chosen: &str, usual: &str| match self.join(pieces, focus, frame)?.trim() {
                given if given == chosen => Ok(true),
                given if given == usual || given.is_empty() || given.contains(':') => Ok(false),
                given => fail!("xsl:sort has '{given:.40}' where '{usual}' or '{chosen}' belongs"),
            };
            let is_numeric = is(&sort.data_type, "number", "text")?;
            let language =
                if is_numeric { String::new() } else { self.join(&sort.language, focus, frame)?.to_string() };
            let mut collator = collator(&language)?;
            if !sort.case_order.is_empty() {
                collator.is_upper_first = is(&sort.case_order, "upper-first", "lower-first")?;
            }
            let key = |focus| {
                let value = self.evaluate(&sort.select, focus, frame)?;
                if is_numeric {
                    return Ok(Key::Number(Some(value.number()).filter(|number| !number.is_nan())));
                }
                let text = value.text();
                bytes += SortKey::BYTES_PER_CHARACTER * text.len();
                self.request.limits.check_memory(bytes).map(|()| Key::Text(collator.key(&text)))
            };
            let keys = Focus::each(nodes).map(key).collect::<Result<Vec<Key>>>()?;
            columns.push((keys, is(&sort.order, "descending", "ascending")?));
        }
        let mut order: Vec<usize> = (0..nodes.len()).collect();
        order.sort_by(|&one, &other| {
            let mut orderings = columns.iter().filter_map(|(keys, is_descending)| match is_descending {
                true => keys[other].partial_cmp(&keys[one]),
                false => keys[one].partial_cmp(&keys[other]),
            });
            orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
        });
        Ok(order.into_iter().map(|index| nodes[index].clone()).collect())
    }
}
