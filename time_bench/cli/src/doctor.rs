//! How well this machine can measure, and what to change.

use std::collections::HashSet;
use std::hint::black_box;
use std::time::Duration;

use serde::Serialize;
use time_bench::internal::{read_setting, write_stdout};
use time_bench::{Bench, CpuSet, Error, Machine, Record, Report};

use crate::args::Listing;

#[derive(Debug, Serialize)]
struct Check {
    topic: &'static str,
    finding: String,
    advice: Option<String>,
}

impl Check {
    fn new(topic: &'static str, finding: impl Into<String>) -> Self {
        Self {
            topic,
            finding: finding.into(),
            advice: None,
        }
    }

    fn advise_if(self, condition: bool, advice: &str) -> Self {
        let advice = self.advice.or(condition.then(|| advice.to_owned()));
        Self { advice, ..self }
    }
}

pub fn print(output: Listing) -> Result<(), Error> {
    let (machine, allowed) = (Machine::current(), CpuSet::allowed()?);
    let trial = Bench::new("trial").run(|rec| rec.iter(|| black_box(2.0_f64).sqrt()))?;
    let checks = [
        Check::new("cpu", machine.cpu_model().unwrap_or("unknown")),
        system(std::env::consts::OS, &machine),
        topology(&machine, &allowed),
        clocks(&machine),
        frequency(&trial),
        pmu(&machine, &trial),
        governor(&machine),
        boost(&machine),
        smt(&machine),
        hypervisor(&machine),
        shared_core()?,
        noise(&trial),
    ];
    write_stdout(&match output {
        Listing::Table => checks.iter().map(paragraph).collect(),
        Listing::Json => {
            let allowed = allowed.to_string();
            let run: serde_json::Value =
                serde_json::from_str(&trial.to_json()).expect("a report writes JSON");
            let json = serde_json::json!({ "machine": run["machine"], "allowed_cpus": allowed, "checks": checks });
            format!("{json:#}\n")
        }
    })
}

fn paragraph(check: &Check) -> String {
    let wrapped = |label: &str, text: &str| {
        let (label, blank) = (format!("{label:12}"), format!("{:12}", ""));
        let layout = textwrap::Options::new(100)
            .initial_indent(&label)
            .subsequent_indent(&blank);
        textwrap::fill(text, layout) + "\n"
    };
    let advice = check
        .advice
        .as_ref()
        .map(|advice| wrapped("", &format!("-> {advice}")));
    wrapped(check.topic, &check.finding) + &advice.unwrap_or_default()
}

fn system(os: &str, machine: &Machine) -> Check {
    let finding = match (os, machine.kernel()) {
        ("linux", release) => format!("Linux {}", release.unwrap_or("of an unknown release")),
        _ => format!("{os}, which does not tell a sleep from a preemption, or let us profile"),
    };
    Check::new("system", finding).advise_if(
        os == "macos",
        "threads cannot be pinned, and move between fast and slow cores; compare within one run",
    )
}

fn topology(machine: &Machine, allowed: &CpuSet) -> Check {
    let distinct = |file: &str| {
        let of_cpu =
            |cpu| read_setting(&format!("/sys/devices/system/cpu/cpu{cpu}/topology/{file}"));
        Some(
            allowed
                .iter()
                .map(of_cpu)
                .collect::<Option<HashSet<_>>>()?
                .len(),
        )
    };
    let nodes = read_setting("/sys/devices/system/node/online");
    let nodes = nodes.and_then(|list| Some(list.parse::<CpuSet>().ok()?.len()));
    let counts = [
        ("cores", distinct("thread_siblings_list")),
        ("sockets", distinct("physical_package_id")),
        ("CPUs online", machine.cpus()),
        ("NUMA nodes", nodes),
    ];
    let counts = counts
        .iter()
        .filter_map(|(what, count)| Some(format!(", {what}: {}", (*count)?)));
    let mut finding = format!("allowed CPUs: {allowed}{}", counts.collect::<String>());
    if let Some(isolated) = read_setting("/sys/devices/system/cpu/isolated") {
        finding += &format!(", isolated and used only if --cpus names them: {isolated}");
    }
    // This also heeds a container's CPU quota.
    let usable = std::thread::available_parallelism().map_or(allowed.len(), usize::from);
    Check::new("topology", finding)
        .advise_if(
            allowed.len() == 1,
            "benchmarks that need two CPUs will be skipped; allow more",
        )
        .advise_if(
            usable < allowed.len(),
            &format!(
                "a quota throttles work on more than {usable} CPUs; name that many with --cpus"
            ),
        )
}

fn clocks(machine: &Machine) -> Check {
    let source = read_setting("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    let wall = format!(
        "the wall clock's source is {}",
        source.as_deref().unwrap_or("unknown")
    );
    let Some((counter, hz)) = machine.tick_source().zip(machine.tick_hz()) else {
        return Check::new(
            "clocks",
            format!("no steady counter, so no ticks; {wall}, and it times the samples"),
        )
        .advise_if(
            true,
            "in a VM, pass the invariant TSC through (QEMU: -cpu host,+invtsc)",
        );
    };
    let distrusted = matches!(source.as_deref(), Some("hpet" | "acpi_pm" | "jiffies"));
    Check::new("clocks", format!("{counter} ticks steadily at {:.3} MHz; {wall}", hz / 1e6)).advise_if(
        distrusted,
        "the kernel does not trust the counter, so CPUs may disagree on it: distrust start skew and overlap",
    )
}

