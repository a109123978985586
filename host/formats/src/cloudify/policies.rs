//! Groups with their policies and triggers, as `heal` and `scale` policies.
//!
//! A node that is scaled gets its number of instances from an input, which the policy then sets.

use indexmap::IndexMap;
use mortise_model::blueprint::{Blueprint, Input};
use mortise_model::expr::Expr;
use mortise_model::{Json, Span, Spanned, Value};
use serde_json::json;

use super::imports::Definitions;
use super::topology::{NodeId, Topology};
use super::{monitoring, not_applied};
use crate::document::{Content, Entry, Node, Scalar, Style};
use crate::fields::Report;
use crate::foreign::{scalars, unsupported};

/// In place of Cloudify's `UNBOUNDED`.
const MOST: u64 = 100;
/// Cloudify's default `interval_between_workflows`, in seconds.
const BETWEEN_WORKFLOWS: u64 = 300;
/// The seconds between two looks of a policy that names no `every`.
const ROUND: u64 = 10;

struct Reading<'a> {
    definitions: &'a Definitions,
    topology: &'a mut Topology,
    blueprint: &'a mut Blueprint,
    report: &'a mut Report,
    /// What each policy has gathered. One that scales a node may come from several.
    policies: IndexMap<String, (Span, IndexMap<&'static str, Expr>)>,
}

pub(super) fn read(
    definitions: &Definitions,
    topology: &mut Topology,
    blueprint: &mut Blueprint,
    report: &mut Report,
) {
    let mut reading =
        Reading { definitions, topology, blueprint, report, policies: IndexMap::new() };
    for policy in definitions.section("policies") {
        reading.scaling_policy(policy);
    }
    for group in definitions.section("groups") {
        for policy in group.value.get("policies").and_then(Node::entries).unwrap_or_default() {
            if let Err(help) = reading.triggered_policy(group, policy) {
                not_applied(
                    &format!("the policy `{}`", policy.key),
                    &policy.key_span,
                    help,
                    reading.report,
                );
            }
        }
    }
    for (name, (span, settings)) in reading.policies {
        blueprint.policies.insert(name, Spanned { value: Expr::map(settings, &span), span });
    }
}

fn property<'a>(holder: &'a Node, name: &str) -> Option<&'a Node> {
    holder.get("properties")?.get(name).filter(|it| !it.is_null())
}

fn whole(node: Option<&Node>) -> Option<u64> {
    node?.scalar()?.number()?.as_u64()
}

fn literal(value: Json, span: &Span) -> Expr {
    Expr::literal(value.into(), span)
}

fn input_of(node: &Node) -> Option<&str> {
    node.get("get_input")?.text()
}

