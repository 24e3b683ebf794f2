//! Letters for the texts of prompts, which a recording has only as digests.

use paneward_engine::{Digest, Fact, Input, Key, Report};

use crate::recent::RecentMap;

/// Texts are lettered in the order in which the recording first has them, so every command calls them the same.
#[derive(Default)]
pub(crate) struct Labels {
    numbers: RecentMap<Digest, u64>,
    count: u64,
}

impl Labels {
    /// Call this for every input, in order.
    pub(crate) fn see(&mut self, input: &Input) {
        match input {
            Input::Host(event) => {
                if let Report::Key(Key::Submit(submit)) = &event.report {
                    self.add(submit.digest.as_ref());
                }
            }
            Input::Read(batch) => {
                for fact in &batch.facts {
                    if let Fact::Start(prompt)
                    | Fact::Unmarked(prompt)
                    | Fact::Joining(prompt)
                    | Fact::Tentative(prompt) = fact
                    {
                        self.add(prompt.digest.as_ref());
                    }
                }
            }
            _ => {}
        }
    }

    fn add(&mut self, digest: Option<&Digest>) {
        let Some(digest) = digest else { return };
        self.numbers.get_or_insert_with(digest, || {
            self.count += 1;
            self.count
        });
    }

    /// Such as "text A".
    pub(crate) fn name(&self, digest: Option<&Digest>) -> String {
        match digest.map(|digest| self.numbers.get(digest)) {
            Some(Some(number)) => format!("text {}", letters(*number)),
            Some(None) => "a text from before the recording".into(),
            None => "no text".into(),
        }
    }
}

/// Counts from 1 as a spreadsheet names its columns: A to Z, AA, AB.
fn letters(mut number: u64) -> String {
    let mut letters = String::new();
    while number > 0 {
        letters.insert(0, char::from(b'A' + ((number - 1) % 26) as u8));
        number = (number - 1) / 26;
    }
    letters
}
