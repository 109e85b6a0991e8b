//! A sentence that sums something up.

pub(in crate::format) struct Finding {
    /// The name of the benchmark that it is about, beside whose chart the page puts it.
    #[cfg_attr(not(feature = "html"), expect(dead_code))]
    pub name: Option<String>,
    pub sentence: String,
}

impl Finding {
    pub(super) fn general(sentence: String) -> Self {
        Self {
            name: None,
            sentence,
        }
    }

    pub(super) fn about(name: &str, sentence: String) -> Self {
        let name = Some(name.to_owned());
        Self { name, sentence }
    }
}
