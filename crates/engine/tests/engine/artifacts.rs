use std::time::Duration;

use engine::ArtifactKind::{Map, Schema};
use engine::{Artifact, Artifacts, Configuration};
use serde_json::{Value as Json, json};

use crate::fixture::*;

fn transform(map: &str) -> Json {
    json!({"type": "Xslt", "inputs": {"content": "<a/>", "map": {"source": "LogicApp", "name": map}}})
}

#[test]
fn an_action_uses_what_it_names_and_what_that_includes() {
    let utf_16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let library = Artifacts::from_iter([
        Artifact::new(Map, "Order.xslt", utf_16("\u{feff}<xsl:include href = 'lib/Common%20parts.xslt'/>")),
        Artifact::new(Map, "lib/Common parts.xslt", r#"<xsl:import href="../Order.xslt"/>"#),
        Artifact::new(Map, "Lookup.xslt", "<xsl:copy-of select='document($file)'/>"),
        Artifact::new(Map, "page.liquid", "Order.xslt"),
        Artifact::new(Schema, "Order.xsd", r#"<xs:import schemaLocation=".\Types.xsd"/>"#),
        Artifact::new(Schema, "Types.xsd", r#"<xs:element name="Order"/>"#),
    ]);
    let used = |action: Json| {
        let plan = wdl::plan_of(&workflow(json!({"A": action})).to_string()).unwrap();
        Vec::from_iter(library.used_by(&plan.actions).iter().map(|artifact| artifact.name.clone())).join(", ")
    };
    let validate = |name: &str| json!({"type": "XmlValidation", "inputs": {"content": "<a/>", "integrationAccount": {"schema": {"name": name}}}});
    let every_map = "Lookup.xslt, Order.xslt, lib/Common parts.xslt, page.liquid";
    assert_eq!(used(transform("order.XSLT")), "Order.xslt, lib/Common parts.xslt");
    assert_eq!(used(transform("page.liquid")), "page.liquid");
    assert_eq!(used(transform("@{triggerBody()}.liquid")), "page.liquid");
    assert_eq!(used(transform("@triggerBody()")), every_map);
    assert_eq!(used(transform("Lookup.xslt")), every_map);
    assert_eq!(used(transform("Absent.xslt")), "");
    assert_eq!(used(validate("Order")), "Order.xsd, Types.xsd");
    assert_eq!(used(validate("Types")), "Types.xsd");
}

#[tokio::test]
async fn each_version_keeps_the_map_that_it_was_published_with() {
    let mut fixture = Fixture::new().await;
    let with_map = |text: &'static str| Configuration {
        artifacts: Artifacts::from_iter([Artifact::new(Map, "Order.xslt", text)]),
        ..Configuration::default()
    };
    fixture.configure(with_map("first")).await;
    fixture.publish("uses", &workflow(json!({"A": transform("Order.xslt")}))).await;
    fixture.publish("ignores", &workflow(json!({"A": compose(1)}))).await;
    fixture.configure(with_map("second")).await;
    fixture.configure(Configuration::default()).await;
    fixture.restart(Duration::ZERO).await;

    assert_eq!(fixture.engine.workflows.get("ignores").unwrap().version.number, Some(1));
    let uses = fixture.engine.workflows.get("uses").unwrap().id;
    for (number, text) in [(1, Some("first")), (2, Some("second")), (3, None)] {
        let version = fixture.engine.workflows.numbered_version(uses, number).await.unwrap();
        assert_eq!(version.artifacts.find(Map, "Order").map(|map| &map.bytes[..]), text.map(str::as_bytes));
    }
}
