use std::ops::Range;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    /// A name where a value may begin: a function's, if the text is sound.
    Name,
    /// A name after a dot.
    Property,
    /// `null`, `true` or `false`.
    Keyword,
    Number,
    /// With its quotes.
    String,
    /// A string that runs to the end of the text.
    UnclosedString,
    /// One of `. , ( ) [ ] { } @ ?`.
    Punctuation(char),
}

/// Splits any text, however unfinished, into tokens. Only white space lies between them.
pub fn tokenize(expression: &str) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut rest = expression.trim_start();
    while let Some(first) = rest.chars().next() {
        let (kind, length) = next_token(rest, first, tokens.last().map(|token| token.kind));
        let start = expression.len() - rest.len();
        tokens.push(Token { kind, span: start..start + length });
        rest = rest[length..].trim_start();
    }
    tokens
}

fn next_token(text: &str, first: char, previous: Option<TokenKind>) -> (TokenKind, usize) {
    let run = |belongs: fn(char) -> bool| text.find(|c| !belongs(c)).unwrap_or(text.len());
    let value_may_begin = matches!(previous, None | Some(TokenKind::Punctuation('(' | '[' | ',')));
    if first == '\'' {
        string(text)
    } else if value_may_begin && begins_number(text) {
        (TokenKind::Number, run(|c| c == '.' || in_name(c)))
    } else if !in_name(first) {
        (TokenKind::Punctuation(first), first.len_utf8())
    } else if previous == Some(TokenKind::Punctuation('.')) {
        (TokenKind::Property, run(in_name))
    } else {
        let name = &text[..run(in_name)];
        let is_keyword = ["null", "true", "false"].iter().any(|keyword| keyword.eq_ignore_ascii_case(name));
        (if is_keyword { TokenKind::Keyword } else { TokenKind::Name }, name.len())
    }
}

fn in_name(c: char) -> bool {
    !c.is_whitespace() && !matches!(c, '.' | ',' | '(' | ')' | '[' | ']' | '{' | '}' | '@' | '?' | '\'')
}

fn begins_number(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    unsigned.strip_prefix('.').unwrap_or(unsigned).starts_with(|c: char| c.is_ascii_digit())
}

fn string(text: &str) -> (TokenKind, usize) {
    let mut end = 1;
    while let Some(quote) = text[end..].find('\'') {
        end += quote + 1;
        if !text[end..].starts_with('\'') {
            return (TokenKind::String, end);
        }
        end += 1;
    }
    (TokenKind::UnclosedString, text.len())
}
