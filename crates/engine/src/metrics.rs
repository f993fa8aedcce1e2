//! What this worker has done since it started, for Prometheus.

use std::time::Duration;

use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{Histogram, HistogramVec, IntCounterVec, histogram_opts, opts};
use store::{Ending, RunId};
use wdl::Status;

const RUN_SECONDS: [f64; 12] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.0, 10.0, 60.0, 300.0, 1800.0, 10_800.0, 86_400.0];
const COMMIT_SECONDS: [f64; 10] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0];
const WELL_FORMED: &str = "the metrics' names and buckets are constants";

pub struct Metrics {
    runs: IntCounterVec,
    cut_short: IntCounterVec,
    run_time: HistogramVec,
    commit_time: Histogram,
}

impl Default for Metrics {
    fn default() -> Self {
        let runs = opts!("millrace_runs_total", "Runs that ended on this worker.");
        let cut_short = opts!("millrace_runs_cut_short_total", "Stateless runs that a drain or a crash cut short.");
        let run_time = histogram_opts!("millrace_run_duration_seconds", "From start to end.", RUN_SECONDS.into());
        let commit_time =
            histogram_opts!("millrace_commit_duration_seconds", "Until a write is on disk.", COMMIT_SECONDS.into());
        Self {
            runs: IntCounterVec::new(runs, &["workflow", "status"]).expect(WELL_FORMED),
            cut_short: IntCounterVec::new(cut_short, &["workflow", "code"]).expect(WELL_FORMED),
            run_time: HistogramVec::new(run_time, &["workflow"]).expect(WELL_FORMED),
            commit_time: Histogram::with_opts(commit_time).expect(WELL_FORMED),
        }
    }
}

impl Metrics {
    pub fn collect(&self) -> Vec<MetricFamily> {
        [self.runs.collect(), self.cut_short.collect(), self.run_time.collect(), self.commit_time.collect()].concat()
    }

    /// A failure is logged too, without its message, which may quote a payload.
    pub(crate) fn run_ended(&self, workflow: &str, run: RunId, ending: &Ending) {
        let status = ending.status.as_str();
        self.runs.with_label_values(&[workflow, status]).inc();
        self.run_time
            .with_label_values(&[workflow])
            .observe(ending.ended_at.duration_since(ending.started_at).as_secs_f64());
        if ending.status.is_failure() {
            let action = ending.cause.as_ref().and_then(|cause| cause.action.as_deref());
            tracing::warn!(workflow, %run, status, action, "a run failed");
        } else {
            tracing::debug!(workflow, %run, status, "a run ended");
        }
    }

    pub(crate) fn runs_cut_short(&self, workflow: &str, code: &str, runs: u64) {
        self.runs.with_label_values(&[workflow, Status::Failed.as_str()]).inc_by(runs);
        self.cut_short.with_label_values(&[workflow, code]).inc_by(runs);
    }

    pub(crate) fn committed(&self, took: Duration) {
        self.commit_time.observe(took.as_secs_f64());
    }
}
