//! A function at one point in its source.

use std::fmt;

use serde::Serialize;

use super::package::short_path;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Frame {
    pub name: String,
    pub source: Option<Source>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Source {
    pub file: String,
    pub line: Option<u32>,
}

/// Stands for the library's functions that hold a benchmark's loop. A closure is usually inlined
/// into one of them, and its name would say nothing.
pub const BENCHMARK_LOOP: &str = "[benchmark loop]";

impl Frame {
    pub fn named(name: impl Into<String>) -> Self {
        let name = name.into();
        let holds_loop =
            is_ours(&name) && (name.contains("::iter") || name.contains("Suite::bench"));
        Self {
            name: if holds_loop {
                BENCHMARK_LOOP.into()
            } else {
                name
            },
            source: None,
        }
    }

    /// Whether it belongs to the standard library, the C library or the recorder, none of which
    /// a user can edit.
    pub fn is_plumbing(&self) -> bool {
        const FOLDERS: [&str; 5] = [
            "/rustc/",
            "/rust/deps/",
            "/rustlib/src/rust/library/",
            "time_bench/src/",
            "time_bench/criterion/src/",
        ];
        const CRATES: [&str; 4] = ["core::", "alloc::", "std::", "__rust"];
        let path = self.name.trim_start_matches('<');
        if self.is_ours() {
            return true;
        }
        // The file says more: a trait of the user's may be implemented for a type of `core`.
        match &self.source {
            Some(Source { file, .. }) => {
                !file.ends_with(".rs") || FOLDERS.iter().any(|folder| file.contains(folder))
            }
            None => CRATES.iter().any(|name| path.starts_with(name)),
        }
    }

    /// Whether it is time_bench's.
    pub fn is_ours(&self) -> bool {
        self.name == BENCHMARK_LOOP || is_ours(self.name.trim_start_matches('<'))
    }

    /// Whether its source is where cargo keeps other people's crates.
    pub fn is_in_dependency(&self) -> bool {
        const FOLDERS: [&str; 3] = ["/registry/src/", "/git/checkouts/", "/vendor/"];
        let source = self.source.as_ref();
        source.is_some_and(|source| FOLDERS.iter().any(|folder| source.file.contains(folder)))
    }

    pub fn has_line(&self) -> bool {
        (self.source.as_ref()).is_some_and(|source| source.line.is_some())
    }
}

fn is_ours(path: &str) -> bool {
    path.starts_with("time_bench::") || path.starts_with("time_bench_criterion::")
}

/// Of the functions at one address, outermost first, the index of the one that its cost goes to:
/// the innermost that a user can edit, or else the one that the rest are inlined into.
pub fn owner(frames: &[Frame]) -> usize {
    (frames.iter().rposition(|frame| !frame.is_plumbing())).unwrap_or(0)
}

/// The crate, the file's path inside it, and the line.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&short_path(&self.file))?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(name: &str, file: &str) -> Frame {
        Frame {
            name: name.into(),
            source: Some(Source {
                file: file.into(),
                line: Some(7),
            }),
        }
    }

    #[test]
    fn inlined_library_code_is_charged_to_its_caller() {
        let next = frame("next", "/rustc/abc/library/core/src/slice/iter.rs");
        let [parse, token] = ["parse", "token"].map(|name| frame(name, "/me/uri/src/lib.rs"));
        assert_eq!(owner(&[parse, token.clone(), next.clone()]), 1);
        assert_eq!(owner(&[Frame::named("core::slice::sort"), next]), 0);
        assert_eq!(token.source.unwrap().to_string(), "uri/src/lib.rs:7");
    }
}
