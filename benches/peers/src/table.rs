//! From outcomes to Markdown: a table for each load, with the best of each row in bold.

use anyhow::Result;
use clap::ValueEnum;
use work::{CYCLES_PER_LINK, LADDER};

use crate::harness::Harness;
use crate::load::Load;
use crate::store::Store;
use crate::trial::{BENCHMARKS, Change, Costs, Finding, Outcome};
use crate::word;

/// Links in the chains of [`BENCHMARKS`].
const LINKS: [f64; 3] = [1.0, 10.0, 100.0];
const LONGEST: usize = 2;
const SORT: usize = 3;

pub fn render(store: &Store) -> Result<String> {
    let mut text = String::new();
    let harnesses = Harness::value_variants();
    for (load, title) in [
        (Load::Quiet, "Quiet machine"),
        (Load::Busy, "Every core busy"),
    ] {
        let columns = (harnesses.iter()).map(|&harness| Ok(Column(store.outcomes(harness, load)?)));
        let mut table = Table {
            columns: columns.collect::<Result<_>>()?,
            text: String::new(),
        };
        table.fill();
        let names: Vec<_> = harnesses.iter().map(|&harness| word(harness)).collect();
        let (names, rule) = (names.join(" | "), "--:|".repeat(names.len()));
        text += &format!("| {title} | {names} |\n|---|{rule}\n{}\n", table.text);
    }
    Ok(text)
}

struct Table {
    columns: Vec<Column>,
    text: String,
}

struct Cell {
    text: String,
    /// The lowest is the best. `None` where there is no contest.
    rank: Option<f64>,
}

impl Table {
    fn fill(&mut self) {
        self.row("Runs: costs", |c| runs(c.costs().count()));
        self.row("Runs: each change", |c| runs(c.changes(0).count()));
        for (chain, cycles) in LINKS
            .map(|links| links * CYCLES_PER_LINK)
            .iter()
            .enumerate()
        {
            let label = format!("Error in cycles, {cycles}-cycle chain");
            self.row(&label, |c| percent(c.cycle_error(chain)?));
        }
        for (unit, figures) in [("", own as Figures), (", ns only", ns)] {
            for (chain, label) in [(0, "3:300"), (1, "30:300")] {
                let label = format!("Error of the ratio {label}{unit}");
                self.row(&label, |c| percent(c.ratio_error(chain, figures)?));
            }
            for (benchmark, label) in [(LONGEST, "300-cycle chain"), (SORT, "sort")] {
                self.row(&format!("Spread, {label}{unit}"), |c| {
                    percent(spread(c.costs().map(|run| figures(run)[benchmark]))?)
                });
            }
        }
        for (how, least) in [
            ("verdict", Finding::Reported),
            ("test", Finding::BelowThreshold),
        ] {
            self.row(&format!("False alarms, by {how}"), |c| c.found(0, least));
            for (step, size) in [(1, "+0.1%"), (2, "+0.5%"), (3, "+1%")] {
                self.row(&format!("{size} found, by {how}"), |c| c.found(step, least));
            }
        }
        self.row("Error of the estimated change", |c| {
            percent(c.change_error()?)
        });
        self.row("Time for one benchmark", |c| {
            let each = |run: &Costs| run.seconds / BENCHMARKS.len() as f64;
            amount(median(c.costs().map(each))?, " s")
        });
        self.row("Time for one comparison", |c| {
            amount(
                median(c.every_change().map(|(_, change)| change.seconds))?,
                " s",
            )
        });
        self.row("Start skew of two threads", |c| {
            amount(median(c.skews())?, " ns")
        });
        self.row("Cold build, crates", |c| amount(c.build()?.0 as f64, ""));
        self.row("Cold build, CPU time", |c| amount(c.build()?.1, " s"));
    }

    /// A row in which nothing was measured is left out.
    fn row(&mut self, label: &str, cell: impl Fn(&Column) -> Option<Cell>) {
        let cells: Vec<_> = self.columns.iter().map(cell).collect();
        let present = || cells.iter().flatten();
        let best = present().filter_map(|cell| cell.rank).reduce(f64::min);
        let best = best.filter(|_| present().count() > 1);
        let shown = cells.iter().map(|cell| match cell {
            Some(cell) if best.is_some() && cell.rank == best => format!("**{}**", cell.text),
            Some(cell) => cell.text.clone(),
            None => "–".into(),
        });
        if present().next().is_some() {
            self.text += &format!("| {label} | {} |\n", shown.collect::<Vec<_>>().join(" | "));
        }
    }
}

type Figures = fn(&Costs) -> &[f64];

/// What the harness would have its user go by: cycles, if it has them.
fn own(costs: &Costs) -> &[f64] {
    costs.cycles.as_ref().unwrap_or(&costs.ns)
}

fn ns(costs: &Costs) -> &[f64] {
    &costs.ns
}

/// One harness's outcomes under one load.
struct Column(Vec<Outcome>);

impl Column {
    fn costs(&self) -> impl Iterator<Item = &Costs> {
        self.0.iter().filter_map(|outcome| match outcome {
            Outcome::Costs(costs) => Some(costs),
            _ => None,
        })
    }

    fn every_change(&self) -> impl Iterator<Item = (usize, &Change)> {
        self.0.iter().flat_map(|outcome| match outcome {
            Outcome::Changes(changes) => changes.iter().enumerate(),
            _ => [].iter().enumerate(),
        })
    }

