//! `versus --base`, on small repositories whose bench targets have made-up costs.

mod action;
mod cache;
mod cargo;
mod cargo_bench;
mod folders;
mod git;
mod layouts;
mod prebuilt;
mod project;
mod targets;
