//! Vectors whose size an input decides. One that does not fit is an error, and not an abort or a kill.

use crate::error::{Context, Result};
use crate::memory;
use crate::size::{MIB, rounded};

/// An empty vector with room for `len` values.
pub fn with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    reserve(&mut values, len)?;
    Ok(values)
}

pub fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut values = with_capacity(len)?;
    values.resize(len, value);
    Ok(values)
}

#[inline]
pub fn push<T>(values: &mut Vec<T>, value: T) -> Result<()> {
    if values.len() == values.capacity() {
        reserve(values, values.len() / 2 + 16)?;
    }
    values.push(value);
    Ok(())
}

fn reserve<T>(values: &mut Vec<T>, more: usize) -> Result<()> {
    let bytes = more * size_of::<T>();
    // Asking the kernel costs more than a small allocation does.
    if bytes >= 16 * MIB {
        memory::require(bytes, &[])?;
    }
    values.try_reserve_exact(more).context(format!(
        "not enough host memory for {} more",
        rounded(bytes)
    ))
}
