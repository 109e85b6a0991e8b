//! `versus --explain`: which functions account for a change.

mod attribution;

use time_bench::internal::{FunctionChange, Profile};

use crate::symbols::{Symbols, executable_in};

/// The library calls this with the old and the new profile of each row that changed.
pub fn changed_functions(profiles: [&Profile; 2]) -> Result<Vec<FunctionChange>, String> {
    let mut symbols = Symbols::without_debug_info();
    for executable in profiles.iter().filter_map(|p| executable_in(&p.maps)) {
        symbols.check(executable)?;
    }
    let [old, new] = profiles.map(|profile| symbols.name(&profile.maps, &profile.instructions));
    Ok(attribution::attribute([&old, &new]))
}
