//! How large a definition and its parts may be.

use super::Checker;
use crate::Problem;
use crate::located::Located;
use crate::symbols::Symbol;

const ACTIONS: usize = 500;
const NESTING: usize = 8;
const CASES: usize = 25;
const VARIABLES: usize = 250;
const TRIGGERS: usize = 10;
const PARAMETERS: usize = 50;
const OUTPUTS: usize = 10;
const NAME_LENGTH: usize = 80;
/// Names are keys in the store, and PostgreSQL indexes no more than 2,700 bytes.
const STORED_NAME_LENGTH: usize = 400;
const DESCRIPTION_LENGTH: usize = 256;
const EXPRESSION_LENGTH: usize = 8192;
const TRACKED_LENGTH: usize = 16_000;
const URI_LENGTH: usize = 16_384;

impl Checker<'_> {
    pub(super) fn check_limits(&mut self) {
        let symbols = self.symbols;
        let section = |key| symbols.parts.definition.get(key);
        self.as_azure(&section("actions"), symbols.actions.len(), ACTIONS, "actions in a workflow");
        self.as_azure(&section("actions"), symbols.variables.len(), VARIABLES, "variables in a workflow");
        self.members_as_azure(&section("triggers"), TRIGGERS, "triggers in a workflow");
        self.members_as_azure(&section("parameters"), PARAMETERS, "parameters in a workflow");
        self.members_as_azure(&section("outputs"), OUTPUTS, "outputs in a workflow");
        symbols.nodes().for_each(|node| self.check_sizes(node));
        for (id, action) in symbols.actions.iter().enumerate() {
            // What lies deeper still would only say the same again.
            if symbols.containers(id).count() == NESTING + 1 {
                self.as_azure(&action.place, NESTING + 1, NESTING, "containers around an action");
            }
        }
        for usage in self.usages {
            self.at_most(&usage.pointer, usage.length, EXPRESSION_LENGTH, "characters in an expression");
        }
    }

    fn check_sizes(&mut self, Symbol { name, place, entry, .. }: &Symbol) {
        if name.is_empty() {
            self.error(place, "InvalidValue", "A name can't be empty.");
        }
        match name.chars().count() {
            length @ ..=STORED_NAME_LENGTH => self.as_azure(place, length, NAME_LENGTH, "characters in a name"),
            length => self.at_most(&place.pointer, length, STORED_NAME_LENGTH, "characters in a name"),
        }
        let description = place.get("description");
        self.as_azure(&description, length_of(&description), DESCRIPTION_LENGTH, "characters in a description");
        self.members_as_azure(&place.get("cases"), CASES, "cases in a Switch");
        let uri = entry.iter().flat_map(|entry| entry.fields).find(|field| field.path == "/inputs/uri");
        if let Some(uri) = uri.and_then(|field| place.at(field.path).literal()) {
            self.at_most(&uri.pointer, length_of(&uri), URI_LENGTH, "characters in a URI");
        }
        if let Some(tracked) = place.get("trackedProperties").given() {
            let length = tracked.value.to_string().chars().count();
            self.as_azure(&tracked, length, TRACKED_LENGTH, "characters of tracked properties");
        }
    }

    fn members_as_azure(&mut self, place: &Located, most: usize, what: &str) {
        self.as_azure(place, place.members().count(), most, what);
    }

    /// For a limit that protects nothing in Millrace.
    fn as_azure(&mut self, place: &Located, count: usize, most: usize, what: &str) {
        if count > most {
            let message = format!("Azure may refuse more than {most} {what}, and here there are {count}.");
            self.warn(place, "AzureLimitExceeded", message);
        }
    }

    fn at_most(&mut self, pointer: &str, count: usize, most: usize, what: &str) {
        if count > most {
            let message = format!("There may be at most {most} {what}, and here there are {count}.");
            self.problems.push(Problem::error("LimitExceeded", pointer, message));
        }
    }
}

fn length_of(place: &Located) -> usize {
    place.text().map_or(0, |text| text.chars().count())
}
