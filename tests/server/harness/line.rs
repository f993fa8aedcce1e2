use std::io;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;

use super::Postgres;

/// The connection from a worker to its database, which a test can cut at a commit. It carries no TLS, so as to see one.
#[derive(Clone)]
pub struct Line {
    pub url: String,
    due: Arc<Mutex<Option<(&'static str, Loss)>>>,
    silence: Arc<Notify>,
}

#[derive(Debug, Clone, Copy)]
pub enum Loss {
    Commit,
    /// The database has committed.
    Answer,
    /// The commit is lost as the line [goes silent](Line::go_silent).
    Silence,
}

impl Line {
    pub async fn to(postgres: &Postgres) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let database = postgres.address().to_owned();
        let url = postgres.url.replace(&database, &listener.local_addr().unwrap().to_string()) + "?sslmode=disable";
        let line = Self { url, due: Arc::default(), silence: Arc::default() };
        let own = line.clone();
        tokio::spawn(async move {
            while let Ok((worker, _)) = listener.accept().await {
                if let Ok(database) = TcpStream::connect(&database).await {
                    tokio::spawn(own.clone().carry_until_silent(worker, database));
                }
            }
        });
        line
    }

    /// Cuts the line once, at the end of the next transaction that has `text` in it.
    pub fn lose(&self, loss: Loss, text: &'static str) {
        *self.due.lock().unwrap() = Some((text, loss));
    }

    pub fn has_been_cut(&self) -> bool {
        self.due.lock().unwrap().is_none()
    }

    /// The connections that are open carry nothing more, and neither end is told. New ones work.
    pub fn go_silent(&self) {
        self.silence.notify_waiters();
    }

    async fn carry_until_silent(self, mut worker: TcpStream, mut database: TcpStream) {
        tokio::select! {
            biased;
            () = self.silence.notified() => std::future::pending().await,
            _ = self.carry(&mut worker, &mut database) => {}
        }
    }

    async fn carry(&self, worker: &mut TcpStream, database: &mut TcpStream) -> io::Result<()> {
        worker.set_nodelay(true)?;
        database.set_nodelay(true)?;
        let (mut transaction, mut request, mut answer) = (String::new(), vec![0; 1 << 16], vec![0; 1 << 16]);
        loop {
            tokio::select! {
                length = database.read(&mut answer) => match length? {
                    0 => return Ok(()),
                    length => worker.write_all(&answer[..length]).await?,
                },
                length = worker.read(&mut request) => {
                    let request = &request[..length?];
                    transaction += &String::from_utf8_lossy(request);
                    let loss = self.loss_at(&mut transaction);
                    if matches!(loss, Some(Loss::Silence)) {
                        self.go_silent();
                        return std::future::pending().await;
                    }
                    if request.is_empty() || matches!(loss, Some(Loss::Commit)) {
                        return Ok(());
                    }
                    database.write_all(request).await?;
                    if loss.is_some() {
                        return database.read_u8().await.map(drop);
                    }
                }
            }
        }
    }

    fn loss_at(&self, transaction: &mut String) -> Option<Loss> {
        let whole = transaction.ends_with("COMMIT\0").then(|| std::mem::take(transaction))?;
        self.due.lock().unwrap().take_if(|(text, _)| whole.contains(*text)).map(|(_, loss)| loss)
    }
}
