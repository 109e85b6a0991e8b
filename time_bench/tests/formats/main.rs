//! Every output format, on made-up reports with known figures.

#[path = "../common/mod.rs"]
mod common;
mod exports;
mod hostile;
#[cfg(feature = "html")]
mod html;
mod samples;
mod table;

use time_bench::Format;

const TEXT_FORMATS: [&str; 7] = [
    "table",
    "json",
    "csv",
    "markdown",
    "kernel",
    "bencher",
    "benchstat",
];

#[test]
fn a_format_parses_from_its_own_name_and_no_other() {
    for name in TEXT_FORMATS {
        assert_eq!(name.parse::<Format>().unwrap().to_string(), name);
    }
    let error = "xml".parse::<Format>().unwrap_err();
    assert_eq!(error.exit_code(), 2);
    assert!(error.to_string().contains("markdown"), "{error}");
}

#[cfg(not(feature = "html"))]
#[test]
fn without_its_feature_html_is_refused_early_with_the_way_to_get_it() {
    let parsed = "html".parse::<Format>().unwrap_err();
    let rendered = samples::varied().render(Format::Html).unwrap_err();
    for error in [parsed, rendered] {
        assert_eq!(error.exit_code(), 2);
        assert!(error.to_string().contains("time_bench show"), "{error}");
    }
}
