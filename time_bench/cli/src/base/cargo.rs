//! Cargo, set up alike for both sides.
//!
//! It always runs in the user's own folder and is pointed at a copy's manifest. So it reads the
//! user's configuration, and rustup picks the user's toolchain, for the base too.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_config2::{Config, de};
use time_bench::{Error, Report};

use super::args::BaseArgs;
use super::files::{AtPath, digest, write_if_different};
use super::process::{Stderr, run};

/// Starts every function on a 64-byte cache line.
pub const ALIGN_FLAG: &str = "-Cllvm-args=-align-all-functions=6";

const WRAPPER: &str = include_str!("rustc_wrapper.sh");

pub struct Cargo<'a> {
    pub args: &'a BaseArgs,
    pub config: Config,
    /// What becomes of cargo's progress.
    pub progress: Stderr,
}

impl<'a> Cargo<'a> {
    pub fn new(args: &'a BaseArgs, quiet: bool) -> Result<Self, Error> {
        let config = Config::load().map_err(unreadable_config)?;
        if config
            .build
            .target
            .as_ref()
            .is_some_and(|all| all.len() > 1)
        {
            return Err(Error::usage(
                "cargo's build.target names several platforms. Set CARGO_BUILD_TARGET to the one \
                 that runs here",
            ));
        }
        Ok(Self {
            args,
            config,
            progress: if quiet { Stderr::Keep } else { Stderr::Show },
        })
    }

    /// The folder of the manifest that cargo finds from here; `flags` may ask for the workspace's.
    pub fn locate(&self, flags: &[&str]) -> Result<PathBuf, Error> {
        let mut command = Command::new(self.config.cargo());
        command.args(["locate-project", "--message-format=plain"]);
        let found = run(command.args(flags), Stderr::Keep)?
            .or_refuse("this needs a cargo project. Run it where you would run `cargo bench`")?;
        let mut folder = found.path();
        folder.pop();
        Ok(folder)
    }

    /// Cargo does not know what the wrapper adds, so each choice needs a folder of its own.
    pub fn target_folder(&self, within: &Path) -> PathBuf {
        within.join(format!(
            "target-{}",
            digest((self.choice(), self.args.no_relink))
        ))
    }

    /// The same for what all sides share, which relinking does not touch.
    pub fn store_folder(&self, within: &Path) -> PathBuf {
        within.join(format!("dependencies-{}", self.choice()))
    }

    fn choice(&self) -> String {
        digest((WRAPPER, ALIGN_FLAG, self.args.no_align))
    }

    /// Stands for the toolchain, the settings and the flags.
    pub fn digest(&self) -> Result<String, Error> {
        let version = run(Command::from(self.config.rustc()).arg("-vV"), Stderr::Keep)?.text();
        let platform = self.config.host_triple().map_err(unreadable_config)?;
        let flags = self.config.rustflags(platform).map_err(unreadable_config)?;
        let mut profiles = Vec::from_iter(std::env::vars_os());
        profiles.retain(|(name, _)| name.as_encoded_bytes().starts_with(b"CARGO_PROFILE_"));
        profiles.sort();
        let Config { env, build, .. } = &self.config;
        let settings = format!("{flags:?} {env:?} {:?} {:?}", build.target, self.args);
        Ok(digest((version, settings, profiles, WRAPPER)))
    }

    /// Whether `[env]` has a table for this variable, and not just a value.
    pub fn has_table_for(&self, variable: &str) -> Result<bool, Error> {
        let written = de::Config::load().map_err(unreadable_config)?;
        Ok(matches!(
            written.env.get(variable),
            Some(de::EnvConfigValue::Table { .. })
        ))
    }

    /// Says how its builds are unlike those of `cargo bench`.
    pub fn describe(&self, report: &mut Report) -> Result<(), Error> {
        if !self.args.no_align {
            let flag = format!("{ALIGN_FLAG} on both sides; --no-align turns it off");
            report.set_context("added flag", flag);
        }
        if let Some(runner) = self.runner()? {
            let runner = runner.display();
            let note =
                format!("the benchmarks ran directly, and not through cargo's runner {runner}");
            report.warn(None, "build_note", note);
        }
        Ok(())
    }

    /// A command that writes nowhere but beside `manifest` and under `side_folder`.
    pub fn command(&self, subcommand: &str, manifest: &Path, side_folder: &Path) -> Command {
        let target = self.target_folder(side_folder);
        let mut command = Command::new(self.config.cargo());
        command.args([subcommand, "--manifest-path"]).arg(manifest);
        command.env("CARGO_TARGET_DIR", &target);
        command.env("CARGO_BUILD_BUILD_DIR", &target);
        // We show its errors ourselves, with control codes spelled out.
        command.env("CARGO_TERM_COLOR", "never");
        command
    }

    /// Makes a build add our flags, through a script that is kept in `side_folder`.
    pub fn add_our_flags(&self, build: &mut Command, side_folder: &Path) -> Result<(), Error> {
        let wrapper = side_folder.join("rustc-wrapper");
        write_if_different(&wrapper, WRAPPER.as_bytes())?;
        fs::set_permissions(&wrapper, Permissions::from_mode(0o755)).at(&wrapper)?;

        let user_wrapper = self.config.build.rustc_wrapper.clone();
        let align_flag = if self.args.no_align { "" } else { ALIGN_FLAG };
        let relinks = !self.args.no_relink && cfg!(target_os = "linux");
        let record_link = if relinks { "yes" } else { "" };
        build.env("RUSTC_WRAPPER", wrapper);
        build.env("TIME_BENCH_USER_WRAPPER", user_wrapper.unwrap_or_default());
        build.env("TIME_BENCH_ALIGN_FLAG", align_flag);
        build.env("TIME_BENCH_RECORD_LINK", record_link);
        build.env(
            "TIME_BENCH_DEBUG_INFO",
            if cfg!(target_os = "linux") { "yes" } else { "" },
        );
        build.env_remove("CARGO_TARGET_TMPDIR");
        Ok(())
    }

    /// Where the toolchain keeps the standard library, for programs that link it dynamically.
    pub fn standard_library_folder(&self) -> Result<PathBuf, Error> {
        let mut command = Command::from(self.config.rustc());
        command.arg("--print=target-libdir");
        for target in self.config.build.target.iter().flatten() {
            command.args(["--target", target.triple()]);
        }
        let found =
            run(&mut command, Stderr::Keep)?.or_refuse("rustc failed, for the reason above")?;
        Ok(found.path())
    }

    /// The program through which `cargo bench` would start a bench target.
    fn runner(&self) -> Result<Option<PathBuf>, Error> {
        let platforms = self.config.build_target_for_config(None::<&str>);
        for platform in platforms.map_err(unreadable_config)? {
            if let Some(runner) = self.config.runner(&platform).map_err(unreadable_config)? {
                return Ok(Some(runner.path));
            }
        }
        Ok(None)
    }
}

fn unreadable_config(error: cargo_config2::Error) -> Error {
    let cause = std::error::Error::source(&error).map(|cause| format!(": {cause}"));
    let cause = cause.unwrap_or_default();
    Error::usage(format!("cannot read cargo's configuration: {error}{cause}"))
}
