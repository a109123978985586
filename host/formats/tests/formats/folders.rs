//! Folders on disk, and finding the blueprint in one.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use mortise_formats::{Folder, find_entry};
use mortise_model::Limits;
use mortise_model::files::{Bundle, Files};
use tempfile::TempDir;

fn disk(files: &[(&str, &str)]) -> TempDir {
    let root = TempDir::new().unwrap();
    for (path, content) in files {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    root
}

fn open(root: &TempDir) -> Folder {
    Folder::open(root.path(), &Limits::default()).unwrap()
}

#[test]
fn no_path_or_link_leads_out() {
    let root = disk(&[("outside", "x"), ("app/inside", "y")]);
    let app = root.path().join("app");
    symlink("../outside", app.join("file")).unwrap();
    symlink("..", app.join("up")).unwrap();
    symlink("inside", app.join("near")).unwrap();
    let folder = Folder::open(&app, &Limits::default()).unwrap();
    for path in ["../outside", "file", "up/outside"] {
        assert!(folder.read(path).unwrap_err().message.contains("leads out"), "{path}");
    }
    assert!(!folder.read("up/outsid").unwrap_err().hint.unwrap().contains("outside"));
    assert!(folder.walk("").unwrap_err().message.contains("leads out"));
    assert_eq!(folder.read("near").unwrap(), "y");
}

#[test]
fn a_link_to_a_folder_above_is_refused_and_not_followed_for_ever() {
    let root = disk(&[("a/file", "")]);
    symlink("..", root.path().join("a/loop")).unwrap();
    assert!(open(&root).walk("").unwrap_err().message.starts_with("`a/loop` links"));
}

#[test]
fn only_regular_files_are_read() {
    let root = disk(&[("a/file", "")]);
    let _socket = UnixListener::bind(root.path().join("socket")).unwrap();
    let folder = open(&root);
    assert_eq!(folder.read("socket").unwrap_err().message, "`socket` is not a regular file");
    assert_eq!(folder.read("a").unwrap_err().message, "`a` is a folder");
    assert_eq!(folder.walk("").unwrap(), ["a/file"]);
}

#[test]
fn git_and_ignored_files_are_left_out() {
    let rules = "\u{feff}# logs\r\n*.log\r\n!keep.log\r\n/top\r\nbuild/\r\n";
    let paths = [".git/HEAD", "a/x.log", "a/keep.log", "top", "a/top", "a/build/x", "build"];
    let root = disk(&[&paths.map(|path| (path, ""))[..], &[(".mortiseignore", rules)]].concat());
    let folder = open(&root);
    assert_eq!(folder.walk("").unwrap(), [".mortiseignore", "a/keep.log", "a/top", "build"]);
    assert_eq!(folder.walk("a/").unwrap(), ["a/keep.log", "a/top"]);
    assert!(folder.read("a/build/x").unwrap_err().message.contains("left out"));
}

#[test]
fn a_missing_file_suggests_the_near_one() {
    let root = disk(&[("web/install.sh", "")]);
    for path in ["WEB/Install.sh", "web/instal.sh"] {
        let hint = open(&root).read(path).unwrap_err().hint;
        assert_eq!(hint.unwrap(), "did you mean `web/install.sh`?");
    }
}

#[test]
fn a_folder_past_the_limits_is_refused() {
    let root = disk(&[("a", "123"), ("b", "1")]);
    let open = |limits| Folder::open(root.path(), &limits).unwrap();
    assert!(open(Limits { bundle_bytes: 2, ..Limits::default() }).read("a").is_err());
    assert!(open(Limits { bundle_bytes: 3, ..Limits::default() }).walk("").is_err());
    assert!(open(Limits { bundle_files: 1, ..Limits::default() }).walk("").is_err());
    assert!(
        open(Limits { bundle_files: 2, bundle_bytes: 4, ..Limits::default() }).walk("").is_ok()
    );
}

#[test]
fn the_entry_is_the_named_blueprint_or_the_only_candidate() {
    let find = |files: &[(&'static str, &'static str)]| {
        find_entry(&Bundle::from_iter(files.iter().copied())).map_err(|failure| failure.message)
    };
    assert_eq!(find(&[("a.yaml", "mortise: 1"), ("blueprint.yml", "")]).unwrap(), "blueprint.yml");
    assert_eq!(find(&[("in.yaml", "size: 1"), ("app.yaml", "mortise: 1")]).unwrap(), "app.yaml");
    assert_eq!(find(&[("upload", "")]).unwrap(), "upload");
    assert!(
        find(&[("a.yaml", "mortise: 1"), ("b.json", "mortise: 1")]).unwrap_err().contains("any")
    );
    assert!(find(&[("a.sh", ""), ("b/c.yaml", "")]).unwrap_err().contains("no blueprint"));
}
