use expr::{DataAction, DataResult, Failure, Value};
use serde_json::{Value as Json, json};
use wdl::plan::Step;

use crate::support::{Request, plan_with};

fn run(action: Json, body: Json) -> DataResult {
    let plan = plan_with(action).unwrap();
    let Step::Data(operation) = plan.actions[0].step else { panic!("not a data operation") };
    DataAction::new(operation, &plan.actions[0], &plan).run(&Request(Some((&body).into())))
}

fn outcome(type_name: &str, inputs: Json, body: Json) -> Result<Json, Failure> {
    run(json!({"type": type_name, "inputs": inputs}), body).outputs.map(|outputs| outputs.get("body").unwrap().into())
}

#[test]
fn query_select_and_join_work_through_the_items() {
    let query = json!({"from": [1, 5, 9], "where": "@greater(item(), triggerBody())"});
    assert_eq!(outcome("Query", query, json!(4)).unwrap(), json!([5, 9]));
    let select = json!({"from": ["a"], "select": {"@item()": "@toUpper(item())"}});
    assert_eq!(outcome("Select", select, Json::Null).unwrap(), json!([{"a": "A"}]));
    let join = json!({"from": [1, {"a": true}, null], "joinWith": ";"});
    assert_eq!(outcome("Join", join, Json::Null).unwrap(), r#"1;{"a":true};"#);
}

#[test]
fn a_failure_names_the_item_and_keeps_the_inputs() {
    let result = run(json!({"type": "Select", "inputs": {"from": ["1", "x"], "select": "@int(item())"}}), Json::Null);
    assert_eq!(result.inputs.unwrap().to_json(), r#"{"from":["1","x"]}"#);
    assert!(result.outputs.unwrap_err().message.starts_with("At item 1: The expression \"int(item())\""));
    let failure = outcome("Query", json!({"from": "@triggerBody()", "where": "@true"}), Json::Null).unwrap_err();
    assert_eq!((&*failure.code, &*failure.message), ("BadRequest", "'from' must be an array, not Null."));
}

#[test]
fn tables_take_every_key_and_escape_their_cells() {
    let table = |format, rows| outcome("Table", json!({"format": format, "from": "@triggerBody()"}), rows);
    let rows = json!([{"a": "x,\"y\""}, {"b": true, "a": "<é'😀>"}]);
    assert_eq!(table("csv", rows.clone()).unwrap(), "a,b\r\n\"x,\"\"y\"\"\",\r\n<é'😀>,True\r\n");
    assert_eq!(
        table("HTML", rows).unwrap(),
        "<table><thead><tr><th>a</th><th>b</th></tr></thead><tbody><tr><td>x,&quot;y&quot;</td><td></td></tr>\
         <tr><td>&lt;&#233;&#39;&#128512;&gt;</td><td>True</td></tr></tbody></table>"
    );
    assert_eq!(table("CSV", json!([])).unwrap(), "");
    assert_eq!(table("HTML", json!([])).unwrap(), "<table><tbody></tbody></table>");
    assert!(table("CSV", json!([1])).is_err());
}

#[test]
fn a_table_with_columns_has_a_header_even_without_rows() {
    let inputs = json!({"format": "CSV", "from": "@triggerBody()", "columns": [{"header": "N", "value": "@item()"}]});
    assert_eq!(outcome("Table", inputs.clone(), json!([])).unwrap(), "N\r\n");
    assert_eq!(outcome("Table", inputs, json!([7])).unwrap(), "N\r\n7\r\n");
}

#[test]
fn parse_json_tells_its_failures_apart() {
    let schema = json!({"properties": {"lines": {"items": {"properties": {"sku": {"type": "string"}}}}}});
    let parse = |content| outcome("ParseJson", json!({"content": "@triggerBody()", "schema": schema}), content);
    assert_eq!(parse(json!("{\"extra\": 1}")).unwrap(), json!({"extra": 1}));
    let xml = json!({"$content-type": "application/xml", "$content": "PGEvPg=="});
    let codes = [json!("<a/>"), json!(""), Json::Null, xml].map(|content| parse(content).unwrap_err().error_code);
    assert_eq!(codes, ["InvalidJSON", "InvalidTemplate", "InvalidTemplate", "BadRequest"]);

    let mismatch = parse(json!({"lines": [{"sku": null}]})).unwrap_err();
    assert_eq!(mismatch.code, "ValidationFailed");
    assert_eq!(Json::from(&mismatch.outputs.unwrap())["errors"][0]["path"], "lines[0].sku");
}

#[test]
fn date_actions_give_what_their_functions_give() {
    let body = |kind, inputs| {
        let outputs = run(json!({"type": "Expression", "kind": kind, "inputs": inputs}), Json::Null).outputs;
        outputs.unwrap().get("body").map(Value::to_text).unwrap().into_owned()
    };
    assert_eq!(body("CurrentTime", json!({})), "2025-06-15T10:20:30.1234567Z");
    assert_eq!(
        body("getPastTime", json!({"interval": "@{add(1, 1)}", "timeUnit": "Day"})),
        "2025-06-13T10:20:30.1234567Z"
    );
    let zones =
        json!({"baseTime": "2024-01-01", "sourceTimeZone": "UTC", "destinationTimeZone": "Tokyo Standard Time"});
    assert_eq!(body("ConvertTimeZone", zones), "2024-01-01T09:00:00.0000000");
}

#[test]
fn parse_json_lists_errors_as_azure_does() {
    let errors = |schema: Json, content: Json| {
        let failure =
            outcome("ParseJson", json!({"content": "@triggerBody()", "schema": schema}), content).unwrap_err();
        Json::from(failure.outputs.unwrap().get("errors").unwrap())
    };
    assert_eq!(
        errors(json!({"items": {"properties": {"qty": {"type": "integer"}}}}), json!([{"qty": 3}, {"qty": "12"}])),
        json!([{
            "message": "Invalid type. Expected Integer but got String.", "lineNumber": 0, "linePosition": 0,
            "path": "[1].qty", "value": "12", "schemaId": "#/items/properties/qty", "errorType": "type", "childErrors": [],
        }])
    );
    for (schema, content, path, error_type, value, message) in [
        (
            json!({"type": ["null", "string"]}),
            json!(1.5),
            "",
            "type",
            json!(1.5),
            "Invalid type. Expected String, Null but got Number.",
        ),
        (
            json!({"required": ["b", "a", "c"]}),
            json!({"c": 1}),
            "",
            "required",
            json!(["b", "a"]),
            "Required properties are missing from object: b, a.",
        ),
        (
            json!({"required": ["b", "a"]}),
            json!({}),
            "",
            "required",
            json!(["b", "a"]),
            "Required properties are missing from object: b, a.",
        ),
        (
            json!({"items": {"enum": ["a"]}}),
            json!(["b"]),
            "[0]",
            "enum",
            json!("b"),
            "Value \"b\" is not defined in enum.",
        ),
        (
            json!({"exclusiveMaximum": 3}),
            json!(3),
            "",
            "maximum",
            json!(3),
            "Integer 3 equals maximum value of 3 and exclusive maximum is true.",
        ),
        (
            json!({"additionalProperties": {"maxLength": 1}}),
            json!({"7": "ab"}),
            "7",
            "maxLength",
            json!("ab"),
            "String 'ab' exceeds maximum length of 1.",
        ),
        (
            json!({"minItems": 2}),
            json!([1]),
            "",
            "minItems",
            json!(1),
            "Array item count 1 is less than minimum count of 2.",
        ),
        (
            json!({"anyOf": [{"type": "null"}]}),
            json!(1),
            "",
            "anyOf",
            Json::Null,
            "JSON does not match any schemas from 'anyOf'.",
        ),
        (
            json!({"properties": {"a": {}}, "additionalProperties": false}),
            json!({"b c": 1}),
            "['b c']",
            "additionalProperties",
            json!("b c"),
            "Property 'b c' has not been defined and the schema does not allow additional properties.",
        ),
        (
            json!({"additionalProperties": false}),
            json!({"b": 1}),
            "b",
            "additionalProperties",
            json!("b"),
            "Property 'b' has not been defined and the schema does not allow additional properties.",
        ),
    ] {
        let listed = errors(schema, content);
        let parts = Json::from_iter(["path", "errorType", "value", "message"].map(|key| listed[0][key].clone()));
        assert_eq!((parts, listed.as_array().unwrap().len()), (json!([path, error_type, value, message]), 1));
    }
    let either = errors(json!({"oneOf": [{"type": "null"}, {"type": "string"}]}), json!(1));
    assert_eq!(either[0]["childErrors"][1]["schemaId"], "#/oneOf/1");
}
