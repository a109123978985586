//! A converted blueprint means what its source does. Every reader's good cases are tried, and those
//! under `conversions/` have their text in a snapshot too.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use mortise_formats::{Conversion, Folder, Formats, Nested, convert, find_entry};
use mortise_model::blueprint::{Blueprint, Input, Kind, Reader, Repeat, Resource};
use mortise_model::expr::{Expr, Key, Scope, select};
use mortise_model::files::{Bundle, Files};
use mortise_model::{Diagnostic, Json, Limits, Span, Value};
use proptest::prelude::*;
use serde_json::json;

use crate::seeded;

type Inputs = IndexMap<String, Value>;

/// Notes what is read. A resource's output is its own path, or unknown as it is in a plan.
struct World<'a> {
    inputs: &'a Inputs,
    is_made: bool,
    read: RefCell<BTreeSet<String>>,
}

impl Scope for World<'_> {
    fn lookup(&self, root: &str, path: &[Key], span: &Span) -> Result<Value, Box<Diagnostic>> {
        let whole = match root {
            "inputs" => Value::Map(self.inputs.clone()),
            "index" => json!(1).into(),
            "each" => json!({ "key": "k", "value": "v" }).into(),
            "deployment" => {
                json!({ "name": "shop", "provider": "aws", "region": "us-east-1", "account": 7 })
                    .into()
            }
            _ => {
                self.read.borrow_mut().insert(root.to_owned());
                let output = Value::String(format!("<{root}{path:?}>"));
                return Ok(if self.is_made { output } else { Value::Unknown });
            }
        };
        select(&whole, path, root, span)
    }
}

/// The values of the expressions and the resources that they read. None if they fail.
fn outcome<'a>(
    exprs: impl IntoIterator<Item = &'a Expr>,
    inputs: &Inputs,
    is_made: bool,
) -> Option<(Vec<Json>, BTreeSet<String>)> {
    let (world, mut errors) = (World { inputs, is_made, read: RefCell::default() }, Vec::new());
    let values =
        exprs.into_iter().map(|it| json!(it.evaluate(&world, &mut errors).marked())).collect();
    errors.is_empty().then(|| (values, world.read.into_inner()))
}

fn samples(name: &str, input: &Input) -> Vec<Value> {
    let made_up = match input.schema["type"].as_str() {
        Some("integer" | "number") => json!([2, 0]),
        Some("boolean") => json!([true, false]),
        Some("array") => json!([[name, "b", "c"], []]),
        Some("object") => json!([{ name: "a" }, {}]),
        _ => json!([name, ""]),
    };
    let made_up = made_up.as_array().unwrap().iter().cloned().map(Value::from);
    let allowed =
        input.schema["enum"].as_array().into_iter().flatten().take(3).cloned().map(Value::from);
    // The engine fits a default to its type first.
    let is_fit = |it: &Value| {
        *it == Value::Null
            || input.schema.get("type").is_none()
            || made_up.clone().any(|other| other.kind() == it.kind())
    };
    let default = input.default.as_ref().map(|it| it.value.clone()).filter(is_fit);
    let all = default.into_iter().chain(allowed).chain(made_up.clone());
    all.map(|value| if input.secret { value.into_secret() } else { value }).collect()
}

/// The first sample of every input, and then each other sample in turn.
fn trials(blueprint: &Blueprint) -> Vec<Inputs> {
    let all = || blueprint.inputs.iter().map(|(name, it)| (name.clone(), samples(name, it)));
    let usual: Inputs = all().map(|(name, samples)| (name, samples[0].clone())).collect();
    let mut trials = vec![usual.clone()];
    for (name, samples) in all() {
        trials.extend(samples.into_iter().skip(1).map(|value| {
            usual.clone().into_iter().chain([(name.clone(), value)]).collect::<Inputs>()
        }));
    }
    trials
}

/// All of an input but its place. A default is compared as text, since the engine converts it.
fn declaration(input: &Input) -> Json {
    let default = input.default.as_ref().map(|it| it.value.reveal().to_string().replace('"', ""));
    let words = [&input.description, &input.constraint_description];
    json!([input.schema, default, input.secret, words.map(|it| it.as_deref().map(str::trim_end))])
}

fn settings(it: &Resource) -> String {
    let mut named = BTreeSet::new();
    it.expressions().for_each(|expr| {
        expr.references(&mut |root, _, _| {
            named.extend(Resource::named_by(root).map(str::to_owned))
        });
    });
    let ready = it.ready.as_ref().map(|it| (it.probe, it.timeout, &it.hopeless));
    let was: Vec<_> = it.was.iter().map(|was| &was.value).collect();
    let counts = it.repeat.as_ref().map(|repeat| matches!(repeat, Repeat::Count(_)));
    let turns = counts.map(|_| (it.batch, it.tolerate));
    format!("{:?}", (named, ready, was, counts, turns, it.retry, it.protect, it.retain, &it.phase))
}

