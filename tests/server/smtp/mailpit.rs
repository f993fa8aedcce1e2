//! A real mail server on loopback, and a relay in front of it that can break a session.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use reqwest::Client;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::harness::{Sendable, eventually};

pub const PASSWORD: &str = "hush-hush";

/// It stops when it is dropped, which closes its script's input.
pub struct Mailpit {
    pub port: u16,
    api: String,
    process: String,
    certificate: String,
    http: Client,
    script: Child,
}

impl Mailpit {
    /// The arguments are those of `scripts/mailpit serve`.
    pub fn start(arguments: &[&str]) -> Self {
        connectors::install_tls();
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/mailpit"));
        let script = command.arg("serve").args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (http, [api, process, certificate]) = (Client::builder().no_proxy().build().unwrap(), Default::default());
        let mut mailpit = Self { port: 0, api, process, certificate, http, script };
        mailpit.wait_until_ready();
        mailpit
    }

    fn wait_until_ready(&mut self) {
        let mut line = String::new();
        BufReader::new(self.script.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let [port, api, process, file] = line.trim().splitn(4, ' ').collect::<Vec<_>>()[..] else {
            panic!("Mailpit didn't start")
        };
        (self.port, self.api) = (port.parse().unwrap(), format!("http://127.0.0.1:{api}/api/v1"));
        (self.process, self.certificate) = (process.to_owned(), std::fs::read_to_string(file).unwrap());
    }

    /// SIGKILL, then a start on the same ports and data.
    pub fn restart(&mut self) {
        writeln!(self.script.stdin.as_mut().unwrap()).unwrap();
        self.wait_until_ready();
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process);
        assert!(Command::new("/bin/sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// The `parameterValues` of a connection that trusts it and signs in.
    pub fn values(&self) -> Value {
        json!({
            "serverAddress": "127.0.0.1", "port": self.port, "username": "mailer", "password": PASSWORD,
            "trustedCertificates": self.certificate,
        })
    }

    /// Answers each `Sender`, `Recipient` or `Authentication` with this code, and all else as usual.
    pub async fn refuse(&self, step: &str, code: u16) {
        let chaos = json!({step: {"ErrorCode": code, "Probability": 100}});
        self.http.put(format!("{}/chaos", self.api)).json(&chaos).reply().await.expect(200);
    }

    pub async fn bytes(&self, path: &str) -> Vec<u8> {
        let reply = self.http.get(format!("{}/{path}", self.api)).send().await.unwrap();
        reply.error_for_status().unwrap().bytes().await.unwrap().into()
    }

    pub async fn get(&self, path: &str) -> Value {
        serde_json::from_slice(&self.bytes(path).await).unwrap()
    }

    /// A summary of each message that it has taken.
    pub async fn messages(&self) -> Vec<Value> {
        serde_json::from_value(self.get("messages?limit=500").await["messages"].take()).unwrap()
    }

    pub async fn latest_source(&self) -> String {
        String::from_utf8(self.bytes("message/latest/raw").await).unwrap()
    }

    /// The content of one of the latest message's `Attachments` or `Inline` files.
    pub async fn content(&self, file: &Value) -> Vec<u8> {
        self.bytes(&format!("message/latest/part/{}", file["PartID"].as_str().unwrap())).await
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    /// A megabyte into the message.
    Midway,
    /// The server has taken the message, and its answer is lost.
    Answer,
}

/// Carries sessions in clear text to a mail server, so as to see them.
#[derive(Clone)]
pub struct Relay {
    pub port: u16,
    sessions: Arc<AtomicUsize>,
    heard: Arc<Mutex<Vec<u8>>>,
    due: Arc<Mutex<Option<Cut>>>,
}

impl Relay {
    pub async fn to(mailpit: &Mailpit) -> Self {
        let (listener, behind) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), ("127.0.0.1", mailpit.port));
        let port = listener.local_addr().unwrap().port();
        let relay = Self { port, sessions: Arc::default(), heard: Arc::default(), due: Arc::default() };
        let own = relay.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                own.sessions.fetch_add(1, Ordering::Relaxed);
                tokio::spawn(own.clone().carry(client, TcpStream::connect(behind).await.unwrap()));
            }
        });
        relay
    }

    pub fn sessions(&self) -> usize {
        self.sessions.load(Ordering::Relaxed)
    }

    /// All that clients have sent.
    pub fn heard(&self) -> String {
        String::from_utf8_lossy(&self.heard.lock().unwrap()).into_owned()
    }

    pub async fn hears(&self, text: &str) {
        eventually(text, async || self.heard().contains(text).then_some(())).await;
    }

    /// Breaks the next message's session.
    pub fn cut(&self, cut: Cut) {
        self.heard.lock().unwrap().clear();
        *self.due.lock().unwrap() = Some(cut);
    }

    async fn carry(self, mut client: TcpStream, mut server: TcpStream) -> io::Result<()> {
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let (mut request, mut answer) = (vec![0; 1 << 16], vec![0; 1 << 16]);
        loop {
            tokio::select! {
                length = server.read(&mut answer) => match length? {
                    0 => return Ok(()),
                    length => client.write_all(&answer[..length]).await?,
                },
                length = client.read(&mut request) => {
                    let request = &request[..length?];
                    server.write_all(request).await?;
                    match self.cut_after(request) {
                        Some(Cut::Answer) => return server.read_u8().await.map(drop),
                        None if !request.is_empty() => {}
                        _ => return Ok(()),
                    }
                }
            }
        }
    }

    fn cut_after(&self, request: &[u8]) -> Option<Cut> {
        let mut heard = self.heard.lock().unwrap();
        heard.extend(request);
        self.due.lock().unwrap().take_if(|cut| match cut {
            Cut::Midway => heard.len() > 1 << 20,
            Cut::Answer => heard.ends_with(b"\r\n.\r\n"),
        })
    }
}
