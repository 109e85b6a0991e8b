//! The values that fields are made of.

use std::time::Duration;

use super::{Container, Map, Slot, Value, Verbatim, View};
use crate::model::{CpuSet, Kind, Named};

macro_rules! plain_values {
    ($($type:ty: $slot:ident, |$value:ident| $view:expr;)+) => {$(
        impl Value for $type {
            fn blank() -> Self {
                Self::default()
            }

            fn view(&self) -> View<'_> {
                let $value = self;
                $view
            }

            fn slot(&mut self) -> Slot<'_> {
                Slot::$slot(self)
            }
        }
    )+};
}

plain_values! {
    bool: Bool, |flag| View::Bool(*flag);
    u32: U32, |number| View::U32(*number);
    u64: U64, |number| View::U64(*number);
    usize: Usize, |number| View::U64(*number as u64);
    f64: F64, |number| View::F64(*number);
    String: Text, |text| View::Text(text);
    Verbatim: Verbatim, |json| View::Verbatim(&json.0);
    Duration: Duration, |duration| View::Duration(*duration);
}

impl Value for CpuSet {
    fn blank() -> Self {
        Self::from_numbers([0]).expect("0 is a CPU's number")
    }

    fn view(&self) -> View<'_> {
        View::Cpus(self)
    }

    fn slot(&mut self) -> Slot<'_> {
        Slot::Cpus(self)
    }
}

impl Value for Kind {
    fn blank() -> Self {
        Self::Failed
    }

    fn view(&self) -> View<'_> {
        View::Text(self.name())
    }

    fn slot(&mut self) -> Slot<'_> {
        Slot::Kind(self)
    }
}

impl<T: Value> Value for Box<T> {
    fn blank() -> Self {
        Self::new(T::blank())
    }

    fn view(&self) -> View<'_> {
        T::view(self)
    }

    fn slot(&mut self) -> Slot<'_> {
        T::slot(self)
    }
}

impl<A: Value, B: Value> Value for (A, B) {
    fn blank() -> Self {
        (A::blank(), B::blank())
    }

    fn view(&self) -> View<'_> {
        View::Pair([&self.0, &self.1])
    }

    fn slot(&mut self) -> Slot<'_> {
        Slot::Pair([&mut self.0, &mut self.1])
    }
}

impl<T: Value> Value for Option<T> {
    fn blank() -> Self {
        None
    }

    fn view(&self) -> View<'_> {
        match self {
            Some(value) => View::Optional(Some(value)),
            None => View::Optional(None),
        }
    }

    fn slot(&mut self) -> Slot<'_> {
        Slot::Optional(self)
    }
}

impl<T: Value> Container for Option<T> {
    fn add(&mut self) -> &mut dyn Value {
        self.insert(T::blank())
    }
}

impl<T: Value> Value for Vec<T> {
    fn blank() -> Self {
        Self::new()
    }

    fn view(&self) -> View<'_> {
        view_of_list(self)
    }

    fn slot(&mut self) -> Slot<'_> {
        Slot::List(self)
    }
}

fn view_of_list<T: Value>(list: &[T]) -> View<'_> {
    let mut items: Vec<&dyn Value> = Vec::with_capacity(list.len());
    for item in list {
        items.push(item);
    }
    View::List(items)
}

impl<T: Value> Container for Vec<T> {
    fn add(&mut self) -> &mut dyn Value {
        let end = self.len();
        self.push(T::blank());
        &mut self[end]
    }
}

impl<T: Value> Value for Named<T> {
    fn blank() -> Self {
        Self::new()
    }

    fn view(&self) -> View<'_> {
        let mut entries: Vec<(&str, &dyn Value)> = Vec::new();
        for (name, value) in self.iter() {
            entries.push((name, value));
        }
        View::Map(entries)
    }

    fn slot(&mut self) -> Slot<'_> {
        Slot::Map(self)
    }
}

impl<T: Value> Map for Named<T> {
    fn add(&mut self, name: String) -> &mut dyn Value {
        let value = self.or_insert(name, T::blank());
        // Of two entries with one name, the last counts.
        *value = T::blank();
        value
    }
}
