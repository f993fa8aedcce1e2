//! The `rabbitmq` service provider.

mod broker;
mod consumer;
mod dead_letters;
mod error;
mod failures;
mod held;
mod message;
mod publisher;
mod unsettled;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use engine::connector::{Call, Operation, Outcome, Parameters, ProviderCall, Reply, Source};
use expr::{Failure, Value};

use self::broker::Broker;
use self::consumer::Subscription;
use self::failures::Failures;
use self::held::Held;
use self::publisher::Publishers;
use crate::HostRule;
use crate::error::Error;

/// A broker that is short of memory or disk stops reading from publishers, and says nothing more.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct RabbitMq {
    allowed_hosts: Vec<HostRule>,
    publishers: Publishers,
    held: Arc<Held>,
    failures: Arc<Failures>,
}

/// Whether a connection names a broker. Nothing is contacted.
pub fn check_broker(connection: Parameters) -> Result<(), Failure> {
    Broker::of(connection, &[]).map(drop)
}

#[async_trait]
impl Operation for RabbitMq {
    async fn call(&self, call: Call) -> Outcome {
        patiently(self.act(&call)).await.map_or_else(Outcome::from, Outcome::Done)
    }

    async fn listen(&self, call: Call) -> Result<Box<dyn Source>, Failure> {
        let request = ProviderCall::of(&call.inputs);
        let broker = Broker::of(request.connection(&call)?, &self.allowed_hosts)?;
        let held = request.operation.eq_ignore_ascii_case("peeklockRabbitMQMessages").then(|| self.held.clone());
        let (workflow, failures) = (call.origin.workflow.clone(), self.failures.clone());
        Ok(Box::new(patiently(Subscription::open(broker, workflow, request.parameters, held, failures)).await?))
    }

    async fn test(&self, connection: &Value) -> Result<String, Failure> {
        let broker = Broker::of(Parameters::of_connection(connection), &self.allowed_hosts)?;
        patiently(broker.connect("Millrace: test")).await?;
        Ok(format!("Signed in to the broker at {}.", broker.address))
    }

    fn check_address(&self, connection: &Value) -> Result<(), Failure> {
        let parameters = Parameters::of_connection(connection);
        parameters.text("connectionString").map_or(Ok(()), |_| Broker::of(parameters, &[]).map(drop))
    }
}

impl RabbitMq {
    pub fn new(allowed_hosts: Vec<HostRule>) -> Self {
        Self { allowed_hosts, publishers: Publishers::default(), held: Arc::default(), failures: Arc::default() }
    }

    async fn act(&self, call: &Call) -> Result<Reply, Error> {
        let request = ProviderCall::of(&call.inputs);
        let publisher = || {
            let broker = Broker::of(request.connection(call)?, &self.allowed_hosts)?;
            Ok::<_, Failure>(self.publishers.of(request.connection_name, broker))
        };
        let body = match request.operation.to_ascii_lowercase().as_str() {
            "completemessage" => return self.held.settle(request.parameters).await,
            "sendrabbitmqmessage" => publisher()?.send(request.parameters, call.origin.run.as_ref()).await?,
            "createqueue" => publisher()?.create_queue(request.parameters).await?,
            _ => {
                return Err(
                    Failure::new("NotSupported", format!("RabbitMQ has no action '{}'.", request.operation)).into()
                );
            }
        };
        Ok(Reply::succeeded(Value::object([("body", body)])))
    }
}

async fn patiently<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let late = |_| Error::retryable("BrokerTimedOut", format!("The broker didn't answer in {} s.", PATIENCE.as_secs()));
    tokio::time::timeout(PATIENCE, work).await.map_err(late)?
}
