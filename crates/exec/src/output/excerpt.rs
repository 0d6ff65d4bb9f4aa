//! The head and tail of a text of any length.

/// More than the longest note from [`gap_note`].
const NOTE_ROOM: usize = 64;

pub fn gap_note(bytes: usize) -> String {
    format!("\n[... {bytes} bytes left out ...]\n")
}

pub struct Excerpt {
    head: String,
    tail: Tail,
    len: usize,
}

impl Excerpt {
    pub fn new(cap: usize) -> Self {
        Self { head: String::new(), tail: Tail::new(cap), len: 0 }
    }

    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.tail.cap))
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_cut(&self) -> bool {
        self.len > self.tail.cap
    }

    pub fn push(&mut self, text: &str) {
        if self.head.len() == self.len {
            self.head.push_str(&text[..text.floor_char_boundary(self.tail.cap - self.len)]);
        }
        self.tail.push(text);
        self.len += text.len();
    }

    /// Counts bytes that were never read. A whole tail must follow them.
    pub fn skip(&mut self, bytes: usize) {
        self.len += bytes;
    }

    /// At most `room` bytes, which is no more than the cap.
    pub fn render(&self, room: usize) -> String {
        if self.head.len() == self.len && self.len <= room {
            return self.head.clone();
        }
        let half = room.saturating_sub(NOTE_ROOM) / 2;
        let head = &self.head[..self.head.floor_char_boundary(half)];
        let tail = self.tail.last(half.min(self.len - head.len()));
        [head, &gap_note(self.len - head.len() - tail.len()), tail].concat()
    }
}

pub struct Tail {
    text: String,
    cap: usize,
}

impl Tail {
    pub fn new(cap: usize) -> Self {
        Self { text: String::new(), cap }
    }

    pub fn push(&mut self, text: &str) {
        if text.len() >= self.cap {
            self.text.clear();
        } else if self.text.len() > 2 * self.cap {
            self.text.drain(..self.text.len() - self.last(self.cap).len());
        }
        self.text.push_str(last(text, self.cap));
    }

    pub fn last(&self, bytes: usize) -> &str {
        last(&self.text, bytes)
    }
}

fn last(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}
