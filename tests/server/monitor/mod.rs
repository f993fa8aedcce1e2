//! The monitor's routes and commands, on orders that fail while their back end is down.

mod bulk;
mod command;
mod finding;
mod reasons;
mod stuck_bulk;

use serde_json::{Value, json};

use crate::harness::{Millrace, Mock, eventually, sequence, triggered_by};

struct Outage {
    server: Millrace,
    back_end: Mock,
    /// Oldest first. Run `n` has the tracking id `A-1048n`.
    runs: Vec<String>,
}

impl Outage {
    /// Each order has charged a card, then failed to reserve stock.
    async fn of(orders: usize) -> Self {
        let (server, back_end) = (Millrace::start().await, Mock::start().await);
        back_end.answer("/reserve", 503);
        let mut charge = back_end.action("/charge");
        charge["trackedProperties"] = json!({"customer": "@triggerBody()['customer']"});
        let mut reserve = back_end.action("/reserve");
        reserve["inputs"]["body"] = "@triggerBody()['order']".into();
        let trigger = json!({"type": "Request", "correlation": {"clientTrackingId": "@triggerBody()['order']"}});
        server.publish("orders", &triggered_by(trigger, sequence([("Charge", charge), ("Reserve", reserve)]))).await;

        let mut runs = Vec::new();
        for number in 0..orders {
            let order = json!({"order": format!("A-1048{number}"), "customer": format!("Customer {number}")});
            runs.push(server.invoke("orders", &order).await.expect(202).run());
        }
        idle(&server).await;
        Self { server, back_end, runs }
    }

    fn mend(&self) {
        self.back_end.answer("/reserve", 200);
    }
}

async fn idle(server: &Millrace) {
    eventually("every run to end", async || names(server, "open=true").await.is_empty().then_some(())).await;
}

/// Of the runs that match a query, oldest first.
async fn names(server: &Millrace, query: &str) -> Vec<String> {
    server.list(&format!("/runs?{query}")).await.iter().rev().map(|run| text(&run["name"])).collect()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}")).to_owned()
}
