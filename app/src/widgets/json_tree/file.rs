//! A body that is shown as its text and downloaded as its bytes.

use encoding_rs::{Encoding, UTF_8};
use mime::Mime;
use mime2ext::mime2ext;

use super::xml;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct File {
    pub content_type: String,
    pub bytes: Vec<u8>,
    /// The `Content-Disposition` header that came with it.
    pub disposition: Option<String>,
}

impl File {
    /// A body that is recorded as text, back in the charset that it was sent in.
    pub fn of_text(content_type: String, text: &str) -> Self {
        let encoding = charset(&content_type).unwrap_or(UTF_8);
        Self { bytes: encoding.encode(text).0.into_owned(), content_type, disposition: None }
    }

    /// None if it is binary.
    pub fn text(&self) -> Option<String> {
        let encoding = charset(&self.content_type).or_else(|| xml::declared_encoding(&self.bytes)).unwrap_or(UTF_8);
        Some(encoding.decode(&self.bytes).0).filter(|text| !text.contains('\0')).map(Into::into)
    }

    /// The name that its sender gave it.
    pub fn given_name(&self) -> Option<String> {
        // The header's parameters are written like a media type's.
        let disposition: Mime = format!("x/{}", self.disposition.as_ref()?).parse().ok()?;
        Some(disposition.get_param("filename")?.to_string()).filter(|name| !name.is_empty())
    }

    /// By its content type or, where that says nothing, by the `text` that it shows as.
    pub fn extension(&self, text: Option<&str>) -> &'static str {
        let media = self.content_type.parse::<Mime>().ok().filter(|media| media.subtype() != mime::OCTET_STREAM);
        let by_suffix = |media: &Mime| mime2ext(format!("application/{}", media.suffix()?));
        let by_type = media.and_then(|media| mime2ext(media.essence_str()).or_else(|| by_suffix(&media)));
        by_type.unwrap_or(match text {
            Some(text) if text.starts_with('<') => "xml",
            Some(_) => "txt",
            None => "bin",
        })
    }
}

fn charset(content_type: &str) -> Option<&'static Encoding> {
    Encoding::for_label(content_type.parse::<Mime>().ok()?.get_param(mime::CHARSET)?.as_str().as_bytes())
}
