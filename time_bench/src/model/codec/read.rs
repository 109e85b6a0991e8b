//! Fills any of our values from a deserializer.

use std::fmt;

use serde_core::de::{
    DeserializeSeed, EnumAccess, Error, IgnoredAny, MapAccess, SeqAccess, VariantAccess, Visitor,
};
use serde_core::{Deserialize, Deserializer};

use super::{Container, Enum, Map, Rule, Shape, Slot, Value, Variants, View};
use crate::model::Kind;

pub(crate) fn read<'de, T: Value, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    let mut value = T::blank();
    read_into(&mut value, from)?;
    Ok(value)
}

/// `blank` keeps what was read before any error.
pub(crate) fn read_into<'de, D: Deserializer<'de>>(
    blank: &mut dyn Value,
    from: D,
) -> Result<(), D::Error> {
    match blank.slot() {
        Slot::Bool(flag) => *flag = Deserialize::deserialize(from)?,
        Slot::U32(number) => *number = Deserialize::deserialize(from)?,
        Slot::U64(number) => *number = Deserialize::deserialize(from)?,
        Slot::Usize(number) => *number = Deserialize::deserialize(from)?,
        Slot::F64(number) => *number = Deserialize::deserialize(from)?,
        Slot::Text(text) => *text = Deserialize::deserialize(from)?,
        Slot::Duration(duration) => *duration = Deserialize::deserialize(from)?,
        Slot::Cpus(cpus) => *cpus = Deserialize::deserialize(from)?,
        Slot::Kind(kind) => *kind = Kind::named(&String::deserialize(from)?),
        Slot::Optional(option) => from.deserialize_option(OptionReader(option))?,
        Slot::List(list) => from.deserialize_seq(ListReader(list))?,
        Slot::Map(map) => from.deserialize_map(MapReader(map))?,
        Slot::Pair([first, second]) => {
            from.deserialize_tuple(2, FieldReader::of(&PAIR, vec![first, second]))?
        }
        Slot::Struct(shape, fields) => {
            from.deserialize_struct(shape.name, shape.keys, FieldReader::of(shape, fields))?
        }
        Slot::Enum(variants, value) => {
            from.deserialize_enum(variants.name, variants.keys, EnumReader(variants, value))?
        }
    }
    Ok(())
}

static PAIR: Shape = Shape {
    name: "pair",
    keys: &["0", "1"],
    rules: &[Rule::Required; 2],
};

struct InPlace<'a>(&'a mut dyn Value);

impl<'de> DeserializeSeed<'de> for InPlace<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        read_into(self.0, from)
    }
}

struct OptionReader<'a>(&'a mut dyn Container);

impl<'de> Visitor<'de> for OptionReader<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value or null")
    }

    fn visit_none<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_some<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        read_into(self.0.add(), from)
    }
}

struct ListReader<'a>(&'a mut dyn Container);

impl<'de> Visitor<'de> for ListReader<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(NextItem(self.0))?.is_some() {}
        Ok(())
    }
}

/// Adds an item only once the input is known to have one.
struct NextItem<'a>(&'a mut dyn Container);

impl<'de> DeserializeSeed<'de> for NextItem<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        read_into(self.0.add(), from)
    }
}

struct MapReader<'a>(&'a mut dyn Map);

impl<'de> Visitor<'de> for MapReader<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(name) = entries.next_key()? {
            entries.next_value_seed(InPlace(self.0.add(name)))?;
        }
        Ok(())
    }
}

struct FieldReader<'a> {
    name: &'static str,
    keys: Vec<&'static str>,
    rules: Vec<Rule>,
    fields: Vec<&'a mut dyn Value>,
}

impl<'a> FieldReader<'a> {
    fn of(shape: &Shape, fields: Vec<&'a mut dyn Value>) -> Self {
        let mut reader = Self {
            name: shape.name,
            keys: Vec::with_capacity(fields.len()),
            rules: Vec::with_capacity(fields.len()),
            fields: Vec::with_capacity(fields.len()),
        };
        reader.add(shape, fields);
        reader
    }

    fn add(&mut self, shape: &Shape, fields: Vec<&'a mut dyn Value>) {
        for (index, field) in fields.into_iter().enumerate() {
            if shape.rules[index] != Rule::Flat {
                self.keys.push(shape.keys[index]);
                self.rules.push(shape.rules[index]);
                self.fields.push(field);
            } else if let Slot::Struct(shape, fields) = field.slot() {
                self.add(shape, fields);
            }
        }
    }
}

impl<'de> Visitor<'de> for FieldReader<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "struct {}", self.name)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        for index in 0..self.fields.len() {
            let item = items.next_element_seed(InPlace(self.fields[index]))?;
            if item.is_none() && self.rules[index] == Rule::Required {
                return Err(Error::invalid_length(index, &self));
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let (keys, rules, mut fields) = (self.keys, self.rules, self.fields);
        let mut is_read = vec![false; keys.len()];
        while let Some(index) = entries.next_key_seed(KeyReader(&keys, Unknown::IsIgnored))? {
            match is_read.get(index) {
                None => _ = entries.next_value::<IgnoredAny>()?,
                Some(true) => return Err(Error::duplicate_field(keys[index])),
                Some(false) => {
                    is_read[index] = true;
                    entries.next_value_seed(InPlace(fields[index]))?;
                }
            }
        }
        for index in 0..keys.len() {
            let is_missing = !is_read[index] && rules[index] == Rule::Required;
            if is_missing && !matches!(fields[index].view(), View::Optional(_)) {
                return Err(Error::missing_field(keys[index]));
            }
        }
        Ok(())
    }
}

struct EnumReader<'a>(&'static Variants, &'a mut dyn Enum);

impl<'de> Visitor<'de> for EnumReader<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "enum {}", self.0.name)
    }

    fn visit_enum<A: EnumAccess<'de>>(self, input: A) -> Result<(), A::Error> {
        let Self(Variants { keys, shapes, .. }, value) = self;
        let (index, variant) = input.variant_seed(KeyReader(keys, Unknown::IsAnError))?;
        let (shape, mut fields) = (&shapes[index], value.choose(index));
        match (shape.keys, fields.as_mut_slice()) {
            ([], []) => variant.unit_variant(),
            ([], [inner]) => variant.newtype_variant_seed(InPlace(*inner)),
            _ => variant.struct_variant(shape.keys, FieldReader::of(shape, fields)),
        }
    }
}

/// Gives the index of a field or a variant.
struct KeyReader<'a>(&'a [&'static str], Unknown);

/// What a key is that names none.
enum Unknown {
    /// Its index is then past the end.
    IsIgnored,
    IsAnError,
}

impl<'de> DeserializeSeed<'de> for KeyReader<'_> {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<usize, D::Error> {
        from.deserialize_identifier(self)
    }
}

impl Visitor<'_> for KeyReader<'_> {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name of a field or a variant")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<usize, E> {
        let Self(keys, unknown) = self;
        match (keys.iter().position(|own| *own == key), unknown) {
            (Some(index), _) => Ok(index),
            (None, Unknown::IsIgnored) => Ok(keys.len()),
            (None, Unknown::IsAnError) => Err(Error::custom(format!("unknown variant `{key}`"))),
        }
    }
}
