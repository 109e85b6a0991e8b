//! The flags that say what to build, and how.

#[derive(clap::Args, Debug, Default)]
#[command(next_help_heading = "Building")]
pub struct BaseArgs {
    /// Only this bench target; may be repeated
    #[arg(long, value_name = "NAME")]
    pub bench: Vec<String>,
    /// Only this package; may be repeated
    #[arg(short, long, value_name = "PACKAGE")]
    pub package: Vec<String>,
    /// Every package of the workspace
    #[arg(long, conflicts_with = "package")]
    pub workspace: bool,
    /// Features to turn on, separated by commas or spaces
    #[arg(short = 'F', long, value_name = "LIST")]
    pub features: Vec<String>,
    /// Turn on every feature
    #[arg(long)]
    pub all_features: bool,
    /// Leave the default features off
    #[arg(long)]
    pub no_default_features: bool,
    /// Take all bench targets from the working tree, and not just those that the base lacks
    #[arg(long)]
    pub same_benches: bool,
    /// Build with this cargo profile [default: bench]
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Do not align functions to 64 bytes: closer to what you ship, with wider intervals
    #[arg(long)]
    pub no_align: bool,
    /// Measure each side as cargo linked it, and not over shuffled layouts
    #[arg(long)]
    pub no_relink: bool,
}

impl BaseArgs {
    /// The feature flags, as cargo takes them.
    pub(super) fn feature_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        for list in &self.features {
            flags.push(format!("--features={list}"));
        }
        if self.all_features {
            flags.push("--all-features".to_owned());
        }
        if self.no_default_features {
            flags.push("--no-default-features".to_owned());
        }
        flags
    }
}
