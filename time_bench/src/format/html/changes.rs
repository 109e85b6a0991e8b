//! Comparisons, as intervals around zero.

use maud::{Markup, html};

use super::pieces::{card, label, percent, sentences};
use super::point::{family, short_name};
use super::tables::class;
use crate::analysis::grouped;
use crate::format::number::{change, change_range};
use crate::format::view::Finding;
use crate::format::view::changes::{interval, listed, path, tone};
use crate::format::view::warnings::Marks;
use crate::model::{Comparison, Key, Report};

/// The least that half the axis spans, so that noise does not look like a finding.
const MIN_REACH: f64 = 0.01;

pub(super) fn cards(report: &Report, marks: &Marks, findings: &[Finding]) -> Vec<Markup> {
    let families = grouped(listed(report).0, |&comparison| family(comparison.name()));
    families
        .iter()
        .map(|all| intervals(all, marks, findings))
        .collect()
}

/// The axis is logarithmic, so that twice as fast and twice as slow lie equally far out.
fn intervals(comparisons: &[&Comparison], marks: &Marks, findings: &[Finding]) -> Markup {
    let family = family(comparisons[0].name());
    let ends = comparisons.iter().flat_map(|&c| {
        let ends = interval(c).into_iter().flat_map(|by| [by.low, by.high]);
        ends.chain(c.change().map(|by| by.median))
    });
    let reach = 1.1 * ends.map(|end| end.ln_1p().abs()).fold(MIN_REACH, f64::max);
    let x = |change: f64| percent(0.5 + 0.5 * change.ln_1p() / reach);
    let content = html! {
        div.changes {
            @for &comparison in comparisons {
                @let mark = marks.on(Key::of_comparison(comparison));
                @let tone = class(tone(comparison.verdict()));
                span.name { (label(&short_name(&path(comparison), family), mark.as_deref())) }
                span class=[tone] { (comparison.change().map_or("-".into(), |by| change(by.median))) }
                span class=[tone] { (comparison.verdict()) }
                svg class=[tone] {
                    line.zero x1="50%" x2="50%" y2="100%" {}
                    @if let Some(by) = interval(comparison) {
                        title { (change_range(by.low, by.high)) }
                        line x1=(x(by.low)) x2=(x(by.high)) y1="50%" y2="50%" {}
                    }
                    @if let Some(by) = comparison.change() {
                        circle cx=(x(by.median)) cy="50%" r="3.5" {}
                    }
                }
            }
            span.ends.quiet {
                span { (change((-reach).exp_m1())) } span { "0" } span { (change(reach.exp_m1())) }
            }
        }
        (sentences(findings, |name| super::point::family(name) == family))
    };
    card(label(family, None), content)
}
