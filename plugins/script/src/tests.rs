use mortise_sdk::exec::{Command, Exit, Job};
use mortise_sdk::fake::Host;
use mortise_sdk::{Effect, FailureKind, Json, Severity, Step, Wake, json};

use crate::PLUGIN;

fn host() -> Host {
    let host = Host::new(PLUGIN);
    for step in ["create", "configure", "start", "stop", "delete"] {
        host.file(&format!("app/{step}.sh"), "true\n");
    }
    host.file("site/index.html", "<p>\r\n").file("site/bin/tool", "#!/bin/sh\n");
    host.obliging_machine();
    host
}

fn every_script() -> Json {
    json!({
        "create": "./app/create.sh",
        "configure": "app/configure.sh",
        "start": "app/start.sh",
        "stop": "app/stop.sh",
        "delete": "app/delete.sh",
        "files": ["site/"],
    })
}

fn script_of(command: &Command) -> &str {
    command.arguments.last().unwrap()
}

fn uploaded(command: &Command) -> Vec<(&str, u32)> {
    command.uploads.iter().map(|upload| (upload.path.as_str(), upload.mode)).collect()
}

fn exit(status: i32, stdout: &str, outputs: &str) -> Job {
    Job::Exited(Exit { status, stdout: stdout.into(), outputs: outputs.into(), stderr: Vec::new() })
}

#[test]
fn a_script_is_one_job_under_the_steps_key() {
    let host = host();
    let env = json!({ "A": "$(id) 'x'", "B": 5432, "C": true });
    let config = json!({ "create": { "inline": "#!/bin/bash -e\n" }, "env": env, "sudo": true });
    let mut script = host.object("script", config);
    assert_eq!(script.call(Step::Create), Ok(Some(Wake::Job(script.request.key.clone()))));
    assert_eq!(script.call(Step::Create), Ok(None));

    let [command] = &host.commands()[..] else { panic!("it ran more than once") };
    assert_eq!(command.arguments, ["/bin/bash", "-e", "./.inline/create"]);
    let values: Vec<_> = command.environment.iter().map(|(_, value)| value).collect();
    assert_eq!(values, ["$(id) 'x'", "5432", "true"]);
    assert!(command.sudo);
}

#[test]
fn absent_steps_touch_no_machine() {
    let mut script = Host::new(PLUGIN).object("script", json!({ "env": { "A": 1 } }));
    assert_eq!(script.up().and_then(|()| script.down()), Ok(()));
    assert_eq!(script.outputs, json!({ "outputs": {} }));
}

#[test]
fn files_are_sent_once_and_again_when_they_change() {
    let host = host();
    let mut script = host.object("script", every_script());
    script.up().unwrap();
    let commands = host.commands();
    assert_eq!(
        uploaded(&commands[0]),
        [("site/bin/tool", 0o755), ("site/index.html", 0o644), ("app/create.sh", 0o755)]
    );
    assert_eq!(commands[0].uploads[1].content, b"<p>\r\n");
    assert_eq!(uploaded(&commands[1]), [("app/configure.sh", 0o755)]);

    host.file("site/index.html", "new");
    script.run(Step::Start).unwrap();
    assert_eq!(host.commands()[3].uploads[1].content, b"new");
}

#[test]
fn files_are_placed_even_with_no_script() {
    let host = host();
    host.object("script", json!({ "files": ["site/index.html"] })).up().unwrap();
    assert_eq!(uploaded(&host.commands()[0]), [("site/index.html", 0o644)]);
}

#[test]
fn outputs_are_merged_across_steps() {
    let host = host();
    host.machine(|command| match script_of(command) {
        "./app/create.sh" => Ok(exit(0, "", "a=1\nb=2\nstray\n")),
        _ => Ok(exit(0, "", "b=x=y\r\n\n")),
    });
    let mut script = host.object("script", every_script());
    script.up().unwrap();
    assert_eq!(script.outputs["outputs"], json!({ "a": "1", "b": "x=y" }));
    assert_eq!(host.log(), ["line 3 of $MORTISE_OUTPUTS is not `key=value`: skipped"]);
}

#[test]
fn a_failure_gives_the_status_the_last_lines_and_the_property() {
    let host = host();
    host.machine(|_| Ok(exit(3, &format!("{}no space left\n", "noise\n".repeat(99)), "")));
    let failure = host.object("script", json!({ "start": "app/start.sh" })).up().unwrap_err();
    assert_eq!(failure.kind, FailureKind::Fatal);
    assert_eq!(failure.message, "the start script `app/start.sh` exited with status 3");
    assert_eq!(failure.property.as_deref(), Some("/start"));
    assert_eq!(failure.detail, Some(format!("{}no space left", "noise\n".repeat(19))));
}

