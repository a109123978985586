//! Heat's own small types: values, random strings and wait conditions.

use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Json, Value};
use serde_json::json;

use super::Reads::{Formula, Name};
use super::{Building, Type};
use crate::foreign::properties::Use::{As, Only, Own};
use crate::foreign::properties::{Mapper, Table};
use crate::hot::null;
use crate::hot::resources::whole_number;
use crate::hot::translator::Translator;

pub(super) static VALUE_TYPE: Type = Type {
    ours: "value",
    table: Table {
        name: "OS::Heat::Value",
        uses: &[("value", Own), ("type", Own)],
        required: &[],
        unsupported: "",
    },
    id: Name,
    attributes: &[("value", Formula("it.value"))],
    lacking: "",
    finish: value,
};

/// It takes any properties, and has every attribute.
pub(super) static NONE_TYPE: Type = Type {
    ours: "value",
    table: Table { name: "OS::Heat::None", uses: &[], required: &[], unsupported: "" },
    id: Name,
    attributes: &[("*", Formula("[null, it][0]"))],
    lacking: "",
    finish: |building, _| building.mapped.set("value", building.properties.clone()),
};

pub(super) static RANDOM_TYPE: Type = Type {
    ours: "random-string",
    table: Table {
        name: "OS::Heat::RandomString",
        uses: &[
            ("length", As("length")),
            ("salt", As("replace_on")),
            ("sequence", Own),
            ("character_classes", Own),
            ("character_sequences", Own),
        ],
        required: &[],
        unsupported: "",
    },
    id: Formula("it.value"),
    attributes: &[("value", Formula("it.value"))],
    lacking: "",
    finish: random_string,
};

const CLASS: Table = Table {
    name: "character_classes",
    uses: &[("class", Own), ("min", As("min"))],
    required: &[],
    unsupported: "",
};

const SEQUENCE: Table = Table {
    name: "character_sequences",
    uses: &[("sequence", As("characters")), ("min", As("min"))],
    required: &["sequence"],
    unsupported: "",
};

pub(super) static HANDLE_TYPE: Type = Type {
    ours: "signal-handle",
    table: Table {
        name: "OS::Heat::WaitConditionHandle",
        uses: &[("signal_transport", Only(&["TOKEN_SIGNAL", "CFN_SIGNAL", "TEMP_URL_SIGNAL"]))],
        required: &[],
        unsupported: "",
    },
    id: Formula("it.url"),
    attributes: &[
        ("curl_cli", Formula("it.curl")),
        ("endpoint", Formula("it.url")),
        // The URL is signed, so a sender needs no token.
        ("token", Formula("'none'")),
        ("signal", Formula("{'alarm_url': it.url}")),
    ],
    lacking: "",
    finish: |_, _| {},
};

pub(super) static WAIT_TYPE: Type = Type {
    ours: "wait",
    table: Table {
        name: "OS::Heat::WaitCondition",
        uses: &[("handle", As("handle")), ("count", As("count")), ("timeout", Own)],
        required: &["handle", "timeout"],
        unsupported: "",
    },
    id: Name,
    attributes: &[("data", Formula("pythonText(it.data)"))],
    lacking: "",
    finish: |building, _| {
        building.resource.timeout_seconds = building.take(&["timeout"]).map(|it| whole_number(&it))
    },
};

/// Heat converts it as it does a parameter of that type.
fn value(building: &mut Building, translator: &mut Translator) {
    let value = building.take(&["value"]).unwrap_or(null(&building.it.span));
    let kind = building.take(&["type"]);
    let code = match kind.as_ref().and_then(Expr::constant).as_ref().map(Value::as_str) {
        None if kind.is_none() => "it",
        Some(Some("string")) => "pythonText(it)",
        Some(Some("number")) => "type(it) == 'string' ? fromJson(it) + 0 : it + 0",
        Some(Some("boolean")) => {
            "lower(string(it)) in ['1', 't', 'on', 'y', 'yes'] || !(lower(string(it)) in ['0', 'f', 'off', 'n', 'no']) && bool(it)"
        }
        Some(Some("json")) => "type(it) == 'string' ? fromJson(it) : it",
        Some(Some("comma_delimited_list")) => {
            "type(it) == 'list' ? it.map(item, pythonText(item)) : it == '' ? [] : split(string(it), ',')"
        }
        _ => {
            let help = "write out `string`, `number`, `boolean`, `json` or `comma_delimited_list`";
            let error = Diagnostic::error("bad-value", "this is not a type of value").help(help);
            return building.refuse(error.at(&kind.unwrap_or(value).span), translator);
        }
    };
    building.mapped.set("value", Expr::formula(code, &[("it", &value)], &value.span).simplified());
}

fn random_string(building: &mut Building, translator: &mut Translator) {
    let (mut mapper, span) = (translator.mapper(), &building.it.span);
    let class = |mapper: &mut Mapper, item: &Expr| {
        let mut set = mapper.apply(&CLASS, item);
        let name = set.take("class").unwrap_or(Expr::string("lettersdigits", &item.span));
        set.set("characters", characters(&name));
        set.into_config(&item.span)
    };
    let sequence =
        |mapper: &mut Mapper, item: &Expr| mapper.apply(&SEQUENCE, item).into_config(&item.span);
    let lists = [
        building
            .take(&["sequence"])
            .map(|name| Expr::list([Expr::map([("characters", characters(&name))], span)], span)),
        building.take(&["character_classes"]).map(|list| mapper.items(CLASS.name, &list, &class)),
        building
            .take(&["character_sequences"])
            .map(|list| mapper.items(SEQUENCE.name, &list, &sequence)),
    ];
    let lists = Expr::list(lists.into_iter().flatten(), span);
    let sets = Expr::formula(
        "[flatten(lists)].map(it, size(it) == 0 ? null : it)[0]",
        &[("lists", &lists)],
        span,
    );
    building.set("sets", Some(sets.simplified()));
}

fn characters(class: &Expr) -> Expr {
    let span = &class.span;
    let (lower, digits) = (String::from_iter('a'..='z'), String::from_iter('0'..='9'));
    let upper = lower.to_uppercase();
    let classes = json!({
        "lettersdigits": format!("{lower}{upper}{digits}"),
        "letters": format!("{lower}{upper}"),
        "lowercase": lower,
        "uppercase": upper,
        "digits": digits,
        "hexdigits": format!("{digits}ABCDEF"),
        "octdigits": "01234567",
    });
    let names: Vec<_> =
        classes.as_object().into_iter().flat_map(|it| it.keys().map(String::as_str)).collect();
    let error = Diagnostic::error("bad-value", "this is not a class of characters");
    let refusal =
        Expr::refusal(error.at(span).help(format!("choose from `{}`", names.join("`, `"))), span);
    let holes = [
        ("it", class),
        ("classes", &Expr::literal(Json::into(classes), span)),
        ("refusal", &refusal),
    ];
    Expr::formula("it in classes ? classes[it] : refusal", &holes, span).simplified()
}
