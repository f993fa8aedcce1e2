//! Tests of the real binary, from outside.

mod access;
mod backups;
mod cluster;
mod commands;
mod deployments;
mod drafts;
mod files;
mod harness;
mod lifecycle;
mod lost_commits;
mod managed;
mod metrics;
mod monitor;
mod operating;
mod projects;
mod queues;
mod rabbitmq;
mod released;
mod requests;
mod resources;
mod resubmits;
mod runs;
mod secrets;
mod workflows;
