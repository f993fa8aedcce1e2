//! What the commands print.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Result;
use wdl::{Position, Problem, Severity};

/// A reader that has had enough, such as `head`, is no error.
pub fn print(lines: impl IntoIterator<Item = String>) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    match lines.into_iter().try_for_each(|line| writeln!(stdout, "{line}")) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn exit_code(is_success: bool) -> ExitCode {
    if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// In the form that editors and CI systems turn into a link.
pub fn problem_line(file: &str, problem: &Problem) -> String {
    let place = problem.position.map(|Position { line, column }| format!(":{line}:{column}")).unwrap_or_default();
    let severity = match problem.severity {
        Severity::Error => "error",
        Severity::Unsupported => "unsupported",
        Severity::Warning => "warning",
    };
    format!("{file}{place}: {severity}: {} [{}]", problem.message, problem.code)
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
