//! Writes a blueprint's files as a tar.gz.

use std::io;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use mortise_model::files::Files;
use mortise_model::{Failure, FailureKind, Limits};

use crate::tally::Tally;

/// `unpack` drops a folder that everything is in, so this one is there to be dropped.
const TOP: &str = "blueprint";

/// The same files give the same bytes: no time, owner or mode is kept.
pub fn pack(files: &dyn Files, limits: &Limits) -> Result<Bytes, Failure> {
    let failed = |error: io::Error| {
        Failure::new(FailureKind::Invalid, format!("cannot pack files: {error}"))
    };
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    let mut tally = Tally::new(limits);
    for path in files.walk("")? {
        let content = files.read(&path)?;
        tally.file(&path, content.len() as u64)?;
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, format!("{TOP}/{path}"), &content[..]).map_err(failed)?;
    }
    archive.into_inner().and_then(GzEncoder::finish).map(Bytes::from).map_err(failed)
}
