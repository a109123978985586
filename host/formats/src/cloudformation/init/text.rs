//! What an instance's user data and metadata say to the tools, as far as it is written out.

use crate::cloudformation::declarations::Declaration;
use crate::document::Node;

const READERS: [&str; 2] = ["cfn-init", "cfn-get-metadata"];
const SIGNAL: &str = "cfn-signal";

pub(super) struct GuestText<'a> {
    user_data: Vec<&'a str>,
    words: Vec<&'a str>,
}

impl<'a> GuestText<'a> {
    pub fn of(instance: &Declaration<'a>) -> Self {
        let [user_data, metadata] =
            [instance.property("UserData"), instance.fields.get("Metadata")]
                .map(|node| node.map(texts).unwrap_or_default());
        let is_gap = |it: char| !it.is_ascii_alphanumeric() && !"_-".contains(it);
        let words = user_data.iter().chain(&metadata).flat_map(|text| text.split(is_gap));
        Self { words: words.filter(|word| !word.is_empty()).collect(), user_data }
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.words.contains(&word)
    }

    /// Each word that may name a resource to read. To `cfn-signal`, `-r` is a reason.
    pub fn resources(&self) -> impl Iterator<Item = &'a str> {
        let mut is_reading = false;
        self.words.windows(2).filter_map(move |pair| {
            is_reading = READERS.contains(&pair[0]) || is_reading && pair[0] != SIGNAL;
            (is_reading && ["-r", "--resource"].contains(&pair[0])).then_some(pair[1])
        })
    }

    /// Other user data may be for an agent that, unlike cloud-init, takes no multipart message.
    pub fn is_a_script_with_tools(&self) -> bool {
        self.starts_with(&["#!"]) && READERS.iter().chain(&[SIGNAL]).any(|it| self.has_word(it))
    }

    pub fn is_for_windows(&self) -> bool {
        self.starts_with(&["<script>", "<powershell>"])
    }

    fn starts_with(&self, marks: &[&str]) -> bool {
        let first = self.user_data.iter().map(|text| text.trim_start()).find(|it| !it.is_empty());
        first.is_some_and(|text| marks.iter().any(|mark| text.starts_with(mark)))
    }
}

fn texts(node: &Node) -> Vec<&str> {
    let values = node.entries().into_iter().flatten().map(|entry| &entry.value);
    let inner = node.items().into_iter().flatten().chain(values).flat_map(texts);
    node.scalar().map(|it| &*it.text).into_iter().chain(inner).collect()
}
