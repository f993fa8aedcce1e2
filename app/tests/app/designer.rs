use app::canvas::{Outline, split_label};
use app::designer::compare::comparable;
use app::designer::expression::caret::slot_at;
use app::designer::expression::highlight;
use app::designer::expression::suggest::VisibleValues;
use app::designer::notation::{Notation, schema_of};
use serde_json::{Value, json};
use wdl::Json;

fn orders() -> Json {
    let line =
        json!({ "type": "object", "properties": { "sku": { "type": "string" }, "it's": { "type": "integer" } } });
    let schema = json!({ "properties": { "lines": { "type": "array", "items": line } } });
    let after = |name: &str| json!({ name: ["Succeeded"] });
    Json::from(json!({ "definition": {
        "triggers": { "Request": { "type": "Request", "inputs": { "schema": schema } } },
        "actions": {
            "Get": { "type": "Http" },
            "Aside": { "type": "Compose", "inputs": 1 },
            "Each": {
                "type": "Foreach", "foreach": "@triggerBody()?['lines']", "runAfter": after("Get"),
                "actions": { "Here": { "type": "Compose" }, "Later": { "type": "Compose", "runAfter": after("Here") } },
            },
        },
    } }))
}

/// What the text becomes with each suggestion, when the caret is at the `|` in the action `Here`.
fn completions(marked: &str, example: Option<Value>) -> Vec<String> {
    let (text, file) = (marked.replace('|', ""), orders());
    let Some(slot) = slot_at(&text, highlight::is_json(&text), marked.find('|').unwrap()) else { return Vec::new() };
    let suggestions = VisibleValues::new(&file, &Outline::of(&file), "Here").suggestions(&slot, example.as_ref());
    suggestions
        .iter()
        .map(|found| [&text[..slot.range.start], &found.insert, &text[slot.range.end..]].concat())
        .collect()
}

#[test]
fn only_what_is_visible_is_offered() {
    let values = completions("@|", None);
    assert!(values.contains(&"@body('Get')".into()) && values.contains(&"@items('Each')?['sku']".into()));
    assert!(!values.iter().any(|value| value.contains("Aside") || value.contains("Later")));
    assert_eq!(completions("a @{body('|')} b", None), ["a @{body('Get')} b"]);
    assert_eq!(completions("not an expression: bod|", None), [""; 0]);
}

#[test]
fn fields_come_from_schemas_through_loops_and_from_a_past_run() {
    assert_eq!(
        completions("@concat(1, item()?['s|'])", None),
        ["@concat(1, item()?['sku'])", "@concat(1, item()?['it''s'])"]
    );
    assert_eq!(
        completions(r#"{"é": "@first(triggerBody().lines).sk|"}"#, None),
        [r#"{"é": "@first(triggerBody().lines)?['sku']"}"#]
    );
    assert_eq!(completions("@body('Get')|", Some(json!({ "id": 7 }))), ["@body('Get')?['id']"]);
}

#[test]
fn the_call_around_the_caret_is_found() {
    let text = "@concat(toUpper('a'), item()['b";
    assert_eq!(slot_at(text, false, text.len()).unwrap().call.unwrap().name, "concat");
    assert_eq!(completions("@formatDat|", None), ["@formatDateTime()"]);
}

#[test]
fn any_half_typed_text_is_highlighted_and_completed_without_loss() {
    const PIECES: [&str; 18] =
        ["@", "@{", "}", "{", "\"", "\\", "'", "(", ")", "[", "]", "?", ".", "item", "é", "<b>&", "\n", ", "];
    let text_of = |html: String| {
        let text: String = html.split('<').map(|part| part.split_once('>').map_or(part, |parts| parts.1)).collect();
        text.replace("&lt;", "<").replace("&amp;", "&")
    };
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1500 {
        let mut typed = || (0..random.usize(..8)).map(|_| PIECES[random.usize(..PIECES.len())]).collect::<String>();
        let (before, after) = (typed(), typed());
        let text = [&*before, &after].concat();
        for html in [highlight::template(&text), highlight::json(&text)] {
            assert_eq!(text_of(format!("<pre>{html}")), text);
        }
        completions(&format!("{before}|{after}"), None);
    }
}

#[test]
fn a_field_reads_back_every_value_that_it_shows() {
    for value in [
        json!("7"),
        json!(7),
        json!("seven"),
        json!(""),
        json!("null"),
        json!(null),
        json!("{"),
        json!({ "a": ["@b"] }),
    ] {
        assert_eq!(Notation::Any.read(&Notation::Any.show(&Json::from(&value))).to_value(), value);
    }
    assert_eq!(Notation::Text.read("7").as_str(), Some("7"));
    assert!(Notation::Any.caveat("{\"a\": ").is_some() && Notation::Any.caveat("plain").is_none());
}

#[test]
fn a_schema_fits_every_item_of_its_sample() {
    let sample = json!([{ "price": 1, "note": null, "@id": "a" }, { "price": 1.5, "note": "n", "tags": [] }]);
    let properties = json!({
        "price": { "type": "number" }, "note": { "type": ["null", "string"] },
        "@@id": { "type": "string" }, "tags": { "type": "array" },
    });
    assert_eq!(
        schema_of(&[&sample]),
        json!({ "type": "array", "items": { "type": "object", "properties": properties } })
    );
}

#[test]
fn files_in_different_layouts_differ_only_where_their_content_does() {
    let (old, new) = (orders().pretty().to_string(), orders().pretty().to_string().replace("Aside", "Apart"));
    assert_eq!(comparable([old.clone(), new.clone()]), ([old.clone(), new.clone()], false));
    for imported in [new.replace("  ", "    "), new.replace('\n', " ")] {
        assert_eq!(comparable([old.clone(), imported]), ([old.clone(), new.clone()], true));
    }
}

#[test]
fn a_long_label_keeps_its_last_words_apart() {
    for (start, end) in [
        ("", ""),
        ("For each line", ""),
        ("Send the order to warehouse", " north 2"),
        ("SendTheOrderToWarehouse", "North"),
        ("send-the-order-to-warehouse", "-north"),
        ("Ask for the acknowledg", "ement"),
        ("注文を倉庫に送信して確認を", "待つ処理２"),
    ] {
        assert_eq!(split_label(&[start, end].concat()), (start, end));
    }
}
