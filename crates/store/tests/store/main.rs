mod commits;
mod fixture;
mod run_slots;
mod workflows;
