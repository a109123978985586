use std::path::PathBuf;

use mortise_model::{Diagnostic, Json, Span};
use mortise_service::{Event, Run};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::diagnostic::{self, Places};
use super::outcome::{self, Totals};
use super::text::{Line, paint};
use super::{event, plan, value};

fn from<T: DeserializeOwned>(json: Json) -> T {
    serde_json::from_value(json).unwrap()
}

#[track_caller]
fn shows(lines: Vec<Line>, expected: &str) {
    let shown = paint(&lines, false);
    assert!(shown.trim_end() == expected.trim_matches('\n'), "it shows:\n{shown}");
}

fn places() -> Places {
    let mut places = Places::from(PathBuf::from("/home/dev/src"));
    places.blueprint = Some("/home/dev/src/cellar".into());
    places.as_typed.push("prod.yaml".into());
    places
}

fn on_line(source: &str, column: u32, length: u32) -> Diagnostic {
    let span = Span { file: "blueprint.yaml".into(), line: 31, column, length };
    Diagnostic { source_line: Some(source.into()), ..Diagnostic::error("code", "cause").at(&span) }
}

fn happened(mut event: Json) -> Event {
    (event["number"], event["run"]) = (json!(1), json!(2));
    event["at"] = json!("2026-01-01T00:00:00Z");
    from(event)
}

fn run(goal: &str, status: &str) -> Run {
    from(json!({
        "deployment": "cellar", "number": 2, "goal": goal, "revision": 1, "status": status,
        "who": "dev", "started": "2026-01-01T00:00:00Z", "ended": "2026-01-01T00:01:05Z",
        "first_event": 1, "diagnostics": [],
    }))
}

#[test]
fn a_diagnostic_says_what_where_what_was_seen_and_what_to_do() {
    let mut found = on_line("    ready: { tcp: 5432 }", 19, 4).help("open it\nor wait");
    found.detail = Some("\x1b[31mrefused\x1b[0m\r\nagain\n".into());
    shows(
        diagnostic::all(&[found, Diagnostic::warning("bare", "nowhere")], &places()),
        "
error[code]: cause
   ┌─ cellar/blueprint.yaml:31:19
31 │     ready: { tcp: 5432 }
   │                   ^^^^
   ┆ refused
   ┆ again
help: open it
      or wait

warning[bare]: nowhere",
    );
}

#[test]
fn carets_stay_under_the_fault_whatever_comes_before_it() {
    let marked = |found| diagnostic::all(&[found], &places())[2..4].to_vec();
    shows(marked(on_line("\t葡萄: x", 6, 1)), "31 │     葡萄: x\n   │           ^");
    shows(marked(on_line("a:", 90, 0)), "31 │ a:\n   │   ^");
    let long = format!("{0}bad{0}", ".".repeat(5000));
    let (dots, gap) = (".".repeat(80), " ".repeat(81));
    shows(marked(on_line(&long, 5001, 3)), &format!("31 │ …{dots}bad{dots}…\n   │ {gap}^^^"));
}

#[test]
fn paths_work_from_the_working_directory() {
    assert_eq!(places().show("db/install.sh"), "cellar/db/install.sh");
    assert_eq!(places().show("prod.yaml"), "prod.yaml");
    assert_eq!(places().show("/home/dev/config.toml"), "../config.toml");
    assert_eq!(places().show("/etc/config.toml"), "/etc/config.toml");
}

#[test]
fn a_script_cannot_drive_the_terminal_or_forge_a_line() {
    let line = "a\x1b]0;title\x07\rb\nweb: created\u{9b}2J\u{202e}\x1b";
    let log = json!({ "kind": "log", "resource": "db\x08", "step": "create", "line": line });
    let shown = event::event(&happened(log)).unwrap().paint(false);
    assert!(shown.starts_with("db\\u{8}: create │ a") && shown.contains("b\\nweb: created"));
    assert!(!shown.contains(|c: char| c.is_control() || c == '\u{202e}'), "{shown:?}");
}

