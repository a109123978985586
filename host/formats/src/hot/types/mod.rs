//! The OpenStack types that Mortise's own types serve, and what becomes of their properties.

mod address;
mod config;
mod deployment;
mod firewall;
mod heat;
mod network;
mod port;
mod server;
mod volume;

use mortise_model::blueprint::Resource;
use mortise_model::diagnostic::one_slip_from;
use mortise_model::expr::{Expr, ExprKind};
use mortise_model::{Diagnostic, Value};

use self::names::*;
use super::declarations::Declaration;
use super::translator::Translator;
use super::{Template, null, resources};
use crate::foreign::properties::{Mapped, Table, Use, is_null, may_be_null, uncompacted};
use crate::foreign::resources::reference;
use crate::foreign::unsupported;

mod names {
    pub const SERVER: &str = "OS::Nova::Server";
    pub const KEY_PAIR: &str = "OS::Nova::KeyPair";
    pub const NET: &str = "OS::Neutron::Net";
    pub const SUBNET: &str = "OS::Neutron::Subnet";
    pub const ROUTER: &str = "OS::Neutron::Router";
    pub const GATEWAY: &str = "OS::Neutron::RouterGateway";
    pub const INTERFACE: &str = "OS::Neutron::RouterInterface";
    pub const PORT: &str = "OS::Neutron::Port";
    pub const GROUP: &str = "OS::Neutron::SecurityGroup";
    pub const RULE: &str = "OS::Neutron::SecurityGroupRule";
    pub const FLOATING_IP: &str = "OS::Neutron::FloatingIP";
    pub const ASSOCIATION: &str = "OS::Neutron::FloatingIPAssociation";
    pub const VOLUME: &str = "OS::Cinder::Volume";
    pub const ATTACHMENT: &str = "OS::Cinder::VolumeAttachment";
    pub const CONFIG: &str = "OS::Heat::SoftwareConfig";
    pub const CLOUD_CONFIG: &str = "OS::Heat::CloudConfig";
    pub const DEPLOYMENT: &str = "OS::Heat::SoftwareDeployment";
}

static TYPES: [&Type; 23] = [
    &server::SERVER_TYPE,
    &server::KEY_PAIR_TYPE,
    &network::NET_TYPE,
    &network::SUBNET_TYPE,
    &network::ROUTER_TYPE,
    &network::GATEWAY_TYPE,
    &network::INTERFACE_TYPE,
    &port::PORT_TYPE,
    &firewall::GROUP_TYPE,
    &firewall::RULE_TYPE,
    &address::FLOATING_IP_TYPE,
    &address::ASSOCIATION_TYPE,
    &volume::VOLUME_TYPE,
    &volume::ATTACHMENT_TYPE,
    &heat::VALUE_TYPE,
    &heat::NONE_TYPE,
    &heat::RANDOM_TYPE,
    &heat::HANDLE_TYPE,
    &heat::WAIT_TYPE,
    &config::CONFIG_TYPE,
    &config::CLOUD_CONFIG_TYPE,
    &config::MULTIPART_TYPE,
    &deployment::DEPLOYMENT_TYPE,
];

const NAME: Use = Use::Unapplied("the provider names it after the deployment and the resource");
const DESCRIPTION: Use = Use::Unapplied("it keeps no description, and works the same without");
const TAGS: Use = Use::Unapplied("the provider keeps only tags that have a name and a value");
const ENABLED: Use = Use::Only(&["true"]);
const ID: Reads = Reads::Formula("it.id");
/// Labels have text for values.
const AS_TAGS: &str = "toMap(merge([it]).map(key, [key, pythonText(it[key])]))";

pub(super) struct Type {
    pub ours: &'static str,
    pub table: Table,
    /// What `get_resource` gives.
    pub id: Reads,
    /// `*` is any other name.
    pub attributes: &'static [(&'static str, Reads)],
    /// Its other attributes in Heat, separated by spaces.
    pub lacking: &'static str,
    /// Maps the properties that the table leaves to the reader.
    finish: fn(&mut Building, &mut Translator),
}

