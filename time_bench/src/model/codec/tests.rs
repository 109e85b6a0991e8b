//! Each type here is declared twice, and serde's derive macros say what is right.

use proptest::prelude::*;

use super::{Verbatim, from_json, to_json};

mod ours {
    use std::time::Duration;

    use crate::model::Named;
    use crate::model::codec::encoded;

    encoded! {
        #[derive(Debug)]
        pub struct Whole {
            name: String,
            #[encoded(default)]
            part: Part,
            choice: Option<Box<Choice>>,
            #[encoded(sparse)]
            pairs: Vec<(Option<String>, usize)>,
            #[encoded(sparse)]
            named: Named<f64>,
        }
    }

    encoded! {
        #[derive(Debug, Default)]
        #[encoded(default)]
        pub struct Part {
            small: u32,
            #[encoded(sparse)]
            flag: bool,
        }
    }

    encoded! {
        #[derive(Debug)]
        pub enum Choice {
            Plain as "plain",
            Long(Duration),
            Ready { label: String, cpu: Option<u64> },
        }
    }
}

mod derived {
    use std::collections::BTreeMap;
    use std::time::Duration;

    use serde::{Deserialize, Serialize};

    #[derive(Debug, Serialize, Deserialize)]
    pub struct Whole {
        name: String,
        #[serde(default)]
        part: Part,
        choice: Option<Box<Choice>>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pairs: Vec<(Option<String>, usize)>,
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        named: BTreeMap<String, f64>,
    }

    #[derive(Debug, Default, Serialize, Deserialize)]
    #[serde(default)]
    pub struct Part {
        small: u32,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        flag: bool,
    }

    #[derive(Debug, Serialize, Deserialize)]
    pub enum Choice {
        #[serde(rename = "plain")]
        Plain,
        Long(Duration),
        Ready {
            label: String,
            cpu: Option<u64>,
        },
    }
}

#[test]
fn good_input_is_read_and_written_as_by_derived_code() {
    for json in [
        r#"{"name": "a"}"#,
        r#"{"later": [{"x": 1}], "choice": "plain", "name": "\"", "part": {"flag": true}}"#,
        r#"{"name": "a", "choice": {"Long": {"secs": 1, "nanos": 2}}, "pairs": []}"#,
        r#"{"name": "a", "choice": {"Ready": {"label": "b"}}, "pairs": [[null, 0], ["c", 1]]}"#,
        r#"{"name": "a", "choice": null, "named": {"z": 1, "y": 0.1, "z": -3e300}}"#,
    ] {
        let expected: derived::Whole = serde_json::from_str(json).unwrap();
        let found: ours::Whole = from_json(json).unwrap();
        assert_eq!(format!("{found:?}"), format!("{expected:?}"));
        // The two spell an exponent differently.
        let written = serde_json::to_string(&expected).unwrap().replace("e+", "e");
        assert_eq!(to_json(&found), written);
    }
}

#[test]
fn what_derived_code_refuses_is_refused_with_its_reason_and_place() {
    for (json, reason, column) in [
        (r#"{}"#, "missing field `name`", 1),
        (r#"{"name": 1}"#, "expected String", 10),
        (r#"{"name": "a", "name": "b"}"#, "duplicate field", 15),
        (r#"{"name": "a", "part": null}"#, "expected Object", 23),
        (r#"{"part": {"small": 4294967296}}"#, "too large", 20),
        (r#"{"name": "a", "choice": "Long"}"#, "lacks", 25),
        (r#"{"name": "a", "choice": "other"}"#, "unknown variant", 25),
        (r#"{"choice": {"Ready": {}}}"#, "missing field `label`", 22),
        (r#"{"name": "a", "pairs": [["b"]]}"#, "two items", 25),
        (r#"{"name": "a", "pairs": [["b", 1, 2]]}"#, "two items", 25),
        (r#"{"name": "a", "named": {"x": null}}"#, "found Null", 30),
        (r#"{"name": "a", "named": {"x": 1e999}}"#, "range", 30),
        (r#"{"name": "a", "pairs": ["#, "early end", 25),
        (r#"[]"#, "expected Object", 1),
    ] {
        assert!(serde_json::from_str::<derived::Whole>(json).is_err());
        let error = from_json::<ours::Whole>(json).unwrap_err();
        let place = format!("at line 1 column {column}");
        assert!(error.contains(reason) && error.ends_with(&place), "{error}");
    }
}

#[test]
fn deep_nesting_is_refused_before_it_fills_the_stack() {
    assert!(from_json::<Verbatim>(&"[".repeat(1_000_000)).is_err());
}

#[test]
fn verbatim_json_loses_only_its_line_breaks() {
    let kept: Verbatim = from_json("[\r\n  \" a\\n \",\n  null\n]").unwrap();
    assert_eq!(to_json(&kept), r#"[" a\n ",null]"#);
}

proptest! {
    #[test]
    fn serde_json_agrees_on_any_text_and_number(characters: Vec<char>, bits: u64) {
        let number = f64::from_bits(bits);
        let pair = (String::from_iter(characters), Some(number).filter(|n| n.is_finite()));
        let ours = to_json(&(pair.0.clone(), number));
        prop_assert_eq!(&serde_json::from_str::<(String, Option<f64>)>(&ours)?, &pair);
        prop_assert_eq!(from_json(&serde_json::to_string(&pair)?), Ok(pair));
    }
}
