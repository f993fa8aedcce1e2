//! The limits and defaults that a project sets in `host.json`.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lenient::whole_number;
use crate::located::{Located, read_file};
use crate::plan::Kind;
use crate::queue::{self, QueueSettings};
use crate::{GATE_NAME_RULE, GateSettings, Problem, duration, is_workflow_name, suggestion};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HostSettings {
    pub run_timeout: ByKind<Duration>,
    pub foreach_concurrency: u32,
    pub foreach_items: ByKind<usize>,
    /// The most that an Until's `limit.count` may be.
    pub until_count: ByKind<u32>,
    pub split_on_items: usize,
    pub array_variable_items: usize,
    /// In characters.
    pub variable_size: ByKind<usize>,
    pub max_run_concurrency: u32,
    pub max_waiting_runs: u32,
    pub http: HttpSettings,
    pub webhook: HttpSettings,
    pub max_retry_count: u32,
    /// This and the next bound the retry policies of stateful workflows.
    pub min_retry_interval: Duration,
    pub max_retry_interval: Duration,
    pub max_page_count: u32,
    pub dispatcher: DispatcherSettings,
    /// The gates that the project declares.
    pub gates: BTreeMap<String, GateSettings>,
    /// The queues and subscriptions that it declares.
    pub queues: BTreeMap<String, QueueSettings>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DispatcherSettings {
    pub jobs_per_core: u32,
    /// How often a worker looks for what no notification has told it of.
    pub pulse: Duration,
    /// How many parts the queue of ready runs has. A claim takes from one.
    pub partitions: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ByKind<T> {
    pub stateful: T,
    pub stateless: T,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HttpSettings {
    pub request_timeout: Duration,
    /// In bytes.
    pub max_content_size: usize,
    /// This and the intervals make up the default retry policy, which is exponential.
    pub retry_count: u32,
    pub retry_interval: Duration,
    pub retry_minimum_interval: Duration,
    pub retry_maximum_interval: Duration,
}

impl<T: Copy> ByKind<T> {
    pub fn of(&self, kind: Kind) -> T {
        match kind {
            Kind::Stateful => self.stateful,
            Kind::Stateless => self.stateless,
        }
    }
}

impl Default for HostSettings {
    fn default() -> Self {
        let http = HttpSettings {
            request_timeout: Duration::from_secs(225),
            max_content_size: 104_857_600,
            retry_count: 4,
            retry_interval: Duration::from_secs(7),
            retry_minimum_interval: Duration::from_secs(5),
            retry_maximum_interval: Duration::from_hours(1),
        };
        Self {
            run_timeout: ByKind { stateful: Duration::from_hours(90 * 24), stateless: Duration::from_mins(5) },
            foreach_concurrency: 20,
            foreach_items: ByKind { stateful: 100_000, stateless: 100 },
            until_count: ByKind { stateful: 5000, stateless: 100 },
            split_on_items: 100_000,
            array_variable_items: 100_000,
            variable_size: ByKind { stateful: 104_857_600, stateless: 1024 },
            max_run_concurrency: 100,
            max_waiting_runs: 200,
            webhook: HttpSettings { request_timeout: Duration::from_mins(2), ..http },
            http,
            max_retry_count: 90,
            min_retry_interval: Duration::from_secs(5),
            max_retry_interval: Duration::from_hours(24) + Duration::from_secs(1),
            max_page_count: 1000,
            dispatcher: DispatcherSettings { jobs_per_core: 192, pulse: Duration::from_secs(1), partitions: 1 },
            gates: BTreeMap::new(),
            queues: BTreeMap::new(),
        }
    }
}

impl HostSettings {
    /// Reads `host.json`. A setting whose value is at fault keeps its default.
    pub fn parse(text: &str) -> (Self, Vec<Problem>) {
        read_file(text, |file, problems| {
            let mut host = Self::with_extension(&file.at("/extensions/millrace"), problems);
            let mut slots = host.slots();
            let settings = file.at("/extensions/workflow/settings");
            problems.extend(settings.expect_object());
            for (name, setting) in settings.members() {
                match slots.iter_mut().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
                    Some((_, slot)) => {
                        if let Err(expected) = slot.fill(setting.value) {
                            let message = format!("'{name}' must be {expected}, not {}.", setting.value);
                            problems.push(setting.error("InvalidSetting", message));
                        }
                    }
                    None => {
                        let nearest = suggestion(name, slots.iter().map(|(known, _)| known.as_str()));
                        let message = format!("Millrace doesn't honour the setting '{name}'.{nearest}");
                        problems.push(setting.warning("SettingNotHonoured", message));
                    }
                }
            }
            host
        })
    }

    /// Every setting that is honoured under `extensions.workflow.settings`.
    pub fn names() -> Vec<String> {
        Self::default().slots().into_iter().map(|(name, _)| name).collect()
    }

    fn slots(&mut self) -> Vec<(String, Slot<'_>)> {
        use Slot::{Count, Size, Time};
        let general = [
            ("Backend.FlowRunTimeout", Time(&mut self.run_timeout.stateful)),
            ("Backend.Stateless.FlowRunTimeout", Time(&mut self.run_timeout.stateless)),
            ("Backend.ForeachDefaultDegreeOfParallelism", Count(&mut self.foreach_concurrency, 1)),
            ("Backend.FlowDefaultForeachItemsLimit", Size(&mut self.foreach_items.stateful)),
            ("Backend.Stateless.FlowDefaultForeachItemsLimit", Size(&mut self.foreach_items.stateless)),
            ("Backend.MaximumUntilLimitCount", Count(&mut self.until_count.stateful, 1)),
            ("Backend.Stateless.MaximumUntilLimitCount", Count(&mut self.until_count.stateless, 1)),
            ("Backend.FlowDefaultSplitOnItemsLimit", Size(&mut self.split_on_items)),
            ("Backend.DefaultAppendArrayItemsLimit", Size(&mut self.array_variable_items)),
            ("Backend.VariableOperation.MaximumVariableSize", Size(&mut self.variable_size.stateful)),
            ("Backend.VariableOperation.MaximumStatelessVariableSize", Size(&mut self.variable_size.stateless)),
            ("Trigger.MaximumRunConcurrency", Count(&mut self.max_run_concurrency, 1)),
            ("Trigger.MaximumWaitingRuns", Count(&mut self.max_waiting_runs, 0)),
            ("Backend.Operation.MaximumRetryCount", Count(&mut self.max_retry_count, 0)),
            ("Backend.Operation.MinimumRetryInterval", Time(&mut self.min_retry_interval)),
            ("Backend.Operation.MaximumRetryInterval", Time(&mut self.max_retry_interval)),
            ("FlowRunRetryableActionJobCallback.MaximumPageCount", Count(&mut self.max_page_count, 1)),
        ];
        let mut slots = Vec::from(general.map(|(name, slot)| (format!("Runtime.{name}"), slot)));
        let dispatcher = [
            ("NumWorkersPerProcessorCount", Count(&mut self.dispatcher.jobs_per_core, 1)),
            ("DispatchingWorkersPulseInterval", Time(&mut self.dispatcher.pulse)),
            ("NumPartitionsInJobTriggersQueue", Count(&mut self.dispatcher.partitions, 1)),
        ];
        slots.extend(dispatcher.map(|(name, slot)| (format!("Jobs.BackgroundJobs.{name}"), slot)));
        for (operation, http) in [("HttpOperation", &mut self.http), ("HttpWebhookOperation", &mut self.webhook)] {
            let own = [
                ("RequestTimeout", Time(&mut http.request_timeout)),
                ("MaxContentSize", Size(&mut http.max_content_size)),
                ("DefaultRetryCount", Count(&mut http.retry_count, 0)),
                ("DefaultRetryInterval", Time(&mut http.retry_interval)),
                ("DefaultRetryMinimumInterval", Time(&mut http.retry_minimum_interval)),
                ("DefaultRetryMaximumInterval", Time(&mut http.retry_maximum_interval)),
            ];
            slots.extend(own.map(|(name, slot)| (format!("Runtime.Backend.{operation}.{name}"), slot)));
        }
        slots
    }

    fn with_extension(extension: &Located, problems: &mut Vec<Problem>) -> Self {
        const KEYS: [&str; 2] = ["gates", "queues"];
        problems.extend(extension.expect_object());
        for (key, place) in extension.members().filter(|(key, _)| !KEYS.iter().any(|own| own.eq_ignore_ascii_case(key)))
        {
            let message = format!("Millrace has no extension '{key}'.{}", suggestion(key, KEYS));
            problems.push(place.warning("UnknownKey", message));
        }
        let gates = declared(&extension.get("gates"), problems, |name, value| match GateSettings::from_value(value)? {
            settings if is_workflow_name(name) => Ok(settings),
            _ => Err(format!("'{name}' can't name a gate. {GATE_NAME_RULE}")),
        });
        let queues = declared(&extension.get("queues"), problems, |name, value| {
            queue::check_name(name).and_then(|()| QueueSettings::from_value(value))
        });
        Self { gates, queues, ..Self::default() }
    }
}

fn declared<T>(
    entries: &Located,
    problems: &mut Vec<Problem>,
    read: impl Fn(&str, &Value) -> Result<T, String>,
) -> BTreeMap<String, T> {
    problems.extend(entries.expect_object());
    let mut declared = BTreeMap::new();
    for (name, entry) in entries.members() {
        match read(name, entry.value) {
            Ok(settings) => _ = declared.insert(name.to_owned(), settings),
            Err(message) => problems.push(entry.error("InvalidSetting", message)),
        }
    }
    declared
}

/// The field that a setting goes into.
enum Slot<'a> {
    Time(&'a mut Duration),
    /// With the least that it may be.
    Count(&'a mut u32, u32),
    Size(&'a mut usize),
}

impl Slot<'_> {
    /// On failure, says what was expected.
    fn fill(&mut self, value: &Value) -> Result<(), String> {
        match self {
            Self::Time(field) => {
                **field = value.as_str().and_then(duration::time_span).ok_or("a duration written [d.]hh:mm:ss")?;
            }
            Self::Count(field, least) => **field = at_least(value, *least)?,
            Self::Size(field) => **field = at_least(value, 1)?,
        }
        Ok(())
    }
}

fn at_least<T: TryFrom<i64>>(value: &Value, least: u32) -> Result<T, String> {
    let number = whole_number(value).filter(|number| *number >= least.into());
    number.and_then(|number| number.try_into().ok()).ok_or_else(|| format!("a whole number from {least} up"))
}
