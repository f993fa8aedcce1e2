//! The suite of the file stores. Each test watches the folder `in`, and writes to `out`.

use serde_json::{Value, json};

use super::{resubmit, serve};
use crate::harness::{Millrace, eventually, sequence, triggered_by, workflow};

/// A store with the empty folders `in` and `out`, and its provider's words for the usual operations.
pub trait Member {
    const PROVIDER: &str;
    /// Expressions, without their `@`, for the path and the name of a run's file, and for what `Read` has read.
    const PATH: &str;
    const NAME: &str;
    const CONTENT: &str;
    /// How many files pass while Millrace and the store's server are killed.
    const MANY: usize = 1000;

    async fn start() -> Self;
    /// Kills the store's server, and starts it again with the same files and address.
    async fn restart(&mut self) {}
    /// The connection's `parameterValues`.
    fn connection(&self) -> Value;

    /// A trigger that gives the new files in `in`, which needs only a recurrence and a `splitOn`.
    fn watch(&self) -> Value;
    fn read(&self, path: &str) -> Value;
    fn write(&self, path: &str, content: &str) -> Value;
    fn delete(&self, path: &str) -> Value;

    /// Puts a whole new file there, past Millrace.
    async fn put(&self, path: &str, content: &[u8]);
    async fn get(&self, path: &str) -> Vec<u8>;
    /// In order, hidden ones too.
    async fn names(&self, folder: &str) -> Vec<String>;
}

macro_rules! suite {
    ($member:ty) => {
        crate::families::tests!(file_stores, $member:
            a_file_keeps_its_bytes_and_fires_once_through_a_restart,
            a_resubmit_gets_the_file_that_has_gone_and_spares_a_newer_one,
            a_missing_file_is_not_found,
            each_of_many_files_gives_one_output_through_kills
        );
    };
}
pub(crate) use suite;

/// Serves `w`, which copies each file to `out`, and perhaps then deletes it.
async fn relay<M: Member>(store: &M, deletes: bool) -> Millrace {
    let mut trigger = store.watch();
    trigger["recurrence"] = json!({"frequency": "Second", "interval": 1});
    trigger["splitOn"] = "@triggerOutputs()?['body']".into();
    let path = format!("@{}", M::PATH);
    let write = store.write(&format!("out/@{{{}}}", M::NAME), &format!("@{}", M::CONTENT));
    let last = if deletes { store.delete(&path) } else { crate::harness::compose(0) };
    let mut actions = sequence([("Read", store.read(&path)), ("Write", write), ("Last", last)]);
    for action in ["Read", "Write", "Last"].into_iter().take(2 + usize::from(deletes)) {
        actions[action]["inputs"]["retryPolicy"] = json!({"type": "fixed", "count": 10, "interval": "PT5S"});
    }
    let server = serve(M::PROVIDER, store.connection(), &[("w", triggered_by(trigger, actions))]).await;
    // Some of Azure's triggers pass over what is there at their first poll.
    let polls = async || server.list("/workflows/w/triggers/manual/histories").await.pop();
    eventually("the first poll", polls).await;
    server
}

pub async fn a_file_keeps_its_bytes_and_fires_once_through_a_restart<M: Member>() {
    let store = M::start().await;
    let mut server = relay(&store, false).await;
    let files: [(&str, &[u8]); 4] = [
        ("Zoë & Co #1 100%.csv", b"\xEF\xBB\xBFa;b\r\n"),
        ("empty.txt", b""),
        ("latin.txt", b"Zo\xEB"),
        ("order.json", b"{ \"total\": 1.50 }"),
    ];
    for (name, content) in files {
        store.put(&format!("in/{name}"), content).await;
    }
    server.ended_runs("w", 4).await;
    for (name, content) in files {
        assert_eq!(store.get(&format!("out/{name}")).await, content, "{name}");
    }
    server.kill();
    store.put("in/z.bin", &[0, 255]).await;
    server.launch().await;
    // The poll that finds the new file has seen the others too.
    eventually("the last file", async || store.names("out").await.contains(&"z.bin".to_owned()).then_some(())).await;
    assert_eq!(Vec::from_iter(server.ended_runs("w", 5).await.into_iter().map(|run| run.1)), ["Succeeded"; 5]);
    assert_eq!(store.names("out").await, store.names("in").await);
}

pub async fn a_resubmit_gets_the_file_that_has_gone_and_spares_a_newer_one<M: Member>() {
    let store = M::start().await;
    let server = relay(&store, true).await;
    store.put("in/a.txt", b"first").await;
    let (run, _) = server.ended_runs("w", 1).await.pop().unwrap();
    assert_eq!(store.names("in").await, [""; 0]);
    store.put("out/a.txt", b"spoilt").await;
    let again = resubmit(&server, &run).await;
    assert_eq!(store.get("out/a.txt").await, b"first");
    assert_eq!(server.action("w", &again, "Last").await["code"], "AlreadyDone");

    // The condition keeps the newer file from starting a run of its own, which would delete it.
    let file = server.get("/workflows/w").await;
    let mut trigger = file["definition"]["triggers"]["manual"].clone();
    trigger["conditions"] = json!([{"expression": "@equals(1, 2)"}]);
    server.write("project/w/workflow.json", triggered_by(trigger, file["definition"]["actions"].clone()));
    eventually("the new version", async || {
        (server.get("/workflows/w").await["version"] != file["version"]).then_some(())
    })
    .await;
    store.put("in/a.txt", b"a newer file").await;
    let again = resubmit(&server, &run).await;
    assert_eq!(server.action("w", &again, "Last").await["code"], "NewerFileKept");
    assert_eq!([store.get("in/a.txt").await, store.get("out/a.txt").await], [&b"a newer file"[..], b"first"]);
}

pub async fn a_missing_file_is_not_found<M: Member>() {
    let store = M::start().await;
    let file = workflow(sequence([("Read", store.read("in/absent.txt"))]));
    let server = serve(M::PROVIDER, store.connection(), &[("w", file)]).await;
    let run = server.invoke("w", &json!({})).await.run();
    server.ended("w", &run).await;
    let read = server.action("w", &run, "Read").await;
    assert_eq!((&read["status"], &read["code"]), (&json!("Failed"), &json!("NotFound")), "{read}");
}

pub async fn each_of_many_files_gives_one_output_through_kills<M: Member>() {
    const ROUNDS: usize = 4;
    let mut store = M::start().await;
    let mut server = relay(&store, true).await;
    let names = Vec::from_iter((0..M::MANY).map(|number| format!("{number:04}.txt")));
    for (round, batch) in names.chunks(M::MANY / ROUNDS).enumerate() {
        for name in batch {
            store.put(&format!("in/{name}"), name.as_bytes()).await;
        }
        let begun = round * batch.len() + batch.len() / 10;
        eventually("outputs", async || (store.names("out").await.len() > begun).then_some(())).await;
        if round % 2 == 1 {
            store.restart().await;
        }
        server.kill();
        server.launch().await;
    }
    let mut left = M::MANY;
    while left > 0 {
        left = eventually("fewer files", async || Some(store.names("in").await.len()).filter(|now| *now < left)).await;
    }
    let statuses = Vec::from_iter(server.ended_runs("w", M::MANY).await.into_iter().map(|run| run.1));
    assert_eq!(statuses, vec!["Succeeded"; M::MANY]);
    assert_eq!(store.names("out").await, names);
    for name in &names {
        assert_eq!(store.get(&format!("out/{name}")).await, name.as_bytes());
    }
}
