//! The loop that costs most, disassembled.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, Mnemonic};
use serde::Serialize;

use super::functions::total;
use crate::symbols::NamedSite;
use crate::symbols::frame::{Source, owner};
use crate::symbols::object_file::ObjectFile;

/// With fewer snapshots than this, instructions say better where the cost lies.
pub const ENOUGH_SNAPSHOTS: f64 = 100.0;

#[derive(Debug, Serialize)]
pub struct HotLoop {
    pub function: String,
    /// False where the costliest code is a function with no loop of its own.
    pub is_loop: bool,
    /// Those that ran, or all where that is not known.
    pub instructions: Vec<Line>,
}

#[derive(Debug, Serialize)]
pub struct Line {
    /// As `objdump` shows it.
    pub address: u64,
    pub text: String,
    pub per_op: Option<f64>,
    pub time_share: Option<f64>,
    pub source: Option<Source>,
}

/// A function's code, and what each address in it cost.
struct Body {
    file: Rc<ObjectFile>,
    addresses: Range<u64>,
    runs: BTreeMap<u64, f64>,
    snapshots: BTreeMap<u64, f64>,
}

/// A loop, or a whole function.
struct Region {
    addresses: Range<u64>,
    is_loop: bool,
    /// How often it jumped back, or might have.
    turns: f64,
    /// Without that of the loops within it.
    cost: f64,
}

/// `None` if the costly code has no symbol, or is not for x86-64.
pub fn find(time: &[NamedSite], instructions: &[NamedSite]) -> Option<HotLoop> {
    let (all_snapshots, is_counted) = (total(time), !instructions.is_empty());
    let by_time = all_snapshots >= ENOUGH_SNAPSHOTS || !is_counted;
    let mut hottest: Option<(Body, Region)> = None;
    for body in bodies(time, instructions) {
        let region = body.costliest_region(by_time);
        if region.cost > hottest.as_ref().map_or(0.0, |(_, best)| best.cost) {
            hottest = Some((body, region));
        }
    }

    let (body, region) = hottest?;
    let mut lines = Vec::new();
    for instruction in body.decode() {
        let address = instruction.ip();
        let (runs, snapshots) = (
            cost_at(&body.runs, address),
            cost_at(&body.snapshots, address),
        );
        if region.addresses.contains(&address) && (runs + snapshots > 0.0 || !is_counted) {
            let frames = body.file.frames_at(address);
            lines.push(Line {
                address,
                text: text_of(&instruction, callee(&body, &instruction, instructions)),
                per_op: is_counted.then_some(runs),
                time_share: (all_snapshots > 0.0).then(|| snapshots / all_snapshots),
                source: frames[owner(&frames)].source.clone(),
            });
        }
    }
    Some(HotLoop {
        function: body.file.frames_at(body.addresses.start).remove(0).name,
        is_loop: region.is_loop,
        instructions: lines,
    })
}

fn bodies(time: &[NamedSite], instructions: &[NamedSite]) -> Vec<Body> {
    let mut bodies = BTreeMap::new();
    for (sites, are_snapshots) in [(time, true), (instructions, false)] {
        for site in sites.iter().filter(|site| site.weight > 0.0) {
            let Some((file, address)) = &site.place.code else {
                continue;
            };
            let Some(addresses) = file.function_at(*address).filter(|_| file.is_x86_64) else {
                continue;
            };
            let key = (addresses.start, Rc::as_ptr(file));
            let body = bodies.entry(key).or_insert_with(|| Body {
                file: Rc::clone(file),
                addresses,
                runs: BTreeMap::new(),
                snapshots: BTreeMap::new(),
            });
            let costs = match are_snapshots {
                true => &mut body.snapshots,
                false => &mut body.runs,
            };
            *costs.entry(*address).or_default() += site.weight;
        }
    }
    bodies.into_values().collect()
}

fn cost_at(costs: &BTreeMap<u64, f64>, address: u64) -> f64 {
    costs.get(&address).copied().unwrap_or_default()
}

impl Body {
    fn decode(&self) -> impl Iterator<Item = Instruction> {
        let code = self.file.code(&self.addresses).unwrap_or_default();
        Decoder::with_ip(64, code, self.addresses.start, DecoderOptions::NONE).into_iter()
    }

    /// The whole function, and then the stretch that each backward jump spans.
    fn regions(&self) -> Vec<Region> {
        let mut regions = vec![Region {
            addresses: self.addresses.clone(),
            is_loop: false,
            turns: 0.0,
            cost: 0.0,
        }];
        for jump in self.decode().filter(|i| i.mnemonic() != Mnemonic::Call) {
            let target = jump.near_branch_target();
            let turns = cost_at(&self.runs, jump.ip()).min(cost_at(&self.runs, target));
            let ran = turns > 0.0 || self.runs.is_empty();
            if ran && (self.addresses.start..=jump.ip()).contains(&target) {
                regions.push(Region {
                    addresses: target..jump.next_ip(),
                    is_loop: true,
                    turns,
                    cost: 0.0,
                });
            }
        }
        regions
    }

    /// An address belongs to the region around it that turns most often. That is its innermost
    /// loop, and not a rare jump back from code that the compiler has moved aside.
    fn costliest_region(&self, by_time: bool) -> Region {
        let mut regions = self.regions();
        let size = |region: &Region| Reverse(region.addresses.end - region.addresses.start);
        regions.sort_by(|a, b| b.turns.total_cmp(&a.turns).then(size(b).cmp(&size(a))));
        for (address, cost) in if by_time { &self.snapshots } else { &self.runs } {
            if let Some(region) = regions.iter_mut().find(|r| r.addresses.contains(address)) {
                region.cost += cost;
            }
        }
        let costliest = regions.into_iter().max_by(|a, b| a.cost.total_cmp(&b.cost));
        costliest.expect("the whole function is a region")
    }
}

/// The function that `call` was seen to reach. Most calls go through a table, and name no target.
fn callee<'a>(body: &Body, call: &Instruction, sites: &'a [NamedSite]) -> Option<&'a str> {
    if call.mnemonic() != Mnemonic::Call {
        return None;
    }
    let is_this_call = |caller: usize| {
        let code = sites[caller].place.code.as_ref();
        code.is_some_and(|(file, address)| Rc::ptr_eq(file, &body.file) && *address == call.ip())
    };
    let called = sites
        .iter()
        .find(|site| site.caller.is_some_and(is_this_call))?;
    Some(&called.place.frames[0].name)
}

fn text_of(instruction: &Instruction, callee: Option<&str>) -> String {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_space_after_operand_separator(true);
    let mut text = String::new();
    formatter.format(instruction, &mut text);
    text.extend(callee.map(|name| format!(" <{name}>")));
    text
}
