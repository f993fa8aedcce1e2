//! The `<!DOCTYPE>` of a document.

/// What is absent is empty.
#[derive(Debug, Default)]
pub(super) struct Doctype {
    pub name: String,
    pub public: String,
    pub system: String,
    pub internal_subset: String,
}

impl Doctype {
    /// From a declaration that the parser has accepted.
    pub fn read(declaration: &str) -> Option<Self> {
        let inner = declaration.strip_prefix("<!DOCTYPE")?.strip_suffix('>')?.trim();
        let (name, rest) = inner.split_at(inner.find([' ', '\t', '\r', '\n', '[']).unwrap_or(inner.len()));
        let (mut doctype, mut rest) = (Self { name: name.to_owned(), ..Self::default() }, rest.trim_start());
        if let Some(literals) = rest.strip_prefix("PUBLIC") {
            (doctype.public, rest) = literal(literals)?;
            (doctype.system, rest) = literal(rest)?;
        } else if let Some(after) = rest.strip_prefix("SYSTEM") {
            (doctype.system, rest) = literal(after)?;
        }
        let subset = rest.strip_prefix('[').and_then(|subset| subset.strip_suffix(']'));
        doctype.internal_subset = subset.unwrap_or_default().to_owned();
        Some(doctype)
    }

    pub fn write(&self, text: &mut String) {
        text.extend(["<!DOCTYPE ", &self.name]);
        let ids: &[&String] = match (self.public.is_empty(), self.system.is_empty()) {
            (true, true) => &[],
            (true, false) => &[&self.system],
            (false, _) => &[&self.public, &self.system],
        };
        text.push_str(["", " SYSTEM", " PUBLIC"][ids.len()]);
        for id in ids {
            let quote = if id.contains('"') { "'" } else { "\"" };
            text.extend([" ", quote, id, quote]);
        }
        if !self.internal_subset.is_empty() {
            text.extend(["[", &self.internal_subset, "]"]);
        }
        text.push('>');
    }
}

/// The text between the quotes that come next, and what follows them.
fn literal(text: &str) -> Option<(String, &str)> {
    let (quote, rest) = text.trim_start().split_at_checked(1)?;
    rest.split_once(quote).map(|(inside, after)| (inside.to_owned(), after.trim_start()))
}
