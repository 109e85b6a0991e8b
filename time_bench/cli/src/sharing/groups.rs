//! Puts lines that the same code writes together, such as a queue's slots, and ranks them.

use std::collections::BTreeMap;

use super::lines::{DECIDING_PART, Kind, Line};
use super::origin::Origin;

/// Entering and leaving its loop, a worker may touch a line this often.
const TOUCHES_AT_THE_ENDS: u64 = 4;
/// A line that changes hands once in more operations than this costs them under a cycle each.
const RAREST: u64 = 500;

/// Lines that are alike.
pub struct Group {
    /// The most contested first.
    pub lines: Vec<Line>,
    writers: Writers,
}

/// What writes to a line.
pub struct Writers {
    /// How often each line of code does.
    pub origins: BTreeMap<Origin, u64>,
    /// The statics that they write.
    pub variables: Vec<String>,
}

impl Writers {
    fn chief(&self) -> Option<&Origin> {
        let most = self.origins.iter().max_by_key(|(_, count)| **count);
        most.map(|(origin, _)| origin)
    }

    /// A slow path that wrote only to one of two lines does not set them apart.
    fn are_like(&self, other: &Self) -> bool {
        let has_chief_of =
            |a: &Self, b: &Self| b.chief().is_some_and(|c| a.origins.contains_key(c));
        self.variables == other.variables && has_chief_of(self, other) && has_chief_of(other, self)
    }
}

/// The groups that matter, worst first. `lines` has the most contested first, and `ops` is of all
/// `workers` together.
pub fn ranked(lines: Vec<(Line, Writers)>, workers: usize, ops: Option<u64>) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for (line, writers) in lines {
        match groups.iter_mut().find(|g| g.writers.are_like(&writers)) {
            Some(group) => group.lines.push(line),
            None => groups.push(Group {
                lines: vec![line],
                writers,
            }),
        }
    }
    let least = match ops {
        Some(ops) => (TOUCHES_AT_THE_ENDS * workers as u64)
            .clamp(1, ops.max(1))
            .max(ops / RAREST),
        None => 1,
    };
    groups.retain(|group| contested(&group.lines) >= least);
    groups.sort_by(|a, b| b.harm().total_cmp(&a.harm()));
    groups
}

fn contested<'a>(lines: impl IntoIterator<Item = &'a Line>) -> u64 {
    lines.into_iter().map(|line| line.contested).sum()
}

impl Group {
    /// The line to show. Among slots that any worker may take, some go to different ones by chance.
    pub fn worst(&self) -> &Line {
        let needed = contested(self.lines.iter().filter(|line| line.kind == Kind::True));
        let kind = match DECIDING_PART * needed >= contested(&self.lines) {
            true => Kind::True,
            false => Kind::False,
        };
        let mut of_that_kind = self.lines.iter().filter(|line| line.kind == kind);
        of_that_kind.next().unwrap_or(&self.lines[0])
    }

    /// Workers meet less often on writes that are spread over many lines. So this lies between the
    /// writes to the worst line and those to all.
    fn harm(&self) -> f64 {
        (self.lines[0].contested as f64 * contested(&self.lines) as f64).sqrt()
    }
}
