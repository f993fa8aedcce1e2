//! What an operator's tools read: metrics and logs.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Millrace, Sendable, compose, eventually, sequence, workflow};

#[tokio::test]
async fn runs_queues_and_gates_are_counted_and_a_failure_is_logged_with_its_run() {
    let server = Millrace::stopped().flags(&["--log-format", "json"]).launched().await;
    server.publish("sum", &workflow(sequence([("Add", compose("@add(triggerBody(), 1)"))]))).await;
    server.invoke("sum", &json!(1)).await.expect(202);
    server.invoke("sum", &json!(2)).await.expect(202);
    let failed = server.invoke("sum", &json!("a customer's name")).await.run();
    server.post("/queues/in/messages", &json!(1)).await.expect(201);
    server.manage(Method::PUT, "/gates/erp").json(&json!({"limit": 4})).reply().await.expect(201);

    let text = server.manage(Method::GET, "/metrics").reply().await.expect(200).text;
    for expected in [
        r#"millrace_runs_total{status="Succeeded",workflow="sum"} 2"#,
        r#"millrace_runs_total{status="Failed",workflow="sum"} 1"#,
        r#"millrace_run_duration_seconds_count{workflow="sum"} 3"#,
        r#"millrace_open_runs{workflow="sum"} 0"#,
        r#"millrace_queue_messages{queue="in",state="active"} 1"#,
        r#"millrace_gate_limit{gate="erp"} 4"#,
        "millrace_runs_needing_attention 1",
        "millrace_commit_duration_seconds_count 3",
    ] {
        assert!(text.lines().any(|line| line == expected), "{expected} is not in {text}");
    }
    let size = text.lines().find_map(|line| line.strip_prefix("millrace_store_bytes "));
    assert!(size.unwrap().parse::<u64>().unwrap() > 4096);

    let logged = async || server.log().lines().find(|line| line.contains(&failed)).map(str::to_owned);
    let line: Value = serde_json::from_str(&eventually("the log's line", logged).await).unwrap();
    assert_eq!(
        json!([line["level"], line["run"], line["workflow"], line["action"]]),
        json!(["WARN", failed, "sum", "Add"])
    );
    assert!(!server.log().contains("customer"));
}
