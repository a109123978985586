//! Keeps a job's environment out of the files that it leaves, which lie beside the store.
//!
//! Any value may be a secret, and a script may print it. Once the job has ended, each is
//! overwritten with a stand-in of the same length. Whoever asks about the job again brings the
//! same environment, and so gets the output as it was written.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::memmem;
use mortise_model::Digest;
use mortise_model::machine::Exit;

use crate::protocol::JobKey;

/// The engine masks nothing shorter, and a shorter stand-in could turn up by chance.
const SHORTEST: usize = 4;
const WINDOW: u64 = 1 << 20;

/// Each value with its stand-in, longest first, since one value may hold another.
pub(crate) struct StandIns(Vec<(Vec<u8>, Vec<u8>)>);

impl StandIns {
    pub fn new(key: &JobKey, environment: &[(String, String)]) -> Self {
        let values = environment.iter().map(|(_, value)| value.trim());
        let values = values.filter(|value| value.len() >= SHORTEST);
        let mut pairs: Vec<(Vec<u8>, _)> =
            values.map(|value| (value.into(), stand_in(key, value))).collect();
        pairs.sort_by_key(|(value, _)| Reverse(value.len()));
        Self(pairs)
    }

    /// `folder` is the resource's.
    pub fn conceal(&self, folder: &str, key: &JobKey) -> io::Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let jobs = format!("{folder}.jobs");
        let claim = fs::read_to_string(Path::new(&jobs).join(key.as_str()))?;
        let files = Path::new(&jobs).join(claim.split(' ').next().unwrap_or_default());
        for name in ["out", "outputs"] {
            match File::options().read(true).write(true).open(files.join(name)) {
                Ok(file) => self.0.iter().try_for_each(|(old, new)| overwrite(&file, old, new))?,
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub fn restore(&self, exit: &mut Exit) {
        for bytes in [&mut exit.stdout, &mut exit.outputs] {
            for (value, stand_in) in &self.0 {
                for at in memmem::find_iter(bytes, stand_in).collect::<Vec<_>>() {
                    bytes[at..at + value.len()].copy_from_slice(value);
                }
            }
        }
    }
}

/// UTF-8 continuation bytes, which no text has four of in a row.
fn stand_in(key: &JobKey, value: &str) -> Vec<u8> {
    let digest = Digest::of(format!("{}{value}", key.as_str()).as_bytes());
    digest.hex().bytes().map(|digit| 0x80 | (digit & 0x3f)).cycle().take(value.len()).collect()
}

/// In place, since a daemon may still be appending to the file.
fn overwrite(mut file: &File, old: &[u8], new: &[u8]) -> io::Result<()> {
    for start in (0..file.metadata()?.len()).step_by(WINDOW as usize) {
        let mut window = Vec::new();
        file.seek(SeekFrom::Start(start))?;
        file.take(WINDOW + old.len() as u64).read_to_end(&mut window)?;
        for at in memmem::find_iter(&window, old) {
            file.write_all_at(new, start + at as u64)?;
        }
    }
    Ok(())
}
