//! The parameters of `sendEmail`, and the message that is written from them.

use std::collections::HashSet;

use lettre::Address;
use lettre::address::Envelope;
use lettre::message::{Mailbox, MultiPart, SinglePart};
use serde::Deserialize;

use super::attachment::Attachment;
use super::headers::{self, mailboxes};
use crate::parameters::{Content, Invalid};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Email {
    from: String,
    to: String,
    cc: Option<String>,
    bcc: Option<String>,
    subject: Option<String>,
    body: Option<Content>,
    is_html: Option<bool>,
    importance: Option<Importance>,
    read_receipt: Option<String>,
    delivery_receipt: Option<String>,
    attachment: Option<Vec<Attachment>>,
}

#[derive(Deserialize)]
enum Importance {
    Normal,
    High,
    Low,
}

/// An email as it goes to the server.
pub struct Message {
    pub id: String,
    pub sender: Address,
    /// Those of To, Cc and Bcc, each once.
    pub recipients: Vec<Address>,
    /// An address in it that isn't ASCII, and so needs a server with SMTPUTF8.
    pub international_address: Option<Address>,
    pub wants_delivery_receipt: bool,
    pub bytes: Vec<u8>,
}

impl Email {
    /// `key` makes the Message-ID, so that a receiver can tell a repeat.
    pub fn write(&self, key: &str) -> Result<Message, Invalid> {
        let Ok([from]) = <[_; 1]>::try_from(mailboxes("from", &self.from)?) else {
            return Err(Invalid::new("from", "must be one address"));
        };
        let to = mailboxes("to", &self.to)?;
        let cc = mailboxes("cc", self.cc.as_deref().unwrap_or_default())?;
        let bcc = mailboxes("bcc", self.bcc.as_deref().unwrap_or_default())?;
        let read = receipt("readReceipt", self.read_receipt.as_deref(), &from)?;
        let delivery = receipt("deliveryReceipt", self.delivery_receipt.as_deref(), &from)?;

        let mut seen = HashSet::new();
        let recipients = [&to, &cc, &bcc].into_iter().flatten().map(|mailbox| &mailbox.email);
        let recipients = Vec::from_iter(recipients.filter(|address| seen.insert(*address)).cloned());
        let sender = from.email.clone();
        let envelope = Envelope::new(Some(sender.clone()), recipients.clone()).map_err(|_| Invalid::missing("to"))?;
        let all = recipients.iter().chain([&sender]).chain(read.iter().chain(&delivery).map(|it| &it.email));
        let international_address = all.into_iter().find(|address| !address.user().is_ascii()).cloned();

        let id = format!("<{key}@{}>", sender.domain());
        let mut head = lettre::Message::builder().envelope(envelope).message_id(Some(id.clone())).from(from);
        let lists =
            [("To", &to), ("Cc", &cc), ("Disposition-Notification-To", &read), ("Return-Receipt-To", &delivery)];
        for (name, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
            head = head.raw_header(headers::addresses(name, list));
        }
        for (name, text) in self.subject.iter().map(|subject| ("Subject", &**subject)).chain(self.priority()) {
            head = head.raw_header(headers::text(name, text));
        }
        let whole = match self.body()? {
            Part::Single(part) => head.singlepart(part),
            Part::Multi(parts) => head.multipart(parts),
        };
        let bytes = whole.map_err(|error| Invalid::new("from", format!("can't be used: {error}")))?.formatted();
        Ok(Message {
            id,
            sender,
            recipients,
            international_address,
            wants_delivery_receipt: !delivery.is_empty(),
            bytes,
        })
    }

    /// The headers for the importance. Mail programs differ in which they read.
    fn priority(&self) -> Vec<(&'static str, &str)> {
        match self.importance {
            Some(Importance::High) => vec![("Importance", "high"), ("X-Priority", "1")],
            Some(Importance::Low) => vec![("Importance", "low"), ("X-Priority", "5")],
            Some(Importance::Normal) | None => Vec::new(),
        }
    }

    /// The text, in a `multipart/related` with the images that it shows, in a `multipart/mixed` with the other files.
    fn body(&self) -> Result<Part, Invalid> {
        let text = self.body.as_ref().map(|Content(body)| body.to_text().into_owned()).unwrap_or_default();
        let is_html = self.is_html == Some(true);
        let (inline, attached): (Vec<_>, Vec<_>) =
            self.attachment.iter().flatten().partition(|file| is_html && file.is_shown_in(&text));
        let mut body = Part::Single(if is_html { SinglePart::html(text) } else { SinglePart::plain(text) });
        for (files, is_inline) in [(inline, true), (attached, false)].into_iter().filter(|it| !it.0.is_empty()) {
            let group = if is_inline { MultiPart::related() } else { MultiPart::mixed() };
            let group = match body {
                Part::Single(part) => group.singlepart(part),
                Part::Multi(parts) => group.multipart(parts),
            };
            let add = |group: MultiPart, file: &Attachment| file.part(is_inline).map(|part| group.singlepart(part));
            body = Part::Multi(files.into_iter().try_fold(group, add)?);
        }
        Ok(body)
    }
}

enum Part {
    Single(SinglePart),
    Multi(MultiPart),
}

/// Where a receipt is to go. `true` stands for the sender.
fn receipt(name: &str, given: Option<&str>, from: &Mailbox) -> Result<Vec<Mailbox>, Invalid> {
    let given = given.unwrap_or_default();
    match given.trim().to_ascii_lowercase().parse() {
        Ok(is_wanted) => Ok(Vec::from_iter(bool::then(is_wanted, || from.clone()))),
        Err(_) => mailboxes(name, given),
    }
}
