//! Software configs, cloud configs and multipart messages.
//!
//! Heat keeps a config under an ID. Here the ID is the config itself as JSON, so it means the same
//! in any template that it is passed to.

use mortise_model::Value;
use mortise_model::expr::{Expr, ExprKind};

use super::Reads::{By, Formula};
use super::names::{CLOUD_CONFIG, CONFIG};
use super::{Building, Subject, Type, each_branch};
use crate::foreign::properties::Use::{As, Only, Own};
use crate::foreign::properties::{Mapper, Table};
use crate::foreign::unsupported;
use crate::hot::translator::Translator;

/// The first key of a config's JSON, by which other text is told from it.
const MARK: &str = "software_config";
const AS_CLOUD_CONFIG: &str = r"'#cloud-config\n' + toJson(merge([it])) + '\n'";

pub(super) static CONFIG_TYPE: Type = Type {
    ours: "value",
    table: Table {
        name: CONFIG,
        uses: &[
            ("config", Own),
            ("group", Own),
            ("inputs", Own),
            ("outputs", Own),
            ("options", Own),
        ],
        required: &[],
        unsupported: "",
    },
    id: By(id),
    attributes: &[("config", By(text))],
    lacking: "",
    finish: software_config,
};

/// `replace_on_change` asks for a deployment to be replaced, and not run again.
const INPUT: Table = Table {
    name: "inputs",
    uses: &[
        ("name", Own),
        ("type", Own),
        ("default", Own),
        ("description", Own),
        ("replace_on_change", Only(&["false"])),
    ],
    required: &["name"],
    unsupported: "",
};

const OUTPUT: Table = Table {
    name: "outputs",
    uses: &[("name", Own), ("type", Own), ("description", Own), ("error_output", Own)],
    required: &["name"],
    unsupported: "",
};

pub(super) static CLOUD_CONFIG_TYPE: Type = Type {
    ours: "value",
    table: Table {
        name: CLOUD_CONFIG,
        uses: &[("cloud_config", Own)],
        required: &[],
        unsupported: "",
    },
    id: By(id),
    attributes: &[("config", By(text))],
    lacking: "",
    finish: |building, _| {
        let settings =
            building.take(&["cloud_config"]).unwrap_or(crate::hot::null(&building.it.span));
        let text = Expr::formula(AS_CLOUD_CONFIG, &[("it", &settings)], &settings.span);
        building.mapped.set("value.config", text);
    },
};

pub(super) static MULTIPART_TYPE: Type = Type {
    ours: "cloud-config",
    table: Table {
        name: "OS::Heat::MultipartMime",
        uses: &[("parts", Own), ("group", Own)],
        required: &[],
        unsupported: "",
    },
    id: By(|subject, _| {
        let at = &subject.it.span;
        Some(as_id(
            [("config", subject.it.clone().select(vec![Expr::string("user_data", at)], at))],
            subject,
        ))
    }),
    attributes: &[("config", Formula("it.user_data"))],
    lacking: "",
    finish: multipart,
};

/// A part's first line shows whether it is itself a multipart message.
const PART: Table = Table {
    name: "parts",
    uses: &[
        ("config", Own),
        ("filename", As("raw.filename")),
        ("subtype", Own),
        ("type", Only(&["text", "multipart"])),
    ],
    required: &["config"],
    unsupported: "",
};

fn software_config(building: &mut Building, translator: &mut Translator) {
    for (key, table) in [("inputs", &INPUT), ("outputs", &OUTPUT)] {
        if let Some(ExprKind::List(items)) = building.mapped.own.get(key).map(|it| &it.kind) {
            for item in
                items.iter().filter(|it| matches!(it.kind, ExprKind::Map(_) | ExprKind::Literal(_)))
            {
                translator.mapper().apply(table, item);
            }
        }
    }
    building.mapped.set("value", Expr::map(building.mapped.own.clone(), &building.it.span));
}