#[derive(Clone, Copy)]
pub(super) enum Reads {
    /// `it` is the resource.
    Formula(&'static str),
    /// Its name in the template.
    Name,
    /// The value of a property, by any of its names.
    Property(&'static [&'static str]),
    /// None if it has reported a mistake.
    By(fn(&mut Subject, &mut Translator) -> Option<Expr>),
}

/// An attribute that is being read.
pub(super) struct Subject<'s> {
    pub of: &'s Declaration,
    /// The resource, or one member of it.
    pub it: &'s Expr,
    pub name: &'s str,
    /// What is left of the path is followed into the value.
    pub path: Vec<Expr>,
}

/// The resource in hand.
pub(super) struct Building<'b> {
    it: &'b Declaration,
    properties: &'b Expr,
    mapped: Mapped,
    resource: &'b mut Resource,
}

pub(super) fn find(name: &str) -> Option<&'static Type> {
    TYPES.into_iter().find(|kind| kind.table.name == name)
}

/// The type that the reader knows, of which `name` may be a misspelling.
pub(super) fn near(name: &str) -> Option<&'static str> {
    one_slip_from(name, TYPES.map(|kind| kind.table.name))
}

/// What `user` waits for by naming `named`, beyond the outputs that it reads.
pub(super) fn implied_by<'t>(
    named: &'t Declaration,
    user: &Declaration,
    template: &'t Template,
) -> Vec<&'t Declaration> {
    if named.is(NET) && !user.is(SUBNET) && !user.is(GROUP) {
        return network::subnets(named, template);
    }
    let is_written_out = [PORT, CONFIG, CLOUD_CONFIG].iter().any(|name| named.is(name));
    Vec::from_iter(is_written_out.then_some(named))
}

impl<'b> Building<'b> {
    /// Gives the config, and sets whatever else of `resource` the properties decide.
    pub fn configure(
        kind: &Type,
        it: &'b Declaration,
        properties: &'b Expr,
        resource: &'b mut Resource,
        translator: &mut Translator,
    ) -> Expr {
        let takes_anything = std::ptr::eq(kind, &heat::NONE_TYPE);
        let mapped = if takes_anything {
            Mapped::default()
        } else {
            translator.mapper().apply(&kind.table, properties)
        };
        let mut building = Self { it, properties, mapped, resource };
        (kind.finish)(&mut building, translator);
        building.mapped.into_config(&it.span)
    }

    /// A property that the table leaves to the reader, by any of its names.
    fn take(&mut self, names: &[&str]) -> Option<Expr> {
        first_set(names.iter().filter_map(|name| self.mapped.take(name)))
    }

    /// As [`take`](Self::take), for a required one that has several names.
    fn need(&mut self, names: &[&str], translator: &mut Translator) -> Option<Expr> {
        let value = self.take(names);
        if value.is_none() && !std::mem::replace(&mut self.mapped.is_broken, true) {
            let message = format!("`{}` needs `{}`", self.it.name, names[0]);
            translator.report.error(
                "missing-property",
                message,
                &self.it.span,
                format!("add `{}`", names[0]),
            );
        }
        value
    }

    fn set(&mut self, path: &str, value: Option<Expr>) {
        if let Some(value) = value.filter(|it| !is_null(it)) {
            self.mapped.set(path, value);
        }
    }

    /// Makes it a part of the resource that one of its properties names: a `value` that waits
    /// for that resource, which itself does the work.
    fn fold_into(&mut self, names: &[&str], of_type: &str, translator: &mut Translator) {
        let (it, Some(named)) = (self.it, self.need(names, translator)) else { return };
        let host = translator.template.follow(it, names, of_type).filter(|_| it.group.is_none());
        let error = match host {
            Some(host) if host.is_retained == it.is_retained => {
                self.resource.after.push(reference(&host.name, &[], &it.span));
                return self.mapped.set("value", Expr::string(&host.name, &it.span));
            }
            Some(host) => {
                let what = format!("a `deletion_policy` other than that of `{}`", host.name);
                unsupported(&what, &it.span, "give both the same")
            }
            None => {
                let what = format!("joining anything but an `{of_type}` of the same template");
                unsupported(
                    &what,
                    &named.span,
                    "declare the two side by side, and name it with `get_resource`",
                )
            }
        };
        self.refuse(error, translator);
    }

