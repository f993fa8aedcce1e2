use expr::Schema;
use serde_json::{Value as Json, json};

/// Each violation as `pointer keyword`.
fn violations(schema: Json, value: Json) -> Vec<String> {
    let found = Schema::new(&schema).unwrap().violations(&(&value).into());
    found.iter().map(|violation| format!("{} {}", violation.pointer, violation.keyword)).collect()
}

#[test]
fn the_sloppy_schemas_of_real_files_are_understood() {
    let schema = json!({
        "$schema": "http://json-schema.org/draft-04/schema#",
        "type": "Object",
        "description": null,
        "required": ["type", "type"],
        "properties": {
            "type": {"type": ["STRING", "string", "null"]},
            "id": {"type": "any", "required": true},
            "count": {"minimum": 0, "exclusiveMinimum": true},
        },
    });
    assert!(violations(schema.clone(), json!({"type": null, "id": [], "count": 1})).is_empty());
    let mut found = violations(schema, json!({"type": 1, "count": 0}));
    found.sort();
    assert_eq!(found, [" required", "/count exclusiveMinimum", "/type type"]);
}

#[test]
fn a_reference_stays_inside_the_schema() {
    let schema = json!({"items": {"$ref": "#/definitions/n"}, "definitions": {"n": {"type": "Integer"}}});
    assert_eq!(violations(schema, json!([1, "2"])), ["/1 type"]);
    let beside = concat!("file://", env!("CARGO_MANIFEST_DIR"), "/tests/expr/schema.json");
    assert!(Schema::new(&json!({"$ref": beside})).is_err());
}

#[test]
fn a_schema_that_only_refers_to_itself_ends() {
    assert!(violations(json!({"allOf": [{"$ref": "#"}]}), json!(1)).is_empty());
}

#[test]
fn a_violation_never_quotes_the_value() {
    let found = Schema::new(&json!({"type": "integer"})).unwrap().violations(&"hunter2".into());
    assert_eq!(found[0].to_string(), "at the top level, the string is not of type \"integer\"");
}
