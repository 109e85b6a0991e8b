//! The line of the user's that an instruction ran for.

use std::time::SystemTime;

use crate::symbols::NamedSite;
use crate::symbols::frame::{Frame, owner};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    /// The innermost function that the user can edit, or else the best that is known.
    pub own: Frame,
    /// Where that leads: into a dependency, or else to a function of the standard library.
    pub inside: Option<Frame>,
}

fn is_users(frame: &&Frame) -> bool {
    !frame.is_plumbing() && !frame.is_in_dependency()
}

/// The first line of the user's that a worker ran.
pub fn operation_in(sites: &[NamedSite]) -> Option<Frame> {
    let mut frames = sites.iter().flat_map(|site| &site.place.frames);
    frames.find(|f| is_users(f) && f.has_line()).cloned()
}

impl Origin {
    /// `operation` stands in where our own loop drops a result, with no code of the user's around it.
    pub fn of(sites: &[NamedSite], site: &NamedSite, operation: Option<&Frame>) -> Self {
        let mut stack = site.stack(sites);
        if !stack.iter().any(is_users) && stack[0].is_ours() {
            stack.splice(..0, operation);
        }
        // The compiler gives no line to code that it has merged from several.
        let with_line = stack.iter().rposition(|f| is_users(f) && f.has_line());
        let Some(own) = with_line.or_else(|| stack.iter().rposition(is_users)) else {
            return Self {
                own: site.place.frames[owner(&site.place.frames)].clone(),
                inside: None,
            };
        };
        let called = &stack[own + 1..];
        let inside = match called.iter().rfind(|frame| !frame.is_plumbing()) {
            Some(&dependency) => Some(dependency.clone()),
            None => called
                .iter()
                .find(|f| !f.is_ours())
                .map(|f| Frame::named(&*f.name)),
        };
        Self {
            own: stack[own].clone(),
            inside,
        }
    }

    /// The text of the user's line. `None` if its file has changed since the program was `built`.
    pub fn code(&self, built: SystemTime) -> Option<String> {
        let source = self.own.source.as_ref()?;
        if std::fs::metadata(&source.file).ok()?.modified().ok()? > built {
            return None;
        }
        let text = std::fs::read_to_string(&source.file).ok()?;
        let line = text.lines().nth((source.line? as usize).checked_sub(1)?)?;
        Some(line.trim().to_owned())
    }
}
