//! Builds the working tree and git revisions, ready to be compared.
//!
//! Each is copied into our cache and built there. So nothing of the user's is written to, and two
//! builds differ in nothing but their sources.

mod args;
mod bench_files;
mod borrow;
mod build;
mod builder;
mod built;
mod cache;
mod cargo;
mod checkout;
mod commits;
mod copy;
mod differences;
mod files;
mod git;
mod harness;
mod ignored;
mod in_place;
mod large_files;
mod layouts;
mod link_command;
mod lock_file;
mod manifests;
mod plan;
mod process;
mod relink;
mod relocate;
mod select;
mod settings;
mod side;
mod sources;
mod store;
mod targets;

pub use args::BaseArgs;
pub use cache::{Bound, mark_as_used, trim};
pub use cargo::Cargo;
pub use commits::{Commits, Fault, FaultKind};
pub use files::{AtPath, digest};
pub use git::Repository;
pub use in_place::build_with_debug_info;
pub use targets::targets;
