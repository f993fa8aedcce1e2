//! A delivery as a workflow sees it.

use expr::{Value, content};
use lapin::BasicProperties;
use lapin::message::Delivery;
use lapin::types::{AMQPValue, FieldTable, ShortString};
use serde_json::json;

pub fn outputs(delivery: &Delivery, consumer_tag: &str) -> Value {
    let content_type = delivery.properties.content_type().as_ref().map(ShortString::as_str);
    let content_type = content_type.or_else(|| text_type(&delivery.data));
    let body = Value::object([
        ("contentData", decode(content_type, &delivery.data)),
        ("basicProperties", Value::from(&properties(&delivery.properties))),
        ("deliveryTag", Value::Integer(delivery.delivery_tag.cast_signed())),
        ("consumerTag", consumer_tag.into()),
        ("redelivered", delivery.redelivered.into()),
        ("exchange", delivery.exchange.as_str().into()),
        ("routingKey", delivery.routing_key.as_str().into()),
    ]);
    Value::object([("body", body)])
}

fn text_type(bytes: &[u8]) -> Option<&'static str> {
    str::from_utf8(bytes).is_ok().then_some("text/plain")
}

/// Bytes that are not what their type says still reach the run, as binary content.
fn decode(content_type: Option<&str>, bytes: &[u8]) -> Value {
    let content = content::decode(content_type, bytes).or_else(|_| content::decode(None, bytes));
    content.ok().flatten().unwrap_or_else(|| "".into())
}

fn properties(properties: &BasicProperties) -> serde_json::Value {
    json!({
        "contentType": properties.content_type(),
        "contentEncoding": properties.content_encoding(),
        "headers": properties.headers().as_ref().map(table),
        "deliveryMode": properties.delivery_mode(),
        "priority": properties.priority(),
        "correlationId": properties.correlation_id(),
        "replyTo": properties.reply_to(),
        "expiration": properties.expiration(),
        "messageId": properties.message_id(),
        "timestamp": properties.timestamp(),
        "type": properties.kind(),
        "userId": properties.user_id(),
        "appId": properties.app_id(),
    })
}

fn table(fields: &FieldTable) -> serde_json::Value {
    fields.inner().iter().map(|(name, value)| (name.as_str(), field(value))).collect()
}

fn field(value: &AMQPValue) -> serde_json::Value {
    match value {
        AMQPValue::Boolean(flag) => json!(flag),
        AMQPValue::ShortShortInt(number) => json!(number),
        AMQPValue::ShortShortUInt(number) => json!(number),
        AMQPValue::ShortInt(number) => json!(number),
        AMQPValue::ShortUInt(number) => json!(number),
        AMQPValue::LongInt(number) => json!(number),
        AMQPValue::LongUInt(number) => json!(number),
        AMQPValue::LongLongInt(number) => json!(number),
        AMQPValue::Timestamp(seconds) => json!(seconds),
        AMQPValue::Float(number) => json!(number),
        AMQPValue::Double(number) => json!(number),
        AMQPValue::DecimalValue(decimal) => {
            json!(f64::from(decimal.value.cast_signed()) / 10_f64.powi(decimal.scale.into()))
        }
        AMQPValue::ShortString(text) => json!(text),
        AMQPValue::LongString(text) => (&decode(text_type(text.as_bytes()), text.as_bytes())).into(),
        AMQPValue::ByteArray(array) => (&decode(None, array.as_slice())).into(),
        AMQPValue::FieldArray(items) => items.as_slice().iter().map(field).collect(),
        AMQPValue::FieldTable(fields) => table(fields),
        AMQPValue::Void => json!(null),
    }
}
