//! The command with which rustc linked a bench target, as `--print link-args` recorded it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::Chars;

use time_bench::Error;

use super::files::{children, remove};

/// The rustc wrapper puts the record beside the executable, with this extension.
const RECORD: &str = "link";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LinkCommand {
    env: Vec<(String, String)>,
    program: String,
    /// Without `-o` and its file.
    args: Vec<String>,
}

impl LinkCommand {
    pub fn of(executable: &Path) -> Option<Self> {
        Self::parse(&fs::read_to_string(executable.with_extension(RECORD)).ok()?)
    }

    /// The record reads `NAME="value" "program" "argument" …`, with Rust's escapes. rustc does not
    /// promise that form, which is one reason why a relinked program is tried before it is used.
    fn parse(record: &str) -> Option<Self> {
        let mut env = Vec::new();
        let mut words = Vec::new();
        let mut rest = record;
        while let Some((before, quoted)) = rest.split_once('"') {
            let mut chars = quoted.chars();
            let word = unquote(&mut chars)?;
            match before.rsplit(' ').next()?.strip_suffix('=') {
                Some(name) => env.push((name.to_owned(), word)),
                None => words.push(word),
            }
            rest = chars.as_str();
        }
        let output = words.iter().position(|word| word == "-o")?;
        let (program, before_output) = words[..output].split_first()?;
        Some(Self {
            env,
            program: program.clone(),
            args: [before_output, words.get(output + 2..)?].concat(),
        })
    }

    /// Adds the recorded variables and arguments to what `set_up` does.
    pub fn command(&self, set_up: impl FnOnce(&mut Command), output: &Path) -> Command {
        let mut command = Command::new(&self.program);
        set_up(&mut command);
        command.envs(self.env.iter().cloned());
        command.args(&self.args).arg("-o").arg(output);
        command
    }
}

/// Reads up to and including the closing quote.
fn unquote(chars: &mut Chars) -> Option<String> {
    let mut bytes = Vec::new();
    loop {
        let plain = match chars.next()? {
            '"' => return String::from_utf8(bytes).ok(),
            '\\' => match chars.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'x' => {
                    let digits: String = chars.take(2).collect();
                    bytes.push(u8::from_str_radix(&digits, 16).ok()?);
                    continue;
                }
                'u' => {
                    let digits: String = chars.skip(1).take_while(|&c| c != '}').collect();
                    char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
                }
                escaped => escaped,
            },
            plain => plain,
        };
        bytes.extend(plain.encode_utf8(&mut [0; 4]).as_bytes());
    }
}

/// Removes what `-C save-temps` has left in `folder` and no recorded command needs: bitcode, and
/// the temporary files of earlier builds. They would pile up with every edit.
pub fn remove_unused_temporaries(folder: &Path) -> Result<(), Error> {
    let present = children(folder)?;
    let mut needed = HashSet::<PathBuf>::new();
    for record in present.iter().filter(|path| has_extension(path, RECORD)) {
        for argument in LinkCommand::of(record).unwrap_or_default().args {
            // A path may follow a flag, as in `-Wl,--version-script=/some/file`.
            let path = Path::new(&argument[argument.find('/').unwrap_or(0)..]);
            needed.extend(path.ancestors().map(Path::to_owned));
        }
    }
    for path in present {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_rustc_folder = name.starts_with("rustc") || name.starts_with("rmeta");
        let is_temporary = (is_rustc_folder && path.is_dir())
            || has_extension(&path, "bc")
            || name.ends_with(".rcgu.o");
        if is_temporary && !needed.contains(&path) {
            remove(&path)?;
        }
    }
    Ok(())
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_words_come_back_as_they_were() {
        let awkward = [
            "a b",
            "it's \"so\"",
            "back\\slash\t\n",
            "é\u{301}\u{7f}",
            "x=",
            "",
        ];
        let mut linked = Command::new("my cc");
        linked
            .env_remove("SDKROOT")
            .env("PATH", "/a \"b\":/é\u{301}");
        linked.args(awkward).args(["-o", "speed", "-pie"]);

        let parsed = LinkCommand::parse(&format!("{linked:?}\n")).unwrap();
        assert_eq!(parsed.program, "my cc");
        assert_eq!(parsed.args, [&awkward[..], &["-pie"]].concat());
        assert_eq!(parsed.env, [("PATH".into(), "/a \"b\":/é\u{301}".into())]);
    }

    #[test]
    fn another_form_is_not_guessed_at() {
        for record in ["", "cc a.o -o speed", r#""cc" "a.o""#, r#""cc" "-o" "spe"#] {
            assert_eq!(LinkCommand::parse(record), None, "{record}");
        }
    }

    #[test]
    fn only_unused_temporaries_are_removed() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        let kept = [
            "now.rcgu.o",
            "rustcNow/symbols.o",
            "libdep.rlib",
            "rustc_tool-1",
        ];
        let removed = ["then.rcgu.o", "rustcThen/symbols.o", "now.rcgu.bc"];
        for name in kept.iter().chain(&removed) {
            fs::create_dir_all(path(name).parent().unwrap()).unwrap();
            fs::write(path(name), "").unwrap();
        }
        let mut linked = Command::new("cc");
        linked
            .args([path(kept[0]), path(kept[1])])
            .args(["-o", "speed"]);
        fs::write(path("speed.link"), format!("{linked:?}")).unwrap();

        remove_unused_temporaries(folder.path()).unwrap();
        assert_eq!(kept.map(|name| path(name).exists()), [true; 4]);
        assert_eq!(removed.map(|name| path(name).exists()), [false; 3]);
    }
}
