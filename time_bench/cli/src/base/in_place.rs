//! Builds one bench target for `time_bench profile`.
//!
//! The sources are built where they are, so that a profile's paths lead to them. The outputs go
//! to our cache, since other settings would make the user's next `cargo bench` start afresh.

use time_bench::Error;
use time_bench::internal::Build;

use super::args::BaseArgs;
use super::built::Built;
use super::cache::Cache;
use super::cargo::Cargo;
use super::select;
use super::settings::Settings;
use super::side::{Project, Side};

/// Keep the cache for as long as the executable is needed.
pub fn build_with_debug_info(args: &BaseArgs, quiet: bool) -> Result<(Build, Cache), Error> {
    let cargo = Cargo::new(args, quiet)?;
    let workspace = cargo.locate(&["--workspace"])?;
    let cache = Cache::open(&workspace, quiet)?;
    let folder = cache.folder.join("profile");
    std::fs::create_dir_all(&folder)?;
    let mut side = Side::open(Project {
        cargo: &cargo,
        folder,
        manifest: cargo.locate(&[])?.join("Cargo.toml"),
        sources: workspace,
        store: cache.folder.clone(),
        settings: Settings::default(),
        complaint: "the bench target does not build".to_owned(),
    })?;
    side.check_packages()?;
    side.select(&select::packages(&side.metadata, args))?;
    side.check_selection()?;

    let [bench] = Vec::from_iter(&side.benches)[..] else {
        let packages = Vec::from_iter(side.benches.iter().map(|bench| bench.package.as_str()));
        return Err(Error::usage(format!(
            "several packages have such a bench target; choose one with -p: {}",
            packages.join(", ")
        )));
    };
    let build = side.build()?;
    build.check("the bench target does not build", "")?;
    Ok((
        Built::all(&side, &build, &cargo)?[bench].to_build(false),
        cache,
    ))
}
