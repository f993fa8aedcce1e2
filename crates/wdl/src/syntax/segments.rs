use std::ops::Range;

/// A stretch of a template string. The `@`, `@{` and `}` around an expression, and an escaping `@`, are in none.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Segment {
    pub kind: SegmentKind,
    pub span: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SegmentKind {
    Text,
    /// All that follows a leading `@`.
    Whole,
    /// Between `@{` and `}`.
    Embedded,
    /// After an `@{` that is never closed.
    Unclosed,
}

/// Splits any template string, however unfinished, into its text and its expressions.
pub fn segments(template: &str) -> Vec<Segment> {
    match template.as_bytes() {
        [b'@', b'@', ..] => vec![Segment { kind: SegmentKind::Text, span: 1..template.len() }],
        [b'@', next, ..] if *next != b'{' => vec![Segment { kind: SegmentKind::Whole, span: 1..template.len() }],
        _ => interpolated(template),
    }
}

/// Where the expressions of a template string are. Add a span's start to the spans parsed from its text.
pub fn expression_spans(template: &str) -> Vec<Range<usize>> {
    let expressions = segments(template).into_iter().filter(|segment| segment.kind != SegmentKind::Text);
    expressions.map(|segment| segment.span).collect()
}

fn interpolated(template: &str) -> Vec<Segment> {
    let text = |span| Segment { kind: SegmentKind::Text, span };
    let mut segments = Vec::new();
    let mut start = 0;
    while let Some(offset) = template[start..].find("@{") {
        let (open, inside) = (start + offset, start + offset + 2);
        if template[start..open].ends_with('@') {
            segments.extend([text(start..open - 1), text(open..inside)]);
            start = inside;
            continue;
        }
        let (kind, end) = match closing_brace(&template[inside..]) {
            Some(length) => (SegmentKind::Embedded, inside + length),
            None => (SegmentKind::Unclosed, template.len()),
        };
        segments.extend([text(start..open), Segment { kind, span: inside..end }]);
        start = template.len().min(end + 1);
    }
    segments.push(text(start..template.len()));
    segments.retain(|segment| segment.kind != SegmentKind::Text || !segment.span.is_empty());
    segments
}

fn closing_brace(expression: &str) -> Option<usize> {
    let mut in_string = false;
    expression.bytes().position(|byte| {
        in_string ^= byte == b'\'';
        byte == b'}' && !in_string
    })
}
