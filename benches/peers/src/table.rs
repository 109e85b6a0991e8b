//! From outcomes to a Markdown table, with the best of each row in bold.

use anyhow::Result;
use clap::ValueEnum;

use crate::column::Column;
use crate::harness::Harness;
use crate::load::Load;
use crate::store::Store;
use crate::trial::Edit;
use crate::word;

pub fn render(store: &Store, load: Load) -> Result<String> {
    let (mut table, mut names) = (Table::default(), Vec::new());
    for &harness in Harness::value_variants() {
        table.columns.push(Column(store.outcomes(harness, load)?));
        names.push(word(harness));
    }
    table.fill();
    let (names, rule) = (names.join(" | "), "--:|".repeat(names.len()));
    Ok(format!("| | {names} |\n|---|{rule}\n{}", table.text))
}

#[derive(Default)]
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
        self.row("Spread between runs, in nanoseconds", |c| {
            percent(c.spread(|cost| cost.ns)?)
        });
        self.row("Spread of its main figure", |c| {
            percent(c.spread(|cost| Some(cost.figure))?)
        });
        self.row("The interval holds", |c| tally(c.held(), true));
        self.row("False alarms from noise", |c| {
            tally(c.reported(Edit::None), false)
        });
        self.row("False alarms from layout", |c| {
            tally(c.reported(Edit::Layout), false)
        });
        for more in [1, 2, 5] {
            self.row(&format!("+{more}% found"), |c| {
                tally(c.reported(Edit::More(more)), true)
            });
        }
        let by_test = |c: &Column, edit| c.found(edit, |change| change.is_significant);
        self.row("Test alone: false alarms from noise", |c| {
            tally(by_test(c, Edit::None), false)
        });
        self.row("Test alone: +1% found", |c| {
            tally(by_test(c, Edit::More(1)), true)
        });
        self.row("Error of the estimated change", |c| {
            percent(c.change_error()?)
        });
        self.row("+20% in a long run found", |c| {
            tally(c.found_in_long_run(), true)
        });
        self.row("Error against fresh inputs", |c| {
            percent(c.fresh_error(|cost| cost.ns)?)
        });
        self.row("The same, by its figure for new input", |c| {
            percent(c.fresh_error(|cost| cost.untrained_ns)?)
        });
        self.row("Time to a verdict", |c| {
            amount(c.seconds_to_verdict()?, " s")
        });
        self.row("Time for one benchmark", |c| {
            amount(c.seconds_to_cost()?, " s")
        });
        self.row("Start gap of two threads", |c| amount(c.skew_ns()?, " ns"));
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

fn tally((count, runs): (u32, u32), is_good: bool) -> Option<Cell> {
    let share = f64::from(count) / f64::from(runs);
    (runs > 0).then(|| Cell {
        text: format!("{count}/{runs}"),
        // To find nothing is never the best, even where nobody finds anything.
        rank: Some(if is_good { -share } else { share }).filter(|_| !is_good || count > 0),
    })
}

fn percent(fraction: f64) -> Option<Cell> {
    amount(100.0 * fraction, "%")
}

/// With at least two significant digits. Figures that look equal rank equal.
fn amount(value: f64, unit: &str) -> Option<Cell> {
    // The nudge keeps 9.9999 from getting a decimal that 10 lacks.
    let decimals = (1.0 - (1.001 * value).log10().floor()).clamp(0.0, 3.0) as usize;
    let figure = format!("{value:.decimals$}");
    Some(Cell {
        rank: figure.parse().ok(),
        text: figure + unit,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trial::{Change, Cost, EDITS, Findings, Outcome};

    fn column(costs: &[f64], estimate: f64, is_reported: Option<bool>) -> Column {
        let change = Change {
            estimate,
            is_reported,
            is_significant: None,
            seconds: 1.0,
        };
        let round = |(job, scale): (&str, f64)| {
            let cost = |&figure: &f64| Cost {
                figure: figure * scale,
                interval: Some([(figure - 0.5) * scale, (figure + 0.5) * scale]),
                ..Cost::default()
            };
            Outcome::Code(Findings {
                job: job.into(),
                costs: costs.iter().map(cost).collect(),
                changes: EDITS.map(|edit| (edit, change)).into(),
            })
        };
        Column([("sort", 1.0), ("parse", 50.0)].map(round).into())
    }

    #[test]
    fn a_long_run_counts_only_near_its_size_and_fresh_input_by_each_figure() {
        let long_run = |estimate| {
            Outcome::LongRun(Change {
                estimate,
                is_reported: Some(true),
                is_significant: None,
                seconds: 1.0,
            })
        };
        let cost = Cost {
            ns: Some(30.0),
            untrained_ns: Some(110.0),
            ..Cost::default()
        };
        let fresh = Outcome::Fresh {
            cost,
            true_ns: 100.0,
        };
        let mut table = Table::default();
        table
            .columns
            .push(Column(vec![long_run(0.18), long_run(0.03), fresh]));
        table.fill();
        for row in [
            "long run found | 1/2 |",
            "fresh inputs | 70% |",
            "new input | 10% |",
        ] {
            assert!(table.text.contains(row), "{row}\n{}", table.text);
        }
    }

    #[test]
    fn rows_are_scored_by_job_and_the_best_is_marked() {
        let mut table = Table {
            columns: vec![
                column(&[9.0, 10.0, 11.0], 0.01, Some(true)),
                column(&[9.9, 10.0, 10.1], -0.02, Some(true)),
                column(&[10.0], 0.0, None),
            ],
            text: String::new(),
        };
        table.fill();
        for row in [
            "| Spread of its main figure | 10% | **1.0%** | – |",
            "| The interval holds | 2/6 | **6/6** | – |",
            "| False alarms from noise | **2/2** | **2/2** | – |",
            "| +1% found | **2/2** | 0/2 | – |",
            "| Time to a verdict | **1.0 s** | **1.0 s** | – |",
        ] {
            assert!(table.text.contains(row), "{row}\n{}", table.text);
        }
        assert!(!table.text.contains("nanoseconds"));
    }
}
