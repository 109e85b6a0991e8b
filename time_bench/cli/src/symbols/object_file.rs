//! One executable or shared library: its symbols, debug information and code.

use std::ops::Range;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use object::{Architecture, Object, ObjectSegment, ObjectSymbol, SymbolKind};

use super::frame::{Frame, Source};

pub struct ObjectFile {
    /// What stands for code that has no symbol, such as `[libc.so.6]`.
    placeholder: String,
    bytes: Vec<u8>,
    segments: Vec<Segment>,
    /// Both by address.
    functions: Vec<Symbol>,
    variables: Vec<Symbol>,
    debug_info: Option<Loader>,
    /// Whether only the symbols that it exports are left.
    pub is_stripped: bool,
    pub is_x86_64: bool,
}

struct Segment {
    in_file: Range<u64>,
    address: u64,
}

struct Symbol {
    addresses: Range<u64>,
    name: String,
}

impl ObjectFile {
    /// Debug information takes far longer to read than symbols do.
    pub fn open(path: &Path) -> Result<Self, Box<dyn std::error::Error>> {
        let bytes = std::fs::read(path)?;
        let file = object::File::parse(&*bytes)?;
        let debug_path = separate_debug_file(&file).unwrap_or_else(|| path.to_owned());
        let debug_bytes = (debug_path != path).then(|| std::fs::read(&debug_path));
        let debug_bytes = debug_bytes.transpose()?;
        let debug_file = object::File::parse(debug_bytes.as_deref().unwrap_or(&bytes))?;

        let has_debug_info = debug_file.has_debug_symbols();
        let debug_info = has_debug_info.then(|| Loader::new(&debug_path).ok());
        let symbols = || debug_file.symbols().chain(file.dynamic_symbols());
        let segments = file.segments().map(|segment| {
            let (start, length) = segment.file_range();
            Segment {
                in_file: start..start.saturating_add(length),
                address: segment.address(),
            }
        });
        Ok(Self {
            placeholder: placeholder(path),
            segments: segments.collect(),
            functions: of_kind(symbols(), SymbolKind::Text),
            variables: of_kind(symbols(), SymbolKind::Data),
            debug_info: debug_info.flatten(),
            is_stripped: debug_file.symbol_table().is_none(),
            is_x86_64: file.architecture() == Architecture::X86_64,
            bytes,
        })
    }

    /// The address, as the symbols count, of the byte at this offset in the file.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let segment = (self.segments.iter()).find(|segment| segment.in_file.contains(&offset))?;
        Some(segment.address + (offset - segment.in_file.start))
    }

    pub fn has_debug_info(&self) -> bool {
        self.debug_info.is_some()
    }

    pub fn code(&self, addresses: &Range<u64>) -> Option<&[u8]> {
        let length = addresses.end - addresses.start;
        self.code_from(addresses.start)?.get(..length as usize)
    }

    /// The bytes from `address` to the end of its segment.
    pub fn code_from(&self, address: u64) -> Option<&[u8]> {
        self.segments.iter().find_map(|segment| {
            let start = segment.in_file.start + address.checked_sub(segment.address)?;
            let bytes = (self.bytes).get(start as usize..segment.in_file.end as usize);
            bytes.filter(|bytes| !bytes.is_empty())
        })
    }

    /// The addresses of the function that holds `address`.
    pub fn function_at(&self, address: u64) -> Option<Range<u64>> {
        Some(symbol_at(&self.functions, address)?.addresses.clone())
    }

    /// The name of the static that holds `address`.
    pub fn variable_at(&self, address: u64) -> Option<String> {
        let name = symbol_at(&self.variables, address)?.demangled();
        // The compiler may split a static into `NAME.0`, `NAME.1` and so on.
        Some(name.split('.').next()?.to_owned()).filter(|name| !name.is_empty())
    }

    /// The function that holds `address`, and then each that is inlined there, outermost first.
    pub fn frames_at(&self, address: u64) -> Vec<Frame> {
        let mut frames = self.debug_frames_at(address).unwrap_or_default();
        frames.reverse();
        if frames.is_empty() {
            frames.push(Frame::named(self.placeholder.clone()));
        }
        // Line tables alone give a name without its path.
        if let Some(function) = symbol_at(&self.functions, address) {
            frames[0].name = Frame::named(function.demangled()).name;
        }
        frames
    }

    fn debug_frames_at(&self, address: u64) -> Option<Vec<Frame>> {
        let mut found = self.debug_info.as_ref()?.find_frames(address).ok()?;
        let mut frames = Vec::new();
        while let Some(frame) = found.next().ok()? {
            let name = frame.function.as_ref().and_then(|f| f.demangle().ok());
            let source = frame.location.and_then(|location| {
                Some(Source {
                    file: location.file?.to_owned(),
                    line: location.line,
                })
            });
            frames.push(Frame {
                source,
                ..Frame::named(name.as_deref().unwrap_or(&self.placeholder))
            });
        }
        Some(frames)
    }
}

impl Symbol {
    fn demangled(&self) -> String {
        addr2line::demangle_auto(self.name.as_str().into(), None).into_owned()
    }
}

fn symbol_at(symbols: &[Symbol], address: u64) -> Option<&Symbol> {
    let after = symbols.partition_point(|symbol| symbol.addresses.start <= address);
    let symbol = &symbols[after.checked_sub(1)?];
    symbol.addresses.contains(&address).then_some(symbol)
}

/// What stands for unnamed code in the file at `path`.
pub fn placeholder(path: &Path) -> String {
    let name = path.file_name().unwrap_or("unknown".as_ref());
    format!("[{}]", name.to_string_lossy().trim_matches(['[', ']']))
}

fn rank(symbol: &Symbol) -> (u64, usize, &str) {
    (symbol.addresses.start, symbol.name.len(), &symbol.name)
}

fn of_kind<'a>(all: impl Iterator<Item = impl ObjectSymbol<'a>>, kind: SymbolKind) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    for symbol in all.filter(|symbol| symbol.kind() == kind && symbol.size() > 0) {
        if let Ok(name) = symbol.name() {
            symbols.push(Symbol {
                addresses: symbol.address()..symbol.address().saturating_add(symbol.size()),
                name: name.to_owned(),
            });
        }
    }
    // Of a function's aliases the shortest is the familiar one: `malloc`, not `__libc_malloc`.
    symbols.sort_by(|a, b| rank(a).cmp(&rank(b)));
    symbols.dedup_by_key(|symbol| symbol.addresses.start);
    symbols
}

/// Where distributions install the symbols of their libraries, as with Debian's `libc6-dbg`.
fn separate_debug_file(file: &object::File) -> Option<PathBuf> {
    let (first, rest) = file.build_id().ok()??.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    let path = PathBuf::from(format!("/usr/lib/debug/.build-id/{first:02x}/{rest}.debug"));
    path.exists().then_some(path)
}
