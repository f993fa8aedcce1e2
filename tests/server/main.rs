//! Tests of the real binary, from outside.

mod access;
mod artifact_editing;
mod backups;
mod calls;
mod causes;
mod cluster;
mod commands;
mod conditional;
mod database;
mod deployments;
#[cfg(target_os = "linux")]
mod disk;
mod drafts;
mod draining;
#[cfg(target_os = "linux")]
mod echoes;
mod editing;
mod families;
#[cfg(target_os = "linux")]
mod faults;
mod files;
mod harness;
#[cfg(target_os = "linux")]
mod heavy;
mod idempotency;
mod inventory;
mod keys;
mod lifecycle;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod long_runs;
mod lost_commits;
mod managed;
mod markers;
mod memory;
mod metrics;
mod monitor;
mod operating;
mod projects;
mod queues;
mod rabbitmq;
mod refusals;
mod released;
mod requests;
mod resources;
mod resubmits;
mod runs;
mod secrets;
mod settings;
#[cfg(target_os = "linux")]
mod shares;
mod smtp;
mod suspects;
mod unsubscribing;
mod workflows;
