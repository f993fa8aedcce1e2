//! Bounds on what a workflow can build. Sharing makes it cheap to describe a value far too large to write out, and
//! every walk over a value recurses, so both size and depth are checked where values are made.

use std::sync::atomic::{AtomicU64, Ordering};

use super::Value;
use crate::effort;
use crate::error::{Result, fail};

pub(super) const MAX_DOCUMENT_DEPTH: usize = 100;
/// Of JSON values or XML tags. Each takes far more memory than its shortest spelling does.
pub(crate) const MAX_DOCUMENT_PARTS: usize = 10_000_000;
/// With the record around it, a result stays within the 128 levels that `serde_json` reads back.
const MAX_RESULT_DEPTH: usize = 112;
const MAX_TEXT_BYTES: usize = 104_857_600;
const MAX_RESULT_BYTES: usize = 209_715_200;
/// The most that one text counts for in a value that is passed on. Two such texts are over the limit.
const MOST_COUNTED_TEXT_BYTES: usize = MAX_RESULT_BYTES / 4 * 3;
/// What a number, a boolean or null is taken to need.
const SCALAR_BYTES: usize = 8;

impl Value {
    /// Roughly the length of the value's JSON.
    pub fn size(&self) -> usize {
        match self {
            Self::Numeral(digits) => digits.len(),
            Self::String(text) => text.len() + 2,
            Self::Array(elements) => elements.iter().map(|element| element.size() + 1).sum::<usize>() + 2,
            Self::Object(object) => object.iter().map(|(key, value)| key.len() + value.size() + 4).sum::<usize>() + 2,
            _ => SCALAR_BYTES,
        }
    }

    /// What is left of `bytes` after the value's size. None if it is larger, which takes no longer to tell for a huge one.
    pub fn subtract_size(&self, bytes: usize) -> Option<usize> {
        let left = bytes.checked_sub(SCALAR_BYTES)?;
        match self {
            Self::Numeral(digits) => left.checked_sub(digits.len()),
            Self::String(text) => left.checked_sub(text.len()),
            Self::Array(elements) if elements.len() > left => None,
            Self::Array(elements) => elements.iter().try_fold(left, |left, element| element.subtract_size(left)),
            Self::Object(object) => match object.extent.get() {
                Some((size, _)) => left.checked_sub(size),
                None => {
                    object.iter().try_fold(left, |left, (key, value)| value.subtract_size(left.checked_sub(key.len())?))
                }
            },
            _ => Some(left),
        }
    }

    /// Refuses a value that is too large or too deep to be a result, without walking more of it than the limit.
    pub fn check_limits(&self) -> Result<()> {
        let mut bytes = 0;
        self.measure(0, &mut bytes)?;
        if bytes < MOST_COUNTED_TEXT_BYTES { Ok(()) } else { check_result_size(self.size()) }
    }

    /// [`Self::check_limits`] for a value that is only passed on, which may hold the content of one chunked transfer.
    pub(crate) fn check_limits_to_pass_on(&self) -> Result<()> {
        self.measure(0, &mut 0).map(drop)
    }

    /// Adds its size to `bytes`, and gives how many levels it has below itself.
    fn measure(&self, depth: usize, bytes: &mut usize) -> Result<usize> {
        let (before, known) = (*bytes, self.as_object().and_then(|object| object.extent.get()));
        let own_bytes = match self {
            Self::Numeral(digits) => digits.len(),
            Self::String(text) => text.len().clamp(SCALAR_BYTES, MOST_COUNTED_TEXT_BYTES),
            _ => SCALAR_BYTES,
        };
        let (size, mut levels) = known.unwrap_or((own_bytes, 0));
        if depth + levels > MAX_RESULT_DEPTH {
            fail!("the result is nested more than {MAX_RESULT_DEPTH} deep");
        }
        *bytes += size;
        check_result_size(*bytes)?;
        match self {
            Self::Array(elements) => {
                for element in elements.iter() {
                    levels = levels.max(1 + element.measure(depth + 1, bytes)?);
                }
            }
            Self::Object(object) if known.is_none() => {
                for (key, value) in object.iter() {
                    *bytes += key.len();
                    levels = levels.max(1 + value.measure(depth + 1, bytes)?);
                }
                object.extent.set(*bytes - before, levels);
            }
            _ => {}
        }
        Ok(levels)
    }
}

/// An object's size and levels once it has been measured, so that passing it on doesn't walk it again.
#[derive(Debug, Default)]
pub(super) struct KnownExtent(AtomicU64);

impl KnownExtent {
    pub(super) fn get(&self) -> Option<(usize, usize)> {
        let packed = self.0.load(Ordering::Relaxed);
        (packed > 0).then_some(((packed >> 32) as usize, packed as u32 as usize))
    }

    /// Within the limits, each fits in half of the word.
    fn set(&self, bytes: usize, levels: usize) {
        self.0.store((bytes as u64) << 32 | levels as u64, Ordering::Relaxed);
    }
}

/// An object is copied only to be changed.
impl Clone for KnownExtent {
    fn clone(&self) -> Self {
        Self::default()
    }
}

pub(crate) fn check_text_size(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT_BYTES {
        fail!("the text would be longer than {MAX_TEXT_BYTES} bytes");
    }
    effort::check_size(bytes)
}

pub(crate) fn check_result_size(bytes: usize) -> Result<()> {
    if bytes > MAX_RESULT_BYTES {
        fail!("the result would be larger than {MAX_RESULT_BYTES} bytes");
    }
    effort::check_size(bytes)
}
