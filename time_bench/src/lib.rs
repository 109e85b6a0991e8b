//! Cycles per operation, on one CPU or on all of them at once.