impl Reading<'_> {
    /// A value as it is written, or an input.
    fn setting(&mut self, node: &Node) -> Expr {
        match input_of(node) {
            Some(input) => Expr::reference("inputs", &[input], &node.span),
            None => literal(scalars::data(node, self.report), &node.span),
        }
    }

    fn members(&self, group: &Node) -> Vec<NodeId> {
        let names = group.get("members").and_then(Node::items).unwrap_or_default();
        names.iter().filter_map(|name| self.topology.nodes.get_index_of(name.text()?)).collect()
    }

    /// A node, or the member of a group that holds all the others.
    fn entity(&self, name: &str) -> Option<NodeId> {
        let Some(group) = self.definitions.get("groups", name) else {
            return self.topology.nodes.get_index_of(name);
        };
        let (members, written) = (self.members(group), group.get("members")?.items()?.len());
        let holds_all = |root: &NodeId| {
            members.iter().all(|it| self.topology.containers(*it).any(|it| it == *root))
        };
        members.iter().copied().find(holds_all).filter(|_| members.len() == written)
    }

    fn scaling_policy(&mut self, Entry { key, key_span, value }: &Entry) {
        let (what, size) = (format!("the policy `{key}`"), property(value, "default_instances"));
        let size = size.filter(|it| it.text() != Some("1"));
        let is_scaling =
            value.get("type").and_then(Node::text) == Some("cloudify.policies.scaling");
        let targets = value.get("targets").and_then(Node::items).filter(|_| is_scaling);
        let nodes: Option<Vec<_>> =
            targets.and_then(|all| all.iter().map(|it| self.entity(it.text()?)).collect());
        let help = "a group scales only if one of its members contains all the others";
        match (
            nodes.filter(|all| all.iter().all(|it| self.topology[*it].instances.is_none())),
            size,
        ) {
            (None, Some(size)) => {
                self.report.0.push(unsupported(
                    &format!("scaling a group by {what}"),
                    &size.span,
                    help,
                ));
            }
            (None, None) => not_applied(&what, key_span, help, self.report),
            (Some(nodes), size) => nodes.into_iter().for_each(|node| {
                self.topology.nodes[node].instances = size.cloned();
                self.scaled(node, Some(value), key_span);
            }),
        }
    }

    /// The settings of the node's `scale` policy, which is begun here if it is new.
    fn scaled(
        &mut self,
        id: NodeId,
        bounds: Option<&Node>,
        span: &Span,
    ) -> &mut IndexMap<&'static str, Expr> {
        let node = self.topology[id].name.clone();
        let name = format!("scale_{}", node.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        if !self.policies.contains_key(&name) {
            let template = self.definitions.get("node_templates", &node);
            let bounds = bounds.or_else(|| template?.get("capabilities")?.get("scalable"));
            let mut bound = |key: &str, usual: u64| {
                let written = bounds.and_then(|it| property(it, key));
                let written = written.filter(|it| !matches!(it.text(), Some("UNBOUNDED" | "-1")));
                written.map_or(literal(json!(usual), span), |it| self.setting(it))
            };
            let (min, max) = (bound("min_instances", 1), bound("max_instances", MOST));
            let input = Expr::string(self.size_input(id, span), span);
            self.policies.insert(
                name.clone(),
                (span.clone(), [("scale", input), ("min", min), ("max", max)].into()),
            );
        }
        &mut self.policies[&name].1
    }

    fn size_input(&mut self, id: NodeId, span: &Span) -> String {
        let node = &mut self.topology.nodes[id];
        if let Some(input) = node.instances.as_ref().and_then(input_of) {
            if let Some(input) = self.blueprint.inputs.get_mut(input) {
                input.schema["type"] = json!("integer");
            }
            return input.to_owned();
        }
        let name = format!("{}_instances", node.name);
        let size = node.instances.as_ref().map_or(json!(1), |it| scalars::data(it, self.report));
        let input = Input {
            schema: json!({ "type": "integer" }),
            default: Some(Spanned { value: Value::from(size), span: span.clone() }),
            secret: false,
            description: Some(format!("How many instances `{}` starts with.", node.name)),
            ..super::inputs::secret(span)
        };
        self.blueprint.inputs.entry(name.clone()).or_insert(input);
        let node_of = |content| Node { span: span.clone(), tag: None, content };
        let value = node_of(Content::Scalar(Scalar {
            text: name.as_str().into(),
            style: Style::Text,
            anchors: None,
        }));
        let call = Entry { key: "get_input".into(), key_span: span.clone(), value };
        node.instances = Some(node_of(Content::Map([call].into())));
        name
    }

    /// It fails with the help for a policy that has no like here.
    fn triggered_policy(&mut self, group: &Entry, policy: &Entry) -> Result<(), &'static str> {
        let kind = policy.value.get("type").and_then(Node::text).unwrap_or_default();
        let [trigger] = policy.value.get("triggers").and_then(Node::entries).unwrap_or_default()
        else {
            return Err("give it one trigger, which runs the workflow `heal` or `scale`");
        };
        let parameter = |name| trigger.value.get("parameters")?.get(name);
        let seconds = whole(property(&policy.value, "interval_between_workflows"));
        let cooldown = format!("{}s", seconds.unwrap_or(BETWEEN_WORKFLOWS).max(1));
        let (span, members) = (&policy.key_span, self.members(&group.value));
        let names: Vec<_> = members.iter().map(|it| self.topology[*it].name.clone()).collect();
        let cooldown = ("cooldown", Expr::string(cooldown, span));
        match (
            kind.strip_prefix("cloudify.policies.types."),
            parameter("workflow").and_then(Node::text),
        ) {
            _ if names.is_empty() => Err("its group has no node among its `members`"),
            (Some("host_failure"), Some("heal")) => {
                let settings = [("heal", literal(json!(names), span)), cooldown];
                self.policies.insert(
                    format!("{}_{}", group.key, policy.key),
                    (span.clone(), settings.into()),
                );
                Ok(())
            }
            (Some("threshold"), Some("scale")) => {
                let [of] = &names[..] else {
                    return Err("give its group one member, whose metric it follows");
                };
                self.threshold(policy, parameter("workflow_parameters"), of, cooldown)
            }
            _ => Err("`host_failure` can run `heal`, and `threshold` can run `scale`"),
        }
    }

    fn threshold(
        &mut self,
        policy: &Entry,
        workflow: Option<&Node>,
        of: &str,
        cooldown: (&'static str, Expr),
    ) -> Result<(), &'static str> {
        let (span, given) = (&policy.key_span, |name| workflow?.get(name));
        let metric = property(&policy.value, "service").and_then(monitoring::metric);
        let metric = metric.ok_or("its `service` must be a busy `cpu` time or a `loadavg`")?;
        let bound = property(&policy.value, "threshold").ok_or("give it a `threshold`")?;
        let entity = given("scalable_entity_name").or(given("node_id")).and_then(Node::text);
        let node = entity.and_then(|name| self.entity(name));
        let mut node =
            node.ok_or("`scalable_entity_name` must name a node, or a group in one node")?;
        let is_set =
            |node: Option<&Node>, report: &mut Report| scalars::flag("a flag", node?, report);
        if is_set(given("scale_compute"), self.report) == Some(true) {
            node = self.topology.host(node).unwrap_or(node);
        }
        let delta = given("delta").map_or(Some(1), |it| it.scalar()?.number()?.as_i64());
        let delta = delta.filter(|it| *it != 0).ok_or("write its `delta` as a number")?;
        let is_upper = is_set(property(&policy.value, "upper_bound"), self.report) != Some(false);
        if is_upper != (delta > 0) {
            return Err("here an upper bound adds instances, and a lower one takes them away");
        }
        let looks = whole(property(&policy.value, "stability_time")).unwrap_or(0) / ROUND + 1;
        let bound = (if is_upper { "above" } else { "below" }, self.setting(bound));
        let gauge = [("metric", Expr::string(metric, span)), ("of", Expr::string(of, span))];
        let settings = self.scaled(node, None, span);
        let differs = |(key, new): &(&str, Expr)| {
            settings.get(key).is_some_and(|it| it.constant() != new.constant())
        };
        if settings.contains_key(bound.0) || gauge.iter().any(differs) {
            return Err("a node scales by one metric, with one bound for each way");
        }
        let pace = [
            ("step", literal(json!(delta.abs()), span)),
            ("threshold", literal(json!(looks), span)),
            cooldown,
        ];
        // Of a pair of policies, the one that grows sets the pace.
        let pace = pace.into_iter().filter(|_| is_upper || !settings.contains_key("above"));
        let all: Vec<_> = gauge.into_iter().chain([bound]).chain(pace).collect();
        settings.extend(all);
        Ok(())
    }
}
