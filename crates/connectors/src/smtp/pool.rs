//! The sessions that a connection keeps open between messages.

use std::sync::{Arc, Mutex, Once, Weak};
use std::time::{Duration, Instant};

use engine::shares::{Holder, Shares, Slot};
use engine::sync::locked;
use expr::Text;

use super::message::Message;
use super::server::Server;
use super::session::Session;
use crate::connector::Result;

/// Few, since mail services refuse a client that opens many at once.
const MAX_SESSIONS: usize = 3;
const IDLE_TIME: Duration = Duration::from_secs(15);

/// Sessions between messages, each with the time of its last.
type Idle = Mutex<Vec<(Session, Instant)>>;

pub struct Pool {
    pub server: Server,
    turns: Shares,
    idle: Arc<Idle>,
    closer: Once,
}

impl Pool {
    pub fn new(server: Server) -> Self {
        Self { server, turns: Shares::new(MAX_SESSIONS), idle: Arc::default(), closer: Once::new() }
    }

    /// Waits for the right to use a session.
    pub async fn turn(&self, workflow: &Text) -> Slot {
        self.turns.take(Holder::workflow(workflow), "a session with the mail server").await
    }

    /// Gives the server's last words. Only a session that has succeeded is kept, so none is ever in mid-message.
    pub async fn send(&self, message: &Message) -> Result<String> {
        let mut session = self.begin(message).await?;
        let sent = session.finish(message).await;
        if sent.is_ok() {
            locked(&self.idle).push((session, Instant::now()));
            self.closer.call_once(|| drop(tokio::spawn(close_idle(Arc::downgrade(&self.idle)))));
        } else {
            session.close();
        }
        sent
    }

    /// The server may have ended an idle session, or take no more messages over it. So only a new one's failure counts.
    async fn begin(&self, message: &Message) -> Result<Session> {
        let idle = locked(&self.idle).pop();
        if let Some((mut session, _)) = idle {
            match session.begin(message).await {
                Ok(()) => return Ok(session),
                Err(_) => session.close(),
            }
        }
        let mut session = self.server.open().await?;
        session.begin(message).await.map(|()| session)
    }
}

/// Closes sessions that have been idle for a while, for as long as their pool lives.
async fn close_idle(idle: Weak<Idle>) {
    loop {
        tokio::time::sleep(IDLE_TIME).await;
        let Some(idle) = idle.upgrade() else { return };
        locked(&idle).extract_if(.., |(_, since)| since.elapsed() >= IDLE_TIME).for_each(|(old, _)| old.close());
    }
}
