//! Expressions, through the public interface.

use std::cell::RefCell;

use mortise_model::expr::{Anchor, Expr, ExprKind, Key, Scope, select};
use mortise_model::{Diagnostic, Json, Span, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

const SECRET: &str = "hunter2";

#[derive(Default)]
struct World {
    asked: RefCell<Vec<String>>,
}

impl Scope for World {
    fn lookup(&self, root: &str, path: &[Key], span: &Span) -> Result<Value, Box<Diagnostic>> {
        let steps = path.iter().map(|key| match key {
            Key::Name(name) => format!(".{name}"),
            Key::Index(index) => format!("[{index}]"),
        });
        self.asked.borrow_mut().push(format!("{root}{}", steps.collect::<String>()));
        let value = match root {
            "index" => json!(1).into(),
            "web" => json!([{"id": "a"}, {"id": "b"}]).into(),
            "db" => json!({"port": 5432, "a-b": true, "none": null}).into(),
            "later" => Value::Unknown,
            "fresh" => Value::List(vec![Value::Map([("id".into(), Value::Unknown)].into())]),
            "password" => Value::from(json!(SECRET)).into_secret(),
            "vault" => Value::from(json!({SECRET: [SECRET]})).into_secret(),
            _ => return Err(Diagnostic::error("unknown-reference", root).at(span).into()),
        };
        select(&value, path, root, span)
    }
}

fn place() -> Span {
    Span { file: "blueprint.yaml".into(), line: 10, column: 5, length: 1 }
}

fn run(text: &str) -> (Value, Vec<Diagnostic>, Vec<String>) {
    let (world, mut errors) = (World::default(), Vec::new());
    let value = match Expr::parse_template(text, &place()) {
        Ok(expr) => expr.evaluate(&world, &mut errors),
        Err(error) => return (Value::Unknown, vec![*error], Vec::new()),
    };
    (value, errors, world.asked.into_inner())
}

fn wrap(code: &str) -> String {
    ["${{ ", code, " }}"].concat()
}

fn value(code: &str) -> Value {
    let (value, errors, _) = run(&wrap(code));
    assert_eq!(errors, [], "{code}");
    value
}

fn codes(code: &str) -> Vec<String> {
    run(&wrap(code)).1.into_iter().map(|error| error.code).collect()
}

fn places(expr: &Expr) -> Vec<(u32, u32, u32)> {
    let mut places = Vec::new();
    expr.references(&mut |_, _, span| places.push((span.line, span.column, span.length)));
    places
}

#[test]
fn operators_and_functions_compute() {
    let cases: [(&str, Json); 22] = [
        ("db.port + 1", json!(5433)),
        ("[7 / 2, 7 % 2, 7 / 2.0, -index, 2 * 3 - 1]", json!([3, 1, 3.5, -1, 5])),
        ("db['a-b'] && 1 == 1.0 && 'a' < 'b' && !(2 <= 1)", json!(true)),
        ("['port' in db, 3 in [1, 2], null in [null]]", json!([true, false, true])),
        ("web.map(w, w.id).join(',')", json!("a,b")),
        ("range(5).filter(n, n % 2 == 0)", json!([0, 2, 4])),
        ("range(1, 4).map(n, n > 1, n * n)", json!([4, 9])),
        ("[[1].all(n, n > 1), [1, 2].exists(n, n > 1)]", json!([false, true])),
        ("[[1, 2].exists_one(n, n > 1), [2, 2].exists_one(n, n > 1)]", json!([true, false])),
        ("[1].map(web, [2].map(n, web + n)) + [web[0].id]", json!([[3], "a"])),
        ("keys({'z': 1, 'a': 2}) + values({'z': 1})", json!(["z", "a", 1])),
        ("{'a': {'b': '}}'}}.a.b", json!("}}")),
        ("split('a,,b', ',') + 'xy'.split('')", json!(["a", "", "b", "x", "y"])),
        ("' Ab '.trim().upper() + lower('C')", json!("ABc")),
        ("replace('a.b.c', '.', '-')", json!("a-b-c")),
        ("toJson(fromJson('{\"b\": [1]}'))", json!("{\"b\":[1]}")),
        ("[base64('hé'), fromBase64('aMOp')]", json!(["aMOp", "hé"])),
        ("[int('7'), int(2.9), double('1.5'), bool('true')]", json!([7, 2, 1.5, true])),
        ("string(size('hé'))", json!("2")),
        ("'web1'.matches('^w.*[0-9]$') && 'abc'.contains('b')", json!(true)),
        ("'abc'.startsWith('a') && !'abc'.endsWith('a')", json!(true)),
        ("[has(db.port), has(db.host), has(db.none)]", json!([true, false, false])),
    ];
    for (code, expected) in cases {
        assert_eq!(value(code), expected.into(), "{code}");
    }
}

#[test]
fn text_keeps_shell_variables_and_escaped_openers() {
    let text = "${HOME} $${{ x }} ${{ db.port }}/${{db['a-b']}}}";
    assert_eq!(run(text).0.as_str(), Some("${HOME} ${{ x }} 5432/true}"));
}

#[test]
fn a_list_in_text_is_an_error_with_a_fix() {
    let errors = run("hosts: ${{ web }}").1;
    assert!(errors[0].help.as_ref().unwrap().contains("join("));
}

#[test]
fn a_path_with_a_computed_index_is_a_reference_to_one_member() {
    let expr = Expr::parse_bare("web[index - 1].id", &place()).unwrap();
    assert!(matches!(expr.kind, ExprKind::Reference(_)));
    assert_eq!(run(&wrap("web[index - 1].id + '!'")).2, ["index", "web[0].id"]);
    assert_eq!(run(&wrap("web[later].id")).2, ["later", "web"]);
}

#[test]
fn only_branches_that_could_matter_are_looked_up() {
    assert_eq!(run(&wrap("index > 0 ? db.port : nowhere")).2, ["index", "db.port"]);
    assert_eq!(run(&wrap("true || nowhere")).2, [""; 0]);
    assert_eq!(run(&wrap("has(db.host) && db.host")).1, []);
    assert_eq!(run(&wrap("later ? db.port : index")).2, ["later", "db.port", "index"]);
    assert_eq!(run(&wrap("later.map(x, x.id + db.port)")).2, ["later", "db.port"]);
}

#[test]
fn an_unknown_guard_excuses_a_bad_index_but_not_a_bad_name() {
    assert_eq!(codes("later ? web[9].id : 1 / 0"), [""; 0]);
    assert_eq!(codes("later ? wbe : has(bd.port)"), ["unknown-reference"; 2]);
}

#[test]
fn unknown_spreads_only_to_what_it_bears_on() {
    for code in ["later + 1", "toJson(fresh)", "later && true", "[1].filter(n, later)"] {
        assert_eq!(value(code), Value::Unknown, "{code}");
    }
    for code in ["size(fresh) == 1", "fresh != null", "'id' in fresh[0]", "later || true"] {
        assert_eq!(value(code), Value::Bool(true), "{code}");
    }
}

#[test]
fn whatever_is_made_from_a_secret_is_secret() {
    for code in [
        "password.upper()",
        "toJson([password])",
        "password == 'x' ? 1 : 2",
        "vault.map(key, key)",
        "{password: 1}",
        "{'hunter2': 1}[password]",
        "[password].filter(p, p != '')",
        "has(vault.other)",
        "password + later",
    ] {
        assert!(matches!(value(code), Value::Secret(_)), "{code}");
    }
    assert!(run("a${{ password }}").0.has_secret());
}

#[test]
fn mistakes_have_their_own_codes() {
    for (code, expected) in [
        ("", "bad-expression"),
        ("1 +", "bad-expression"),
        ("'open", "bad-expression"),
        ("a\u{a0}+ b", "bad-expression"),
        ("size(1, 2)", "bad-expression"),
        ("jion(web)", "unknown-function"),
        ("web.id", "wrong-type"),
        ("'a' + 1", "wrong-type"),
        ("web[index - 2]", "index-out-of-range"),
        ("web.map(w, w.di)", "unknown-reference"),
        ("9223372036854775807 + 1", "bad-argument"),
    ] {
        assert_eq!(codes(code), [expected], "{code}");
    }
}

#[test]
fn huge_or_deep_expressions_are_refused() {
    for code in [
        format!("{}1{}", "[".repeat(300), "]".repeat(300)),
        format!("1{}", " + 1".repeat(399)),
        format!("1{}", "+1".repeat(30_000)),
        format!("{}1", "true ? 1 : ".repeat(399)),
        format!("'a'{}", ".trim()".repeat(199)),
        "range(9223372036854775807)".into(),
        "range(9999).map(a, range(9999).map(b, []))".into(),
        format!("'a'{}", ".replace('a', 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa')".repeat(9)),
    ] {
        assert_eq!(codes(&code), ["limit-exceeded"], "{code:.60}");
    }
    assert_eq!(value(&format!("1{}", " + 1".repeat(126))), json!(127).into());
}

#[test]
fn spans_point_at_each_reference() {
    let text = "é ${{ web[index].id }}\n  ${{ 'db' + web.map(db, db.x)[0] + db.port.trim() }}";
    let expr = Expr::parse_template(text, &place()).unwrap();
    assert_eq!(places(&expr), [(10, 11, 13), (10, 15, 5), (11, 18, 3), (11, 41, 7)]);

    let anchors = [Anchor { offset: 2, line: 12, column: 3 }];
    let folded = Expr::parse_template_at("a ${{ db }}", &place(), &anchors).unwrap();
    assert_eq!(places(&folded), [(12, 7, 2)]);
}

fn code() -> impl Strategy<Value = String> {
    let leaf = "password|vault|later|fresh|web|db|index|x|null|true|-1|0|1\\.5|'é'|'\\('";
    leaf.prop_recursive(4, 24, 3, |inner| {
        let shape = "A (\\+|-|/|==|<|in|&&|\\|\\|) B|A \\? B : C|A\\[B\\]|\\[A, B\\]|\\{A: B\\}\
            |A\\.id|has\\(A\\.id\\)|A\\.(map|filter|all)\\(x, B\\)|(join|split|matches)\\(A, B\\)\
            |(int|keys|values|size|toJson|fromJson|fromBase64|range|string)\\(A\\)";
        (shape, [inner.clone(), inner.clone(), inner]).prop_map(|(shape, parts)| {
            let part = |at: usize| format!("({})", parts[at]);
            let fill = |(at, letter): (usize, char)| match letter {
                'B' if shape[at..].starts_with("Base64") => letter.to_string(),
                'A'..='C' => part(letter as usize - 'A' as usize),
                _ => letter.to_string(),
            };
            shape.char_indices().map(fill).collect::<String>()
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_result_or_error_shows_a_secret(code in code()) {
        let (value, errors, asked) = run(&wrap(&code));
        let shown = format!("{value:?} {errors:?} {asked:?}");
        prop_assert!(!shown.contains(SECRET), "{}", shown);
    }

    #[test]
    fn any_text_gives_a_value_or_a_placed_error(
        code in r#"(db|\.|[bru0x1e]|['"\\`]|[\[\]{}()?:,!-]| |é|\n|//|\$\{\{|has\(|\.map\(){0,12}"#,
    ) {
        let (value, errors, _) = run(&wrap(&code));
        prop_assert!(!errors.is_empty() || !value.has_unknown());
        prop_assert!(errors.iter().all(|error| error.line >= Some(10)));
    }

    #[test]
    fn a_plain_path_means_what_cel_says(
        path in r#"(web|db|null|if)(\.(id|port|in|if)|\[(0|01|index|'a-b'|"port"|0x1)\]){0,3}"#,
    ) {
        let (fast, slow) = (run(&wrap(&path)), run(&wrap(&format!("({path})"))));
        prop_assert_eq!((fast.0, fast.1.len(), fast.2), (slow.0, slow.1.len(), slow.2));
    }
}
