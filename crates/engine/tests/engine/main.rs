mod fixture;
mod generated;
mod publishing;
mod resubmit;
mod running;
mod simulation;
mod simulator;
mod values;
