//! A SQLite store on a disk that is really full, and on one that it can't trust.

use api::path;
use serde_json::json;

use crate::harness::{Disk, Millrace, Sendable, compose, eventually, noise, sequence, workflow};

const RETENTION: &str = "Workflows.RuntimeConfiguration.RetentionInDays";

/// Starts runs with bodies of this size until one is refused.
async fn fill_with_runs(server: &Millrace, bytes: usize) -> usize {
    let (address, body) = (server.trigger_url("w").await, noise(bytes));
    for accepted in 0.. {
        let reply = server.http.post(&address).body(format!("{accepted}{body}")).reply().await;
        if reply.status != 202 {
            reply.expect_error(503, "StoreUnavailable");
            return accepted;
        }
    }
    unreachable!()
}

#[tokio::test]
async fn a_disk_that_runs_have_filled_lets_the_server_start_and_prune() {
    let failing = sequence([("Divide", compose("@div(1, 0)"))]);
    for (bytes, fails) in [(500_000, false), (12_000_000, false), (500_000, true)] {
        let (server, disk) = Disk::under(Millrace::stopped(), 100);
        let mut server = server.launched().await;
        server.publish("w", &workflow(if fails { failing.clone() } else { json!({}) })).await;
        let accepted = fill_with_runs(&server, bytes).await;
        assert!(accepted * bytes > 40 << 20, "{accepted}");

        server.kill();
        disk.fill();
        server.launch().await;
        server.readiness_is(503).await;
        server.invoke("w", &json!({})).await.expect_error(503, "StoreUnavailable");
        assert_eq!(server.list(&path::runs("w")).await.len(), accepted);

        let settings = json!({"Values": {RETENTION: "0.0000001"}}).to_string();
        server.post("/deployments", &json!({"files": {"local.settings.json": settings}})).await.expect(200);
        if fails {
            server.kill();
            server.launch().await;
            server.logged("dismiss them to make room").await;
            server.post("/runs/dismiss", &json!({"filter": {"attention": true}})).await.expect(202);
            eventually("the dismissals", async || (server.get("/runs/attention").await["count"] == 0).then_some(()))
                .await;
        }
        // Pruning runs at a start, and otherwise only once a minute.
        server.kill();
        server.launch().await;
        eventually("every run to be pruned", async || server.list(&path::runs("w")).await.is_empty().then_some(()))
            .await;
        server.readiness_is(200).await;
        server.invoke("w", &json!({})).await.expect(202);
        assert!(server.cli(&["verify", "--data", "data"]).await.status.success());
    }
}

#[tokio::test]
async fn a_disk_that_another_program_fills_shows_in_readiness_and_does_not_stop_a_start() {
    let (server, disk) = Disk::under(Millrace::stopped(), 64);
    let mut server = server.launched().await;
    server.publish("w", &workflow(json!({}))).await;
    server.readiness_is(200).await;
    disk.fill();
    server.readiness_is(503).await;
    server.logged("is full").await;
    // It goes on taking whatever the server gives up.
    for _ in 0..12 {
        server.invoke("w", &json!({})).await.expect_error(503, "StoreUnavailable");
        disk.fill();
    }

    server.terminate();
    assert!(server.exited().await.success());
    disk.fill();
    server.launch().await;
    server.readiness_is(503).await;
    disk.remove_filler();
    server.readiness_is(200).await;
    server.invoke("w", &json!({})).await.expect(202);
}

/// The kernel's table of mounts is replaced by one that gives every file system that kind.
#[tokio::test]
async fn a_folder_on_a_network_file_system_is_refused() {
    for (kind, name) in [("nfs4", "nfs4"), ("fuse.sshfs", "sshfs")] {
        let script = format!(
            r#"sed "s/ - [^ ]* / - {kind} /" /proc/self/mountinfo >mounts && mount --bind mounts /proc/$$/mountinfo && exec "$0" "$@""#
        );
        let mut server =
            Millrace::stopped().after(&format!(r#"exec unshare --map-root-user --mount sh -c '{script}' "$0" "$@""#));
        server.spawn();
        assert!(!server.exited().await.success());
        assert!(server.log().contains(&format!("is on a network file system ({name})")), "{}", server.log());
        assert!(!server.path("data/millrace.db").exists());
    }
}
