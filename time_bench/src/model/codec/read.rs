//! Fills any of our values from JSON.

use std::time::Duration;

use nojson::{JsonParseError, RawJson, RawJsonValue};

use super::{Enum, Rule, Shape, Slot, Value, Variants, View};
use crate::model::{CpuSet, Kind};

type Outcome = Result<(), JsonParseError>;

static DURATION: Shape = Shape {
    keys: &["secs", "nanos"],
    rules: &[Rule::Required; 2],
};

/// The error says what is wrong, and where.
pub(crate) fn from_json<T: Value>(text: &str) -> Result<T, String> {
    let mut value = T::blank();
    match RawJson::parse(text).and_then(|json| read_into(&mut value, json.value())) {
        Ok(()) => Ok(value),
        Err(error) => Err(describe(&error, text)),
    }
}

/// `text` is the JSON that gave the error.
pub(crate) fn describe(error: &JsonParseError, text: &str) -> String {
    let cause = match error {
        JsonParseError::UnexpectedEos { .. } => "an early end".into(),
        JsonParseError::UnexpectedTrailingChar { .. } => "trailing characters".into(),
        JsonParseError::UnexpectedValueChar { .. } => "an unexpected character".into(),
        JsonParseError::InvalidValue { error, .. } => error.to_string(),
    };
    match error.get_line_and_column_numbers(text) {
        Some((line, column)) => format!("{cause} at line {line} column {column}"),
        None => cause,
    }
}

/// `blank` keeps what was read before any error.
pub(crate) fn read_into(blank: &mut dyn Value, json: RawJsonValue) -> Outcome {
    match blank.slot() {
        Slot::Bool(flag) => *flag = json.try_into()?,
        Slot::U32(number) => *number = json.try_into()?,
        Slot::U64(number) => *number = json.try_into()?,
        Slot::Usize(number) => *number = json.try_into()?,
        Slot::F64(number) => {
            *number = json.try_into()?;
            if !number.is_finite() {
                return Err(json.invalid("number out of range"));
            }
        }
        Slot::Text(text) => *text = json.try_into()?,
        // No string in JSON spans lines, so this removes only indentation.
        Slot::Verbatim(kept) => kept.0 = json.as_raw_str().lines().map(str::trim).collect(),
        Slot::Duration(duration) => {
            let (mut secs, mut nanos) = (0_u64, 0_u32);
            read_fields(&DURATION, &mut [&mut secs, &mut nanos], json)?;
            *duration = Duration::from_secs(secs).saturating_add(Duration::new(0, nanos));
        }
        Slot::Cpus(cpus) => {
            let list = CpuSet::from_list(&json.to_unquoted_string_str()?);
            *cpus = list.map_err(|problem| json.invalid(format!("bad CPU list: {problem}")))?;
        }
        Slot::Kind(kind) => *kind = Kind::named(&json.to_unquoted_string_str()?),
        Slot::Optional(_) if json.kind().is_null() => {}
        Slot::Optional(option) => read_into(option.add(), json)?,
        Slot::List(list) => {
            for item in json.to_array()? {
                read_into(list.add(), item)?;
            }
        }
        Slot::Map(map) => {
            for (name, value) in json.to_object()? {
                read_into(map.add(name.try_into()?), value)?;
            }
        }
        Slot::Pair([first, second]) => {
            let mut items = json.to_array()?;
            let (Some(a), Some(b), None) = (items.next(), items.next(), items.next()) else {
                return Err(json.invalid("expected two items"));
            };
            read_into(first, a)?;
            read_into(second, b)?;
        }
        Slot::Struct(shape, mut fields) => read_fields(shape, &mut fields, json)?,
        Slot::Enum(variants, value) => read_variant(variants, value, json)?,
    }
    Ok(())
}

/// Unknown keys are ignored.
fn read_fields(shape: &Shape, fields: &mut [&mut dyn Value], json: RawJsonValue) -> Outcome {
    let mut is_read = vec![false; fields.len()];
    for (key, value) in json.to_object()? {
        let name = key.to_unquoted_string_str()?;
        let Some(index) = shape.keys.iter().position(|own| *own == name) else {
            continue;
        };
        if shape.rules[index] == Rule::Flat {
            // The name of such a field is no key.
            continue;
        } else if is_read[index] {
            return Err(key.invalid(format!("duplicate field `{name}`")));
        }
        is_read[index] = true;
        read_into(fields[index], value)?;
    }
    for (index, key) in shape.keys.iter().enumerate() {
        if shape.rules[index] == Rule::Flat {
            read_into(fields[index], json)?;
        }
        let is_missing = !is_read[index] && shape.rules[index] == Rule::Required;
        if is_missing && !matches!(fields[index].view(), View::Optional(_)) {
            return Err(json.invalid(format!("missing field `{key}`")));
        }
    }
    Ok(())
}

/// A variant is its name alone, or an object that holds its contents under that name.
fn read_variant(variants: &Variants, value: &mut dyn Enum, json: RawJsonValue) -> Outcome {
    let (mut key, mut contents) = (json, None);
    if json.kind().is_object() {
        let mut entries = json.to_object()?;
        if let (Some(only), None) = (entries.next(), entries.next()) {
            (key, contents) = (only.0, Some(only.1));
        }
    }
    let name = key.to_unquoted_string_str()?;
    let Some(index) = variants.keys.iter().position(|own| *own == name) else {
        let known = variants.keys.join(", ");
        return Err(key.invalid(format!("unknown variant `{name}`, expected one of {known}")));
    };
    let (shape, mut fields) = (&variants.shapes[index], value.choose(index));
    match (shape.keys, &mut fields[..], contents) {
        (_, [], _) => Ok(()),
        (_, _, None) => Err(key.invalid(format!("variant `{name}` lacks its contents"))),
        ([], [inner], Some(contents)) => read_into(*inner, contents),
        (_, fields, Some(contents)) => read_fields(shape, fields, contents),
    }
}
