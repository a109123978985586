//! A resource as the template declares it, before any function is read.

use std::sync::Arc;

use mortise_model::blueprint::{Batch, Blueprint};
use mortise_model::{Diagnostic, Span, Spanned};

use super::Template;
use super::environment::{Environment, Meaning};
use super::locations::{is_template, locate};
use super::translator::Context;
use super::types::{self, Type};
use super::versions::Version;
use crate::cloudformation::borrowed::{self, Borrowed};
use crate::document::{Entry, Node};
use crate::fields::{Fields, Report, Shape};
use crate::foreign::unsupported;
use crate::reading::Reading;

const RESOURCE: Shape = Shape {
    otherwise: Some("if it is a property of the resource's type, move it under `properties`"),
    ..Shape::new(
        "a resource",
        &[
            "type",
            "properties",
            "metadata",
            "depends_on",
            "condition",
            "deletion_policy",
            "update_policy",
            "external_id",
            "description",
        ],
    )
};

const GROUP_TYPE: &str = "OS::Heat::ResourceGroup";
const GROUP: Shape = Shape::new(
    "`OS::Heat::ResourceGroup`",
    &["resource_def", "count", "index_var", "removal_policies", "removal_policies_mode"],
);
const MEMBER: Shape = Shape::new("`resource_def`", &["type", "properties", "metadata"]);
const POLICY: Shape = Shape::new("`update_policy`", &["rolling_update", "batch_create"]);
const BATCHES: Shape =
    Shape::new("this policy", &["max_batch_size", "min_in_service", "pause_time"]);

/// For a resource group, `role`, `properties` and `metadata` are those of its members.
pub(super) struct Declaration {
    pub name: String,
    pub span: Span,
    pub written_type: Spanned<String>,
    pub role: Role,
    pub properties: Option<Node>,
    pub metadata: Option<Node>,
    pub group: Option<Group>,
    pub condition: Option<Node>,
    pub depends_on: Vec<Node>,
    pub is_retained: bool,
}

pub(super) enum Role {
    /// One of Mortise's types serves.
    Mapped(&'static Type),
    /// A type of AWS's, which means what it does in CloudFormation.
    Borrowed(Borrowed),
    Nested(Arc<Blueprint>),
    /// A plugin may declare this type.
    Other(Spanned<String>),
    Broken,
}

pub(super) struct Group {
    pub count: Option<Node>,
    /// The text that stands for a member's number.
    pub index_var: String,
    pub batch: Option<Batch>,
}

impl Declaration {
    /// Whether it is one resource of that type, and no group of them.
    pub fn is(&self, type_name: &str) -> bool {
        self.group.is_none() && matches!(self.role, Role::Mapped(it) if it.table.name == type_name)
    }

    pub fn context(&self) -> Context {
        self.group.as_ref().map_or(Context::Resource, |it| Context::Member(it.index_var.clone()))
    }

