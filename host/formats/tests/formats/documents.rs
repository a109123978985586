//! The YAML and JSON layer.

use mortise_formats::document::{self, Node};
use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Json, Limits};
use proptest::prelude::*;
use serde_json::json;

use crate::seeded;

fn parse(content: impl AsRef<[u8]>) -> Result<Node, Vec<Diagnostic>> {
    let mut found = Vec::new();
    let root = document::parse("file", content.as_ref(), &Limits::default(), &mut found);
    root.filter(|_| found.is_empty()).ok_or(found)
}

fn data(content: impl AsRef<[u8]>) -> Json {
    parse(content).unwrap().to_json()
}

fn refusal(content: impl AsRef<[u8]>) -> Diagnostic {
    parse(content).unwrap_err().remove(0)
}

#[test]
fn plain_text_is_a_number_only_if_it_would_be_written_back_the_same() {
    for text in ["012345670123", "0644", "1.10", "1e3", "0x1F", "1_000", "+1", "on", "yes", "no"] {
        assert_eq!(data(text), text);
    }
    assert_eq!(data("123456789012345678901234"), "123456789012345678901234");
    assert_eq!(data("- 0\n- -7\n- 1.5\n- 1.0\n- True\n- ~"), json!([0, -7, 1.5, 1.0, true, null]));
    assert_eq!(data("- '1'\n- !!str 2\n- !!float 1.10\n- ! 4"), json!(["1", "2", 1.1, "4"]));
}

#[test]
fn json_keeps_its_own_rules_and_may_have_comments() {
    let text = "// top\n{\t\"a\":1.10, /* b */ \"b\": [\"\\ud83d\\ude00\\/\", 1e3,],}";
    assert_eq!(data(text), json!({"a": 1.1, "b": ["😀/", 1000.0]}));
    assert_eq!(data("{a: [b, 1.10]}"), json!({"a": ["b", "1.10"]}));
    assert_eq!(refusal("{\"a\": 1 2}").code, "syntax");
}

#[test]
fn encodings_and_line_ends_do_not_change_the_meaning() {
    let text = "a: |\n  é\n  b\nc: 1\n";
    for end in ["\n", "\r\n", "\r"] {
        for bom in ["", "\u{feff}"] {
            let saved = format!("{bom}{}", text.replace('\n', end));
            let utf16 = |bytes: fn(u16) -> [u8; 2]| saved.encode_utf16().flat_map(bytes).collect();
            for content in
                [saved.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
            {
                let root = parse(content).unwrap();
                assert_eq!(root.to_json(), json!({"a": "é\nb\n", "c": 1}));
                assert_eq!(root.get("c").unwrap().span.line, 4);
            }
        }
    }
}

#[test]
fn a_byte_that_is_not_text_is_found() {
    for content in [&b"a: 1\r\nb: caf\xe9"[..], b"a: 1\nb: caf\0"] {
        let error = refusal(content);
        assert_eq!((&*error.code, error.line, error.column), ("bad-encoding", Some(2), Some(7)));
    }
}

#[test]
fn own_keys_win_over_merged_ones_and_earlier_merges_over_later() {
    let merged = data("- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {<<: [*a, *b], x: 3}\n---\n");
    assert_eq!(merged[2], json!({"x": 3, "y": 1, "z": 2}));
}

#[test]
fn tags_are_kept_for_the_format_to_read() {
    let root = parse("- !Ref a\n- !Join [b]\n- !!binary aGk=\n- !!map {}").unwrap();
    let tags: Vec<_> = root.items().unwrap().iter().map(|item| item.tag.as_deref()).collect();
    assert_eq!(tags, [Some("!Ref"), Some("!Join"), Some("!!binary"), None]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let level = |at: usize| format!("- &a{} [{}]\n", at + 1, format!("*a{at},").repeat(9));
    let doubling = format!("- &a0 x\n{}", (0..12).map(level).collect::<String>());
    let deepening = (0..200).map(|at| format!("- &a{} [*a{at}]\n", at + 1)).collect::<String>();
    for text in [
        doubling,
        format!("- &a0 x\n{deepening}"),
        format!("- &a {}\n{}", "x".repeat(100_000), "- *a\n".repeat(1000)),
        "[".repeat(100_000),
        format!("a: {}", "[".repeat(100_000)),
        format!("- {}", "{".repeat(100_000)),
        "- ".repeat(100_000),
        "#".repeat((16 << 20) + 1),
    ] {
        assert_eq!(refusal(&text).code, "limit-exceeded", "{text:.40}");
    }
    assert!(parse(format!("{}x", "- ".repeat(128))).is_ok());
}

fn any_json() -> impl Strategy<Value = Json> {
    let leaf = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        any::<i64>().prop_map(Json::from),
        "[ -~é😀\n\t]{0,8}".prop_map(Json::from),
    ];
    leaf.prop_recursive(3, 20, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Json::from),
            prop::collection::vec(("[ -~]{0,4}", inner), 0..4).prop_map(Json::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn json_reads_the_same_as_json_and_as_yaml(value in any_json()) {
        prop_assert_eq!(&data(format!("{:#}", json!([value])))[0], &value);
        prop_assert_eq!(&data(format!("- {value}"))[0], &value);
    }

    #[test]
    fn a_reference_is_placed_exactly_in_every_style_of_scalar(
        style in prop::sample::select(vec![
            ("- xA", "é"),
            ("- !!str &a xA", "é"),
            ("- 'A' # é", "''"),
            ("- \"A\"", "\\\"\\n\\u00e9\\t\\\\"),
            ("- |\n   xA", "\\n"),
            ("- &a >- # ${{ no }}\n   xA", "\""),
        ]),
        pieces in prop::collection::vec(
            prop::sample::select(vec![
                "w", " w", "E", "\n   w", "\n\n    w", "${{ ref }}", "${{1 +\n   ref}}",
            ]),
            1..8,
        ),
    ) {
        let source = style.0.replace('A', &pieces.concat().replace('E', style.1));
        let root = parse(format!("# é\n{source}")).unwrap();
        let node = &root.items().unwrap()[0];
        let scalar = node.scalar().unwrap();
        let anchors = scalar.anchors.as_deref().unwrap_or_default();
        let mut found = Vec::new();
        let expr = Expr::parse_template_at(&scalar.text, &node.span, anchors).unwrap();
        expr.references(&mut |_, _, span| found.push((span.line, span.column)));
        let written = (2..).zip(source.lines()).flat_map(|(number, line)| {
            let column = |at: usize| line[..at].chars().count() as u32 + 1;
            line.match_indices("ref").map(move |(at, _)| (number, column(at)))
        });
        prop_assert_eq!(found, written.collect::<Vec<_>>(), "{}", source);
    }
}

#[test]
fn a_huge_flow_collection_is_refused_before_the_parser_holds_all_of_it() {
    let list = |items| format!("a:\n  - [{}]", "b,".repeat(items));
    assert_eq!(data(list(1000))["a"][0][999], "b");
    let refused = refusal(list(4_000_000));
    assert_eq!((refused.code.as_str(), refused.line), ("limit-exceeded", Some(2)));
}
