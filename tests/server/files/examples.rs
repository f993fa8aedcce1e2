//! The three designs in `examples/`, each made to fail as their README says.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{EXAMPLES, drop_file, impatient, names, resubmit};
use crate::harness::{Millrace, eventually};

struct Design {
    server: Millrace,
    input: PathBuf,
    output: PathBuf,
}

impl Design {
    /// With the sample in its input folder, and a plain file where its output folder should be.
    async fn blocked(folder: &str) -> Self {
        let server = impatient(Millrace::stopped()).flags(&["--project", EXAMPLES]).launched().await;
        let [input, output] = ["in", "out"].map(|name| server.path("data/files/invoices").join(folder).join(name));
        eventually("the input folder", async || input.is_dir().then_some(())).await;
        assert_eq!(server.ended_runs("invoices-timer", 1).await[0].1, "Succeeded");
        fs::write(&output, "").unwrap();
        drop_file(&input, "invoices.csv", fs::read(format!("{EXAMPLES}/invoices.csv")).unwrap());
        Self { server, input, output }
    }

    /// The newest of `count` runs, which must have failed at the write. Clears the way for the next.
    async fn failure(&self, workflow: &str, count: usize) -> String {
        let (run, status) = self.server.ended_runs(workflow, count).await.remove(0);
        assert_eq!(status, "Failed");
        assert_eq!(self.server.action(workflow, &run, "Write_ledger").await["status"], "Failed");
        fs::remove_file(&self.output).unwrap();
        run
    }

    /// Takes the output away.
    fn assert_converted(&self) {
        assert_eq!((names(&self.input).len(), names(&self.output)), (0, vec!["invoices.csv.xml".to_owned()]));
        let ledger = fs::read_to_string(self.output.join("invoices.csv.xml")).unwrap();
        assert!(ledger.contains(r#"<Ledger entries="3" total="1530.75">"#), "{ledger}");
        assert!(ledger.contains(r#"<Entry invoice="INV-1002" amount="96.25">Müller &amp; Söhne</Entry>"#), "{ledger}");
        fs::remove_dir_all(&self.output).unwrap();
    }
}

#[tokio::test]
async fn the_timer_is_resubmitted_only_while_its_files_are_still_there() {
    let design = Design::blocked("timer").await;
    design.server.post("/workflows/invoices-timer/triggers/Every_five_minutes/run", &json!({})).await;
    let run = design.failure("invoices-timer", 2).await;
    resubmit(&design.server, "invoices-timer", &run, "failure").await;
    design.assert_converted();

    resubmit(&design.server, "invoices-timer", &run, "trigger").await;
    assert!(!design.output.exists());
}

#[tokio::test]
async fn a_run_per_file_is_resubmitted_before_and_after_its_file_is_deleted() {
    let design = Design::blocked("per-file").await;
    let run = design.failure("invoices-per-file", 1).await;
    assert_eq!(names(&design.input), ["invoices.csv"]);
    for from in ["failure", "trigger"] {
        resubmit(&design.server, "invoices-per-file", &run, from).await;
        design.assert_converted();
    }
}

#[tokio::test]
async fn the_receiver_deletes_the_file_and_its_child_is_resubmitted_alone() {
    let design = Design::blocked("receiver").await;
    let child = design.failure("invoices-converter", 1).await;
    let (receiver, status) = design.server.ended_runs("invoices-receiver", 1).await.remove(0);
    assert_eq!((&*status, names(&design.input).len()), ("Succeeded", 0));
    resubmit(&design.server, "invoices-converter", &child, "trigger").await;
    design.assert_converted();

    resubmit(&design.server, "invoices-receiver", &receiver, "trigger").await;
    design.server.ended_runs("invoices-converter", 3).await;
    design.assert_converted();
}

#[tokio::test]
async fn only_the_timer_earns_a_warning() {
    let checked = Millrace::stopped().cli(&["check", EXAMPLES, "--json"]).await;
    let lines = String::from_utf8(checked.stdout).unwrap();
    let reports: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for (design, expected) in
        [("timer", &["BatchOnTimer"][..]), ("per-file", &[]), ("receiver", &[]), ("converter", &[])]
    {
        let report = reports.iter().find(|report| report["name"] == format!("invoices-{design}")).unwrap();
        let codes = Vec::from_iter(report["problems"].as_array().unwrap().iter().map(|problem| &problem["code"]));
        assert_eq!(json!([report["runnable"], codes]), json!([true, expected]), "{report}");
    }
}