#[test]
fn an_event_from_a_later_release_is_passed_over() {
    assert!(event::dated(&[happened(json!({ "kind": "new_thing" }))]).is_empty());
}

#[test]
fn a_plan_says_what_forces_a_replacement() {
    let plan = from(json!({
        "deployment": "cellar", "goal": "up", "target": "aws", "fingerprint": "sha256:0",
        "unchanged": 2, "outputs": {}, "diagnostics": [],
        "changes": [
            { "resource": "host", "type": "instance", "action": "replace", "properties": [
                { "property": "image", "before": "a", "after": "b", "effect": "replace" },
                { "property": "size", "before": null, "after": "big", "effect": "restart" },
            ] },
            { "resource": "db", "type": "script", "action": "replace",
              "reason": "its machine is replaced", "properties": [] },
            { "resource": "ip", "type": "address", "action": "keep", "renamed_from": "old",
              "properties": [] },
            { "resource": "web[1]", "type": "script", "action": "create", "properties": [
                { "property": "env", "before": null, "after": { "HOST": "(known after apply)" } },
                { "property": "start", "before": null, "after": "cd app\n./serve\n" },
            ] },
        ],
    }));
    shows(
        plan::plan(&plan),
        r#"
Plan for cellar on aws:

  ± replace host (instance)
      image: "a" → "b"  # forces replacement
      size: (none) → "big"  # needs a restart

  ± replace db (script): its machine is replaced
  = keep ip (address): renamed from old

  + create web[1] (script)
      env: { HOST: (known after apply) }
      start:
        cd app
        ./serve

1 to create, 1 to keep, 2 to replace, 2 unchanged."#,
    );
}

#[test]
fn a_difference_shows_the_members_and_lines_that_differ() {
    let before = json!({ "same": 1, "gone": 1, "rules": [{ "port": 22 }], "run": "a\nb\nc\nd\ne" });
    let after =
        json!({ "same": 1, "rules": [{ "port": 22 }, { "port": 80 }], "run": "a\nb\nc\nd\nE" });
    shows(
        value::difference("with", &before, &after, spans![]),
        "
with:
  gone: 1 → (none)
  rules:
      { port: 22 }
    + { port: 80 }
  run:
      …
      c
      d
    - e
    + E",
    );
}

#[test]
fn a_change_that_cannot_be_shown_is_still_explained() {
    let unseen = |value: Json| value::difference("p", &value, &value, spans![]);
    shows(unseen(json!("(secret)")), "p: (secret) (changed)");
    shows(unseen(json!("install.sh")), r#"p: "install.sh" (content changed)"#);
}

#[test]
fn a_failed_run_says_what_was_blocked_and_what_to_run_next() {
    let (run, mut totals) = (run("up", "failed"), Totals::default());
    for event in [
        json!({ "kind": "resource_done", "resource": "host", "action": "replace" }),
        json!({ "kind": "resource_done", "resource": "host", "action": "delete" }),
        json!({ "kind": "resource_blocked", "resource": "web", "by": "db" }),
        json!({ "kind": "resource_blocked", "resource": "ip", "by": "db" }),
    ] {
        totals.add(&happened(event));
    }
    shows(
        [outcome::ending(&run, &totals), outcome::next(&run, None)].concat(),
        "
Blocked by db: web, ip
Run 2 of cellar failed: 1 replaced (1m05s)

Next:
  mortise explain cellar         see the first cause, and what was tried
  mortise resume cellar          go on, once the cause is mended
  mortise events cellar --run 2  see all that happened
  mortise down cellar            delete the whole deployment",
    );
}

#[test]
fn a_run_that_succeeded_needs_nothing_next() {
    let run = run("down", "succeeded");
    shows(
        [outcome::ending(&run, &Totals::default()), outcome::next(&run, None)].concat(),
        "cellar is destroyed: nothing changed (1m05s)",
    );
}