    fn refuse(&mut self, error: Diagnostic, translator: &mut Translator) {
        translator.report.0.push(error);
        self.mapped.is_broken = true;
    }
}

/// What a part adds to its host: nothing if it is not made, and only after its `depends_on`.
fn contribution(
    part: &Declaration,
    host: &Declaration,
    mut value: Expr,
    translator: &mut Translator,
) -> Expr {
    let mut after = resources::depends_on(part, translator);
    after.retain(|it| it.bare_name() != Some(&host.name));
    if !after.is_empty() {
        let holes = [("it", &value), ("after", &Expr::list(after, &part.span))];
        value = Expr::formula("[it, after][0]", &holes, &value.span);
    }
    translator.if_made(part, value)
}

/// `first`, or `second` if that is null.
pub(super) fn either(first: Expr, second: &Expr) -> Expr {
    match first.constant() {
        Some(Value::Null) => second.clone(),
        Some(_) => first,
        None if is_null(second) => first,
        None => Expr::formula("a != null ? a : b", &[("a", &first), ("b", second)], &first.span),
    }
}

fn first_set(values: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    let values: Vec<_> = values.into_iter().filter(|it| !is_null(it)).collect();
    match &values[..] {
        [] => None,
        [first, ..] if values.len() == 1 || !may_be_null(first) => Some(first.clone()),
        [first, ..] => {
            let all = Expr::list(values.clone(), &first.span);
            Some(Expr::formula("dig(compact(all), [0], null)", &[("all", &all)], &first.span))
        }
    }
}

/// Converts each value that conditions choose between. Null stays as it is.
fn each_branch(expr: &Expr, convert: &mut dyn FnMut(&Expr) -> Expr) -> Expr {
    let Some([test, then, otherwise]) = expr.as_conditional() else {
        return if is_null(expr) { expr.clone() } else { convert(expr) };
    };
    match [then, otherwise].map(|branch| each_branch(branch, convert)) {
        [then, otherwise] if is_null(&then) && is_null(&otherwise) => then,
        [then, otherwise] => Expr::conditional(test.clone(), then, otherwise, &expr.span),
    }
}

/// An entry of a map, or null. Of one that is written out, it reads nothing else.
fn field(map: &Expr, key: &str) -> Expr {
    each_branch(map, &mut |map| match &uncompacted(map).kind {
        ExprKind::Map(entries) => entries.get(key).map_or(null(&map.span), |it| it.value.clone()),
        _ => {
            let holes = [("it", map), ("key", &Expr::string(key, &map.span))];
            Expr::formula("dig(it, [key], null)", &holes, &map.span).simplified()
        }
    })
}

/// Templates often name a resource of their own by its `name`, which it does not get here. This
/// gives its `output` in that place.
fn own_if_named(expr: &Expr, of_type: &str, output: &str, translator: &mut Translator) -> Expr {
    let template = translator.template;
    each_branch(expr, &mut |it| {
        let Some(wanted) = spelling(it) else { return it.clone() };
        let mut candidates =
            template.all(of_type).into_iter().filter(|other| other.condition.is_none());
        let own = candidates.find(|other| {
            translator.property(other, &["name"]).as_ref().and_then(spelling).as_ref()
                == Some(&wanted)
        });
        own.map_or_else(|| it.clone(), |own| reference(&own.name, &[output], &it.span))
    })
}

/// The same for two values that are the same text, or the same parameter.
fn spelling(expr: &Expr) -> Option<Vec<Value>> {
    match &expr.kind {
        ExprKind::Literal(text @ Value::String(_)) => Some(vec![Value::Null, text.clone()]),
        ExprKind::Reference(it) if it.root == "inputs" => {
            it.path.iter().map(Expr::constant).collect()
        }
        _ => None,
    }
}
