//! Telling the files of builds apart.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;

pub(super) fn digest(path: &Path) -> std::io::Result<String> {
    let mut hasher = DefaultHasher::new();
    hasher.write(&std::fs::read(path)?);
    Ok(format!("{:016x}", hasher.finish()))
}

/// Whether the code of two programs lies at other addresses. An edit to a constant moves nothing,
/// and changes a few bytes. Any shift changes every call across it.
pub(super) fn has_moved_code(old: &Path, new: &Path) -> bool {
    const FEW_BYTES: usize = 64;
    let [old, new] = [old, new].map(|path| std::fs::read(path).unwrap_or_default());
    let [old, new] = [&old, &new].map(|file| code_in_elf(file).unwrap_or(file));
    old.len() != new.len() || old.iter().zip(new).filter(|(a, b)| a != b).count() > FEW_BYTES
}

/// The first executable segment of a 64-bit, little-endian ELF file; see elf(5).
fn code_in_elf(file: &[u8]) -> Option<&[u8]> {
    let word = |at: usize| {
        Some(usize::from_le_bytes(
            file.get(at..)?.get(..8)?.try_into().ok()?,
        ))
    };
    let headers = word(32).filter(|_| file.starts_with(b"\x7fELF"))?;
    let mut places = (0..word(56)? & 0xffff).map(|number| headers.saturating_add(56 * number));
    // The type PT_LOAD, and then the flags with PF_X.
    let header =
        places.find(|&at| word(at).is_some_and(|both| both & 0x1_ffff_ffff == 0x1_0000_0001))?;
    file.get(word(header + 8)?..)?.get(..word(header + 32)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn only_a_shift_of_the_code_counts_as_a_move() {
        let (original, copy) = (
            std::env::current_exe().unwrap(),
            tempfile::NamedTempFile::new().unwrap(),
        );
        let mut bytes = std::fs::read(&original).unwrap();
        let code = code_in_elf(&bytes).unwrap().as_ptr_range();
        let middle = (code.start.addr() + code.end.addr()) / 2 - bytes.as_ptr().addr();
        bytes[middle] ^= 1;
        bytes.extend([7; 1000]);
        std::fs::write(&copy, &bytes).unwrap();
        assert!(!has_moved_code(&original, copy.path()));
        bytes[middle..middle + 4096].rotate_right(16);
        std::fs::write(&copy, &bytes).unwrap();
        assert!(has_moved_code(&original, copy.path()));
    }
}
