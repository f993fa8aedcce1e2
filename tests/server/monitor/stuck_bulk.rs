//! A bulk operation that never gets past reading one of its runs.

use serde_json::{Value, json};

use super::{idle, text};
use crate::harness::{Millrace, Mock, Postgres, eventually, sequence, workflow};

/// Reading the second run's journal waits, from when there is an operation until the table `trap` is emptied.
const TRAP: &str = "
    CREATE FUNCTION stick(run BIGINT) RETURNS BOOLEAN LANGUAGE plpgsql AS $$ BEGIN
        WHILE run = (SELECT run_id FROM runs ORDER BY run_id OFFSET 1 LIMIT 1)
              AND EXISTS (SELECT 1 FROM operations) AND EXISTS (SELECT 1 FROM trap) LOOP
            PERFORM pg_sleep(0.2);
        END LOOP;
        RETURN true;
    END $$;
    CREATE TABLE trap AS SELECT 1 AS is_set; GRANT SELECT ON trap TO PUBLIC;
    ALTER TABLE journal ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE POLICY stick ON journal USING (stick(run_id))";

struct Stuck {
    server: Millrace,
    postgres: Postgres,
    runs: Vec<String>,
    operation: String,
    _back_end: Mock,
}

impl Stuck {
    async fn start() -> Self {
        let (postgres, back_end) = (Postgres::shared(), Mock::start().await);
        // A superuser would pass the trap.
        let role = postgres.name();
        postgres.execute(&format!("CREATE ROLE {role} LOGIN; GRANT ALL ON SCHEMA public TO {role}"));
        let server =
            Postgres::worker_at(&postgres.url.replace("millrace@", &format!("{role}@")), "w0").launched().await;
        back_end.answer("/", 500);
        server.publish("w", &workflow(sequence([("Call", back_end.action("/"))]))).await;
        let mut runs = Vec::new();
        for _ in 0..4 {
            runs.push(server.invoke("w", &json!({})).await.run());
        }
        idle(&server).await;
        postgres.execute(TRAP);
        let operation = text(&server.post("/runs/resubmit", &json!({"runs": runs})).await.expect(202).json()["id"]);
        Self { server, postgres, runs, operation, _back_end: back_end }
    }

    /// Waits until the operation has been caught this many times. A dead worker's statement stays in the trap.
    async fn caught(&self, times: usize) {
        let sleepers = || self.postgres.sleepers("count(*)");
        eventually("the operation to stick", async || (sleepers() == times.to_string()).then_some(())).await;
    }

    async fn when(&self, holds: impl Fn(&Value) -> bool) -> Value {
        let probe = async || Some(self.server.get(&self.operation).await["properties"].take()).filter(&holds);
        eventually("progress", probe).await
    }
}

fn outcomes(operation: &Value) -> Vec<String> {
    operation["outcomes"].as_array().unwrap().iter().map(|outcome| text(&outcome["outcome"])).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_at_which_the_worker_keeps_dying_is_refused_and_the_rest_are_done() {
    let mut stuck = Stuck::start().await;
    for crash in 1..=3 {
        stuck.caught(crash).await;
        stuck.server.kill();
        stuck.server.launch().await;
    }
    let operation = stuck.when(|operation| operation["status"] == "Completed").await;
    assert_eq!(outcomes(&operation), ["Done", "Refused", "Done", "Done"]);
    assert_eq!(operation["outcomes"][1]["reason"]["code"], "WorkerCrashedRepeatedly");
    stuck.server.logged(&format!("sets a run aside run={}", stuck.runs[1])).await;
    assert_eq!(stuck.postgres.execute("SELECT count(*) FROM runs"), "7");
}

#[tokio::test(flavor = "multi_thread")]
async fn stop_answers_meanwhile_and_only_the_run_in_hand_is_finished() {
    let stuck = Stuck::start().await;
    stuck.caught(1).await;
    let stopped = stuck.server.post(&format!("{}/stop", stuck.operation), &json!({})).await.expect(200).json();
    assert_eq!(stopped["properties"]["status"], "Stopped");

    stuck.postgres.execute("DELETE FROM trap");
    let operation = stuck.when(|operation| operation["progress"]["done"] != 0).await;
    assert_eq!(outcomes(&operation), ["Done", "Done", "Pending", "Pending"]);
    assert_eq!(stuck.postgres.execute("SELECT count(*) FROM runs"), "6");
}
