//! The cache lines that workers share, found without a PMU.
//!
//! The library steps all workers through one call, and keeps their registers. Here those become
//! accesses to memory, lines that several workers touch, and the code that is to blame.

mod change;
mod decode;
mod drawing;
mod finding;
mod groups;
mod lines;
mod origin;
mod saved;
mod tables;
mod team;

pub use change::became_shared;
pub use drawing::html;
pub use finding::Sharing;
pub use saved::print_with_lines;
pub use tables::text;
pub use team::in_rows;
