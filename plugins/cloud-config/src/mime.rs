//! The MIME multipart message that cloud-init reads. The same parts always give the same text.
//!
//! Every body is in base64. cloud-init garbles any other that is not ASCII, no body can then hold
//! the boundary, and the host, which masks each line of a secret, masks no line of a script.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use flate2::Compression;
use flate2::write::GzEncoder;
use mortise_sdk::{Json, json};

use crate::part::{Kind, Part};
use crate::yaml;

const BOUNDARY: &str = "mortise-user-data";
/// With no such header, a later cloud-config's `runcmd` would replace an earlier one's.
const MERGE: &str = "list(append)+dict(no_replace,recurse_list)+str()";
/// What fills the 76 characters that MIME allows a line.
const LINE_BYTES: usize = 57;

pub fn plain(parts: &[Part]) -> String {
    multipart(parts.iter().map(|part| {
        let mut headers = format!(
            "Content-Type: {}; charset=\"utf-8\"\nContent-Disposition: attachment; filename=\"{}\"\n",
            part.kind.content_type(),
            part.name
        );
        if part.kind != Kind::Script {
            headers += &format!("Merge-Type: {MERGE}\n");
        }
        section(&headers, part.content.as_bytes())
    }))
}

/// One gzip part, which holds the others as a cloud-config archive. Were each compressed by
/// itself, cloud-init would drop its `Merge-Type` and garble what is not ASCII.
pub fn compressed(parts: &[Part]) -> String {
    let entry = |part: &Part| {
        let content_type = part.kind.content_type();
        let mut entry =
            json!({ "type": content_type, "filename": part.name, "content": part.content });
        if part.kind != Kind::Script {
            entry["Merge-Type"] = MERGE.into();
        }
        entry
    };
    let entries: Json = parts.iter().map(entry).collect();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
    let packed = write!(gzip, "#cloud-config-archive\n{}", yaml::write(&entries))
        .and_then(|()| gzip.finish())
        .expect("writing to memory cannot fail");
    multipart([section("Content-Type: application/x-gzip\n", &packed)])
}

fn multipart(sections: impl IntoIterator<Item = String>) -> String {
    let sections: String = sections.into_iter().collect();
    format!(
        "Content-Type: multipart/mixed; boundary=\"{BOUNDARY}\"\nMIME-Version: 1.0\n\n\
         {sections}--{BOUNDARY}--\n"
    )
}

fn section(headers: &str, body: &[u8]) -> String {
    let lines: String =
        body.chunks(LINE_BYTES).map(|it| BASE64_STANDARD.encode(it) + "\n").collect();
    format!("--{BOUNDARY}\n{headers}Content-Transfer-Encoding: base64\n\n{lines}")
}
