//! Fields stay private so that they can change, and programs read them through these.

/// Declares a public function for each field. After `in` comes the part that holds the field, and
/// after `=` the method that lends it.
macro_rules! accessors {
    ($($(#[$doc:meta])+ $field:ident $(in $part:ident)?: $type:ty $(= $lend:ident)?;)+) => {$(
        $(#[$doc])+
        pub fn $field(&self) -> $type {
            self$(.$part)?.$field$(.$lend())?
        }
    )+};
}

/// For the four fields that every type with a cost has.
macro_rules! cost_accessors {
    ($($part:ident)?) => {
        accessors! {
            /// Nanoseconds an operation. `None` if there were no operations, or they took no time
            /// that the clock could see; a warning then says so.
            ns_per_op $(in $part)?: Option<Estimate>;
            /// Ticks of the CPU's fixed-rate counter an operation. Ticks are not cycles.
            tsc_per_op $(in $part)?: Option<Estimate>;
            /// Core cycles an operation. See [`cycles_source`](Self::cycles_source).
            cycles_per_op $(in $part)?: Option<Estimate>;
            /// Whether the cycles were counted or estimated.
            cycles_source $(in $part)?: Option<CyclesSource>;
        }
    };
}

pub(super) use {accessors, cost_accessors};
