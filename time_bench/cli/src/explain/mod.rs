//! `--explain`: which functions and cache lines account for a change.

mod attribution;
mod payers;

use time_bench::internal::{Attribution, FunctionChange, Profile, Profiles};

use crate::sharing;
use crate::symbols::{Symbols, executable_in};

pub const ATTRIBUTION: Attribution = Attribution {
    functions: changed_functions,
    shared_lines: sharing::became_shared,
    print: sharing::print_with_lines,
};

/// The library calls this for each row that changed.
fn changed_functions(profiles: &Profiles) -> Result<Vec<FunctionChange>, String> {
    let mut symbols = Symbols::default();
    match profiles {
        Profiles::Stepped(sides) => {
            check(&mut symbols, *sides)?;
            let sites = sides.map(|side| symbols.name(&side.maps, &side.instructions));
            Ok(attribution::of_instructions(sites))
        }
        Profiles::Sampled { rounds, ns } => {
            let mut named = Vec::new();
            for sides in rounds {
                check(&mut symbols, *sides)?;
                named.push(sides.map(|side| symbols.name(&side.maps, &side.time)));
            }
            Ok(attribution::of_time(&named, *ns))
        }
    }
}

fn check(symbols: &mut Symbols, sides: [&Profile; 2]) -> Result<(), String> {
    for executable in sides.iter().filter_map(|side| executable_in(&side.maps)) {
        symbols.check(executable)?;
    }
    Ok(())
}