/// Its values, each with what stands for one that is left out.
fn values(it: &Resource) -> [Expr; 8] {
    let or = |expr: Option<&Expr>, usual: Json| {
        expr.cloned().unwrap_or_else(|| Expr::literal(usual.into(), &it.span))
    };
    [
        it.with.clone(),
        or(it.on.as_ref(), Json::Null),
        or(it.when.as_ref(), json!(true)),
        or(it.target.as_ref(), Json::Null),
        or(it.login.as_ref(), Json::Null),
        or(it.ready.as_ref().map(|ready| &ready.subject), Json::Null),
        or(it.repeat.as_ref().map(|(Repeat::Count(it) | Repeat::ForEach(it))| it), Json::Null),
        or(it.timeout_seconds.as_ref(), json!(it.timeout.map(|it| it.as_secs()))),
    ]
}

fn assert_same(source: &Blueprint, native: &Blueprint, at: &str) {
    assert_eq!((native.format.as_str(), &native.folder), ("mortise", &source.folder), "{at}");
    assert!(native.resources.keys().eq(source.resources.keys()), "{at}");
    assert!(native.outputs.keys().eq(source.outputs.keys()), "{at}");
    assert!(native.inputs.keys().eq(source.inputs.keys()), "{at}");
    assert!(native.plugins.keys().eq(source.plugins.keys()), "{at}");
    for (name, input) in &source.inputs {
        assert_eq!(declaration(&native.inputs[name]), declaration(input), "{at}: {name}");
    }
    let mut pairs = Vec::new();
    for (name, theirs) in &source.resources {
        let ours = &native.resources[name];
        match (&theirs.kind, &ours.kind) {
            (Kind::Type(theirs), Kind::Type(ours)) => assert_eq!(ours.value, theirs.value),
            (Kind::Module(theirs), Kind::Module(ours)) => {
                assert_same(theirs, ours, &format!("{at}: {name}"))
            }
            _ => panic!("{at}: {name} is of another kind"),
        }
        assert_eq!(settings(ours), settings(theirs), "{at}: {name}");
        pairs.extend(values(theirs).into_iter().zip(values(ours)).map(|pair| (name, pair)));
    }
    for (name, theirs) in &source.outputs {
        assert_eq!(native.outputs[name].secret, theirs.secret, "{at}: {name}");
        pairs.push((name, (theirs.value.clone(), native.outputs[name].value.clone())));
    }
    for (number, inputs) in trials(source).iter().enumerate() {
        let [passes, ours_pass] =
            [source, native].map(|it| outcome(&it.rules, inputs, false).is_some());
        assert_eq!(ours_pass, passes, "{at}: the rules, with {inputs:?}");
        for is_made in [true, false].into_iter().filter(|made| passes && (*made || number == 0)) {
            for (name, (theirs, ours)) in &pairs {
                // What can never succeed may fail sooner once it is converted.
                let expected =
                    outcome([theirs], inputs, true).and(outcome([theirs], inputs, is_made));
                let Some(expected) = expected else { continue };
                assert_eq!(
                    outcome([ours], inputs, is_made),
                    Some(expected),
                    "{at}: {name}: {}",
                    ours.to_code()
                );
            }
        }
    }
}

fn read(entry: &str, files: &dyn Files) -> Option<Blueprint> {
    let (blueprint, found) = Formats::new(Limits::default()).read(entry, files, None);
    (!found.iter().any(Diagnostic::is_error)).then_some(blueprint)
}

/// Reads the result from its own files alone. None if the source has errors.
fn try_case(entry: &str, files: &dyn Files) -> Option<Conversion> {
    let source = read(entry, files)?;
    let conversion = convert(entry, files, Nested::Converted, &Limits::default());
    let conversion = conversion.unwrap_or_else(|found| panic!("{entry}: {found:#?}"));
    let copies = conversion.needs.iter().map(|path| (path.clone(), files.read(path).unwrap()));
    let written =
        conversion.blueprints.iter().map(|(path, text)| (path.clone(), text.clone().into()));
    let result: Bundle = copies.chain(written).collect();
    let native = read(conversion.blueprints.first().unwrap().0, &result).unwrap();
    assert_same(&source, &native, entry);
    Some(conversion)
}

fn try_path(path: &Path) -> Option<Conversion> {
    let root = if path.is_dir() { path } else { path.parent().unwrap() };
    let folder = Folder::open(root, &Limits::default()).unwrap();
    let entry = match path.is_dir() {
        true => find_entry(&folder).unwrap_or_else(|_| "stack.yaml".to_owned()),
        false => path.file_name().unwrap().to_str().unwrap().to_owned(),
    };
    try_case(&entry, &folder)
}

