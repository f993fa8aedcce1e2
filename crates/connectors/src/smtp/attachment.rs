//! An attachment, from the forms in which a workflow gives one to a part of a message.

use expr::Value;
use expr::content::{self, BINARY, ContentError, Envelope};
use lettre::message::SinglePart;
use lettre::message::header::{ContentDisposition, ContentId, ContentTransferEncoding, ContentType};
use serde::Deserialize;

use super::headers::one_line;
use crate::parameters::{Content, Invalid};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    file_name: String,
    content_data: Content,
    content_type: Option<String>,
    content_id: Option<String>,
}

impl Attachment {
    /// Whether HTML refers to it by `cid:`. Azure's samples give an id to ordinary attachments too.
    pub fn is_shown_in(&self, html: &str) -> bool {
        let goes_on = |next: char| next.is_alphanumeric() || "@.-_".contains(next);
        let names = |rest: &str, id| rest.strip_prefix(id).is_some_and(|after| !after.starts_with(goes_on));
        self.id().is_some_and(|id| html.split("cid:").skip(1).any(|rest| names(rest, id)))
    }

    pub fn part(&self, is_inline: bool) -> Result<SinglePart, Invalid> {
        let name = one_line(&self.file_name);
        let invalid = |key, rule: &str| Invalid::new(&format!("attachment.{key}"), format!("of '{name}' {rule}"));
        let bytes = self.bytes().map_err(|error| invalid("contentData", &format!("can't be read: {error}")))?;
        let content_type = ContentType::parse(&self.content_type(&bytes))
            .map_err(|_| invalid("contentType", "must be a media type, such as application/pdf"))?;
        let disposition = if is_inline { ContentDisposition::inline_with_name } else { ContentDisposition::attachment };
        let mut part = SinglePart::builder().header(content_type).header(disposition(&name));
        if let Some(id) = self.id() {
            if !id.bytes().all(|byte| byte.is_ascii_graphic() && !b"<>".contains(&byte)) {
                return Err(invalid("contentId", "must be ASCII with no spaces, such as logo@example.com"));
            }
            part = part.header(ContentId::from(format!("<{id}>")));
        }
        // Any other encoding lets servers change a text file's line ends.
        Ok(part.header(ContentTransferEncoding::Base64).body(bytes))
    }

    fn id(&self) -> Option<&str> {
        self.content_id.as_deref().map(|id| id.trim().trim_matches(['<', '>'])).filter(|id| !id.is_empty())
    }

    fn bytes(&self) -> Result<Vec<u8>, ContentError> {
        let (Content(data), given_type) = (&self.content_data, self.content_type.as_deref());
        if let Some(bytes) = listed_bytes(data) {
            return Ok(bytes);
        }
        match given_type.and_then(|given| content::parameter(given, "charset")) {
            Some(_) => Ok(content::encode(data, given_type)?.map(|encoded| encoded.bytes.into()).unwrap_or_default()),
            None => Ok(content::encode_file(data)?.into_owned()),
        }
    }

    /// The type that was given, or else the content's own, or else that of the file's name.
    fn content_type(&self, bytes: &[u8]) -> String {
        let own = Envelope::of(&self.content_data.0).map(|binary| binary.content_type).filter(|own| *own != BINARY);
        let by_name = || mime_guess::from_path(&self.file_name).first_raw();
        let found = self.content_type.as_deref().or(own).or_else(by_name).unwrap_or(BINARY).trim();
        let lacks_charset = || content::parameter(found, "charset").is_none() && str::from_utf8(bytes).is_ok();
        match found.split('/').next().unwrap_or_default().to_ascii_lowercase().as_str() {
            // MIME forbids base64 for these.
            "message" | "multipart" => BINARY.to_owned(),
            "text" if lacks_charset() => format!("{found}; charset=utf-8"),
            _ => found.to_owned(),
        }
    }
}

/// The bytes in text such as `[72,105]`, which is how Azure's samples give them.
fn listed_bytes(data: &Value) -> Option<Vec<u8>> {
    serde_json::from_str(data.as_str().filter(|text| text.starts_with('[') && data.file_bytes().is_none())?).ok()
}
