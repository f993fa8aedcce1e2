//! Plain text for a terminal.

use jiff::{SignedDuration, Timestamp};

const GAP: &str = "  ";

/// Aligned columns. Control characters become spaces, since a run's text could otherwise drive the terminal.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<[String; N]> =
        rows.into_iter().map(|row| row.map(|cell| cell.replace(char::is_control, " "))).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let padded =
            row.iter().zip(widths).map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.chars().count()));
        padded.collect::<Vec<_>>().join(GAP).trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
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