    fn changes(&self, step: usize) -> impl Iterator<Item = &Change> {
        (self.every_change()).filter_map(move |(at, change)| (at == step).then_some(change))
    }

    fn skews(&self) -> impl Iterator<Item = f64> {
        self.0.iter().filter_map(|outcome| match outcome {
            Outcome::SkewNs(ns) => Some(*ns),
            _ => None,
        })
    }

    fn build(&self) -> Option<(usize, f64)> {
        self.0.iter().find_map(|outcome| match *outcome {
            Outcome::Build {
                crates,
                cpu_seconds,
            } => Some((crates, cpu_seconds)),
            _ => None,
        })
    }

    fn cycle_error(&self, chain: usize) -> Option<f64> {
        let cycles = self
            .costs()
            .filter_map(|run| Some(run.cycles.as_ref()?[chain]));
        median(cycles.map(|cycles| (cycles / (LINKS[chain] * CYCLES_PER_LINK) - 1.0).abs()))
    }

    /// Nobody knows a chain's true nanoseconds, but its ratio to another chain is known.
    fn ratio_error(&self, chain: usize, figures: Figures) -> Option<f64> {
        median(self.costs().map(|run| {
            let per_link = |chain: usize| figures(run)[chain] / LINKS[chain];
            (per_link(chain) / per_link(LONGEST) - 1.0).abs()
        }))
    }

    fn change_error(&self) -> Option<f64> {
        let errors = self.every_change();
        median(errors.map(|(step, change)| (change.estimate - true_change(step)).abs()))
    }

    /// A real change counts as found only in the right direction.
    fn found(&self, step: usize, least: Finding) -> Option<Cell> {
        let is_real = true_change(step) > 0.0;
        let (mut found, mut runs) = (0, 0);
        for change in self.changes(step) {
            found += u32::from(change.finding? >= least && (!is_real || change.estimate > 0.0));
            runs += 1;
        }
        let share = f64::from(found) / f64::from(runs);
        (runs > 0).then(|| Cell {
            text: format!("{found}/{runs}"),
            // To find nothing is never the best, even where nobody finds anything.
            rank: Some(if is_real { -share } else { share }).filter(|_| !is_real || found > 0),
        })
    }
}

fn true_change(step: usize) -> f64 {
    f64::from(LADDER[step + 1]) / f64::from(LADDER[step]) - 1.0
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some(upper.midpoint(values[(values.len() - 1) / 2]))
}

/// The sample standard deviation over the mean.
fn spread(values: impl Iterator<Item = f64>) -> Option<f64> {
    let values: Vec<f64> = values.collect();
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (values.len() > 1).then(|| (squares / (count - 1.0)).sqrt() / mean)
}

fn runs(count: usize) -> Option<Cell> {
    (count > 0).then(|| Cell {
        text: count.to_string(),
        rank: None,
    })
}

fn percent(fraction: f64) -> Option<Cell> {
    amount(100.0 * fraction, "%")
}

/// With at least two significant digits. Figures that look equal rank equal.
fn amount(value: f64, unit: &str) -> Option<Cell> {
    let decimals = (1.0 - value.log10().floor()).clamp(0.0, 4.0) as usize;
    let figure = format!("{value:.decimals$}");
    Some(Cell {
        rank: figure.parse().ok(),
        text: figure + unit,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(ns: [f64; 4], estimate: f64, finding: Option<Finding>) -> Column {
        let change = |_| Change {
            estimate,
            finding,
            seconds: 1.0,
        };
        let costs = Costs {
            ns: ns.into(),
            cycles: None,
            seconds: 2.0,
        };
        Column(vec![
            Outcome::Costs(costs),
            Outcome::Changes((0..4).map(change).collect()),
        ])
    }

    #[test]
    fn the_ladder_climbs_by_what_the_rows_say() {
        for (step, size) in [0.0, 0.001, 0.005, 0.01].into_iter().enumerate() {
            assert!((size..=1.02 * size).contains(&true_change(step)));
        }
    }

    #[test]
    fn rows_are_scored_and_the_best_is_marked() {
        let mut table = Table {
            columns: vec![
                column([0.5, 10.0, 100.0, 7.0], 0.01, Some(Finding::BelowThreshold)),
                column([1.02, 10.0, 100.0, 7.0], -0.02, Some(Finding::Reported)),
                column([1.1, 10.0, 100.0, 7.0], 0.0, None),
            ],
            text: String::new(),
        };
        table.fill();
        for row in [
            "| Error of the ratio 3:300 | 50% | **2.0%** | 10% |",
            "| False alarms, by verdict | **0/1** | 1/1 | – |",
            "| +1% found, by verdict | 0/1 | 0/1 | – |",
            "| +1% found, by test | **1/1** | 0/1 | – |",
            "| Time for one benchmark | **0.50 s** | **0.50 s** | **0.50 s** |",
        ] {
            assert!(table.text.contains(row), "{row}\n{}", table.text);
        }
        assert!(!table.text.contains("Spread"), "one run has no spread");
    }

    #[test]
    fn the_statistics_match_worked_examples() {
        assert_eq!(median([4.0, 1.0, 2.0, 9.0].into_iter()), Some(3.0));
        assert_eq!(median([].into_iter()), None);
        assert_eq!(spread([9.0, 10.0, 11.0].into_iter()), Some(0.1));
    }
}