#[test]
fn a_lost_job_says_so() {
    let host = host();
    host.machine(|_| Ok(Job::Lost));
    assert!(host.object("script", every_script()).up().unwrap_err().message.contains("was lost"));
}

#[test]
fn what_never_came_up_goes_down_even_if_its_scripts_fail() {
    let host = host();
    host.machine(|_| Ok(exit(1, "", "")));
    assert_eq!(host.object("script", every_script()).down(), Ok(()));
    let commands = host.commands();
    let ran: Vec<_> = commands.iter().map(script_of).collect();
    assert_eq!(ran, ["./app/stop.sh", "./app/delete.sh"]);
}

#[test]
fn what_came_up_does_not_go_down_past_a_failing_script() {
    let host = host();
    let mut script = host.object("script", every_script());
    script.up().unwrap();
    host.machine(|command| Ok(exit((script_of(command) == "./app/delete.sh").into(), "", "")));
    assert_eq!(script.down().unwrap_err().property.as_deref(), Some("/delete"));
}

#[test]
fn a_changed_file_has_the_effect_of_the_property_that_names_it() {
    for (file, effect) in [
        ("app/create.sh", Effect::Replace),
        ("app/configure.sh", Effect::Restart),
        ("app/start.sh", Effect::Restart),
        ("site/bin/tool", Effect::Restart),
        ("app/stop.sh", Effect::Update),
        ("app/delete.sh", Effect::Update),
    ] {
        let mut script = host().object("script", every_script());
        script.request.changed_files = vec![file.into()];
        let diff = script.diff(every_script()).unwrap();
        assert_eq!((diff.changes.len(), diff.effect()), (1, Some(effect)), "{file}");
        assert_eq!(diff.unknown_outputs.is_empty(), effect == Effect::Update, "{file}");
    }
}

#[test]
fn crlf_and_a_bom_get_a_warning_and_are_mended() {
    let host = host();
    host.file("install.sh", "\u{feff}#!/bin/bash\r\nset -e\r\n");
    let mut script = host.object("script", json!({ "create": "install.sh", "files": ["."] }));
    let findings = script.validate().unwrap();
    let codes: Vec<_> = findings.iter().map(|finding| finding.code).collect();
    assert_eq!(codes, ["byte-order-mark", "line-endings"]);
    assert!(findings.iter().all(|finding| finding.severity == Severity::Warning));
    assert_eq!(findings[1].file.as_deref(), Some("install.sh"));

    script.up().unwrap();
    assert_eq!(host.commands()[0].arguments, ["/bin/bash", "./install.sh"]);
    assert_eq!(host.commands()[0].uploads.last().unwrap().content, b"#!/bin/bash\nset -e\n");
}

#[test]
fn every_mistake_is_reported_at_its_property() {
    let host = host();
    host.file("wide.sh", b"\xff\xfe#\0!\0".to_vec());
    let config = json!({
        "create": "missing.sh",
        "start": "systemctl start app",
        "stop": "wide.sh",
        "files": ["site", "nowhere"],
        "env": { "1ST": 1, "A/B": 2, "MORTISE_OUTPUTS": 3, "NUL": "\0", "_fine1": 4 },
    });
    let findings = host.object("script", config).validate().unwrap();
    let places: Vec<_> = findings.iter().filter_map(|it| it.property.as_deref()).collect();
    let variables = ["/env/1ST", "/env/A~1B", "/env/MORTISE_OUTPUTS", "/env/NUL"];
    assert_eq!(places, [["/create", "/start", "/stop", "/files/1"], variables].concat());
    assert!(findings[1].help.as_ref().unwrap().contains("inline"));
}

#[test]
fn unknown_values_are_not_mistakes_but_a_bad_name_for_one_is() {
    let config = json!({
        "create": null,
        "start": { "inline": null },
        "files": [null],
        "env": { "HOST": null, "DB-HOST": null },
    });
    let mut script = host().object("script", config);
    script.request.unknown = ["/create", "/start/inline", "/files/0", "/env/HOST", "/env/DB-HOST"]
        .map(Into::into)
        .into();
    let findings = script.validate().unwrap();
    assert_eq!(findings.len(), 1);
    assert!(findings[0].message.contains("DB-HOST"));
}
