//! What every chart is made with.

use maud::{Markup, html};

use crate::format::text::plain;
use crate::format::view::Finding;

/// How many classes `style.css` has for telling series apart.
pub(super) const COLOURS: usize = 8;

/// A name, and a link to its warnings.
pub(super) fn label(name: &str, mark: Option<&str>) -> Markup {
    html! {
        (plain(name))
        @if let Some(mark) = mark { " " a.mark href="#warnings" { (mark) } }
    }
}

pub(super) fn card(title: Markup, content: Markup) -> Markup {
    html! { figure { figcaption { (title) } (content) } }
}

/// The findings about the benchmarks that `is_its` picks by name. Of many, the rest start folded.
pub(super) fn sentences(findings: &[Finding], is_its: impl Fn(&str) -> bool) -> Markup {
    const UNFOLDED: usize = 4;
    let own = Vec::from_iter(
        findings
            .iter()
            .filter(|one| one.name.as_deref().is_some_and(&is_its)),
    );
    let (first, rest) = own.split_at(own.len().min(UNFOLDED));
    let paragraphs =
        |some: &[&Finding]| html! { @for one in some { p.name { (plain(&one.sentence)) } } };
    html! {
        (paragraphs(first))
        @if !rest.is_empty() { details { summary { (rest.len()) " more" } (paragraphs(rest)) } }
    }
}

pub(super) fn colour(series: usize) -> String {
    format!("c{}", series % COLOURS)
}

pub(super) fn legend(entries: impl IntoIterator<Item = (usize, String)>) -> Markup {
    html! {
        p.legend {
            @for (series, name) in entries {
                span { i class=(colour(series)) {} (plain(&name)) } " "
            }
        }
    }
}

/// A coordinate, to the digits that a screen can show.
pub(super) fn at(place: f64) -> String {
    format!("{:.1}", if place.is_finite() { place } else { 0.0 })
}

pub(super) fn percent(share: f64) -> String {
    at(100.0 * share.clamp(0.0, 1.0)) + "%"
}
