//! Sources, gold files, and what is refused.

use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use super::*;

#[test]
fn the_source_counts_as_the_file_does() {
    let chai = "4 4 1\n0 2\n2 1\n3 0\n3 1\n1 5\n2 20\n2 6\n0 1\n";
    let folder = Folder::with(&[("dimacs", SMALL), ("chai", chai)]);
    let from_second = "4\n0 2147483647\n1 0\n2 6\n3 2147483647\n";
    for (words, gold) in [
        ("dimacs", SMALL_GOLD),
        ("dimacs --source 2", from_second),
        ("dimacs --source 4", "4\n0 1\n1 6\n2 12\n3 0\n"),
        ("chai", from_second),
        ("chai --source 0", SMALL_GOLD),
    ] {
        report(folder.cpu(&format!("{words} --write-gold out")));
        assert_eq!(folder.read("out"), gold, "{words}");
    }
    run(&mut folder.cpu("dimacs --source 0")).failed(2, "count from 1 to 4");
    run(&mut folder.cpu("chai --source 4")).failed(2, "count from 0 to 3");
}

#[test]
fn a_mismatch_names_the_first_nodes_and_yields_no_figures() {
    let folder = Folder::with(&[
        ("g", SMALL),
        ("wrong", "4\n0 0\n1 5\n2 20\n3 9\n"),
        ("right", SMALL_GOLD),
    ]);
    run(&mut folder.cpu("g --gold wrong --save saved")).failed(
        1,
        "round 1, at 2 of 4 nodes:\n  node 3 (gold index 2): expected 20, found 11\n  node 4 (gold index 3): expected 9, found unreachable",
    );
    assert!(!folder.0.path().join("saved").exists());
    run(&mut folder.cpu("g --gold right --source 2")).failed(1, "another --source");
}

#[test]
fn a_distance_equal_to_the_unreachable_mark_is_never_taken_for_it() {
    let folder = Folder::with(&[
        ("g", "p sp 2 1\na 1 2 2147483647\n"),
        ("gold", "2\n0 0\n1 2147483647\n"),
    ]);
    let found = report(folder.gpu("g --gpu-only"));
    assert!(
        found["context"]["graph"]
            .as_str()
            .unwrap()
            .ends_with("reachable: 2")
    );
    run(&mut folder.cpu("g --gold gold")).failed(1, "expected unreachable, found 2147483647");
    run(&mut folder.cpu("g --write-gold out")).failed(2, "exactly 2147483647");
}

#[test]
fn a_grid_is_the_same_in_every_release_and_as_a_file() {
    let folder = Folder::with(&[]);
    report(folder.cpu("grid:3x2 --seed 7 --write-gold gold"));
    assert_eq!(
        folder.read("gold"),
        "6\n0 0\n1 97\n2 430\n3 243\n4 631\n5 994\n"
    );
    report(folder.cpu("grid:40x30 --write-gold gold --write-graph g"));
    report(folder.cpu("g --gold gold"));
    run(&mut folder.cpu("grid:40x30 --seed 1 --gold gold")).failed(1, "wrong distances");
}

#[test]
fn a_graph_may_come_through_a_pipe() {
    let folder = Folder::with(&[("gold", SMALL_GOLD)]);
    let mut command = folder.cpu("/dev/stdin --gold gold --baseline --output json");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(SMALL.as_bytes())
        .unwrap();
    row(
        &Ran::from(child.wait_with_output().unwrap()).json(),
        "sssp/cpu/stdin",
        "kernel",
    );
}

