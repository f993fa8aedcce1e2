use async_trait::async_trait;

use crate::Result;

/// Gives a sealed value under the new key, or None if it can't be opened.
pub type Reseal<'a> = dyn Fn(&[u8]) -> Option<Vec<u8>> + Sync + 'a;

/// Gives what replaces some stored bytes, or None to keep them.
pub type Rewrite<'a> = &'a (dyn Fn(&[u8]) -> Result<Option<Vec<u8>>> + Sync);

pub struct Rewriting<'a> {
    pub entry: Rewrite<'a>,
    /// The large value keeps its hash.
    pub blob: Rewrite<'a>,
    pub receipt: Rewrite<'a>,
}

#[async_trait]
pub trait Sealing {
    /// Sets a property, and replaces each sealed value outside the journals that doesn't start with `header`.
    /// It is one commit, refused while any worker is alive. Workers that are only cut off can't come back.
    async fn reseal(&self, header: &[u8], reseal: &Reseal<'_>, property: (&str, &[u8])) -> Result<()>;

    /// Rewrites the journals, the large values and the receipts a few at a time, and deletes the journals' indexes.
    /// Then it has the database write its files anew, so that they keep nothing that was replaced or deleted.
    async fn rewrite_history(&self, rewriting: &Rewriting<'_>) -> Result<()>;
}
