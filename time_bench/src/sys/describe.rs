//! Reads this machine's description from /proc and /sys, or as much of it as `os` knows.

use std::sync::OnceLock;

use super::clock::Clock;
use super::hypervisor::hypervisor;
use super::setting::read_setting;
use super::{arch, os, pmu};
use crate::model::{Contents, CpuSet, Machine, Report};

static MACHINE: OnceLock<Machine> = OnceLock::new();

impl Machine {
    /// The machine that this program runs on.
    pub fn current() -> Self {
        MACHINE.get_or_init(describe).clone()
    }

    /// Takes over a parent process's description and clock, which saves each child the time.
    pub(crate) fn adopt(self) {
        if let Some(hz) = self.tick_hz {
            Clock::adopt(1e9 / hz);
        }
        MACHINE.get_or_init(|| self);
    }
}

impl Report {
    /// An empty report of this machine.
    pub fn new() -> Self {
        Self(Contents {
            machine: Machine::current(),
            ..Contents::default()
        })
    }
}

impl Default for Report {
    fn default() -> Self {
        Self::new()
    }
}

fn describe() -> Machine {
    let cpuinfo = read_setting("/proc/cpuinfo").unwrap_or_default();
    let cpu_setting = |file: &str| read_setting(&format!("/sys/devices/system/cpu/{file}"));
    let online = cpu_setting("online").and_then(|list| list.parse::<CpuSet>().ok());
    let clock = Clock::get();
    let boost = cpu_setting("cpufreq/boost").map(|boost| boost == "1");
    let other_system = cfg!(not(target_os = "linux")).then(|| std::env::consts::OS.to_owned());
    Machine {
        cpu_model: cpu_model(&cpuinfo).or_else(os::cpu_name),
        arch: Some(std::env::consts::ARCH.to_owned()),
        cpus: online.map(|online| online.len()),
        kernel: read_setting("/proc/sys/kernel/osrelease").or(other_system),
        hypervisor: hypervisor(field(&cpuinfo, "flags"), &read_setting),
        governor: cpu_setting("cpu0/cpufreq/scaling_governor"),
        boost: boost.or_else(|| cpu_setting("intel_pstate/no_turbo").map(|off| off == "0")),
        smt: cpu_setting("smt/active").map(|active| active == "1"),
        cache_bytes: cache_bytes(&cpu_setting),
        tick_source: clock.is_counter.then(|| arch::COUNTER_NAME.to_owned()),
        tick_hz: clock.is_counter.then(|| (1e9 / clock.ns_per_tick).round()),
        pmu: Some(pmu::problem().is_none()),
        pmu_problem: pmu::problem().map(str::to_owned),
    }
}

/// Linux lists the caches by level, with sizes such as `32K`.
fn cache_bytes(cpu_setting: &dyn Fn(&str) -> Option<String>) -> Option<Vec<u64>> {
    let mut sizes = Vec::new();
    for index in 0.. {
        let read = |file| cpu_setting(&format!("cpu0/cache/index{index}/{file}"));
        match read("type").as_deref() {
            None => break,
            Some("Instruction") => {}
            Some(_) => sizes.push(1024 * read("size")?.strip_suffix('K')?.parse::<u64>().ok()?),
        }
    }
    (!sizes.is_empty()).then_some(sizes)
}

fn field<'a>(cpuinfo: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = cpuinfo.lines().filter_map(|line| line.split_once(':'));
    let (_, value) = fields.find(|(key, _)| key.trim() == name)?;
    Some(value.trim())
}

/// Guests often get a generic model name, so the numbers that tell generations apart go with it.
fn cpu_model(cpuinfo: &str) -> Option<String> {
    let field = |name| field(cpuinfo, name);
    if let (Some(maker), Some(part)) = (field("CPU implementer"), field("CPU part")) {
        return Some(format!("Arm implementer {maker}, part {part}"));
    }
    let (name, family, model) = (field("model name")?, field("cpu family")?, field("model")?);
    Some(format!("{name} (family {family}, model {model})"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_caches_are_read_and_unknown_ones_are_absent() {
        let caches = [
            ("Data", "48K"),
            ("Instruction", "32K"),
            ("Unified", "1024K"),
        ];
        let read = |path: &str| {
            let (index, file) = path.strip_prefix("cpu0/cache/index")?.split_once('/')?;
            let (kind, size) = *caches.get(index.parse::<usize>().ok()?)?;
            Some(if file == "type" { kind } else { size }.to_owned())
        };
        assert_eq!(cache_bytes(&read), Some(vec![48 << 10, 1 << 20]));
        assert_eq!(cache_bytes(&|_| None), None);
    }

    #[test]
    fn models_are_read_on_both_architectures() {
        let x86 = "cpu family\t: 25\nmodel\t\t: 1\nmodel name\t: AMD EPYC\n";
        assert_eq!(cpu_model(x86).unwrap(), "AMD EPYC (family 25, model 1)");
        let arm = "CPU implementer\t: 0x41\nCPU part\t: 0xd0c\n";
        assert_eq!(cpu_model(arm).unwrap(), "Arm implementer 0x41, part 0xd0c");
        assert_eq!(cpu_model(""), None);
    }
}
