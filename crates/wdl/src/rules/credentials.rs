//! Credentials typed straight into a definition, where every reader of a version can see them.

use super::Checker;
use crate::credentials::{credential_test, holds_credential};
use crate::located::Located;
use crate::project::is_secure;

/// The code of the warning. The server masks each place that has it, for those who may not publish.
pub const CREDENTIAL_IN_DEFINITION: &str = "CredentialInDefinition";

impl Checker<'_> {
    pub(super) fn check_credentials(&mut self) {
        let symbols = self.symbols;
        for node in symbols.nodes().filter(|node| node.entry.is_none_or(|entry| entry.effect)) {
            let inputs = node.place.get("inputs");
            [inputs.get("subscribe"), inputs.get("unsubscribe"), inputs]
                .iter()
                .for_each(|call| self.check_call_of(call));
        }
        for (name, declaration) in symbols.parts.definition.get("parameters").members() {
            let values = [declaration.get("defaultValue"), symbols.parts.values.get(name).get("value")];
            let is_filled = |value: &&Located| is_typed_in(value) || value.members().next().is_some();
            values.iter().filter(|_| is_secure(&declaration)).filter(is_filled).for_each(|value| self.found(value));
        }
    }

    fn check_call_of(&mut self, call: &Located) {
        for input in ["authentication", "headers", "queries"] {
            let Some(is_credential) = credential_test(input, true) else { continue };
            for (name, value) in call.get(input).members() {
                if is_typed_in(&value) && is_credential(name, value.text().unwrap_or_default()) {
                    self.found(&value);
                }
            }
        }
        let whole = [call.get("subscriptionKey"), call.get("cookie")].into_iter().filter(is_typed_in);
        let uri = Some(call.get("uri")).filter(|uri| uri.text().is_some_and(holds_credential));
        whole.chain(uri).for_each(|place| self.found(&place));
    }

    fn found(&mut self, place: &Located) {
        let message = format!(
            "'{}' holds a credential that anyone who can read the file will see. \
             Keep it in an app setting, and read it with appsetting() or a secure parameter.",
            place.key()
        );
        self.warn(place, CREDENTIAL_IN_DEFINITION, message);
    }
}

fn is_typed_in(place: &Located) -> bool {
    place.text().is_some_and(|text| !text.is_empty()) && !place.is_computed()
}
