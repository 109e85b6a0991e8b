//! From the registers at each instruction that a worker ran to the memory that it touched.

use std::collections::HashMap;

use iced_x86::{
    Decoder, DecoderOptions, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, Register,
    UsedMemory,
};
use time_bench::internal::WorkerTrace;

use super::lines::{LINE_BYTES, Touch};
use crate::symbols::NamedSite;

/// Of a longer copy or fill, only the last line is added. Neighbours can share only its ends.
const MAX_LINES: u64 = 64;

type Registers = [u64; 16];

/// An instruction, and the memory that it touches.
struct Decoded {
    instruction: Instruction,
    operands: Vec<UsedMemory>,
}

/// Each touch with the number of its cache line. `sites` are the trace's own, with names.
pub fn touches(trace: &WorkerTrace, sites: &[NamedSite]) -> Vec<(u64, Touch)> {
    let factory = &mut InstructionInfoFactory::new();
    let code = Vec::from_iter(sites.iter().map(|site| decode(site, factory)));
    let mut counts: HashMap<(usize, u64, u64, bool), u64> = HashMap::new();
    let (mut steps, mut registers) = (trace.steps.iter().copied(), Registers::default());
    while let Some(head) = steps.next() {
        for number in (0..registers.len()).filter(|number| head >> number & 1 == 1) {
            registers[number] = steps.next().unwrap_or_default();
        }
        let site = (head >> 16) as usize;
        let Some(Some(decoded)) = code.get(site) else {
            continue;
        };
        for operand in &decoded.operands {
            let value = |register, _, _| value_of(register, &registers);
            if let Some(address) = operand.virtual_address(0, value) {
                let bytes = length(&decoded.instruction, operand, &registers);
                *counts
                    .entry((site, address, bytes, writes(operand)))
                    .or_default() += 1;
            }
        }
    }

    let mut touches = Vec::new();
    for ((site, address, bytes, writes), count) in counts {
        for (line, bytes) in by_line(address, bytes) {
            let touch = Touch {
                worker: trace.worker,
                site,
                bytes,
                writes,
                count,
            };
            touches.push((line, touch));
        }
    }
    touches
}

/// `None` for code that is in no file, such as the kernel's clock or a JIT's.
fn decode(site: &NamedSite, factory: &mut InstructionInfoFactory) -> Option<Decoded> {
    let (file, address) = site.place.code.as_ref()?;
    let bytes = file.code_from(*address)?;
    // At the address that it ran at, which its operands may be relative to.
    let instruction = Decoder::with_ip(64, bytes, site.address, DecoderOptions::NONE).decode();
    let mut operands = factory.info(&instruction).used_memory().to_vec();
    operands.retain(|operand| operand.access() != OpAccess::NoMemAccess);
    Some(Decoded {
        instruction,
        operands,
    })
}

/// `None` for what was not kept: vector registers, and the base of a thread's own variables.
fn value_of(register: Register, registers: &Registers) -> Option<u64> {
    match register {
        Register::ES | Register::CS | Register::SS | Register::DS => Some(0),
        _ if register.is_gpr64() || register.is_gpr32() => Some(registers[register.number()]),
        _ => None,
    }
}

/// A compare-and-swap takes the line for itself even when it fails.
fn writes(operand: &UsedMemory) -> bool {
    !matches!(operand.access(), OpAccess::Read | OpAccess::CondRead)
}

fn length(instruction: &Instruction, operand: &UsedMemory, registers: &Registers) -> u64 {
    use Mnemonic::{Movsb, Movsd, Movsq, Movsw, Stosb, Stosd, Stosq, Stosw};
    if instruction.is_string_instruction() {
        let copies_or_fills = matches!(
            instruction.mnemonic(),
            Movsb | Movsw | Movsd | Movsq | Stosb | Stosw | Stosd | Stosq
        );
        let passes = match copies_or_fills && instruction.has_rep_prefix() {
            true => registers[Register::RCX.number()],
            false => 1,
        };
        return passes.saturating_mul(instruction.memory_size().size() as u64);
    }
    // The C library's short copies mask off the rest of a vector, which may be a neighbour's.
    match instruction.op_mask() {
        Register::None => operand.memory_size().size() as u64,
        _ => operand.memory_size().element_size() as u64,
    }
}

/// The number of each line that the bytes lie on, with a bit for each of them there.
fn by_line(address: u64, bytes: u64) -> Vec<(u64, u64)> {
    if bytes == 0 {
        return Vec::new();
    }
    let last_byte = address.saturating_add(bytes - 1);
    let (first, last) = (address / LINE_BYTES, last_byte / LINE_BYTES);
    let mut lines = Vec::new();
    for line in (first..last).take(MAX_LINES as usize).chain([last]) {
        let low = address.saturating_sub(line * LINE_BYTES);
        let high = (last_byte - line * LINE_BYTES).min(LINE_BYTES - 1);
        lines.push((line, (u64::MAX << low) & (u64::MAX >> (63 - high))));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The address, the length and whether it writes, for each operand.
    fn accesses(code: &[u8]) -> Vec<(u64, u64, bool)> {
        let registers: Registers = std::array::from_fn(|number| 0x100 * number as u64);
        let instruction = Decoder::with_ip(64, code, 0x5000, DecoderOptions::NONE).decode();
        let mut found = Vec::new();
        for operand in InstructionInfoFactory::new()
            .info(&instruction)
            .used_memory()
        {
            let address = operand.virtual_address(0, |name, _, _| value_of(name, &registers));
            let bytes = length(&instruction, operand, &registers);
            found.extend(address.map(|address| (address, bytes, writes(operand))));
        }
        found
    }

    #[test]
    fn each_kind_of_operand_has_its_bytes() {
        let lock_inc_rdi_rcx = [0xf0, 0x48, 0xff, 0x04, 0xcf];
        assert_eq!(accesses(&lock_inc_rdi_rcx), [(0xf00, 8, true)]);
        let cmpxchg_r12 = [0xf0, 0x41, 0x0f, 0xb1, 0x0c, 0x24];
        assert_eq!(accesses(&cmpxchg_r12), [(0xc00, 4, true)]);
        let load_static = [0x8a, 0x05, 0x10, 0, 0, 0];
        assert_eq!(accesses(&load_static), [(0x5016, 1, false)]);
        let rep_movsq = [0xf3, 0x48, 0xa5];
        assert_eq!(
            accesses(&rep_movsq),
            [(0x700, 0x800, true), (0x600, 0x800, false)]
        );
        let masked_store = [0x62, 0xe1, 0x7f, 0x29, 0x7f, 0x07];
        assert_eq!(accesses(&masked_store), [(0x700, 1, true)]);
        let load_thread_local = [0x64, 0x48, 0x8b, 0x04, 0x25, 0, 0, 0, 0];
        assert_eq!(accesses(&load_thread_local), []);
    }

    #[test]
    fn an_access_may_straddle_lines() {
        assert_eq!(by_line(72, 4), [(1, 0xf00)]);
        assert_eq!(by_line(63, 67), [(0, 1 << 63), (1, u64::MAX), (2, 0b11)]);
        assert_eq!(by_line(0, 1 << 30).len(), 65);
        assert_eq!(by_line(8, 0), []);
    }
}
