//! A blueprint with its inputs known: every resource that it stands for, and what each needs.

mod cycles;
mod expand;
mod facts;
mod inputs;
mod link;
mod scope;

use std::collections::HashMap;
use std::ops::{Index, IndexMut, Range};
use std::sync::Arc;

use indexmap::IndexMap;
use mortise_model::blueprint::{Batch, Blueprint, Resource};
use mortise_model::expr::Expr;
use mortise_model::{Address, Diagnostic, Span, Value};

pub use self::cycles::{components, total_order};
pub use self::expand::expand;
use self::facts::Facts;
pub use self::inputs::{InputRule, resolve_inputs, unknown_input};
pub use self::scope::unknown_reference;
use self::scope::{Each, View};
use crate::check::Conditional;
use crate::context::Binding;
use crate::sources::FileSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub usize);

#[derive(Default)]
pub struct Graph {
    deployment: Facts,
    pub nodes: Vec<Node>,
    /// The top blueprint's comes first.
    frames: Vec<Frame>,
    /// Every node, after those that it needs.
    pub order: Vec<NodeId>,
    pub by_address: HashMap<Address, NodeId>,
    pub rollouts: Vec<Rollout>,
    pub allowances: Vec<Allowance>,
}

pub struct Node {
    pub address: Address,
    /// Where the names in its expressions are looked up.
    frame: usize,
    each: Each,
    pub role: Role,
    pub needs: Vec<NodeId>,
}

pub enum Role {
    Resource(Box<Member>),
    /// Makes that resource without its late properties, for the others in its cycle to refer to.
    Early(NodeId),
    /// An input of a module or an output, which is only computed.
    Variable(Box<Variable>),
}

/// One resource after expansion.
pub struct Member {
    pub declared: Arc<Resource>,
    /// None if that has been reported as an error.
    pub binding: Option<Binding>,
    pub machine: Option<NodeId>,
    /// The resources that it needs, directly or through variables.
    pub depends_on: Vec<NodeId>,
    /// The properties that wait until the rest of its cycle exists, and the resources there.
    pub late: Vec<String>,
    pub late_on: Vec<NodeId>,
    /// Addresses that it may have had.
    pub former: Vec<Address>,
    pub protect: bool,
    pub retain: bool,
    pub phase: Option<String>,
    /// What its `validate` read.
    pub files: FileSet,
    /// `validate` saw its whole config, so need not be called again.
    pub validated: bool,
    /// What its `validate` left for the online checks to decide.
    pub conditional: Vec<Conditional>,
    /// No input that lacks a value decides whether it exists, or how many of it.
    pub certain: bool,
}

pub struct Variable {
    pub expr: Expr,
    pub rule: Option<Arc<InputRule>>,
    pub secret: bool,
}

/// Members that change a few at a time, each as the nodes that it expanded to.
pub struct Rollout {
    pub batch: Batch,
    pub members: Vec<Range<usize>>,
}

/// A group of which some members may fail without holding up what comes after it.
pub struct Allowance {
    pub failures: usize,
    pub members: Range<usize>,
}

/// One use of a blueprint: the top one, or a module's.
struct Frame {
    blueprint: Arc<Blueprint>,
    inputs: IndexMap<String, Slot>,
    groups: HashMap<String, Group>,
    outputs: IndexMap<String, NodeId>,
    nodes: Range<usize>,
    /// The variables that hold the `on` and `after` of the modules around it.
    on: Option<NodeId>,
    after: Vec<NodeId>,
}

struct Slot {
    /// As much as is known before anything is made.
    value: Value,
    /// Where a module's input gets its full value.
    node: Option<NodeId>,
    /// The resource's output that keeps it unknown.
    waits_for: Option<String>,
}

/// What one declared resource expanded to. A member that `when` leaves out is none.
enum Group {
    One(Option<Part>),
    List(Vec<Option<Part>>),
    Map(IndexMap<String, Option<Part>>),
    /// One member that stands for any number, while an input has no value.
    Open(Option<Part>),
}

#[derive(Clone, Copy)]
enum Part {
    Node(NodeId),
    Frame(usize),
}

impl Graph {
    pub fn member(&self, id: NodeId) -> Option<&Member> {
        match &self[id].role {
            Role::Resource(member) => Some(member),
            _ => None,
        }
    }

    pub fn member_mut(&mut self, id: NodeId) -> Option<&mut Member> {
        match &mut self[id].role {
            Role::Resource(member) => Some(member),
            _ => None,
        }
    }

    /// In the order in which they can be made.
    pub fn members(&self) -> impl Iterator<Item = (NodeId, &Member)> {
        self.order.iter().filter_map(|id| Some((*id, self.member(*id)?)))
    }

    /// The folder that a node's paths are relative to.
    pub fn folder(&self, id: NodeId) -> &str {
        &self.frames[self[id].frame].blueprint.folder
    }

    /// Each node's value before anything is made.
    pub fn unknowns(&self) -> Vec<Value> {
        let shape = |node: &Node| match &node.role {
            Role::Resource(member) => Some(member.binding.as_ref()?.kind.shape.clone()),
            _ => None,
        };
        let mut values: Vec<_> =
            self.nodes.iter().map(|node| shape(node).unwrap_or(Value::Unknown)).collect();
        for slot in self.frames.iter().flat_map(|frame| frame.inputs.values()) {
            if let Some(node) = slot.node {
                values[node.0] = slot.value.clone();
            }
        }
        values
    }

    /// Computes one of a node's expressions, given the value of every node.
    pub fn evaluate(
        &self,
        id: NodeId,
        expr: &Expr,
        values: &[Value],
        errors: &mut Vec<Diagnostic>,
    ) -> Value {
        expr.evaluate(&View::new(self, id, values), errors)
    }

    /// As `evaluate`, where `values` have holes.
    pub fn sketch(&self, id: NodeId, expr: &Expr, values: &[Value]) -> Value {
        expr.sketch(&View::new(self, id, values))
    }

    pub fn compute(
        &self,
        id: NodeId,
        variable: &Variable,
        values: &[Value],
        errors: &mut Vec<Diagnostic>,
    ) -> Value {
        let value = self.evaluate(id, &variable.expr, values, errors);
        match &variable.rule {
            Some(rule) => rule.admit(value, Some(&variable.expr.span), errors),
            None if variable.secret => value.into_secret(),
            None => value,
        }
    }

    /// The top blueprint's outputs.
    pub fn outputs(&self, values: &[Value]) -> IndexMap<String, Value> {
        let outputs = self.frames.first().into_iter().flat_map(|frame| &frame.outputs);
        outputs.map(|(name, id)| (name.clone(), values[id.0].clone())).collect()
    }

    pub fn output_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.frames.first().into_iter().flat_map(|frame| frame.outputs.values().copied())
    }

    pub fn span(&self, id: NodeId) -> &Span {
        match &self[id].role {
            Role::Resource(member) => &member.declared.span,
            Role::Early(whole) => self.span(*whole),
            Role::Variable(variable) => &variable.expr.span,
        }
    }
}

impl Member {
    /// Planning and running take only graphs that have no errors, where every member is bound.
    pub fn bound(&self) -> &Binding {
        self.binding.as_ref().expect("an unbound member was reported as an error")
    }
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }
}

impl IndexMut<NodeId> for Graph {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.0]
    }
}
