//! What the commands print.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use wdl::{Position, Problem, Severity};

/// Follows a list that its limit has cut short.
pub const MORE: &str = "There are more: raise --limit to see them.";

const GAP: &str = "  ";

/// A reader that has had enough, such as `head`, is no error.
pub fn print(lines: impl IntoIterator<Item = String>) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    match lines.into_iter().try_for_each(|line| writeln!(stdout, "{line}")) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Asks a question at the terminal, and tells whether the answer was yes.
pub fn ask(question: &str) -> Result<bool> {
    eprint!("{question} [y/N] ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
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

/// Control characters become spaces, since users' text could otherwise drive the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Aligned columns of [`printable`] text.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<[String; N]> = rows.into_iter().map(|row| row.map(|cell| printable(&cell))).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let padded =
            row.iter().zip(widths).map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.chars().count()));
        padded.collect::<Vec<_>>().join(GAP).trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A line of JSON for each item, or a table of them.
pub fn print_list<T: Serialize, const N: usize>(
    items: &[T],
    as_json: bool,
    headings: [&str; N],
    row: impl Fn(&T) -> [String; N],
) -> Result<()> {
    if as_json {
        return print(items.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?);
    }
    print(table([headings.map(String::from)].into_iter().chain(items.iter().map(row))).lines().map(String::from))
}

pub fn time(time: Timestamp) -> String {
    format!("{time:.0}")
}

pub fn took(start: Option<Timestamp>, end: Option<Timestamp>) -> String {
    let Some(took) = start.zip(end).map(|(start, end)| end.duration_since(start)) else { return String::new() };
    match took.as_millis() {
        ..1000 => format!("{} ms", took.as_millis()),
        1000..60_000 => format!("{:.1} s", took.as_secs_f64()),
        _ => format!("{:#}", SignedDuration::from_secs(took.as_secs())),
    }
}

/// How often an action ran, and how often it failed unless that was always.
pub fn times(count: u32, failed: u32) -> String {
    if failed == 0 || failed == count { format!("×{count}") } else { format!("in {failed} of {count}") }
}
