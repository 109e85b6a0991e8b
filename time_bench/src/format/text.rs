//! Users' text, made safe to print.

/// Users' text with its control codes spelled out, so that it cannot drive a terminal, break a
/// line, or reverse the figures beside it.
pub fn plain(text: &str) -> String {
    let mut spelled = String::with_capacity(text.len());
    for c in text.chars() {
        let steers = matches!(
            c,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
        );
        match c.is_control() || steers {
            true => spelled.extend(c.escape_default()),
            false => spelled.push(c),
        }
    }
    spelled
}
