//! The known parts of configs that are unknown as a whole.

use std::collections::BTreeMap;

use mortise_model::Value;
use mortise_model::expr::Expr;
use mortise_model::expr::sketch::{anonymous, hole, pieces};

use crate::graph::{Graph, NodeId, Role};

/// Each node's value, with a hole for each output that names the node.
pub struct Sketches<'a> {
    pub graph: &'a Graph,
    values: Vec<Value>,
}

impl<'a> Sketches<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let mut values = graph.unknowns();
        for (id, value) in values.iter_mut().enumerate() {
            let id = graph.whole(NodeId(id));
            if let (Value::Map(outputs), Some(_)) = (value, graph.member(id)) {
                outputs.values_mut().for_each(|output| *output = hole(id.0));
            }
        }
        for id in &graph.order {
            if let Role::Variable(variable) = &graph[*id].role {
                let sketch = graph.sketch(*id, &variable.expr, &values);
                values[id.0] = sketch;
            }
        }
        Self { graph, values }
    }

    pub fn of(&self, id: NodeId, expr: &Expr) -> Value {
        self.graph.sketch(id, expr, &self.values)
    }

    /// The sketch of each text at these places in a resource's config.
    pub fn at(&self, id: NodeId, places: &[String]) -> Vec<(String, String)> {
        let Some(member) = self.graph.member(id).filter(|_| !places.is_empty()) else {
            return Vec::new();
        };
        let config = self.of(id, &member.declared.with);
        let text = |place: &String| Some((place.clone(), config.pointer(place)?.as_str()?.into()));
        places.iter().filter_map(text).collect()
    }

    /// For `validate`: those that are more than a hole.
    pub fn texts(&self, id: NodeId, unknown: &[String]) -> BTreeMap<String, String> {
        let texts = self.at(id, unknown).into_iter().map(|(at, text)| (at, anonymous(&text)));
        texts.filter(|(_, text)| text.chars().nth(1).is_some()).collect()
    }

    /// Each resource whose output is in the text, with what follows that output.
    pub fn origins<'t>(&self, text: &'t str) -> impl Iterator<Item = (NodeId, &'t str)> {
        let holes = pieces(text).1.filter_map(|(origin, rest)| Some((NodeId(origin?), rest)));
        holes.filter(|(id, _)| id.0 < self.values.len() && self.graph.member(*id).is_some())
    }

    /// The resource, if the text is one of its outputs and nothing else.
    pub fn link(&self, text: &str) -> Option<NodeId> {
        let (id, _) = self.origins(text).next()?;
        (hole(id.0).as_str() == Some(text)).then_some(id)
    }
}
