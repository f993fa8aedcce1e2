//! What an edit must get right for a project that has commits and branches.

use api::path;
use serde_json::{Value, json};

use super::{editable, files, git, put, read, switch_off, value_of};
use crate::harness::{Millrace, Reply, eventually};

async fn committed(server: Millrace) -> Millrace {
    git(&server, "init --initial-branch=main");
    commit(&server);
    server.launched().await
}

fn commit(server: &Millrace) {
    git(server, "add --all");
    git(server, "commit --message=Save");
}

async fn save_function(server: &Millrace, address: &str, authentication: Value) -> Reply {
    let entry = json!({"triggerUrl": format!("http://127.0.0.1/{address}"), "authentication": authentication});
    put(server, "/functionConnections/f", &entry).await
}

fn key(value: &str) -> Value {
    json!({"type": "Raw", "value": value})
}

#[tokio::test]
async fn the_edit_that_saves_a_secret_has_git_ignore_it() {
    for (old, new) in [
        (None, "local.settings.json\n"),
        (Some("bin\r\n!*.json"), "bin\r\n!*.json\r\nlocal.settings.json\r\n"),
        (Some("local.*\n"), "local.*\n"),
    ] {
        let server = editable();
        old.into_iter().for_each(|old| server.write("project/.gitignore", old));
        let server = committed(server).await;
        save_function(&server, "one", key("hush")).await.expect(201);
        put(&server, "/appSettings/Other", &json!({"value": "hush"})).await.expect(201);
        assert_eq!(read(&server, ".gitignore"), new);
        commit(&server);
        assert_eq!(git(&server, "ls-files"), ".gitignore\nconnections.json\nw/workflow.json\n");
    }
}

#[tokio::test]
async fn local_settings_that_git_tracks_get_no_new_secret() {
    let server = editable();
    server.write("project/local.settings.json", r#"{"Values": {}}"#);
    let server = committed(server).await;
    server.write("project/.gitignore", "local.settings.json\n");
    let before = files(&server);
    for reply in [
        save_function(&server, "one", key("hush")).await,
        put(&server, "/parameters/Token", &json!({"type": "SecureString", "value": "hush"})).await,
        put(&server, "/appSettings/Key", &json!({"value": "hush"})).await,
    ] {
        assert!(reply.expect_error(409, "SettingsInGit").contains("'git rm --cached local.settings.json'"));
    }
    assert_eq!(files(&server), before);
    put(&server, "/appSettings/Workflows.w.FlowState", &json!({"value": "Enabled"})).await.expect(201);

    git(&server, "rm --cached local.settings.json");
    save_function(&server, "one", key("hush")).await.expect(201);
}

#[tokio::test]
async fn without_git_a_repository_gets_no_new_secret() {
    let server = committed(editable().variable("PATH", Some("/nowhere"))).await;
    assert!(save_function(&server, "one", key("hush")).await.expect_error(409, "GitUnavailable").contains("Install"));
    assert_eq!(git(&server, "status --porcelain"), "");
}

#[tokio::test]
async fn a_key_for_another_address_or_user_leaves_the_one_that_another_branch_reads() {
    let server = committed(editable()).await;
    let login = |user: &str, password: &str| json!({"type": "Basic", "username": user, "password": password});
    let settings = || value_of(&read(&server, "local.settings.json"))["Values"].take();
    save_function(&server, "live", login("ada", "first")).await.expect(201);
    commit(&server);
    save_function(&server, "live", login("ada", "rotated")).await.expect(200);
    assert_eq!((settings(), git(&server, "status --porcelain")), (json!({"f_password": "rotated"}), String::new()));

    save_function(&server, "moved", login("ada", "rotated")).await.expect(200);
    save_function(&server, "test", login("ada", "for tests")).await.expect(200);
    save_function(&server, "test", login("bob", "his")).await.expect(200);
    assert_eq!(settings(), json!({"f_password": "rotated", "f_password_2": "for tests", "f_password_3": "his"}));
    assert!(read(&server, "connections.json").contains("@appsetting('f_password_3')"));

    for address in ["http://127.0.0.1/live?code=1", "http://127.0.0.1/test?code=2"] {
        assert!(put(&server, "/functionConnections/g", &json!({"triggerUrl": address})).await.status < 300);
    }
    assert_eq!(settings()["g_triggerUrl"], "http://127.0.0.1/live?code=1");
}

#[tokio::test]
async fn a_key_that_follows_its_new_address_in_a_later_save_leaves_the_one_that_another_branch_reads() {
    for is_committed in [false, true] {
        let server = committed(editable()).await;
        let settings = || value_of(&read(&server, "local.settings.json"))["Values"].take();
        save_function(&server, "live", key("live")).await.expect(201);
        commit(&server);
        git(&server, "checkout -b test");
        save_function(&server, "test", key("@appsetting('f_value')")).await.expect(200);
        if is_committed {
            commit(&server);
        }
        save_function(&server, "test", key("mistyped")).await.expect(200);
        save_function(&server, "test", key("test")).await.expect(200);
        assert_eq!(settings(), json!({"f_value": "live", "f_value_2": "test"}));
    }
}

#[tokio::test]
async fn a_disabled_workflow_that_a_checkout_brings_back_is_still_disabled() {
    for is_by_setting in [false, true] {
        let server = committed(editable()).await;
        if is_by_setting {
            server.write("project/.git/info/exclude", "local.settings.json\n");
            put(&server, "/appSettings/Workflows.w.FlowState", &json!({"value": "Disabled"})).await.expect(201);
        } else {
            switch_off(&server, "w").await;
        }
        git(&server, "checkout -b renamed");
        let renamed = server.post(&path::rename("w"), &json!({"name": "quote"})).await.expect(200).json();
        assert_eq!(renamed["isDisabled"], true);
        commit(&server);
        git(&server, "checkout main");
        let find = async || server.get(path::WORKFLOWS).await.as_array()?.iter().find(|it| it["name"] == "w").cloned();
        assert_eq!(eventually("the old name", find).await["isDisabled"], true);
    }
}
