use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use lapin::options::{BasicGetOptions, QueueDeclareOptions};
use lapin::types::FieldTable;
use lapin::{BasicProperties, Channel, Connection};
use tokio::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

/// It starts slowly, so the tests share it. Its script stops it when this process ends.
static BROKER: LazyLock<RwLock<Rabbit>> = LazyLock::new(|| RwLock::new(Rabbit::start()));

/// A RabbitMQ broker on loopback.
pub struct Rabbit {
    pub address: String,
    pub tls_address: String,
    pub certificate: String,
    script: Child,
}

/// A durable queue, seen from a connection of the test's own.
pub struct Queue {
    name: &'static str,
    channel: Channel,
}

impl Rabbit {
    pub async fn shared() -> RwLockReadGuard<'static, Self> {
        BROKER.read().await
    }

    pub async fn alone() -> RwLockWriteGuard<'static, Self> {
        BROKER.write().await
    }

    fn start() -> Self {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/rabbitmq"));
        let script = command.arg("serve").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut rabbit =
            Self { address: String::new(), tls_address: String::new(), certificate: String::new(), script };
        rabbit.wait_until_ready();
        rabbit
    }

    fn wait_until_ready(&mut self) {
        let mut line = String::new();
        BufReader::new(self.script.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let [port, tls_port, file] = line.trim().splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("RabbitMQ didn't start")
        };
        (self.address, self.tls_address) = (format!("127.0.0.1:{port}"), format!("127.0.0.1:{tls_port}"));
        self.certificate = std::fs::read_to_string(file).unwrap();
    }

    /// SIGKILL, then a start on the same ports and data.
    pub fn restart(&mut self) {
        writeln!(self.script.stdin.as_mut().unwrap()).unwrap();
        self.wait_until_ready();
    }

    /// As Azure writes it.
    pub fn uri(&self) -> String {
        format!("amqp://guest:guest@{}/", self.address)
    }

    pub async fn queue(&self, name: &'static str) -> Queue {
        self.queue_with(name, FieldTable::default()).await
    }

    pub async fn queue_with(&self, name: &'static str, arguments: FieldTable) -> Queue {
        let connection = Connection::connect(&format!("{}%2f", self.uri()), Default::default()).await.unwrap();
        let channel = connection.create_channel().await.unwrap();
        channel.confirm_select(Default::default()).await.unwrap();
        channel.queue_declare(name.into(), QueueDeclareOptions::durable(), arguments).await.unwrap();
        Queue { name, channel }
    }
}

impl Queue {
    pub async fn send(&self, bodies: impl IntoIterator<Item = impl ToString>) {
        let bodies = Vec::from_iter(bodies.into_iter().map(|body| body.to_string().into_bytes()));
        self.send_with(&bodies, BasicProperties::default()).await;
    }

    pub async fn send_with(&self, bodies: &[Vec<u8>], properties: BasicProperties) {
        let mut confirms = Vec::new();
        for body in bodies {
            let properties = properties.clone().with_delivery_mode(2);
            let sent = self.channel.basic_publish("".into(), self.name.into(), Default::default(), body, properties);
            confirms.push(sent.await.unwrap());
        }
        for confirm in confirms {
            assert!(confirm.await.unwrap().is_ack());
        }
    }

    pub async fn take(&self) -> Option<lapin::message::Delivery> {
        let taken = self.channel.basic_get(self.name.into(), BasicGetOptions { no_ack: true }).await.unwrap();
        taken.map(|message| message.delivery)
    }

    /// The messages that no consumer holds, and the consumers.
    pub async fn counts(&self) -> (u32, u32) {
        let options = QueueDeclareOptions::durable().passive();
        let queue = self.channel.queue_declare(self.name.into(), options, FieldTable::default()).await.unwrap();
        (queue.message_count(), queue.consumer_count())
    }
}