#[test]
fn the_text_is_what_a_person_would_keep() {
    insta::glob!("conversions/*", |path| {
        let pages = try_path(path).unwrap().blueprints.into_iter();
        let pages: Vec<_> = pages.map(|(path, text)| format!("=== {path}\n{text}")).collect();
        insta::assert_snapshot!("text", pages.concat());
    });
}

#[test]
fn each_readers_good_cases_mean_the_same_once_converted() {
    for format in ["blueprints", "cloudformation", "hot", "cloudify"] {
        let cases =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").join(format).join("good");
        let cases = std::fs::read_dir(cases).unwrap().map(|entry| entry.unwrap().path());
        let cases: Vec<_> =
            cases.filter(|path| !path.ends_with("blueprints/good/groups.yaml")).collect();
        let converted = cases.iter().filter_map(|path| try_path(path)).count();
        assert!(converted > 0, "{format}");
    }
}

#[test]
fn each_public_template_that_can_be_read_means_the_same_once_converted() {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus");
    let corpus = std::env::var_os("MORTISE_CORPUS").map_or_else(beside, PathBuf::from);
    let Ok(expected) = std::fs::read(corpus.join("expected.json")) else {
        return eprintln!("skipped: there is no corpus at {}", corpus.display());
    };
    let expected: serde_json::Map<String, Json> = serde_json::from_slice(&expected).unwrap();
    let converted = expected.keys().filter_map(|path| try_path(&corpus.join(path))).count();
    eprintln!("{converted} of {} were converted", expected.len());
    assert!(converted > 0);
}

#[test]
fn a_source_with_errors_is_refused() {
    let files = Bundle::from_iter([("0", "Transform: Macro\nResources: {}")]);
    let found = convert("0", &files, Nested::Converted, &Limits::default()).err().unwrap();
    assert_eq!((&*found[0].code, found[0].line), ("unsupported", Some(1)));
}

const AWKWARD: &str = r##"([-:&*!|>'"#%@`\[\]{}?,\\ \t\r\n$é\u{85}\u{2028}\x07a0.]|\$\{\{|\}\}|yes|<<|0644|---|(word ){25}){0,8}"##;

fn code() -> impl Strategy<Value = String> {
    let leaves = [
        "1",
        "-2",
        "0.5",
        "true",
        "null",
        "'a'",
        "inputs.text",
        "inputs.n",
        "inputs.flag",
        "item.id",
        "[]",
    ];
    let forms = [
        "A + B",
        "A - B",
        "A * B",
        "A == B",
        "A != B",
        "A < B",
        "A in [B]",
        "A && B",
        "A || B",
        "!A",
        "-A",
        "A ? B : A",
        "string(A)",
        "join([A, B], ',')",
        "[A, B][0]",
        "[A, B].all(x, x)",
        "has({'k': A}.k)",
        "[A].map(x, [B].map(y, [x, y]))",
        "[A].map(x, [true, x].exists(y, x))",
        "compact([A, B])",
        "type(A)",
        "substitute('a ab', {'a': A, 'ab': B})",
        "fromBase64(base64(A))",
        "A.startsWith(B)",
        "[A].map(x, [B, 'some text that is long enough for its list to be moved'].map(y, y))",
    ];
    prop::sample::select(leaves.to_vec()).prop_map(str::to_owned).prop_recursive(
        3,
        8,
        2,
        move |inner| {
            (prop::sample::select(forms.to_vec()), inner.clone(), inner).prop_map(|(form, a, b)| {
                let fill = |it| match it {
                    'A' => format!("({a})"),
                    'B' => format!("({b})"),
                    other => other.to_string(),
                };
                form.replace("Base", "base_")
                    .chars()
                    .map(fill)
                    .collect::<String>()
                    .replace("base_", "Base")
            })
        },
    )
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_survives_as_a_value_a_key_and_a_part(a in AWKWARD, b in AWKWARD) {
        let name = json!({ "Ref": "Name" });
        let properties = json!({
            "List": [a, { a.clone(): b, "In": [[b]] }],
            "Joined": { "Fn::Join": ["", [a, name, b]] },
            "InCode": { "Fn::Split": [a, name] },
            "Last": b,
        });
        let template = json!({
            "Parameters": { "Name": { "Type": "String", "Default": a, "Description": b } },
            "Resources": { "It": { "Type": "Any::Thing", "Properties": properties } },
            "Outputs": { "Text": { "Value": a } },
        });
        prop_assert!(try_case("0.json", &Bundle::from_iter([("0.json", template.to_string())])).is_some());
    }

    #[test]
    fn any_expression_keeps_its_value(code in code()) {
        let blueprint = json!({
            "mortise": 1,
            "inputs": { "text": { "type": "string" }, "n": { "type": "integer" }, "flag": { "type": "boolean" } },
            "outputs": { "it": format!("${{{{ {code} }}}}") },
        });
        prop_assert!(try_case("0.json", &Bundle::from_iter([("0.json", blueprint.to_string())])).is_some());
    }
}
