//! Turns a document of the form `{…, "messages": […], …}` into JSON lines as it arrives.
//!
//! The members before the list make the first line, each message makes one, and the members after the list the last.
//! The first line and the last have a string as their `messages`, so that a reader can tell whether the list was whole.

const LIST_KEY: &[u8] = b"messages";

#[derive(Default)]
pub struct DocumentLines {
    /// How many containers are open.
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    is_in_list: bool,
    /// The start of the latest string.
    string: Vec<u8>,
}

impl DocumentLines {
    /// Takes the document's next bytes, cut anywhere, and appends them to `lines`.
    pub fn feed(&mut self, bytes: &[u8], lines: &mut Vec<u8>) {
        for &byte in bytes {
            if self.is_in_string {
                self.read_in_string(byte);
                lines.push(byte);
                continue;
            }
            let is_between_messages = self.is_in_list && self.depth == 2;
            match byte {
                b'[' if self.depth == 1 && self.string == LIST_KEY => {
                    self.is_in_list = true;
                    lines.extend(b"\"below\"}\n");
                }
                b']' if is_between_messages => {
                    self.is_in_list = false;
                    lines.extend(b"\n{\"messages\":\"above\"");
                }
                b'}' if self.depth == 1 => lines.extend(b"}\n"),
                b',' if is_between_messages => lines.push(b'\n'),
                b'\n' | b'\r' if self.depth > 0 => {}
                _ => lines.push(byte),
            }
            match byte {
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                b'"' => {
                    self.is_in_string = true;
                    self.string.clear();
                }
                _ => {}
            }
        }
    }

    fn read_in_string(&mut self, byte: u8) {
        self.is_in_string = byte != b'"' || self.is_escaped;
        self.is_escaped = byte == b'\\' && !self.is_escaped;
        if self.is_in_string && self.string.len() <= LIST_KEY.len() {
            self.string.push(byte);
        }
    }
}