    /// Many properties have an older name too.
    pub fn property(&self, names: &[&str]) -> Option<&Node> {
        names.iter().find_map(|name| self.properties.as_ref()?.get(name).filter(|it| !it.is_null()))
    }
}

pub(super) fn read(entry: &Entry, template: &Template, reading: &mut Reading) -> Declaration {
    let Entry { key: name, key_span: span, value } = entry;
    let report = &mut reading.report;
    if name.is_empty() || name.contains(['/', '`']) {
        report.error(
            "bad-name",
            format!("`{name}` cannot name a resource"),
            span,
            "use letters, digits, `_` and `-`",
        );
    }
    let fields = report.fields(name, value, &RESOURCE);
    for entry in ["condition", "external_id"].iter().filter_map(|key| fields.entry(key)) {
        template.version.require(Version::NEWTON, entry, report);
    }
    let set = |fields: &Fields, key| fields.get(key).filter(|node| !node.is_null()).cloned();
    let depends_on = set(&fields, "depends_on");
    let mut it = Declaration {
        name: name.to_string(),
        span: span.clone(),
        written_type: type_of(&fields, span, report),
        role: Role::Broken,
        properties: set(&fields, "properties"),
        metadata: set(&fields, "metadata"),
        group: None,
        condition: set(&fields, "condition"),
        depends_on: depends_on
            .map_or_else(Vec::new, |node| node.items().map_or(vec![node.clone()], <[_]>::to_vec)),
        is_retained: set(&fields, "deletion_policy").is_some_and(|node| is_retained(&node, report)),
    };
    if let Some(external) = fields.entry("external_id") {
        let help = "give the object's ID as a parameter, or adopt it with `mortise import`";
        report.0.push(unsupported("`external_id`", &external.key_span, help));
        return it;
    }
    it.role = role(&it.written_type, name, template, reading);
    let policy = set(&fields, "update_policy");
    if matches!(&it.role, Role::Other(name) if name.value == GROUP_TYPE) {
        read_group(&mut it, policy.as_ref(), template, reading);
    } else if let Some(policy) = policy.filter(|it| it.entries().is_none_or(|it| !it.is_empty())) {
        let help = "remove it: only a resource group can have one";
        reading.report.0.push(unsupported("this `update_policy`", &policy.span, help));
    }
    it
}

fn type_of(fields: &Fields, at: &Span, report: &mut Report) -> Spanned<String> {
    if fields.lacks(&["type"]) {
        report.error(
            "missing-key",
            "this resource has no type",
            at,
            "add one, as in `type: OS::Nova::Server`",
        );
    }
    let node = fields.get("type");
    let value = node.and_then(|node| report.text("type", node)).unwrap_or_default().to_owned();
    Spanned { value, span: node.map_or(at, |node| &node.span).clone() }
}

fn role(
    written: &Spanned<String>,
    resource: &str,
    template: &Template,
    reading: &mut Reading,
) -> Role {
    let (environment, at) = (Environment::of(reading), &written.span);
    let resource = template.nested_as.is_none().then_some(resource);
    let path = match environment.resolve(&written.value, resource, at, &mut reading.report) {
        Meaning::Broken => return Role::Broken,
        Meaning::Type(name) if name.is_empty() => return Role::Broken,
        Meaning::Template(path) => Ok(path),
        Meaning::Type(name) if is_template(&name) => {
            locate(&name, &template.folder, at, reading.files)
        }
        Meaning::Type(name) => {
            let name = name.replace("OS::Quantum::", "OS::Neutron::");
            let known = types::find(&name)
                .map(Role::Mapped)
                .or_else(|| borrowed::find(&name).map(Role::Borrowed));
            return known.unwrap_or(Role::Other(Spanned { value: name, span: at.clone() }));
        }
    };
    let path = path.map_err(|error| reading.report.0.push(*error)).ok();
    path.and_then(|path| reading.module("", &path, at)).map_or(Role::Broken, Role::Nested)
}

fn is_retained(node: &Node, report: &mut Report) -> bool {
    let error = match node.text() {
        Some("Retain" | "retain") => return true,
        Some("Delete" | "delete") => return false,
        Some("Snapshot" | "snapshot") => {
            unsupported("taking a snapshot", &node.span, "use `Retain` or `Delete`")
        }
        Some(other) => {
            Diagnostic::error("bad-value", format!("`{other}` is not a `deletion_policy`"))
                .at(&node.span)
                .suggest(other, ["Delete", "Retain"])
        }
        None => unsupported("computing `deletion_policy`", &node.span, "write it out"),
    };
    report.0.push(error);
    false
}

fn read_group(
    it: &mut Declaration,
    policy: Option<&Node>,
    template: &Template,
    reading: &mut Reading,
) {
    let (report, properties) = (&mut reading.report, it.properties.take());
    it.role = Role::Broken;
    let fields = properties.as_ref().map(|node| report.fields("properties", node, &GROUP));
    if fields.as_ref().is_none_or(|fields| fields.lacks(&["resource_def"])) {
        let message = format!("`{GROUP_TYPE}` needs `resource_def`");
        report.error("missing-property", message, &it.span, "add it, with the members' `type`");
    }
    let Some((definition, fields)) = fields.and_then(|it| Some((it.get("resource_def")?, it)))
    else {
        return;
    };
    if let Some(removal) = fields
        .entry("removal_policies")
        .filter(|it| it.value.items().is_none_or(|it| !it.is_empty()))
    {
        let help = "remove it: a lower `count` takes away the last members";
        report.0.push(unsupported("`removal_policies`", &removal.key_span, help));
    }
    let index_var = fields.get("index_var").and_then(|node| report.text("index_var", node));
    let member = report.fields("resource_def", definition, &MEMBER);
    let member_type = type_of(&member, &definition.span, report);
    it.properties = member.get("properties").filter(|node| !node.is_null()).cloned();
    it.metadata = member.get("metadata").cloned().or(it.metadata.take());
    it.group = Some(Group {
        count: fields.get("count").filter(|node| !node.is_null()).cloned(),
        index_var: index_var.unwrap_or("%index%").to_owned(),
        batch: policy.and_then(|policy| batch(policy, report)),
    });
    it.role = match role(&member_type, &it.name, template, reading) {
        Role::Other(name) if name.value == GROUP_TYPE => {
            let help = "put the inner group in a nested template, and name that here";
            reading.report.0.push(unsupported("a group of groups", &name.span, help));
            Role::Broken
        }
        role => role,
    };
}

/// One size serves both policies, so it is the smaller.
fn batch(policy: &Node, report: &mut Report) -> Option<Batch> {
    let policies = report.fields("update_policy", policy, &POLICY);
    let sizes = POLICY.keys.iter().filter_map(|key| policies.entry(key)).filter_map(|entry| {
        let fields = report.fields(&entry.key, &entry.value, &BATCHES);
        for other in BATCHES.keys[1..].iter().filter_map(|key| fields.entry(key)) {
            if other.value.text() != Some("0") {
                let help = "remove it: `max_batch_size` alone says how many change at once";
                report.0.push(unsupported(&format!("`{}`", other.key), &other.key_span, help));
            }
        }
        match fields.get("max_batch_size") {
            Some(size) if size.entries().is_some() => {
                report.0.push(unsupported(
                    "computing `max_batch_size`",
                    &size.span,
                    "write it out",
                ));
                None
            }
            size => size.map_or(Some(1), |size| report.whole("max_batch_size", size, 1)),
        }
    });
    Some(Batch {
        size: sizes.min()? as usize,
        from_the_start: policies.get("batch_create").is_some(),
    })
}
