use std::time::Duration;

use serde_json::json;
use wdl::plan::Kind;
use wdl::{HostSettings, Problem, project};

fn summary(problems: &[Problem]) -> Vec<(&str, u32, bool)> {
    problems.iter().map(|problem| (&*problem.pointer, problem.position.unwrap().line, problem.is_error())).collect()
}

#[test]
fn host_settings_override_the_defaults() {
    let (host, problems) = HostSettings::parse(
        r#"{"version": "2.0", "extensions": {"workflow": {"Settings": {
            "Runtime.Backend.Stateless.FlowRunTimeout": "1.02:03:04.5", // a comment
            "runtime.backend.HttpWebhookOperation.DefaultRetryCount": 0,
        }}}}"#,
    );
    let mut expected = HostSettings::default();
    expected.run_timeout.stateless = Duration::from_millis(93_784_500);
    expected.webhook.retry_count = 0;
    assert_eq!((&host, problems), (&expected, vec![]));
    assert_eq!(host.run_timeout.of(Kind::Stateful), Duration::from_hours(90 * 24));
}

#[test]
fn a_bad_or_unknown_host_setting_is_reported_and_changes_nothing() {
    let (host, problems) = HostSettings::parse(
        r#"{"extensions": {"workflow": {"settings": {
            "Runtime.Backend.FlowRunTimeout": "PT5M",
            "Runtime.Backend.ForeachDefaultDegreeOfParallelism": "0",
            "Runtime.Trigger.MaximumWaitingRun": "5"}}}}"#,
    );
    assert_eq!(host, HostSettings::default());
    let found: Vec<_> = summary(&problems).into_iter().map(|(_, line, is_error)| (line, is_error)).collect();
    assert_eq!(found, [(2, true), (3, true), (4, false)]);
    assert!(problems[2].message.ends_with("Did you mean 'Runtime.Trigger.MaximumWaitingRuns'?"));
}

#[test]
fn parameters_may_read_only_app_settings() {
    let (parameters, problems) = project::parameters(
        r#"{"key": {"type": "SecureString", "value": "@appsetting('KEY')"},
            "bare": 1,
            "nested": {"type": "Object", "value": {"a": "@parameters('key')"}},
            "typed": {"type": "String", "value": "@hunter2"}}"#,
    );
    assert_eq!(
        parameters[0],
        project::Parameter { name: "key".into(), secure: true, value: json!("@appsetting('KEY')") }
    );
    assert_eq!(summary(&problems), [("/bare", 2, true), ("/nested/value/a", 3, true), ("/typed/value", 4, true)]);
    assert!(!problems[2].message.contains("hunter2"));
}

#[test]
fn connections_may_read_parameters_too() {
    let (connections, problems) = project::connections(
        r#"{"managedApiConnections": {"mail": {"api": {"id": "/s/@appsetting('S')/x"}}, "whole": "@parameters('c')"},
            "functionConnections": {"f": {"triggerUrl": "@triggerBody()"}}}"#,
    );
    assert_eq!(connections.iter().map(|connection| &*connection.name).collect::<Vec<_>>(), ["mail", "whole", "f"]);
    assert_eq!(summary(&problems), [("/functionConnections/f/triggerUrl", 2, true)]);
}

#[test]
fn app_settings_are_text() {
    let (settings, problems) = project::app_settings(r#"{"Values": {"a.b-c": "@x", "n": 5, "none": null, "o": {}}}"#);
    assert_eq!(settings, [("a.b-c".to_owned(), "@x".to_owned()), ("n".to_owned(), "5".to_owned())]);
    assert_eq!(summary(&problems), [("/Values/o", 1, true)]);
    for (text, pointer) in [(r#"{"IsEncrypted": true, "Values": {"a": "x"}}"#, "/IsEncrypted"), ("[]", ""), ("{", "")] {
        let (settings, problems) = project::app_settings(text);
        assert_eq!((settings, summary(&problems)), (vec![], vec![(pointer, 1, true)]));
    }
}

#[test]
fn host_json_declares_gates_and_a_faulty_one_is_named() {
    let (host, problems) = HostSettings::parse(
        r#"{"extensions": {"millrace": {"gates": {
            "erp": {"Limit": "4", "rate": {"count": 2, "per": "1m"}, "hosts": ["erp:8080"]},
            "misspelt": {"limit": 1, "host": ["erp"]},
            "negative": {"limit": -1},
            "instant": {"limit": 1, "rate": {"count": 1, "per": "0s"}},
            "a/b": {"limit": 1}}}}}"#,
    );
    let rate = Some(wdl::Rate { count: 2, per: "1m".into() });
    let erp = wdl::GateSettings { limit: 4, rate, hosts: vec!["erp:8080".into()] };
    assert_eq!(host.gates, [("erp".to_owned(), erp)].into());
    let causes = ["Did you mean 'hosts'?", "'limit'", "'per'", "can't name a gate"];
    assert_eq!(problems.len(), causes.len());
    for (problem, cause) in problems.iter().zip(causes) {
        assert!(problem.is_error() && problem.message.contains(cause), "{problem}");
    }
    for per in ["1m", "60s", "PT1M", "00:01:00", "minute"] {
        assert_eq!(wdl::Rate { count: 1, per: per.into() }.period(), Some(Duration::from_mins(1)), "{per}");
    }
}
