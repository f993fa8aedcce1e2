use serde_json::{Value, json};
use wdl::Json;
use wdl::edit::Outline;

use crate::support::{assert_clean, assert_warned, compose, with, workflow};

fn tagged(tags: Value) -> Value {
    with(workflow(json!({"Note": compose(1)})), "/definition/metadata/millrace/tags", tags)
}

#[test]
fn tags_are_read_once_each_from_any_shape_of_file() {
    let definition = json!({"actions": {}, "Metadata": {"Millrace": {"Tags": [" billing ", "Billing", 7, "", "EU"]}}});
    for file in [json!({"definition": definition}), json!({"properties": {"definition": definition}}), definition] {
        let file = Json::from(file);
        assert_eq!(wdl::tags::of(&file, &Outline::of(&file).definition), ["billing", "EU"]);
    }
}

#[test]
fn a_tag_that_would_be_passed_over_is_warned_of() {
    assert_clean(tagged(json!(["billing", "team: north"])));
    assert_warned(tagged(json!("billing")), "/metadata/millrace/tags", "must be a list");
    assert_warned(tagged(json!(["billing", 7])), "/metadata/millrace/tags/1", "not 7");
}
