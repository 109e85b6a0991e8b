//! divan's figure is the median of its table, to four digits. It does not compare.

use anyhow::{Context, Result, bail};

use super::site::{Site, by_separate_runs};
use crate::trial::Findings;

pub fn findings(site: &Site) -> Result<Findings> {
    let measure = |edit| {
        let output = site.bench(edit, &[])?;
        Ok(output.cost(median_ns(&output.text, "job")?, None))
    };
    by_separate_runs(site, &measure, |_| None)
}

fn median_ns(table: &str, name: &str) -> Result<f64> {
    let line = (table.lines()).find(|line| line.split_whitespace().nth(1) == Some(name));
    let cell = line.and_then(|line| line.split('│').nth(2)?.trim().split_once(' '));
    let (figure, unit) = cell.with_context(|| format!("divan gave no median for {name}"))?;
    let ns = match unit {
        "ps" => 1e-3,
        "ns" => 1.0,
        "µs" => 1e3,
        "ms" => 1e6,
        _ => bail!("divan gave {name} in {unit}"),
    };
    Ok(figure.parse::<f64>()? * ns)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_is_read_by_whole_name_and_in_nanoseconds() {
        let table = "\
            with_divan   fastest  │ slowest  │ median   │ mean     │ samples │ iters\n\
            ├─ chain_10  8.788 ns │ 10.55 ns │ 8.829 ns │ 8.852 ns │ 100     │ 25600\n\
            ╰─ chain_1   1.371 µs │ 3.425 µs │ 1.5 µs   │ 1.529 µs │ 100     │ 100\n";
        assert_eq!(median_ns(table, "chain_10").unwrap(), 8.829);
        assert_eq!(median_ns(table, "chain_1").unwrap(), 1500.0);
        assert!(median_ns(table, "sort").is_err());
    }
}