fn frequency(trial: &Report) -> Check {
    let records = trial.results().iter().flat_map(|row| row.records());
    let mut ghz: Vec<f64> = records
        .filter_map(Record::cycle_ns)
        .map(f64::recip)
        .collect();
    ghz.sort_by(f64::total_cmp);
    let at = |percent: usize| ghz.get(ghz.len() * percent / 100);
    let (Some(low), Some(usual), Some(high)) = (at(5), at(50), at(95)) else {
        return Check::new("frequency", "could not be estimated");
    };
    let finding =
        format!("estimated at {usual:.2} GHz ({low:.2} to {high:.2} during a short trial)");
    Check::new("frequency", finding).advise_if(
        high / low > 1.01,
        "it moves, so compare compute-bound code in cycles, not in time or ticks",
    )
}

fn pmu(machine: &Machine, trial: &Report) -> Check {
    let user_mode_only = trial.results().iter().any(|row| row.user_mode_only());
    match machine.pmu_problem() {
        Some(problem) => {
            Check::new("pmu", "not usable, so cycles are estimated").advise_if(true, problem)
        }
        None => Check::new("pmu", "counts cycles and events").advise_if(
            user_mode_only,
            "time in the kernel is not counted; set kernel.perf_event_paranoid to 1 for that",
        ),
    }
}

fn governor(machine: &Machine) -> Check {
    Check::new(
        "governor",
        machine.governor().unwrap_or("not visible from here"),
    )
    .advise_if(
        machine
            .governor()
            .is_some_and(|governor| governor != "performance"),
        "for steadier times, run: cpupower frequency-set --governor performance",
    )
}

fn boost(machine: &Machine) -> Check {
    Check::new("boost", switch(machine.boost())).advise_if(
        machine.boost() == Some(true),
        "for steadier times, write 0 to cpufreq/boost, or 1 to intel_pstate/no_turbo, in /sys/devices/system/cpu",
    )
}

fn smt(machine: &Machine) -> Check {
    Check::new("smt", switch(machine.smt())).advise_if(
        machine.smt() == Some(true),
        "workers on one core slow each other; name one CPU of each core with --cpus (see lscpu -e)",
    )
}

fn hypervisor(machine: &Machine) -> Check {
    let unseen = match cfg!(target_os = "linux") {
        true => "none seen",
        false => "not visible from here",
    };
    Check::new("hypervisor", machine.hypervisor().unwrap_or(unseen)).advise_if(
        machine.hypervisor().is_some(),
        "other guests may share these cores unseen, so compare with `time_bench versus`, not with an earlier run",
    )
}

fn shared_core() -> Result<Check, Error> {
    // Spells of sharing last for seconds, and a fixed number of samples is never waited for.
    let watch = Bench::new("watch")
        .time(Duration::from_secs(1))
        .samples(10_000);
    let report = watch.run(|rec| rec.iter(|| black_box(2.0_f64).sqrt()))?;
    Ok(sharing(report.results()[0].calm_share()))
}

fn sharing(calm_share: Option<f64>) -> Check {
    let Some(calm) = calm_share else {
        return Check::new(
            "core",
            "whether another thread shares it cannot be told on this design",
        );
    };
    let finding = format!(
        "another thread shared it for {:.0}% of the last second",
        100.0 * (1.0 - calm)
    );
    Check::new("core", finding).advise_if(
        calm < 0.5,
        "runs wait for calm moments, and so take longer; a whole core of your own avoids that",
    )
}

fn noise(trial: &Report) -> Check {
    let load = read_setting("/proc/loadavg").unwrap_or_default();
    let load = load
        .split(' ')
        .next()
        .filter(|load| !load.is_empty())
        .unwrap_or("unknown");
    let warning = (trial.warnings().iter()).find(|warning| warning.kind() == "machine");
    let outcome = if warning.is_some() {
        "was disturbed"
    } else {
        "ran undisturbed"
    };
    Check {
        advice: warning.map(|warning| warning.message().to_owned()),
        ..Check::new(
            "noise",
            format!("the load average is {load}, and the trial {outcome}"),
        )
    }
}

fn switch(state: Option<bool>) -> &'static str {
    state.map_or("not visible from here", |on| if on { "on" } else { "off" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_system_lacks_is_said() {
        let check = |os| system(os, &Machine::default());
        assert!(
            check("windows").finding.contains("preemption") && check("windows").advice.is_none()
        );
        assert!(check("macos").advice.unwrap().contains("cannot be pinned"));
    }

    #[test]
    fn advice_is_given_only_where_something_can_be_changed() {
        let advised = |json: &str| {
            let run =
                format!(r#"{{"format":"time_bench","version":1,"results":[],"machine":{json}}}"#);
            let machine = Report::from_json(&run).unwrap().machine().clone();
            [governor, boost, smt, hypervisor].map(|check| check(&machine).advice.is_some())
        };
        assert_eq!(advised("{}"), [false; 4]);
        assert_eq!(
            advised(r#"{"governor": "performance", "boost": false, "smt": false}"#),
            [false; 4]
        );
        assert_eq!(
            advised(
                r#"{"governor": "powersave", "boost": true, "smt": true, "hypervisor": "KVM"}"#
            ),
            [true; 4]
        );
    }
}
