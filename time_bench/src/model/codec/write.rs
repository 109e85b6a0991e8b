//! Hands any of our values to a serializer.

use serde_core::ser::{SerializeMap, SerializeSeq, SerializeStruct, SerializeStructVariant};
use serde_core::{Serialize, Serializer};

use super::{Rule, Shape, Value, Variants, View};

impl Serialize for dyn Value + '_ {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.view() {
            View::Bool(flag) => to.serialize_bool(flag),
            View::U32(number) => to.serialize_u32(number),
            View::U64(number) => to.serialize_u64(number),
            View::F64(number) => to.serialize_f64(number),
            View::Text(text) => to.serialize_str(text),
            View::Duration(duration) => duration.serialize(to),
            View::Cpus(cpus) => cpus.serialize(to),
            View::Optional(None) => to.serialize_none(),
            View::Optional(Some(value)) => to.serialize_some(value),
            View::Pair(pair) => pair.serialize(to),
            View::List(items) => {
                let mut list = to.serialize_seq(Some(items.len()))?;
                for &item in &items {
                    list.serialize_element(item)?;
                }
                list.end()
            }
            View::Map(entries) => {
                let mut map = to.serialize_map(Some(entries.len()))?;
                for &(name, value) in &entries {
                    map.serialize_entry(name, value)?;
                }
                map.end()
            }
            View::Struct(shape, fields) => write_struct(to, shape, &fields),
            View::Enum(variants, index, fields) => write_variant(to, variants, index, &fields),
        }
    }
}

fn write_struct<S: Serializer>(
    to: S,
    shape: &Shape,
    fields: &[&dyn Value],
) -> Result<S::Ok, S::Error> {
    let mut entries = Vec::new();
    list_entries(shape, fields, &mut entries);
    let written = entries.iter().filter(|entry| entry.1.is_some());
    let mut whole = to.serialize_struct(shape.name, written.count())?;
    for (key, value) in entries {
        match value {
            Some(value) => whole.serialize_field(key, value)?,
            None => whole.skip_field(key)?,
        }
    }
    whole.end()
}

/// Each key, with its value unless that is left out.
fn list_entries<'a>(
    shape: &Shape,
    fields: &[&'a dyn Value],
    entries: &mut Vec<(&'static str, Option<&'a dyn Value>)>,
) {
    for (index, &field) in fields.iter().enumerate() {
        let (key, rule) = (shape.keys[index], shape.rules[index]);
        if rule == Rule::Flat
            && let View::Struct(shape, fields) = field.view()
        {
            list_entries(shape, &fields, entries);
        } else {
            let is_left_out = rule == Rule::Sparse && is_zero(field);
            entries.push((key, (!is_left_out).then_some(field)));
        }
    }
}

fn is_zero(value: &dyn Value) -> bool {
    match value.view() {
        View::Bool(false) | View::U32(0) | View::U64(0) | View::F64(0.0) => true,
        View::Text("") | View::Optional(None) => true,
        View::List(items) => items.is_empty(),
        View::Map(entries) => entries.is_empty(),
        _ => false,
    }
}

fn write_variant<S: Serializer>(
    to: S,
    variants: &Variants,
    index: usize,
    fields: &[&dyn Value],
) -> Result<S::Ok, S::Error> {
    let (name, number, key) = (variants.name, index as u32, variants.keys[index]);
    match (variants.shapes[index].keys, fields) {
        ([], []) => to.serialize_unit_variant(name, number, key),
        ([], &[inner]) => to.serialize_newtype_variant(name, number, key, inner),
        (field_keys, _) => {
            let mut whole = to.serialize_struct_variant(name, number, key, fields.len())?;
            for (index, key) in field_keys.iter().enumerate() {
                whole.serialize_field(key, fields[index])?;
            }
            whole.end()
        }
    }
}
