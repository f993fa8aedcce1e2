use async_trait::async_trait;

use crate::Result;

/// What lets a repeated request get its first answer again. See also [`Commit::receipt`](crate::Commit::receipt).
#[async_trait]
pub trait Receipts {
    /// False, with nothing written, if there is one with that key.
    async fn add_receipt(&self, receipt: &Receipt) -> Result<bool>;

    async fn receipt(&self, key_digest: &[u8]) -> Result<Option<Receipt>>;

    async fn answer_receipt(&self, key_digest: &[u8], answer: &[u8]) -> Result<()>;

    async fn remove_receipt(&self, key_digest: &[u8]) -> Result<()>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Receipt {
    pub key_digest: Vec<u8>,
    pub request_digest: Vec<u8>,
    /// Absent while the request is under way.
    pub answer: Option<Vec<u8>>,
}
