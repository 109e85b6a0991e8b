//! Our types as JSON, at a small cost to an importer's build.
//!
//! serde's derive macros bring six crates, and their output was a fifth of the library's code,
//! since each type gets a reader and a writer of its own. Even without them, serde and serde_json
//! were an eighth of the build. Here a type only lends its fields, and one reader and one writer
//! serve them all, with nojson for the syntax. The JSON is what derived code would give.

mod declare;
mod read;
mod standard;
#[cfg(test)]
mod tests;
mod write;

use std::time::Duration;

pub(crate) use declare::{encoded, field_of, first_of, one_field};
pub(crate) use read::{describe, from_json, read_into};
pub(crate) use write::to_json;

use super::{CpuSet, Kind};

/// What can be written, and read in place. [`encoded!`] implements it.
pub(crate) trait Value {
    /// What reading begins with. A struct's `default` fields stay so if the input lacks them.
    fn blank() -> Self
    where
        Self: Sized;

    fn view(&self) -> View<'_>;

    fn slot(&mut self) -> Slot<'_>;
}

/// JSON that the library only passes on. It is empty where there was none.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Verbatim(pub String);

/// A value, lent for writing out.
pub(crate) enum View<'a> {
    Bool(bool),
    U32(u32),
    U64(u64),
    F64(f64),
    Text(&'a str),
    Verbatim(&'a str),
    Duration(Duration),
    Cpus(&'a CpuSet),
    Optional(Option<&'a dyn Value>),
    List(Vec<&'a dyn Value>),
    Pair([&'a dyn Value; 2]),
    Map(Vec<(&'a str, &'a dyn Value)>),
    Struct(&'static Shape, Vec<&'a dyn Value>),
    /// With the variant's index and its fields.
    Enum(&'static Variants, usize, Vec<&'a dyn Value>),
}

/// A value, lent for reading into.
pub(crate) enum Slot<'a> {
    Bool(&'a mut bool),
    U32(&'a mut u32),
    U64(&'a mut u64),
    Usize(&'a mut usize),
    F64(&'a mut f64),
    Text(&'a mut String),
    Verbatim(&'a mut Verbatim),
    Duration(&'a mut Duration),
    Cpus(&'a mut CpuSet),
    Kind(&'a mut Kind),
    Optional(&'a mut dyn Container),
    List(&'a mut dyn Container),
    Pair([&'a mut dyn Value; 2]),
    Map(&'a mut dyn Map),
    Struct(&'static Shape, Vec<&'a mut dyn Value>),
    Enum(&'static Variants, &'a mut dyn Enum),
}

/// An option or a list.
pub(crate) trait Container {
    /// Adds a blank item, and lends it.
    fn add(&mut self) -> &mut dyn Value;
}

pub(crate) trait Map {
    /// Puts a blank value under `name`, and lends it.
    fn add(&mut self, name: String) -> &mut dyn Value;
}

pub(crate) trait Enum {
    /// Becomes a blank of the variant with this index, and lends its fields.
    fn choose(&mut self, index: usize) -> Vec<&mut dyn Value>;
}

/// The fields of a struct or of a variant. A variant with one unnamed field has none here.
pub(crate) struct Shape {
    pub keys: &'static [&'static str],
    pub rules: &'static [Rule],
}

pub(crate) struct Variants {
    pub keys: &'static [&'static str],
    pub shapes: &'static [Shape],
}

/// When a field may be absent.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rule {
    /// From the input, and only if it is an option.
    Required,
    /// From the input.
    Default,
    /// From the input, and from the output if it is zero, false, `None` or empty.
    Sparse,
    /// It is a struct, whose fields stand among those of its holder.
    Flat,
}
