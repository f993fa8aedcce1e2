//! The elements and functions of XSLT 1.0, and enough of later versions to say that a map needs one.

use super::modules::Element;
use crate::xslt::model::{Function, Microsoft};
use crate::{Error, Result, fail};

pub const MSXSL: &str = "urn:schemas-microsoft-com:xslt";
const EXSLT: &str = "http://exslt.org/common";

/// Each with its attributes.
const INSTRUCTIONS: [(&str, &str); 18] = [
    ("apply-imports", ""),
    ("apply-templates", "select mode"),
    ("attribute", "name namespace"),
    ("call-template", "name"),
    ("choose", ""),
    ("comment", ""),
    ("copy", "use-attribute-sets"),
    ("copy-of", "select"),
    ("element", "name namespace use-attribute-sets"),
    ("fallback", ""),
    ("for-each", "select"),
    ("if", "test"),
    ("message", "terminate"),
    ("number", "level count from value format lang letter-value grouping-separator grouping-size"),
    ("processing-instruction", "name"),
    ("text", "disable-output-escaping"),
    ("value-of", "select disable-output-escaping"),
    ("variable", "name select"),
];

const OTHER_ELEMENTS: [(&str, &str); 6] = [
    ("key", "name match use"),
    ("param", "name select"),
    ("sort", "select lang data-type order case-order"),
    ("template", "match name priority mode"),
    ("when", "test"),
    ("with-param", "name select"),
];

const LATER_ELEMENTS: &str = "accumulator analyze-string assert character-map document evaluate for-each-group fork \
    function import-schema iterate map merge mode namespace next-match perform-sort result-document sequence \
    source-document try use-package where-populated";

const LATER_ATTRIBUTES: &str = "as collation copy-namespaces expand-text required select separator tunnel use-when";

const LATER_FUNCTIONS: &str = "abs avg compare current-date current-dateTime current-group current-grouping-key \
    current-time data deep-equal distinct-values doc empty encode-for-uri ends-with exists format-date \
    format-dateTime format-time index-of json-to-xml lower-case matches max min parse-json parse-xml replace reverse \
    round-half-to-even serialize string-join subsequence tokenize unparsed-text upper-case xml-to-json";

fn lists(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == name)
}

fn needs_later_version(what: &str) -> Error {
    Error::unsupported(format!("it uses {what}, which needs XSLT 2.0 or 3.0"))
}

pub fn is_instruction(local: &str) -> bool {
    INSTRUCTIONS.iter().any(|(known, _)| *known == local)
}

/// For an XSLT element that means nothing where it stands.
pub fn misplaced(element: &Element) -> Error {
    match lists(LATER_ELEMENTS, &element.name().local) {
        true => needs_later_version(&element.name().to_string()),
        false => Error::new(format!("{} is not allowed here", element.name())),
    }
}

/// An attribute that is misspelt, or from a later version, would change the result without a word.
pub fn check_attributes(element: &Element) -> Result {
    let known = INSTRUCTIONS.iter().chain(&OTHER_ELEMENTS).find(|(known, _)| Some(*known) == element.xsl_name());
    let Some((_, allowed)) = known.filter(|_| !element.module.is_forwards_compatible) else { return Ok(()) };
    for attribute in element.along(xpath::Axis::Attribute) {
        match attribute.name() {
            name if !name.namespace.is_empty() || lists(allowed, &name.local) => {}
            name if lists(LATER_ATTRIBUTES, &name.local) => {
                return Err(needs_later_version(&format!("'{name}' on {}", element.name())));
            }
            name => fail!("{} has no attribute '{name}'", element.name()),
        }
    }
    Ok(())
}

/// With the least and the most arguments that it takes.
pub fn function(namespace: &str, local: &str) -> Option<(Function, usize, usize)> {
    Some(match (namespace, local) {
        ("", "current") => (Function::Current, 0, 0),
        ("", "document") => (Function::Document, 1, 2),
        ("", "element-available") => (Function::ElementAvailable, 1, 1),
        ("", "format-number") => (Function::FormatNumber, 2, 3),
        ("", "function-available") => (Function::IsAvailable, 1, 1),
        ("", "generate-id") => (Function::GenerateId, 0, 1),
        ("", "key") => (Function::Key, 2, 2),
        ("", "system-property") => (Function::SystemProperty, 1, 1),
        ("", "unparsed-entity-uri") => (Function::UnparsedEntityUri, 1, 1),
        (MSXSL | EXSLT, "node-set") => (Function::NodeSet, 1, 1),
        (MSXSL, "format-date" | "format-time") => (Function::Microsoft(Microsoft::FormatDate), 1, 3),
        (MSXSL, "local-name") => (Function::Microsoft(Microsoft::LocalName), 1, 1),
        (MSXSL, "namespace-uri") => (Function::Microsoft(Microsoft::NamespaceUri), 1, 1),
        (MSXSL, "number") => (Function::Microsoft(Microsoft::Number), 1, 1),
        (MSXSL, "string-compare") => (Function::Microsoft(Microsoft::StringCompare), 2, 4),
        (MSXSL, "utc") => (Function::Microsoft(Microsoft::Utc), 1, 1),
        (EXSLT, "object-type") => (Function::ObjectType, 1, 1),
        _ => return None,
    })
}

/// `name` is as it was written, and `is_script` whether an `msxsl:script` implements its namespace.
pub fn unknown_function(namespace: &str, name: &str, arguments: usize, is_script: bool) -> Error {
    let is_later = namespace.starts_with("http://www.w3.org/") || lists(LATER_FUNCTIONS, name);
    match namespace {
        _ if is_script => Error::unsupported(format!("it calls {name}(), which is a .NET script (msxsl:script)")),
        _ if is_later => needs_later_version(&format!("{name}()")),
        "" => Error::new(format!("XSLT 1.0 has no function {name}() with {arguments} arguments")),
        _ if namespace == MSXSL || namespace.starts_with("http://exslt.org/") => {
            Error::unsupported(format!("it calls the extension function {name}()"))
        }
        _ => Error::unsupported(format!("it calls {name}(), which needs a .NET extension object")),
    }
}
