use mortise_sdk::exec::{Exit, Job};
use mortise_sdk::fake::{Host, Object};
use mortise_sdk::{Effect, json};

use crate::PLUGIN;

/// A file on a machine where every command ends in this way.
fn file(exit: Exit) -> (Host, Object) {
    let host = Host::new(PLUGIN);
    host.machine(move |_| Ok(Job::Exited(exit.clone())));
    let file = host.object("file", json!({ "path": "motd", "content": "one" }));
    (host, file)
}

fn found(content: &str) -> Exit {
    Exit { stdout: content.into(), outputs: "/srv/motd\n".into(), ..Exit::default() }
}

#[test]
fn create_uploads_the_content_and_says_where_it_is() {
    let (host, mut file) = file(found(""));
    file.up().unwrap();
    assert_eq!(host.commands()[0].uploads[0].content, b"one");
    assert_eq!(file.outputs["location"], "/srv/motd");
}

#[test]
fn new_content_is_an_update_and_a_new_path_a_replacement() {
    let (_, file) = file(found(""));
    let effect = |config| file.diff(config).unwrap().effect();
    assert_eq!(effect(json!({ "path": "motd", "content": "two" })), Some(Effect::Update));
    assert_eq!(effect(json!({ "path": "news", "content": "one" })), Some(Effect::Replace));
}

#[test]
fn read_reports_an_edit_and_a_missing_file() {
    let edited = file(found("edited")).1.read().unwrap().unwrap();
    assert_eq!(edited["config"], json!({ "content": "edited" }));
    assert_eq!(file(Exit::default()).1.read(), Ok(None));
}

#[test]
fn a_refusal_points_at_the_path() {
    let (_, mut file) = file(Exit { status: 1, ..Exit::default() });
    assert_eq!(file.up().unwrap_err().property.as_deref(), Some("/path"));
}
