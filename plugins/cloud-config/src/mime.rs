//! The MIME multipart message that cloud-init reads. The same parts always give the same text.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use flate2::Compression;
use flate2::write::GzEncoder;
use mortise_sdk::{Json, json};

use crate::kind::Kind;
use crate::part::Part;
use crate::yaml;

const BOUNDARY: &str = "mortise-user-data";
/// With no such header, a later cloud-config's `runcmd` would replace an earlier one's.
const MERGE: &str = "list(append)+dict(no_replace,recurse_list)+str()";
/// What fills the 76 characters that MIME allows a line.
const LINE_BYTES: usize = 57;

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    /// The host, which masks each line of a secret, then masks no line of a script.
    Base64,
    /// As Heat sends it: in base64 only if it is not ASCII, which cloud-init would garble.
    Readable,
}

/// Compressed only if it is near the limit, and may still be past it.
pub fn fitted(parts: &[Part], encoding: Encoding, limit: usize) -> String {
    let plain = multipart(parts.iter().map(|part| plain(part, encoding)));
    match plain.len() > limit - limit / 10 {
        true => std::cmp::min_by_key(plain, compressed(parts, encoding), String::len),
        false => plain,
    }
}

fn plain(part: &Part, encoding: Encoding) -> String {
    if part.kind == Kind::Message {
        return format!("{}\n", part.content);
    }
    let mut headers = format!(
        "Content-Type: {}; charset=\"utf-8\"\nContent-Disposition: attachment; filename=\"{}\"\n",
        part.kind.content_type(),
        part.name
    );
    if part.kind.is_merged() {
        headers += &format!("Merge-Type: {MERGE}\n");
    }
    match encoding == Encoding::Readable && part.content.is_ascii() {
        true => format!("{headers}\n{}\n", part.content),
        false => in_base64(&headers, part.content.as_bytes()),
    }
}

/// Neighbours share one gzip part, which holds them as a cloud-config archive. Were each compressed
/// by itself, cloud-init would drop its `Merge-Type` and garble what is not ASCII.
fn compressed(parts: &[Part], encoding: Encoding) -> String {
    let runs = parts.chunk_by(|a, b| a.kind.fits_an_archive() && b.kind.fits_an_archive());
    multipart(runs.map(|run| match run {
        [part] if !part.kind.fits_an_archive() => plain(part, encoding),
        _ => archive(run),
    }))
}

fn archive(parts: &[Part]) -> String {
    let entry = |part: &Part| {
        let content_type = part.kind.content_type();
        let mut entry =
            json!({ "type": content_type, "filename": part.name, "content": part.content });
        if part.kind.is_merged() {
            entry["Merge-Type"] = MERGE.into();
        }
        entry
    };
    let entries: Json = parts.iter().map(entry).collect();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
    let packed = write!(gzip, "#cloud-config-archive\n{}", yaml::write(&entries))
        .and_then(|()| gzip.finish())
        .expect("writing to memory cannot fail");
    in_base64("Content-Type: application/x-gzip\n", &packed)
}

fn multipart(sections: impl Iterator<Item = String>) -> String {
    let sections: Vec<_> = sections.collect();
    let mut boundary = BOUNDARY.to_owned();
    while sections.iter().any(|it| it.contains(&boundary)) {
        boundary.insert(0, '_');
    }
    let sections: String = sections.iter().flat_map(|it| ["--", &boundary, "\n", it]).collect();
    format!(
        "Content-Type: multipart/mixed; boundary=\"{boundary}\"\nMIME-Version: 1.0\n\n\
         {sections}--{boundary}--\n"
    )
}

fn in_base64(headers: &str, body: &[u8]) -> String {
    let lines: String =
        body.chunks(LINE_BYTES).map(|it| BASE64_STANDARD.encode(it) + "\n").collect();
    format!("{headers}Content-Transfer-Encoding: base64\n\n{lines}")
}
