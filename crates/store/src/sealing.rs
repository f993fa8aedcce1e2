use async_trait::async_trait;

use crate::Result;

/// Gives a sealed value under the new key, or None if it can't be opened.
pub type Reseal<'a> = dyn Fn(&[u8]) -> Option<Vec<u8>> + Sync + 'a;

#[async_trait]
pub trait Sealing {
    /// Sets a property, and replaces each sealed value outside the journals that doesn't start with `header`.
    /// It is one commit, refused while any worker is alive. Workers that are only cut off can't come back.
    async fn reseal(&self, header: &[u8], reseal: &Reseal<'_>, property: (&str, &[u8])) -> Result<()>;
}
