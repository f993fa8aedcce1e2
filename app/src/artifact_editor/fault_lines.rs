//! Finds the line that an error of a map or a schema names.

/// Counted from 1.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Lines {
    pub file: Option<usize>,
    pub sample: Option<usize>,
}

/// `file` is the name of the map or schema. An error in a file that it includes has no line in either.
pub fn lines(message: &str, file: &str) -> Lines {
    let (message, file) = (message.to_lowercase(), file.to_lowercase());
    let after = |mark: &str| message.split_once(mark).map(|(_, rest)| rest);
    let number = |text: &str| text.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok();
    let of_parser = |rest: &str| number(rest.split_once(" at ")?.1);

    let placed = after(&format!("({file}, line ")).or_else(|| after(&format!("in '{file}', at line ")));
    let file = placed.and_then(number).or_else(|| of_parser(after(&format!("'{file}' is not valid xml"))?));
    let in_content = after("': at line ").and_then(number);
    Lines { file, sample: in_content.or_else(|| of_parser(after("the content is not valid xml")?)) }
}
