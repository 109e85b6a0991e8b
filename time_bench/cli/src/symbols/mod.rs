//! From the addresses of a process that has ended to functions and source lines.

pub mod frame;
pub mod object_file;
mod package;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use time_bench::internal::Site;

use frame::Frame;
use object_file::{ObjectFile, placeholder};

/// The files read so far.
#[derive(Default)]
pub struct Symbols {
    files: HashMap<PathBuf, Option<Rc<ObjectFile>>>,
}

/// What is known of one address.
pub struct Place {
    /// The function that holds it, and then each that is inlined there. Never empty.
    pub frames: Vec<Frame>,
    /// The file, and the address as its symbols count.
    pub code: Option<(Rc<ObjectFile>, u64)>,
}

/// A [`Site`] with names.
pub struct NamedSite {
    pub caller: Option<usize>,
    /// As the process saw it.
    pub address: u64,
    pub place: Rc<Place>,
    pub weight: f64,
}

/// The static variables of one process.
pub struct Statics {
    /// Each with the address that it begins at, in ascending order.
    files: Vec<(u64, Rc<ObjectFile>)>,
}

impl Statics {
    /// A static that starts as zeroes is in no mapping of its file, so this goes by the distance
    /// from the file's beginning.
    pub fn name_at(&self, address: u64) -> Option<String> {
        let (start, file) = self.files.iter().rfind(|(start, _)| *start <= address)?;
        file.variable_at(file.address_of(0)? + (address - start))
    }
}

impl NamedSite {
    /// Outermost first, with the inlined functions. `sites` holds its callers.
    pub fn stack<'a>(&'a self, sites: &'a [Self]) -> Vec<&'a Frame> {
        let calls = std::iter::successors(Some(self), |site| Some(&sites[site.caller?]));
        let mut frames = Vec::from_iter(calls.flat_map(|call| call.place.frames.iter().rev()));
        frames.reverse();
        frames
    }
}

/// One line of `/proc/self/maps`.
#[derive(Debug, PartialEq)]
struct Mapping<'a> {
    addresses: Range<u64>,
    offset: u64,
    path: &'a Path,
}

impl Symbols {
    /// Says whether the program at `path` has source lines. Fails if it has not even names.
    pub fn check(&mut self, path: &Path) -> Result<bool, String> {
        match self.file(&path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
            Some(file) if file.is_stripped => Err(format!(
                "{} is stripped, so its functions have no names; build it with `strip = false` \
                 and `debug = 1` under [profile.bench] in Cargo.toml",
                path.display()
            )),
            Some(file) => Ok(file.has_debug_info()),
            // Perhaps a script that starts the real program.
            None => Ok(true),
        }
    }

    /// Names the sites of a process whose memory was laid out as `maps` says.
    pub fn name(&mut self, maps: &str, sites: &[Site]) -> Vec<NamedSite> {
        let mappings: Vec<_> = maps.lines().filter_map(Mapping::parse).collect();
        let mut places: HashMap<u64, Rc<Place>> = HashMap::new();
        let mut named = Vec::new();
        for (index, site) in sites.iter().enumerate() {
            let place = (places.entry(site.address))
                .or_insert_with(|| Rc::new(self.place(&mappings, site.address)));
            named.push(NamedSite {
                caller: site.caller.filter(|&caller| caller < index),
                address: site.address,
                place: Rc::clone(place),
                weight: site.weight,
            });
        }
        named
    }

    /// Those of the files whose code has been named, in a process laid out as `maps` says.
    pub fn statics(&self, maps: &str) -> Statics {
        let mut files = Vec::new();
        for first in maps.lines().filter_map(Mapping::parse) {
            if let (0, Some(Some(file))) = (first.offset, self.files.get(first.path)) {
                files.push((first.addresses.start, Rc::clone(file)));
            }
        }
        Statics { files }
    }

    fn place(&mut self, mappings: &[Mapping], address: u64) -> Place {
        let mapping = mappings.iter().find(|m| m.addresses.contains(&address));
        let code = mapping.and_then(|mapping| {
            let file = self.file(mapping.path)?;
            let address = file.address_of(address - mapping.addresses.start + mapping.offset)?;
            Some((file, address))
        });
        let path = mapping.map_or(Path::new(""), |mapping| mapping.path);
        let frames = match &code {
            Some((file, address)) => file.frames_at(*address),
            None => vec![Frame::named(placeholder(path))],
        };
        Place { frames, code }
    }

    fn file(&mut self, path: &Path) -> Option<Rc<ObjectFile>> {
        // Names such as `[vdso]` are not paths.
        let path = path.is_absolute().then_some(path)?;
        let open = || ObjectFile::open(path).ok().map(Rc::new);
        (self.files.entry(path.to_owned()).or_insert_with(open)).clone()
    }
}

/// The program's own file, which the kernel maps below its libraries.
pub fn executable_in(maps: &str) -> Option<&Path> {
    let mut paths = maps.lines().filter_map(Mapping::parse).map(|m| m.path);
    paths.find(|path| path.is_absolute())
}

impl<'a> Mapping<'a> {
    /// proc_pid_maps(5): addresses, permissions, offset, device, inode and path.
    fn parse(line: &'a str) -> Option<Self> {
        let fields: Vec<&str> = line.splitn(6, ' ').collect();
        let hex = |text| u64::from_str_radix(text, 16).ok();
        let (start, end) = fields[0].split_once('-')?;
        Some(Self {
            addresses: hex(start)?..hex(end)?,
            offset: hex(fields.get(2)?)?,
            path: Path::new(fields.get(5).unwrap_or(&"").trim_start()),
        })
    }
}

#[cfg(test)]
impl NamedSite {
    pub fn made_up(caller: Option<usize>, names: &[&str], weight: f64) -> Self {
        let frames = names.iter().copied().map(Frame::named).collect();
        Self {
            caller,
            address: 0,
            place: Rc::new(Place { frames, code: None }),
            weight,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_may_hold_spaces() {
        let mapping = Mapping::parse("7f00-7f80 r-xp 00026000 fe:00 1234      /my build/a b");
        let expected = Mapping {
            addresses: 0x7f00..0x7f80,
            offset: 0x26000,
            path: Path::new("/my build/a b"),
        };
        assert_eq!(mapping, Some(expected));
    }

    #[inline(never)]
    fn landmark() -> u32 {
        line!()
    }

    #[test]
    fn an_address_of_this_process_gets_its_name() {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let site = |address| Site {
            caller: None,
            address,
            weight: 1.0,
        };
        let sites = [site(landmark as fn() -> u32 as usize as u64), site(8)];
        let named = Symbols::default().name(&maps, &sites);
        let frame = &named[0].place.frames[0];
        assert!(
            frame.name.ends_with("symbols::tests::landmark"),
            "{frame:?}"
        );
        if let Some(source) = &frame.source {
            assert!(source.file.ends_with("symbols/mod.rs"));
            assert!(source.line.unwrap().abs_diff(landmark()) <= 1);
        }
        assert_eq!(named[1].place.frames, [Frame::named("[unknown]")]);
    }
}
