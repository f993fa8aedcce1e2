//! The types that every schema has.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use super::{ANY_SIMPLE_TYPE, ANY_TYPE, Notes, Particle, Processing, Simple, Term, Type, TypeId, UNBOUNDED, Wildcard};
use crate::xml::{Name, XS};

/// Each base, and the types that restrict it.
const DERIVATIONS: &[(&str, &[&str])] = &[
    ("anySimpleType", &["string", "boolean", "decimal", "float", "double", "hexBinary", "base64Binary", "anyURI"]),
    ("anySimpleType", &["dateTime", "date", "time", "duration", "QName", "NOTATION"]),
    ("anySimpleType", &["gYear", "gYearMonth", "gMonth", "gMonthDay", "gDay"]),
    ("string", &["normalizedString"]),
    ("normalizedString", &["token"]),
    ("token", &["language", "NMTOKEN", "Name"]),
    ("Name", &["NCName"]),
    ("NCName", &["ID", "IDREF", "ENTITY"]),
    ("decimal", &["integer"]),
    ("integer", &["long", "nonNegativeInteger", "nonPositiveInteger"]),
    ("long", &["int"]),
    ("int", &["short"]),
    ("short", &["byte"]),
    ("nonPositiveInteger", &["negativeInteger"]),
    ("nonNegativeInteger", &["positiveInteger", "unsignedLong"]),
    ("unsignedLong", &["unsignedInt"]),
    ("unsignedInt", &["unsignedShort"]),
    ("unsignedShort", &["unsignedByte"]),
];
const LISTS: [(&str, &str); 3] = [("NMTOKENS", "NMTOKEN"), ("IDREFS", "IDREF"), ("ENTITIES", "ENTITY")];

pub(super) static BUILT_INS: LazyLock<(Vec<Type>, HashMap<Name, TypeId>)> = LazyLock::new(|| {
    let anything = Wildcard { namespaces: Vec::new(), is_negated: true, processing: Processing::Lax };
    let content = Particle { min: 0, max: UNBOUNDED, term: Term::Any(anything.clone()), notes: Notes::default() };
    let any_type = Type { any_attribute: Some(anything), content: Some(content), is_mixed: true, ..Type::default() };
    let simple = |base, value| Type { base: Some(base), value: Some(Arc::new(value)), ..Type::default() };

    let mut types = vec![any_type, simple(ANY_TYPE, Simple::default())];
    let mut ids = HashMap::from([("anyType", ANY_TYPE), ("anySimpleType", ANY_SIMPLE_TYPE)]);
    for (base, names) in DERIVATIONS {
        for name in *names {
            let value = Simple::built_in(name, &types[ids[base]].value.clone().unwrap_or_default());
            ids.insert(name, types.len());
            types.push(simple(ids[base], value));
        }
    }
    for (name, item) in LISTS {
        let value = Simple::list(types[ids[item]].value.clone().unwrap_or_default());
        ids.insert(name, types.len());
        types.push(simple(ANY_SIMPLE_TYPE, value));
    }
    (types, ids.into_iter().map(|(name, id)| (Name::new(XS, name), id)).collect())
});
