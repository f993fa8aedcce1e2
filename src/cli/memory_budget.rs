//! The size of the memory budget.

use anyhow::{Result, anyhow, ensure};
use bytesize::ByteSize;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

const SMALLEST: ByteSize = ByteSize::mib(16);

pub fn parse(text: &str) -> Result<usize> {
    let size: ByteSize = text.parse().map_err(|_| anyhow!("expected a size such as 512MiB or 4GiB"))?;
    ensure!(size >= SMALLEST, "it must be at least {SMALLEST}");
    Ok(size.as_u64().try_into()?)
}

/// Two fifths of what the process may have. The rest is for an overdraft, and for all that the budget doesn't count.
pub fn default() -> usize {
    let (mut system, own) = (System::new(), sysinfo::Pid::from_u32(std::process::id()));
    system.refresh_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, ProcessRefreshKind::nothing());
    let cgroup = system.process(own).and_then(sysinfo::Process::cgroup_limits).or_else(|| system.cgroup_limits());
    let limits = cgroup.map(|cgroup| cgroup.total_memory).into_iter();
    #[cfg(unix)]
    let limits = limits.chain(rlimit::Resource::DATA.get_soft());
    let memory = limits.fold(system.total_memory(), u64::min);
    (memory / 5 * 2).max(SMALLEST.as_u64()).try_into().unwrap_or(usize::MAX)
}
