//! The work that every harness is given: jobs from time_bench's corpus of ordinary code.

#[path = "../../../benches/corpus/jobs.rs"]
mod jobs;
#[path = "../../../benches/corpus/learned.rs"]
mod learned;
#[path = "../../../benches/corpus/long_run.rs"]
mod long_run;
pub mod skew;

pub use jobs::Job;

/// A branchy job, one whose cost differs from process to process, and one on text.
pub const JOBS: [&str; 3] = ["sort", "hash_map", "parse"];
/// At 120%, these cost about a fifth more, and only in a long run.
pub const LONG_RUN_JOBS: [&str; 4] = [
    "long_run.flush",
    "long_run.rehash",
    "long_run.limiter",
    "long_run.checkpoint",
];
/// These branch on one repeated input. Each has a twin `fresh.NAME`, whose inputs are new.
pub const LEARNED_JOBS: [&str; 4] = [
    "learned.filter",
    "learned.parse",
    "learned.set",
    "learned.escape",
];
/// The file name of a program that is to time [`skew::operation`] on two threads.
pub const SKEW: &str = "skew";

/// The job called `name`, doing `percent` of its usual work.
pub fn job(name: &str, percent: usize) -> Job {
    // The name is also a file's, so it has a dot where the corpus has a slash.
    let is_it = |own: &str| own.trim_start_matches("compute/").replace('/', ".") == name;
    let mut all = jobs::ALL.iter().chain(&long_run::ALL).chain(&learned::ALL);
    let found = all.find(|(own, _)| is_it(own));
    found.expect("the corpus has every job").1(percent)
}

/// What this program is to time, and in how many percent. It goes by a file name such as
/// `sort@102`, so that two copies stand for two builds and the harness keeps its command line.
pub fn task() -> Option<(String, usize)> {
    let program = std::env::current_exe().ok()?;
    let (name, percent) = program.file_name()?.to_str()?.split_once('@')?;
    Some((name.to_owned(), percent.parse().ok()?))
}

/// The job that [`task`] names.
pub fn current_job() -> Job {
    let (name, percent) = task().expect("`peers` runs this under the name of its task");
    job(&name, percent)
}

pub fn is_for_skew() -> bool {
    std::env::current_exe().is_ok_and(|program| program.ends_with(SKEW))
}

/// Adds as many bytes of code as `PEERS_PADDING` says when the program is built. They never run,
/// but like any edit they move the code that is linked after them.
#[macro_export]
macro_rules! pad {
    () => {
        $crate::pad!(match option_env!("PEERS_PADDING") {
            Some(bytes) => bytes,
            None => "0",
        })
    };
    ($bytes:expr) => {{
        const BYTES: usize = match usize::from_str_radix($bytes, 10) {
            Ok(bytes) => bytes,
            Err(_) => panic!("the padding is not a number"),
        };
        #[allow(unsafe_code)]
        fn never_called() {
            // SAFETY: it is never called.
            unsafe { std::arch::asm!(".skip {bytes}", bytes = const BYTES) }
        }
        std::hint::black_box(never_called as fn());
    }};
}
