const LONGEST_NAME: usize = 80;

/// What [`is_workflow_name`] asks for, in words.
pub const WORKFLOW_NAME_RULE: &str =
    "A workflow's name has up to 80 letters, digits, spaces and - _ . ( ), with no dot or space at either end.";

/// A name is also a folder's, in an export, and a segment of an address.
pub fn is_workflow_name(name: &str) -> bool {
    let is_allowed = |letter: char| letter.is_alphanumeric() || "-_.() ".contains(letter);
    (1..=LONGEST_NAME).contains(&name.chars().count())
        && name.chars().all(is_allowed)
        && name.trim_matches(['.', ' ']) == name
}
