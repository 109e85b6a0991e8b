//! Files that would grow past `ulimit -f`.

mod common;

use common::{EXE, Folder, Ran, awkward, saved_run};

/// Runs a line of the shell, in which no file may pass one block.
fn limited(folder: &Folder, line: &str) -> Ran {
    let mut shell = folder.command("sh", "-c");
    shell.arg(format!("ulimit -f 1; exec {line}"));
    Ran::of(shell.env("TOOL", EXE).env("BENCH", awkward()))
}

fn assert_names_the_limit(ran: &Ran) {
    assert_eq!(ran.code, 2, "{}", ran.stderr);
    assert!(ran.stderr.contains("ulimit -f"), "{}", ran.stderr);
}

#[test]
fn a_save_fails_and_leaves_the_folder_as_it_was() {
    let folder = Folder::new();
    folder.write("run.json", "earlier");
    let flags = "--bench --exact kind/plain --samples 20 --loops 1 --processes 1 --save run.json";
    assert_names_the_limit(&limited(&folder, &format!(r#""$BENCH" {flags}"#)));
    assert_eq!(std::fs::read(folder.path("run.json")).unwrap(), b"earlier");
    assert_eq!(folder.path("").read_dir().unwrap().count(), 1);
}

#[test]
fn results_that_the_shell_sends_to_a_file_fail_likewise() {
    let folder = Folder::new();
    folder.write("run.json", saved_run(&[("work", 1.0)], 50));
    let line = r#""$TOOL" show run.json --output json > shown.json"#;
    assert_names_the_limit(&limited(&folder, line));
}
