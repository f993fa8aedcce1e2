//! Users' text in a message's headers, where no character of it may start another header or name another recipient.

use std::fmt::{self, Write};

use email_encoding::headers::writer::EmailWriter;
use email_encoding::headers::{quoted_string, rfc2047};
use expr::content::split_unquoted;
use lettre::Address;
use lettre::message::header::{HeaderName, HeaderValue};
use lettre::message::{Mailbox, Mailboxes};
use url::Host;

use crate::parameters::Invalid;

/// A longer word is encoded, which lets it be folded. Servers refuse or cut lines of over 998 characters.
const LONGEST_WORD: usize = 900;

/// Reads the addresses in the parameter `name`, which has `;` or `,` between them.
pub fn mailboxes(name: &str, list: &str) -> Result<Vec<Mailbox>, Invalid> {
    let (mut found, mut rest) = (Vec::new(), Some(list));
    while let Some(list) = rest {
        let item;
        (item, rest) = split_unquoted(list, ';');
        let item = item.trim().trim_end_matches(',');
        let rule = "which is no address such as ann@example.com or \"Lee, Ann\" <ann@example.com>";
        let read: Mailboxes = item.parse().map_err(|_| Invalid::new(name, format!("has '{item}', {rule}")))?;
        found.extend(read.into_iter().map(with_ascii_domain));
    }
    Ok(found)
}

/// Spells a domain in Punycode, which every server takes.
fn with_ascii_domain(Mailbox { name, email }: Mailbox) -> Mailbox {
    let domain = Some(email.domain()).filter(|domain| !domain.is_ascii()).and_then(|domain| Host::parse(domain).ok());
    let spelt = domain.and_then(|domain| Address::new(email.user(), domain.to_string()).ok());
    Mailbox::new(name, spelt.unwrap_or(email))
}

/// A header with an address on each line. lettre's own has them all on one, however long that gets.
pub fn addresses(name: &'static str, mailboxes: &[Mailbox]) -> HeaderValue {
    encoded(name, |writer| {
        for (index, Mailbox { name, email }) in mailboxes.iter().enumerate() {
            if index > 0 {
                writer.write_char(',')?;
                writer.new_line()?;
                writer.space();
            }
            match name {
                Some(name) => quoted_string::encode(name, writer).and_then(|()| write!(writer, " <{email}>"))?,
                None => write!(writer, "{email}")?,
            }
        }
        Ok(())
    })
}

/// A header that a reader shows as this text, on one line.
pub fn text(name: &'static str, text: &str) -> HeaderValue {
    let text = one_line(text);
    // A reader would decode what looks like an encoded word.
    if text.contains("=?") || text.split(' ').any(|word| word.len() > LONGEST_WORD) {
        return encoded(name, |writer| rfc2047::encode(&text, writer));
    }
    HeaderValue::new(HeaderName::new_from_ascii_str(name), text)
}

/// Puts a space in place of each run of line breaks and other control characters.
pub fn one_line(text: &str) -> String {
    Vec::from_iter(text.split(char::is_control).filter(|part| !part.is_empty())).join(" ")
}

fn encoded(name: &'static str, write: impl FnOnce(&mut EmailWriter) -> fmt::Result) -> HeaderValue {
    let mut value = String::new();
    write(&mut EmailWriter::new(&mut value, name.len() + ": ".len(), 0, false)).expect("a string takes any text");
    HeaderValue::dangerous_new_pre_encoded(HeaderName::new_from_ascii_str(name), value.clone(), value)
}
