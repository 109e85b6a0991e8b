//! Chooses the packages and bench targets that `cargo bench` would run, and that we can measure.

use std::collections::BTreeSet;

use cargo_metadata::{Metadata, Package, Target};
use time_bench::Error;
use toml::Value;

use super::args::BaseArgs;
use super::files::{read_toml, tables};

/// Features that are on, each as a package's name and the feature's.
pub type Features = BTreeSet<(String, String)>;

/// A bench target, by its package's name and its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BenchId {
    pub package: String,
    pub name: String,
}

/// Why a bench target is not measured.
#[derive(Debug, PartialEq)]
pub enum Obstacle {
    NotAskedFor,
    Libtest,
    MissingFeatures(Vec<String>),
    NoTimeBench,
}

impl Obstacle {
    pub fn explain(&self, bench: &BenchId) -> String {
        let BenchId { package, name } = bench;
        let reason = match self {
            Self::NotAskedFor => format!("runs only with --bench {name}"),
            Self::Libtest => {
                "uses libtest's harness: give it `harness = false` and time_bench::main".to_owned()
            }
            Self::MissingFeatures(features) => format!("needs --features {}", features.join(",")),
            Self::NoTimeBench => format!(
                "is passed over, as its package does not depend on time_bench; --bench {name} \
                 measures it anyway"
            ),
        };
        format!("the bench target {name} of {package} {reason}")
    }
}

/// The names of the packages that the flags choose. Those that are not there are left out.
pub fn packages(metadata: &Metadata, args: &BaseArgs) -> BTreeSet<String> {
    let mut chosen = if args.workspace || !args.package.is_empty() {
        metadata.workspace_packages()
    } else {
        metadata.workspace_default_packages()
    };
    chosen.retain(|package| args.package.is_empty() || args.package.contains(&package.name));
    chosen
        .iter()
        .map(|package| package.name.to_string())
        .collect()
}

/// Reads the output of `cargo tree --prefix=none --format='{f} {p}'`.
pub fn parse_features(tree: &str) -> Features {
    let mut features = Features::new();
    for line in tree.lines() {
        let mut words = line.split(' ');
        if let (Some(list), Some(package)) = (words.next(), words.next()) {
            for feature in list.split_terminator(',') {
                features.insert((package.to_owned(), feature.to_owned()));
            }
        }
    }
    features
}

/// What keeps a bench target from being measured, as far as its manifest tells.
pub fn obstacle(
    package: &Package,
    target: &Target,
    features: &Features,
    args: &BaseArgs,
) -> Result<Option<Obstacle>, Error> {
    // `cargo metadata` gives neither `harness` nor `bench`. Both are true by default.
    let manifest = read_toml(package.manifest_path.as_std_path())?;
    let name = Value::from(target.name.as_str());
    let declared = tables(&manifest, "bench").find(|bench| bench.get("name") == Some(&name));
    let is_on = |key| declared.and_then(|bench| bench.get(key)) != Some(&Value::Boolean(false));

    let is_asked_for = if args.bench.is_empty() {
        is_on("bench")
    } else {
        args.bench.contains(&target.name)
    };
    let mut missing = target.required_features.clone();
    missing.retain(|required| !features.contains(&owner_and_feature(package, required)));
    Ok(if !is_asked_for {
        Some(Obstacle::NotAskedFor)
    } else if is_on("harness") {
        Some(Obstacle::Libtest)
    } else if !missing.is_empty() {
        Some(Obstacle::MissingFeatures(missing))
    } else {
        None
    })
}

/// A required feature is the package's own, or a dependency's, as in `serde/derive`.
fn owner_and_feature(package: &Package, required: &str) -> (String, String) {
    let Some((alias, feature)) = required.split_once('/') else {
        return (package.name.to_string(), required.to_owned());
    };
    let mut dependencies = package.dependencies.iter();
    let renamed = dependencies.find(|dependency| dependency.rename.as_deref() == Some(alias));
    let owner = renamed.map_or(alias, |dependency| &dependency.name);
    (owner.to_owned(), feature.to_owned())
}

/// A target goes by its own name, unless another package has one of that name too.
pub fn unique_name(bench: &BenchId, all: &BTreeSet<BenchId>) -> String {
    if all
        .iter()
        .any(|other| other != bench && other.name == bench.name)
    {
        format!("{}/{}", bench.package, bench.name)
    } else {
        bench.name.clone()
    }
}
