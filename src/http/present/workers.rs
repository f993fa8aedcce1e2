use api::path;
use api::worker::{State, Worker, WorkerProperties};
use store::WorkerState;

pub fn worker(worker: store::Worker) -> Worker {
    let state = match worker.state {
        WorkerState::Active => State::Active,
        WorkerState::Draining => State::Draining,
        WorkerState::Drained => State::Drained,
        WorkerState::Lost => State::Lost,
    };
    let properties = WorkerProperties {
        state,
        has_exited: worker.has_exited,
        leads: worker.leads,
        version: worker.version,
        start_time: worker.started_at,
        heartbeat_time: worker.heartbeat_at,
        drain_deadline: worker.drain_until.filter(|_| state == State::Draining),
        cpu_percent: worker.vitals.cpu_percent,
        memory_bytes: worker.vitals.memory_bytes,
        memory_budget_bytes: worker.vitals.budget_bytes,
        memory_budget_used_bytes: worker.vitals.budget_used_bytes,
        jobs_in_flight: worker.vitals.jobs,
        runs_held: worker.runs_held,
        stateless_runs: worker.unrecorded_runs,
        etag: worker.etag,
    };
    Worker { id: path::worker(&worker.name), name: worker.name, kind: "workers".into(), properties }
}