fn multipart(building: &mut Building, translator: &mut Translator) {
    let span = &building.it.span;
    let part = |mapper: &mut Mapper, item: &Expr| {
        let mut part = mapper.apply(&PART, item);
        let (config, subtype) = (part.take("config"), part.take("subtype"));
        config.into_iter().for_each(|it| part.set("raw.content", text_of(&it)));
        subtype.into_iter().for_each(|it| {
            part.set(
                "raw.type",
                Expr::formula("'text/' + it", &[("it", &it)], &it.span).simplified(),
            )
        });
        part.into_config(&item.span)
    };
    let parts =
        building.take(&["parts"]).filter(|it| it.constant() != Some(Value::List(Vec::new())));
    let empty = || Expr::formula("[{'cloud_config': {}}]", &[], span).simplified();
    building.mapped.set(
        "parts",
        parts.map_or_else(empty, |list| translator.mapper().items("parts", &list, &part)),
    );
}

fn as_id<const N: usize>(entries: [(&str, Expr); N], subject: &Subject) -> Expr {
    let at = &subject.it.span;
    let marked = [(MARK, Expr::string(&subject.of.name, at))].into_iter().chain(entries);
    Expr::formula("toJson(it)", &[("it", &Expr::map(marked, at))], at)
}

fn id(subject: &mut Subject, translator: &mut Translator) -> Option<Expr> {
    let config = text(subject, translator)?;
    let [group, inputs, outputs, options] = ["group", "inputs", "outputs", "options"]
        .map(|key| (key, property(subject, key, translator)));
    Some(as_id([("config", config), group, inputs, outputs, options], subject))
}

fn text(subject: &mut Subject, translator: &mut Translator) -> Option<Expr> {
    if !subject.of.is(CLOUD_CONFIG) {
        return Some(property(subject, "config", translator));
    }
    let settings = property(subject, "cloud_config", translator);
    Some(Expr::formula(AS_CLOUD_CONFIG, &[("it", &settings)], &settings.span).simplified())
}

/// A member of a group has no text of its own in the template, so it is read once it is made.
fn property(subject: &Subject, key: &str, translator: &mut Translator) -> Expr {
    let at = &subject.it.span;
    match subject.of.group {
        Some(_) => {
            super::field(&subject.it.clone().select(vec![Expr::string("value", at)], at), key)
        }
        None => translator.property(subject.of, &[key]).unwrap_or(crate::hot::null(at)),
    }
}

/// The config that an ID stands for, if that can be seen without computing it.
fn written_out(id: &Expr) -> Option<&Expr> {
    id.as_call("toJson")?
        .first()
        .filter(|it| matches!(&it.kind, ExprKind::Map(entries) if entries.contains_key(MARK)))
}

/// Where Heat takes text or a config's ID alike.
pub(super) fn text_of(value: &Expr) -> Expr {
    each_branch(value, &mut |it| match written_out(it) {
        Some(config) => super::field(config, "config"),
        None if it.constant().is_some() || it.as_call("substitute").is_some() => it.clone(),
        None => {
            let code = r#"[value].map(it, type(it) == 'string' && it.startsWith('{"software_config":') ? fromJson(it).config : it)[0]"#;
            Expr::formula(code, &[("value", it)], &it.span)
        }
    })
}

/// The map that a config's ID stands for.
pub(super) fn config_of(id: &Expr) -> Expr {
    each_branch(id, &mut |it| {
        written_out(it).cloned().unwrap_or_else(|| {
            let help =
                "declare the config in this stack, and pass on what `get_resource` gives for it";
            let refusal = Expr::refusal(
                unsupported("a config from outside the stack", &it.span, help),
                &it.span,
            );
            let code =
                r#"[id].map(it, it.startsWith('{"software_config":') ? fromJson(it) : refusal)[0]"#;
            Expr::formula(code, &[("id", it), ("refusal", &refusal)], &it.span)
        })
    })
}
