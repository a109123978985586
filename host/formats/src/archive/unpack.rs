//! Reads an upload, which its first bytes show to be a tar.gz, a tar, a zip or a single file.

use std::cell::Cell;
use std::io::{self, Cursor, Read};

use bytes::Bytes;
use flate2::bufread::GzDecoder;
use mortise_model::files::{Bundle, join};
use mortise_model::{Failure, FailureKind, Limits};
use tar::EntryType;
use zip::ZipArchive;

use super::contents::{Contents, damaged, refuse};
use crate::entry::ENTRY_NAMES;
use crate::limit_help;
use crate::tally::too_much;

const TAR_BLOCK: u64 = 512;
/// Room in a tar for what stands between two files: headers, a long name and padding.
const TAR_OVERHEAD: u64 = 256 * 1024;
const NOT_A_FILE: &str = "is a device, a pipe or something else that is not a regular file";

/// Links become copies. A folder that everything is in is dropped.
pub fn unpack(file_name: &str, content: Bytes, limits: &Limits) -> Result<Bundle, Failure> {
    let mut contents = Contents::new(limits);
    match &content[..] {
        [0x1F, 0x8B, ..] => gzip(&content, &mut contents)?,
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => zip(&content, limits, &mut contents)?,
        start if is_tar(start) => tar(start, &mut contents)?,
        [0xFD, b'7', b'z', b'X', b'Z', ..] => return Err(other_kind("xz")),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => return Err(other_kind("bzip2")),
        [0x28, 0xB5, 0x2F, 0xFD, ..] => return Err(other_kind("zstd")),
        [b'7', b'z', 0xBC, 0xAF, ..] => return Err(other_kind("7z")),
        _ => return single(file_name, content, limits),
    }
    contents.finish()
}

fn other_kind(kind: &str) -> Failure {
    Failure::new(FailureKind::Invalid, format!("the upload is {kind}, which Mortise does not read"))
        .hint("send a tar.gz, a tar, a zip or the blueprint's file alone")
}

fn single(file_name: &str, content: Bytes, limits: &Limits) -> Result<Bundle, Failure> {
    let name = join("", file_name.rsplit(['/', '\\']).next().unwrap_or_default())?;
    let name = if name.is_empty() { ENTRY_NAMES[0] } else { &name };
    if content.len() as u64 > limits.file_bytes {
        let message = format!("`{name}` is larger than {} bytes", limits.file_bytes);
        let hint = limit_help("split it up", "file_bytes");
        return Err(Failure::new(FailureKind::Invalid, message).hint(hint));
    }
    Ok(Bundle::from_iter([(name, content)]))
}

/// An empty tar is all zeros, and any other starts with a header that has a mark.
fn is_tar(content: &[u8]) -> bool {
    content.get(..TAR_BLOCK as usize).is_some_and(|header| {
        (header[257..].starts_with(b"ustar") && header.contains(&0))
            || header.iter().all(|&byte| byte == 0)
    })
}

fn gzip(content: &[u8], contents: &mut Contents) -> Result<(), Failure> {
    let mut stream = GzDecoder::new(content);
    let mut header = Vec::new();
    stream.by_ref().take(TAR_BLOCK).read_to_end(&mut header).map_err(damaged)?;
    if !is_tar(&header) {
        return Err(other_kind("gzip with no tar inside"));
    }
    tar(header.chain(&mut stream), contents)?;
    // Reaching the end is what checks the checksum.
    match io::copy(&mut stream.take(16 * TAR_OVERHEAD), &mut io::sink()).map_err(damaged)? {
        padding if padding < 16 * TAR_OVERHEAD => Ok(()),
        _ => Err(damaged("it goes on and on after its last file")),
    }
}

/// Gives only as many bytes as have been allowed, so that no header can expand without bound.
struct Metered<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("its headers are too large"))?);
        Ok(count)
    }
}

fn tar(stream: impl Read, contents: &mut Contents) -> Result<(), Failure> {
    let allowance = Cell::new(TAR_OVERHEAD);
    let mut archive = tar::Archive::new(Metered { inner: stream, allowance: &allowance });
    for entry in archive.entries().map_err(damaged)? {
        let entry = entry.map_err(damaged)?;
        let name = text(&entry.path_bytes())?;
        let (kind, size) = (entry.header().entry_type(), entry.size());
        allowance.set(allowance.get() + 8 * TAR_BLOCK);
        match kind {
            EntryType::Regular | EntryType::Continuous if !name.ends_with('/') => {
                allowance.set(allowance.get().saturating_add(size));
                contents.file(&name, size, entry)?;
            }
            EntryType::Directory | EntryType::Regular => contents.folder(&name)?,
            EntryType::Symlink | EntryType::Link => {
                let target = text(&entry.link_name_bytes().unwrap_or_default())?;
                contents.link(&name, &target, kind == EntryType::Symlink)?;
            }
            // `git archive` writes one, with the commit's hash.
            EntryType::XGlobalHeader => contents.folder("")?,
            _ => return Err(refuse(&name, NOT_A_FILE).hint("leave it out")),
        }
    }
    Ok(())
}

fn text(name: &[u8]) -> Result<String, Failure> {
    String::from_utf8(name.to_vec()).map_err(|_| {
        refuse(&String::from_utf8_lossy(name), "has a name that is not UTF-8").hint("rename it")
    })
}

fn zip(content: &[u8], limits: &Limits, contents: &mut Contents) -> Result<(), Failure> {
    const KIND: u32 = 0o170_000;
    const ORDINARY_KINDS: [u32; 4] = [0, 0o040_000, 0o100_000, 0o120_000];
    let mut archive = ZipArchive::new(Cursor::new(content)).map_err(damaged)?;
    if archive.has_duplicate_names() {
        return Err(Failure::new(FailureKind::Invalid, "the archive has the same entry twice")
            .hint("make it again, and do not add to an old one"));
    }
    if archive.decompressed_size().is_some_and(|size| size > limits.bundle_bytes.into()) {
        return Err(too_much(&format!("{} bytes", limits.bundle_bytes), "bundle_bytes"));
    }
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|error| {
            damaged(error).hint("make it again with no password and the default compression")
        })?;
        // PowerShell writes Windows paths.
        let name = entry.name().map_err(damaged)?.replace('\\', "/");
        if !ORDINARY_KINDS.contains(&(entry.unix_mode().unwrap_or(0) & KIND)) {
            return Err(refuse(&name, NOT_A_FILE).hint("leave it out"));
        } else if name.ends_with('/') {
            contents.folder(&name)?;
        } else if entry.is_symlink() {
            let target = io::read_to_string(entry.take(8 * TAR_BLOCK)).map_err(damaged)?;
            contents.link(&name, &target, true)?;
        } else {
            contents.file(&name, entry.size(), entry)?;
        }
    }
    Ok(())
}
