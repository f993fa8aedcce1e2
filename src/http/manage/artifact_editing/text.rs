//! From a file to the text that an editor holds, and back, changing nothing but what was edited.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use encoding_rs::Encoding;
use engine::{Artifact, ArtifactKind};
use expr::content::{ContentError, decode_text, encode_text};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::http::{ApiError, ApiResult};

/// The first is for a file that has no line end yet.
const LINE_ENDS: [&str; 3] = ["\n", "\r\n", "\r"];
/// After this, lines that can't be matched up count as new.
const DIFF_TIME: Duration = Duration::from_secs(2);

pub fn invalid(message: String) -> ApiError {
    ApiError::bad_request("InvalidArtifact", message)
}

/// With a line feed for each line end, as a browser's text area has it.
pub fn read(file: &Artifact) -> ApiResult<String> {
    Ok(lines(&decode(file)?).0.join("\n"))
}

/// The bytes of `saved` once its text is `new`.
pub fn write(saved: &Artifact, new: &str) -> ApiResult<Vec<u8>> {
    let text = with_line_ends_of(&decode(saved)?, new);
    let encode = |text: &str| match Encoding::for_bom(&saved.bytes) {
        Some((encoding, _)) => {
            encode_text(format!("\u{feff}{text}"), Some(&format!("text/plain;charset={}", encoding.name())))
        }
        None if is_xml(saved) => expr::encode_xml("", text),
        None => Ok(text.as_bytes().to_vec()),
    };
    encode(&text).map_err(|error| {
        let ends: Vec<_> = new.match_indices('\n').map(|(end, _)| end).collect();
        let (name, line) = (&saved.name, ends.partition_point(|&end| encode(&new[..end]).is_ok()) + 1);
        let advice = "Declare the encoding utf-8, or write such a character as a reference like &#8364;.";
        invalid(format!("The text doesn't fit the file's encoding, as {error} ({name}, line {line}). {advice}"))
    })
}

/// A run goes by the declaration of a stylesheet or a schema, but not by one that a Liquid template writes.
fn is_xml(file: &Artifact) -> bool {
    file.kind == ArtifactKind::Schema || !api::artifact::is_liquid(&file.name)
}

fn decode(file: &Artifact) -> ApiResult<Cow<'_, str>> {
    let text = if is_xml(file) { expr::decode_xml("", &file.bytes) } else { decode_text("", &file.bytes) };
    let text =
        text.and_then(|text| if text.contains('\0') { Err(ContentError::Undecodable("UTF-8")) } else { Ok(text) });
    text.map_err(|error| {
        let message = format!("'{}' can't be edited here, as {error}. Save it as UTF-8, and upload it.", file.name);
        ApiError::conflict("NotText", message)
    })
}

/// The lines of a text, and the end of each but the last.
fn lines(mut text: &str) -> (Vec<&str>, Vec<&str>) {
    let (mut lines, mut ends) = (Vec::new(), Vec::new());
    while let Some(length) = text.find(['\r', '\n']) {
        let (line, rest) = text.split_at(length);
        let (end, rest) = rest.split_at(if rest.starts_with("\r\n") { 2 } else { 1 });
        lines.push(line);
        ends.push(end);
        text = rest;
    }
    lines.push(text);
    (lines, ends)
}

/// A line that was there keeps its end, even if it was changed. A new one gets the end that most lines have.
fn with_line_ends_of(old: &str, new: &str) -> String {
    let ((old_lines, old_ends), (new_lines, _)) = (lines(old), lines(new));
    let count = |wanted: &&str| old_ends.iter().filter(|end| *end == wanted).count();
    let mut ends = vec![LINE_ENDS.into_iter().rev().max_by_key(count).unwrap_or_default(); new_lines.len() - 1];
    let deadline = Some(Instant::now() + DIFF_TIME);
    for change in capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &new_lines, deadline) {
        let (DiffTag::Equal | DiffTag::Replace, from, to) = change.as_tag_tuple() else { continue };
        for (end, kept) in from.zip(to).filter_map(|(from, to)| Some((to, *old_ends.get(from)?))) {
            ends.get_mut(end).into_iter().for_each(|end| *end = kept);
        }
    }
    let mut text = String::with_capacity(new.len());
    for (line, end) in new_lines.into_iter().zip(ends.into_iter().chain([""])) {
        // A line feed right after a lone carriage return would be read as part of the same line end.
        let end = if line.is_empty() && end == "\n" && text.ends_with('\r') { "\r" } else { end };
        text.extend([line, end]);
    }
    text
}
