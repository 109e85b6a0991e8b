//! Writes any of our values as one line of JSON.

use std::fmt::{self, Write};

use super::{Rule, Shape, Value, View};

pub(crate) fn to_json(value: &dyn Value) -> String {
    let mut json = String::new();
    write_value(&mut json, value).expect("a string takes any text");
    json
}

fn write_value(json: &mut String, value: &dyn Value) -> fmt::Result {
    match value.view() {
        View::Bool(flag) => write!(json, "{flag}"),
        View::U32(number) => write!(json, "{number}"),
        View::U64(number) => write!(json, "{number}"),
        // `Debug` gives the fewest digits that read back exactly, and keeps the `.0` of a float.
        View::F64(number) if number.is_finite() => write!(json, "{number:?}"),
        View::F64(_) | View::Optional(None) => json.write_str("null"),
        View::Text(text) => write_text(json, text),
        View::Verbatim(text) => json.write_str(text),
        View::Duration(duration) => {
            let (secs, nanos) = (duration.as_secs(), duration.subsec_nanos());
            write_object(json, &[("secs", &secs), ("nanos", &nanos)])
        }
        View::Cpus(cpus) => write_text(json, &cpus.to_string()),
        View::Optional(Some(value)) => write_value(json, value),
        View::Pair(pair) => write_list(json, &pair),
        View::List(items) => write_list(json, &items),
        View::Map(entries) => write_object(json, &entries),
        View::Struct(shape, fields) => write_fields(json, shape, &fields),
        View::Enum(variants, index, fields) => {
            let (key, shape) = (variants.keys[index], &variants.shapes[index]);
            match (shape.keys, &fields[..]) {
                ([], []) => write_text(json, key),
                ([], &[inner]) => write_object(json, &[(key, inner)]),
                _ => {
                    write!(json, r#"{{"{key}":"#)?;
                    write_fields(json, shape, &fields)?;
                    json.write_char('}')
                }
            }
        }
    }
}

fn write_text(json: &mut String, text: &str) -> fmt::Result {
    write!(json, "{}", nojson::Json(text))
}

fn write_list(json: &mut String, items: &[&dyn Value]) -> fmt::Result {
    json.push('[');
    for (index, &item) in items.iter().enumerate() {
        if index > 0 {
            json.push(',');
        }
        write_value(json, item)?;
    }
    json.write_char(']')
}

fn write_object(json: &mut String, entries: &[(&str, &dyn Value)]) -> fmt::Result {
    json.push('{');
    for (index, &(key, value)) in entries.iter().enumerate() {
        if index > 0 {
            json.push(',');
        }
        write_text(json, key)?;
        json.push(':');
        write_value(json, value)?;
    }
    json.write_char('}')
}

fn write_fields(json: &mut String, shape: &Shape, fields: &[&dyn Value]) -> fmt::Result {
    let mut entries = Vec::with_capacity(fields.len());
    list_entries(shape, fields, &mut entries);
    write_object(json, &entries)
}

/// Each key that is not left out, with its value.
fn list_entries<'a>(
    shape: &Shape,
    fields: &[&'a dyn Value],
    entries: &mut Vec<(&'static str, &'a dyn Value)>,
) {
    for (index, &field) in fields.iter().enumerate() {
        let rule = shape.rules[index];
        if rule == Rule::Flat
            && let View::Struct(shape, fields) = field.view()
        {
            list_entries(shape, &fields, entries);
        } else if rule != Rule::Sparse || !is_zero(field) {
            entries.push((shape.keys[index], field));
        }
    }
}

fn is_zero(value: &dyn Value) -> bool {
    match value.view() {
        View::Bool(false) | View::U32(0) | View::U64(0) | View::F64(0.0) => true,
        View::Text("") | View::Verbatim("") | View::Optional(None) => true,
        View::List(items) => items.is_empty(),
        View::Map(entries) => entries.is_empty(),
        _ => false,
    }
}
