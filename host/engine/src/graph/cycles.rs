//! Ordering the nodes: breaking the cycles that late properties allow, and reporting the rest.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, VecDeque};

use mortise_model::expr::{Expr, ExprKind};
use mortise_model::{Diagnostic, Value};
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Graph, Node, NodeId, Role};

/// Each index after those that it needs, and otherwise in order. What waits on a cycle is left out.
fn order(needs: &[Vec<usize>]) -> Vec<usize> {
    let mut waiting: Vec<_> = needs.iter().map(Vec::len).collect();
    let mut dependents = vec![Vec::new(); needs.len()];
    for (index, needs) in needs.iter().enumerate() {
        needs.iter().for_each(|need| dependents[*need].push(index));
    }
    let mut free: BinaryHeap<_> =
        (0..needs.len()).filter(|it| waiting[*it] == 0).map(Reverse).collect();
    let mut order = Vec::with_capacity(needs.len());
    while let Some(Reverse(index)) = free.pop() {
        order.push(index);
        for dependent in &dependents[index] {
            waiting[*dependent] -= 1;
            if waiting[*dependent] == 0 {
                free.push(Reverse(*dependent));
            }
        }
    }
    order
}

/// As `order`, with what waits on a cycle at the end.
pub fn total_order(needs: &[Vec<usize>]) -> Vec<usize> {
    let mut ordered = order(needs);
    let placed: BTreeSet<_> = ordered.iter().copied().collect();
    ordered.extend((0..needs.len()).filter(|index| !placed.contains(index)));
    ordered
}

/// The sets of indexes that need each other.
pub fn components(needs: &[Vec<usize>]) -> Vec<BTreeSet<usize>> {
    let edges = needs.iter().enumerate().flat_map(|(from, needs)| {
        needs.iter().map(move |to| (NodeIndex::new(from), NodeIndex::new(*to)))
    });
    petgraph::algo::kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges))
        .into_iter()
        .filter(|set| set.len() > 1 || needs[set[0].index()].contains(&set[0].index()))
        .map(|set| set.into_iter().map(NodeIndex::index).collect())
        .collect()
}

pub(super) fn properties(with: &Expr) -> impl Iterator<Item = (&String, &Expr)> {
    let entries = match &with.kind {
        ExprKind::Map(entries) => Some(entries),
        _ => None,
    };
    entries.into_iter().flatten().map(|(name, entry)| (name, &entry.value))
}

impl Graph {
    fn edges(&self) -> Vec<Vec<usize>> {
        self.nodes.iter().map(|node| node.needs.iter().map(|need| need.0).collect()).collect()
    }

    pub(super) fn order_nodes(&mut self, values: &[Value], errors: &mut Vec<Diagnostic>) {
        let mut ordered = order(&self.edges());
        if ordered.len() < self.nodes.len() {
            for cycle in components(&self.edges()) {
                self.split(&cycle, values);
            }
            let edges = self.edges();
            errors.extend(components(&edges).iter().map(|cycle| self.report(cycle, values)));
            // What a cycle holds up is still checked, so that it hides no other mistake.
            ordered = total_order(&edges);
        }
        self.order = ordered.into_iter().map(NodeId).collect();
    }

    /// Gives an early node to each resource that is in the cycle through a late property, and
    /// lets the rest of the cycle wait for that node alone.
    fn split(&mut self, cycle: &BTreeSet<usize>, values: &[Value]) {
        let mut early = BTreeMap::new();
        for id in cycle.iter().copied().map(NodeId) {
            let Some(member) = self.member(id) else { continue };
            let Some(binding) = &member.binding else { continue };
            let in_cycle =
                |expr| self.reads(id, expr, values).iter().any(|it| cycle.contains(&it.0));
            let late: Vec<_> = properties(&member.declared.with)
                .filter(|(name, expr)| binding.kind.is_late(name) && in_cycle(expr))
                .map(|(name, _)| name.clone())
                .collect();
            if late.is_empty() {
                continue;
            }
            let needs = self.needs_apart_from(id, &late, values);
            let Node { address, frame, each, .. } = &self[id];
            let (address, frame, each) = (address.clone(), *frame, each.clone());
            early.insert(id, NodeId(self.nodes.len()));
            self.nodes.push(Node { address, frame, each, role: Role::Early(id), needs });
            if let Some(member) = self.member_mut(id) {
                member.late = late;
            }
        }
        for id in cycle.iter().copied().map(NodeId).chain(early.values().copied()) {
            let needs = &mut self[id].needs;
            needs.iter_mut().for_each(|need| *need = *early.get(need).unwrap_or(need));
            needs.extend(early.get(&id));
            needs.sort_unstable();
            needs.dedup();
        }
    }

    fn report(&self, cycle: &BTreeSet<usize>, values: &[Value]) -> Diagnostic {
        const SHOWN: usize = 12;
        let path = self.shortest_loop(cycle);
        let mut names: Vec<_> =
            path.iter().take(SHOWN).map(|id| self[*id].address.as_str()).collect();
        names.extend((path.len() > SHOWN).then_some("..."));
        let (first, next) = (self.whole(path[0]), self.whole(path[1 % path.len()]));
        let (from, to) = (&self[first].address, &self[next].address);
        let message = match names[..] {
            [only] => format!("`{only}` needs itself"),
            _ => format!("these need each other: {} -> {from}", names.join(" -> ")),
        };
        let mentions = self.member(first).into_iter().flat_map(|member| {
            let declared = &member.declared;
            properties(&declared.with).map(|it| it.1).chain(&declared.on).chain(&declared.after)
        });
        let mut mentions = mentions.filter(|expr| self.reads(first, expr, values).contains(&next));
        Diagnostic::error("cycle", message)
            .help(format!("remove one link, such as this one from `{from}` to `{to}`"))
            .at(mentions.next().map_or(self.span(first), |expr| &expr.span))
    }

    /// The shortest way from the cycle's first node back to itself.
    fn shortest_loop(&self, cycle: &BTreeSet<usize>) -> Vec<NodeId> {
        let start = NodeId(cycle.first().copied().unwrap_or_default());
        let (mut came_from, mut open) = (BTreeMap::new(), VecDeque::from([start]));
        while let Some(id) = open.pop_front() {
            for need in self[id].needs.iter().filter(|need| cycle.contains(&need.0)) {
                if !came_from.contains_key(need) {
                    came_from.insert(*need, id);
                    open.push_back(*need);
                }
            }
        }
        let back = |id: &NodeId| (*id != start).then(|| came_from[id]);
        let mut path: Vec<_> = std::iter::successors(Some(came_from[&start]), back).collect();
        path.reverse();
        path
    }
}
