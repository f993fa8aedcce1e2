//! A definition's tags. Azure takes any metadata, so a fault in them is only a warning.

use super::Checker;
use crate::tags;

impl Checker<'_> {
    pub(super) fn check_tags(&mut self) {
        let Some(list) = self.symbols.parts.definition.at(tags::PATH).given() else { return };
        if !list.value.is_array() {
            self.warn(&list, "InvalidTag", r#"'tags' must be a list, such as ["billing", "nightly"]."#);
        }
        for tag in list.items().filter(|tag| tag.text().is_none_or(|text| text.trim().is_empty())) {
            self.warn(&tag, "InvalidTag", format!("A tag must be some text, not {}.", tag.quoted()));
        }
    }
}
