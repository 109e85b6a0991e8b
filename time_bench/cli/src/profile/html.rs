//! Profiles as one page with flame graphs. It has no script and loads nothing.

use inferno::flamegraph::{self, Options};
use maud::{Markup, PreEscaped, html};
use time_bench::Warning;
use time_bench::internal::{html_page, plain};

use super::folded::{OPS_FOLDED, fold};
use super::named::NamedProfile;
use super::tables;
use crate::sharing::{self, Sharing};
use crate::table;

/// Without a fixed width, inferno leaves it to a script to fit the names to their boxes.
const GRAPH_WIDTH: usize = 1360;
const STYLE: &str = "figure > svg { width: 100%; height: auto; } #search { display: none; }";

pub fn render(profiles: &[NamedProfile], sharings: &[Sharing], warnings: &[&Warning]) -> String {
    let body = html! {
        style { (PreEscaped(STYLE)) (PreEscaped(table::STYLE)) }
        h1 { "time_bench profile" }
        p.quiet {
            "In a flame graph each function lies on its caller, and is as wide as its cost. \
             Point at a box for its whole name and its share."
        }
        ul { @for warning in warnings { li { (plain(&warning.to_string())) } } }
        @for one in sharings { (sharing::html(one)) }
        @for profile in profiles { (section(profile)) }
    };
    html_page("time_bench profile", &body.into_string())
}

fn section(profile: &NamedProfile) -> Markup {
    let time = fold(&profile.label, &profile.time, 1.0);
    let instructions = fold(&profile.label, &profile.instructions, OPS_FOLDED);
    let graphs = [
        flame_graph(&time, "Time", "snapshots", 1.0),
        flame_graph(
            &instructions,
            "Instructions",
            "an operation",
            1.0 / OPS_FOLDED,
        ),
    ];
    html! {
        section {
            h2 { (plain(&profile.label)) }
            p.quiet { (tables::summary(profile)) }
            @for graph in graphs.iter().flatten() { figure { (PreEscaped(graph)) } }
            @for one in tables::of(profile) { (one.html()) }
        }
    }
}

/// An `svg` element, in which inferno has escaped every name. `None` if there are no stacks.
fn flame_graph(stacks: &str, title: &str, unit: &str, factor: f64) -> Option<String> {
    let mut options = Options::default();
    (options.title, options.count_name) = (title.into(), unit.into());
    (options.factor, options.image_width) = (factor, Some(GRAPH_WIDTH));
    // A little wider than its default, which lets names run over their boxes.
    options.font_width = 0.62;
    options.deterministic = true;
    let mut document = Vec::new();
    flamegraph::from_lines(&mut options, stacks.lines(), &mut document).ok()?;

    let document = String::from_utf8(document).ok()?;
    let (head, rest) = document[document.find("<svg")?..].split_once("<script")?;
    let (_, drawing) = rest.split_once("</script>")?;
    Some(head.replace(r#" onload="init(evt)""#, "") + drawing)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flame_graph_has_no_script_even_if_a_name_does() {
        let graph = flame_graph("a;<script>x</script> 5\n", "Time", "snapshots", 1.0).unwrap();
        assert!(graph.starts_with("<svg") && graph.contains("&lt;script&gt;x"));
        assert!(!graph.contains("<script") && !graph.contains("onload"));
        assert_eq!(flame_graph("", "Time", "snapshots", 1.0), None);
    }
}
