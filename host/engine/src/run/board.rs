//! Which tasks may start, and which never will because of a failure.

use std::collections::BTreeSet;

use super::tasks::{Task, Tasks};
use crate::graph::{Graph, NodeId};

/// A task that waits for another.
#[derive(Clone, Copy)]
struct Waiter {
    task: usize,
    /// It can go on without the other, while that one's group has failures to spare.
    lenient: bool,
}

pub struct Board<'a> {
    graph: &'a Graph,
    /// How many tasks each still waits for.
    waiting: Vec<usize>,
    waiters: Vec<Vec<Waiter>>,
    free: Vec<usize>,
    blocked: BTreeSet<usize>,
    /// How many more members of each of the graph's allowances may be lost.
    spare: Vec<usize>,
}

impl<'a> Board<'a> {
    pub fn new(graph: &'a Graph, Tasks { tasks, needs }: &Tasks) -> Self {
        let unknowns = (!graph.allowances.is_empty()).then(|| graph.unknowns());
        let mut waiters = vec![Vec::new(); tasks.len()];
        for (task, needs) in needs.iter().enumerate() {
            let firm: Option<BTreeSet<_>> = match (&tasks[task], &unknowns) {
                (Task::Gate, Some(_)) => Some(BTreeSet::new()),
                (Task::Node(id), Some(values)) => {
                    Some(graph.firm_needs(*id, values).into_iter().map(|it| it.0).collect())
                }
                _ => None,
            };
            for need in needs {
                let lenient = firm.as_ref().is_some_and(|firm| !firm.contains(need));
                waiters[*need].push(Waiter { task, lenient });
            }
        }
        Self {
            graph,
            waiting: needs.iter().map(Vec::len).collect(),
            waiters,
            free: (0..tasks.len()).filter(|task| needs[*task].is_empty()).collect(),
            blocked: BTreeSet::new(),
            spare: graph.allowances.iter().map(|allowance| allowance.failures).collect(),
        }
    }

    /// The tasks that have nothing left to wait for, each once.
    pub fn take_free(&mut self) -> Vec<usize> {
        let mut free = std::mem::take(&mut self.free);
        free.retain(|task| !self.blocked.contains(task));
        free
    }

    pub fn done(&mut self, task: usize) {
        for waiter in std::mem::take(&mut self.waiters[task]) {
            self.release(waiter.task);
        }
    }

    /// Gives the tasks that this newly blocks.
    pub fn failed(&mut self, task: usize) -> Vec<usize> {
        let (mut lost, mut blocked) = (vec![task], Vec::new());
        while let Some(task) = lost.pop() {
            let tolerated = self.tolerate(task);
            let mut held = if tolerated { self.later_on_its_machine(task) } else { Vec::new() };
            for waiter in self.waiters[task].clone() {
                match tolerated && waiter.lenient {
                    true => self.release(waiter.task),
                    false => held.push(waiter.task),
                }
            }
            held.retain(|task| self.blocked.insert(*task));
            blocked.extend(&held);
            lost.extend(held);
        }
        blocked
    }

    fn release(&mut self, task: usize) {
        self.waiting[task] -= 1;
        self.free.extend((self.waiting[task] == 0).then_some(task));
    }

    fn tolerate(&mut self, task: usize) -> bool {
        let group = self.graph.allowances.iter().position(|it| it.members.contains(&task));
        let Some(spare) = group.map(|group| &mut self.spare[group]) else { return false };
        let tolerated = *spare > 0;
        *spare = spare.saturating_sub(1);
        tolerated
    }

    /// The others go on without a lost member, but its own machine must not skip a step.
    fn later_on_its_machine(&self, task: usize) -> Vec<usize> {
        let machine_of = |task: usize| {
            let node = Some(NodeId(task)).filter(|_| task < self.graph.nodes.len())?;
            Some(self.graph.member(node)?.machine.unwrap_or(node))
        };
        let (mut later, mut open) = (BTreeSet::new(), vec![task]);
        while let Some(task) = open.pop() {
            open.extend(self.waiters[task].iter().map(|it| it.task).filter(|it| later.insert(*it)));
        }
        let machine = machine_of(task);
        later.into_iter().filter(|task| machine_of(*task) == machine).collect()
    }
}
