//! Turns a job's output into lines, in bounded memory.

use super::JobKey;

/// A longer line is passed on in pieces. They depend only on the output, not on how it arrives,
/// so a later `skip` counts the same lines.
const LINE_BYTES: usize = 64 << 10;

pub(crate) struct Lines<'a> {
    emit: &'a (dyn Fn(&str) + Send + Sync),
    skip: usize,
    end_mark: String,
    line: Vec<u8>,
    ended: bool,
    offset: u64,
}

impl<'a> Lines<'a> {
    pub fn new(key: &JobKey, skip: usize, emit: &'a (dyn Fn(&str) + Send + Sync)) -> Self {
        Self { emit, skip, end_mark: key.end_mark(), line: Vec::new(), ended: false, offset: 0 }
    }

    /// How many bytes of the output have been seen.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.offset += bytes.len() as u64;
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if self.ended {
                return;
            }
            let text = piece.strip_suffix(b"\n");
            self.line.extend_from_slice(text.unwrap_or(piece));
            while self.line.len() > LINE_BYTES + self.end_mark.len() {
                self.pass_on(LINE_BYTES);
            }
            if text.is_none() {
                continue;
            }
            if self.line.ends_with(self.end_mark.as_bytes()) {
                self.line.truncate(self.line.len() - self.end_mark.len());
                self.finish();
            } else {
                self.pass_on(self.line.len());
            }
        }
    }

    /// Passes on a last line that has no newline.
    pub fn finish(&mut self) {
        if !self.line.is_empty() {
            self.pass_on(self.line.len());
        }
        self.ended = true;
    }

    fn pass_on(&mut self, length: usize) {
        match self.skip.checked_sub(1) {
            Some(skip) => self.skip = skip,
            None => {
                (self.emit)(String::from_utf8_lossy(&self.line[..length]).trim_end_matches('\r'));
            }
        }
        self.line.drain(..length);
    }
}
