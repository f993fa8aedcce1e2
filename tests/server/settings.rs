use crate::harness::Millrace;

const MANUAL: &str = include_str!("../../docs/settings.md");

#[tokio::test]
async fn each_flag_of_serve_and_each_host_setting_has_one_row_in_the_manual() {
    let help = String::from_utf8(Millrace::stopped().cli(&["serve", "-h"]).await.stdout).unwrap();
    let flags = help.lines().filter_map(|line| line.split_whitespace().next()).filter(|word| word.starts_with("--"));
    let names: Vec<String> = flags.map(String::from).chain(wdl::HostSettings::names()).collect();
    assert!(names.len() > 40, "{names:?}");
    for name in names {
        let is_its_row = |line: &&str| line.split(['`', ' ']).nth(2) == Some(&name) && line.starts_with('|');
        assert_eq!(MANUAL.lines().filter(is_its_row).count(), 1, "{name}");
    }
}

#[tokio::test]
async fn a_misspelt_variable_is_refused_by_name_and_a_foreign_one_is_only_warned_of() {
    let mut server = Millrace::stopped().variable("MILLRACE_ALLOW_HOSTS", Some("127.0.0.1"));
    server.spawn();
    assert_eq!(server.exited().await.code(), Some(1));
    assert!(server.log().contains("MILLRACE_ALLOW_HOSTS. Did you mean 'MILLRACE_ALLOW_HOST'?"), "{}", server.log());

    let server = Millrace::stopped().variable("MILLRACE_PORT", Some("1")).variable("MILLRACE_SERVICE_HOST", Some("x"));
    assert!(server.launched().await.log().contains("there is no setting MILLRACE_SERVICE_HOST"));
}
