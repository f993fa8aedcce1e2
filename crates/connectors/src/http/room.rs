//! Room in the memory budget for a reply's body, taken before its bytes are.

use std::time::{Duration, Instant};

use engine::Room;
use expr::{Failure, content};
use hyper::header::CONTENT_TYPE;

use super::Error;
use super::response::Response;

/// One body's part of its call's room, on top of earlier pages and chunks.
pub struct BodyRoom<'a> {
    room: &'a Room,
    earlier: usize,
    waited: Duration,
}

impl<'a> BodyRoom<'a> {
    pub fn new(room: &'a Room) -> Self {
        Self { room, earlier: room.size(), waited: Duration::ZERO }
    }

    pub fn waited(&self) -> Duration {
        self.waited
    }

    pub async fn make_for_length(&mut self, length: usize) -> Result<(), Error> {
        self.make(content::least_footprint(length)).await
    }

    /// For what the whole body will be decoded to.
    pub async fn make_for_value(&mut self, response: &Response) -> Result<(), Error> {
        self.make(content::footprint(response.header(CONTENT_TYPE).unwrap_or_default(), &response.body)).await
    }

    async fn make(&mut self, bytes: usize) -> Result<(), Error> {
        let size = self.earlier.saturating_add(bytes);
        let began = (!self.room.holds(size)).then(Instant::now);
        self.room.grow_to(size).await.map_err(|error| Error::from(Failure::from(error)).in_doubt())?;
        self.waited += began.map(|began| began.elapsed()).unwrap_or_default();
        Ok(())
    }
}
