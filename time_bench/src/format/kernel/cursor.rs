//! Matches text that a mailer or a terminal may have wrapped anywhere.

/// As many as `u64::MAX` has. The bound keeps a scan linear.
const MAX_DIGITS: usize = 20;

/// The text not yet matched. A match that fails leaves it as it was.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub &'a str);

impl Cursor<'_> {
    /// Matches `literal`, whatever white space either has.
    pub fn word(&mut self, literal: &str) -> Option<()> {
        let mut rest = self.0;
        for wanted in literal.chars().filter(|&c| c != ' ') {
            rest = rest.trim_start().strip_prefix(wanted)?;
        }
        self.0 = rest;
        Some(())
    }

    pub fn integer(&mut self) -> Option<u64> {
        self.attempt(|rest| {
            rest.0 = rest.0.trim_start();
            rest.digits()?.parse().ok()
        })
    }

    pub fn decimal(&mut self) -> Option<f64> {
        self.attempt(|rest| {
            let whole = rest.integer()?;
            let fraction = match rest.word(".") {
                Some(()) => rest.digits()?,
                None => String::new(),
            };
            format!("{whole}.{fraction}").parse().ok()
        })
    }

    /// An integer between two literals. The second shows that no digits were cut off.
    pub fn field(&mut self, before: &str, after: &str) -> Option<u64> {
        self.attempt(|rest| {
            rest.word(before)?;
            let value = rest.integer()?;
            rest.word(after).map(|()| value)
        })
    }

    /// Matches all of `parse`, or nothing.
    pub fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut rest = *self;
        let value = parse(&mut rest)?;
        *self = rest;
        Some(value)
    }

    /// No two numbers are neighbours in a result, so digits after a line break are the same number.
    fn digits(&mut self) -> Option<String> {
        let mut digits = String::new();
        while digits.len() <= MAX_DIGITS {
            let mut rest = self.0.strip_prefix('\n').unwrap_or(self.0).chars();
            match rest.next().filter(char::is_ascii_digit) {
                Some(digit) => digits.push(digit),
                None => return Some(digits).filter(|digits| !digits.is_empty()),
            }
            self.0 = rest.as_str();
        }
        None
    }
}
