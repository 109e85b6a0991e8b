//! `versus --base`, on small repositories whose bench targets have made-up costs.

mod action;
mod borrowed;
mod cache;
mod cargo;
mod cargo_bench;
mod folders;
mod git;
mod history;
mod layouts;
mod own_files;
mod prebuilt;
mod project;
mod targets;
