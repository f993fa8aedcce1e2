use api::path;
use wdl::Status;

#[test]
fn names_cannot_change_the_shape_of_a_path() {
    assert_eq!(path::action("a b", "R1", "Get?x=1#/é"), "/workflows/a%20b/runs/R1/actions/Get%3Fx%3D1%23%2F%C3%A9");
    assert_eq!(path::publish("w", "a&b"), "/workflows/w?comment=a%26b&verbatim=true");
}

#[test]
fn a_page_adds_to_the_query_that_a_list_already_has() {
    assert_eq!(
        path::page(path::iterations("w", "r", "Inner", &[2, 0]), Some(Status::Failed), 50, 25),
        "/workflows/w/runs/r/actions/Inner/scopeRepetitions?within=000002-000000\
         &$top=25&$filter=status%20eq%20%27Failed%27&$skiptoken=50"
    );
}