#[test]
fn no_output_lands_on_an_input_or_another_output() {
    let folder = Folder::with(&[("g", SMALL), ("gold", SMALL_GOLD)]);
    let path = |name| folder.0.path().join(name);
    symlink("g", path("soft")).unwrap();
    fs::hard_link(path("gold"), path("hard")).unwrap();
    for flag in ["--write-gold", "--write-graph", "--save", "--soak 0s --log"] {
        for input in ["./g", "gold", "soft", "hard"] {
            let words = format!("g --gold gold {flag} {input}");
            run(&mut folder.cpu(&words)).failed(2, &format!("{input} is an input"));
        }
    }
    for flag in ["--write-graph", "--save", "--soak 0s --log"] {
        let words = format!("g --write-gold new {flag} ./new");
        run(&mut folder.cpu(&words)).failed(2, "./new is the file of --write-gold");
    }
    assert_eq!([folder.read("g"), folder.read("gold")], [SMALL, SMALL_GOLD]);
    assert!(!path("new").exists());
    report(folder.cpu("g --write-gold /dev/null --write-graph /dev/null"));
}

#[test]
fn bad_input_and_usage_exit_2_and_lose_nothing() {
    let folder = Folder::with(&[
        ("g", SMALL),
        ("gold", SMALL_GOLD),
        ("bad", "p sp 2 1\n\na 1 2 -1\n"),
    ]);
    for (words, message) in [
        (
            "bad --write-gold gold",
            "bad: line 3: the arc's cost is negative",
        ),
        ("g --gold bad", "bad: line 1: expected the node count"),
        ("missing", "cannot read missing"),
        (".", "Is a directory"),
        ("/dev/zero", "not plain text"),
        ("grid:10", "WIDTHxHEIGHT"),
        ("grid:100000x100000", "at most"),
        ("g --write-gold /dev/full", "cannot write /dev/full"),
        ("/dev/null --soak 1s --log log", "regular file"),
        ("g --threads 0", "--threads"),
        ("g --gpu-only", "--gpu-only needs a GPU"),
        ("g --device cuda:0", "cannot use cuda:0"),
        ("g --swap --store pinned", "needs a GPU"),
        ("g --plant skip", "--swap"),
    ] {
        run(&mut folder.cpu(words)).failed(2, message);
    }
    assert_eq!([folder.read("g"), folder.read("gold")], [SMALL, SMALL_GOLD]);
}

#[test]
fn a_file_in_another_format_is_told_the_formats_that_we_read() {
    for text in [
        "0 1\n1 2\n",
        "1 2 7\n2 3 9\n",
        "5 1 2\n5 2 1\n",
        "# FromNodeId\tToNodeId\n0\t1\n",
        "source,target\n1,2\n",
        "%%MatrixMarket matrix coordinate integer general\n3 3 1\n1 2 5\n",
    ] {
        run(&mut Folder::with(&[("g", text)]).cpu("g")).failed(2, "sssp reads DIMACS (");
    }
    let bad_dimacs = run(&mut Folder::with(&[("g", "p sp 2 1\na 1 3 1\n")]).cpu("g"));
    assert!(bad_dimacs.code == Some(2) && !bad_dimacs.stderr.contains("sssp reads"));
}

#[test]
fn writing_keeps_links_permissions_and_what_stdout_has_had() {
    let folder = Folder::with(&[("g", SMALL), ("private", "old"), ("log", "earlier\n")]);
    let path = |name| folder.0.path().join(name);
    fs::set_permissions(path("private"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("private", path("link")).unwrap();
    symlink("new", path("dangling")).unwrap();
    report(folder.cpu("g --write-gold link --write-graph dangling"));
    assert_eq!(folder.read("private"), SMALL_GOLD);
    assert_eq!(
        path("private").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert!(folder.read("new").starts_with("p sp 4 4\n"));
    assert!(path("link").is_symlink() && path("dangling").is_symlink());

    for name in ["/dev/stdout", "log"] {
        let before = folder.read("log");
        let log = fs::File::options().append(true).open(path("log")).unwrap();
        let mut command = folder.cpu(&format!("g --write-gold {name}"));
        assert_eq!(run(command.stdout(log)).code, Some(0));
        assert!(folder.read("log").starts_with(&(before + SMALL_GOLD)));
    }
}
