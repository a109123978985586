//! Uploads.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use mortise_formats::{pack, unpack};
use mortise_model::files::Bundle;
use mortise_model::{Failure, Limits};
use proptest::prelude::*;
use tar::EntryType::{self, Char, Directory, Fifo, GNULongName, Link, Regular, Symlink};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::seeded;

/// A path, a kind, and the content or a link's target.
type Item<'a> = (&'a str, EntryType, &'a str);

/// Sets names directly, since the library would refuse to write the bad ones.
fn tar(items: &[Item]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for &(name, kind, mut content) in items {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        if matches!(kind, Symlink | Link) {
            header.set_link_name_literal(std::mem::take(&mut content)).unwrap();
        }
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

fn tar_gz(items: &[Item]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(&tar(items)).unwrap();
    encoder.finish().unwrap()
}

fn zip(items: &[Item]) -> Vec<u8> {
    let (mut archive, options) =
        (ZipWriter::new(Cursor::new(vec![])), SimpleFileOptions::default());
    for &(name, kind, content) in items {
        match kind {
            Directory => archive.add_directory(name, options).unwrap(),
            Symlink => archive.add_symlink(name, content, options).unwrap(),
            _ => {
                archive.start_file(name, options).unwrap();
                archive.write_all(content.as_bytes()).unwrap();
            }
        }
    }
    archive.finish().unwrap().into_inner()
}

fn open(content: Vec<u8>) -> Result<Bundle, Failure> {
    let limits = Limits { bundle_bytes: 1000, bundle_files: 5, ..Limits::default() };
    unpack("upload", content.into(), &limits)
}

fn assert_refused(content: Vec<u8>, reason: &str) {
    let failure = open(content).unwrap_err();
    assert!(failure.message.contains(reason) && failure.hint.is_some(), "{reason}: {failure:?}");
}

#[test]
fn each_kind_of_archive_is_read_without_its_top_folder() {
    let items = [
        ("app/", Directory, ""),
        ("app/a", Regular, "1"),
        ("./app/b/c", Symlink, "../a"),
        ("__MACOSX/app/._a", Regular, ""),
    ];
    for make in [tar, tar_gz, zip] {
        assert_eq!(open(make(&items)).unwrap().0, Bundle::from_iter([("a", "1"), ("b/c", "1")]).0);
    }
    assert!(open(zip(&[("a\\b", Regular, ""), ("c", Regular, "")])).unwrap().0.contains_key("a/b"));
}

#[test]
fn a_single_file_keeps_only_its_own_name() {
    for (given, kept) in [("../x/app.yaml", "app.yaml"), ("", "blueprint.yaml")] {
        let bundle = unpack(given, "mortise: 1".into(), &Limits::default()).unwrap();
        assert_eq!(bundle.0.keys().collect::<Vec<_>>(), [kept]);
    }
}

#[test]
fn bad_entries_are_refused_with_the_reason() {
    let half = "x".repeat(501);
    let cases: [(&[Item], &str); 11] = [
        (&[("a/../b", Regular, "")], "`..`"),
        (&[("/a", Regular, "")], "absolute"),
        (&[("C:/a", Regular, "")], "absolute"),
        (&[("a", Symlink, "../b")], "leads out"),
        (&[("a", Symlink, "/b")], "leads out"),
        (&[("a", Symlink, "b"), ("b", Symlink, "a")], "link to no file"),
        (&[("a", Regular, ""), ("./a", Regular, "")], "twice"),
        (&[("a", Regular, ""), ("a/b", Regular, "")], "both a file and a folder"),
        (&[("a", Regular, &half), ("b", Regular, &half)], "more than 1000 bytes"),
        (&[("a", Regular, &half), ("b", Symlink, "a")], "more than 1000 bytes"),
        (&["a", "b", "c", "d", "e", "f"].map(|name| (name, Regular, "")), "more than 5 files"),
    ];
    for (items, reason) in cases {
        [tar, tar_gz, zip].into_iter().for_each(|make| assert_refused(make(items), reason));
    }
    assert_refused(tar(&[("a", Link, "../b")]), "leads out");
    assert_refused(tar(&[("a", Char, "")]), "device");
    assert_refused(tar(&[("a", Fifo, "")]), "pipe");
}

#[test]
fn a_header_cannot_expand_without_bound() {
    let name = "x".repeat(300_000);
    assert_refused(tar_gz(&[("@", GNULongName, &name), ("a", Regular, "")]), "headers");
}

#[test]
fn an_archive_that_is_cut_short_is_refused() {
    for make in [tar_gz, zip] {
        let whole = make(&[("a", Regular, "some content")]);
        assert_refused(whole[..whole.len() - 6].to_vec(), "cannot read the archive");
    }
    assert_refused(tar(&[("a", Regular, "some content")])[..516].to_vec(), "not the size");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn packed_files_unpack_as_they_were(
        files in prop::collection::btree_map("(top/)?([aé ]{1,90}/){0,2}(\\._)?f[a-z]", ".{0,9}", 0..4),
    ) {
        let (bundle, limits) = (Bundle::from_iter(files), Limits::default());
        prop_assert_eq!(unpack("", pack(&bundle, &limits).unwrap(), &limits).unwrap().0, bundle.0);
    }

    #[test]
    fn a_changed_byte_never_gives_other_content(at: prop::sample::Index, byte: u8, zipped: bool) {
        let mut archive = if zipped { zip } else { tar_gz }(&[("a", Regular, "some content")]);
        *at.get_mut(&mut archive[4..]) = byte;
        let files = open(archive).unwrap_or_default().0;
        prop_assert!(files.values().all(|content| content == "some content"));
    }
}
