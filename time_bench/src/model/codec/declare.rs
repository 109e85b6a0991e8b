//! The macro that declares a type together with its encoding.

/// Declares a struct or an enum that implements [`Value`](super::Value).
///
/// A field may be marked `#[encoded(default)]`, `sparse` or `flat`; see [`Rule`](super::Rule).
/// After a struct's `derive`, `#[encoded(default)]` holds for each field without a mark. A unit or
/// tuple variant may be followed by `as "key"`.
macro_rules! encoded {
    (
        $(#[doc = $doc:literal])*
        #[derive($($derived:ident),*)]
        #[encoded(default)]
        $visibility:vis struct $name:ident $fields:tt
    ) => {
        encoded!(@struct default, [$(#[doc = $doc])* #[derive($($derived),*)]], $visibility $name $fields);
    };
    (
        $(#[doc = $doc:literal])*
        #[derive($($derived:ident),*)]
        $visibility:vis struct $name:ident $fields:tt
    ) => {
        encoded!(@struct required, [$(#[doc = $doc])* #[derive($($derived),*)]], $visibility $name $fields);
    };
    (@struct $usual:ident, [$($attributes:tt)*], $visibility:vis $name:ident {$(
        $(#[doc = $doc:literal])*
        $(#[encoded($rule:ident)])?
        $field_visibility:vis $field:ident: $type:ty
    ),+ $(,)?}) => {
        $($attributes)*
        $visibility struct $name {
            $($(#[doc = $doc])* $field_visibility $field: $type,)+
        }

        const _: () = {
            use $crate::model::codec::{Shape, Slot, Value, View, field_of};

            static SHAPE: Shape = Shape {
                keys: &[$(stringify!($field)),+],
                rules: &[$(field_of!(rule $($rule)? $usual)),+],
            };

            impl Value for $name {
                fn blank() -> Self {
                    Self { $($field: field_of!(blank $($rule)? $usual)),+ }
                }

                fn view(&self) -> View<'_> {
                    View::Struct(&SHAPE, [$(&self.$field as &dyn Value),+].to_vec())
                }

                fn slot(&mut self) -> Slot<'_> {
                    Slot::Struct(&SHAPE, vec![$(&mut self.$field),+])
                }
            }
        };
    };
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $name:ident {$(
            $(#[doc = $doc:literal])*
            $variant:ident $(($inner:ty))? $({ $($field:ident: $type:ty),+ $(,)? })? $(as $key:literal)?
        ),+ $(,)?}
    ) => {
        $(#[$attribute])*
        $visibility enum $name {
            $($(#[doc = $doc])* $variant $(($inner))? $({ $($field: $type),+ })?,)+
        }

        const _: () = {
            use $crate::model::codec::*;

            /// Numbers the variants.
            enum Index { $($variant),+ }

            static VARIANTS: Variants = Variants {
                keys: &[$(first_of!($($key,)? stringify!($variant))),+],
                shapes: &[$(Shape {
                    keys: &[$($(stringify!($field)),+)?],
                    rules: &[$($(one_field!(Rule::Required, $type)),+)?],
                }),+],
            };

            fn blank_variant(index: usize) -> $name {
                $(if index == Index::$variant as usize {
                    return $name::$variant $((<$inner>::blank()))? $({ $($field: Value::blank()),+ })?;
                })+
                unreachable!("the reader checks the index")
            }

            impl Value for $name {
                fn blank() -> Self {
                    blank_variant(0)
                }

                fn view(&self) -> View<'_> {
                    match self {$(
                        Self::$variant $((one_field!(inner, $inner)))? $({ $($field),+ })? => View::Enum(
                            &VARIANTS,
                            Index::$variant as usize,
                            vec![$(one_field!(inner, $inner))? $($($field),+)?],
                        ),
                    )+}
                }

                fn slot(&mut self) -> Slot<'_> {
                    Slot::Enum(&VARIANTS, self)
                }
            }

            impl Enum for $name {
                fn choose(&mut self, index: usize) -> Vec<&mut dyn Value> {
                    *self = blank_variant(index);
                    match self {$(
                        Self::$variant $((one_field!(inner, $inner)))? $({ $($field),+ })? => {
                            vec![$(one_field!(inner, $inner))? $($($field),+)?]
                        }
                    )+}
                }
            }
        };
    };
}

/// A field's rule or blank value, by its own mark if it has one, or else by its struct's.
macro_rules! field_of {
    (rule required) => {
        $crate::model::codec::Rule::Required
    };
    (rule default $($usual:ident)?) => {
        $crate::model::codec::Rule::Default
    };
    (rule sparse $usual:ident) => {
        $crate::model::codec::Rule::Sparse
    };
    (rule flat $usual:ident) => {
        $crate::model::codec::Rule::Flat
    };
    (blank required) => {
        $crate::model::codec::Value::blank()
    };
    (blank $($marks:ident)+) => {
        Default::default()
    };
}

macro_rules! first_of {
    ($first:expr $(, $other:expr)?) => {
        $first
    };
}

/// Its first argument. The type only makes a repetition happen once for each field.
macro_rules! one_field {
    ($($kept:ident)::+, $type:ty) => {
        $($kept)::+
    };
}

pub(crate) use {encoded, field_of, first_of, one_field};
