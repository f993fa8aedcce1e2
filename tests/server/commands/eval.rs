use super::{assert_has, command};
use crate::harness::Millrace;

#[tokio::test]
async fn an_expression_or_a_template_is_printed_as_json() {
    let folder = Millrace::stopped();
    folder.write("order.json", "\u{feff}{\"id\": 7.0}");
    folder.write("order.xml", "<order id='8'/>");
    let cases = [
        ("eval div(triggerBody().id,2) --body order.json", "3.5"),
        ("eval @createArray(triggerBody())", "[null]"),
        ("eval No.@{triggerBody().id} --body order.json", "\"No.7\""),
        ("eval length('@{x}')", "4"),
        ("eval -1", "-1"),
        ("eval xpath(triggerBody(),'string(//@id)') --body order.xml", "\"8\""),
    ];
    for (line, expected) in cases {
        assert_eq!(command(&folder, line, 0).await.stdout.trim_end(), expected);
    }
}

#[tokio::test]
async fn a_fault_in_the_expression_or_the_body_is_named() {
    let folder = Millrace::stopped();
    assert_has(&command(&folder, "eval int('x')", 1).await.stderr, "'x' is not an integer");
    folder.write("broken.json", "{\n\"a\": }");
    assert_has(&command(&folder, "eval 1 --body broken.json", 1).await.stderr, "line 2");
}
