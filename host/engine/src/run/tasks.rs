//! What a run has to do, and what each piece must wait for.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use mortise_model::ObjectId;
use mortise_model::manifest::Step;
use mortise_service::Action;

use super::Execution;
use crate::graph::{NodeId, components};
use crate::plan::moves;
use crate::record::{Object, Record, Stage};

#[derive(Clone)]
pub enum Task {
    Node(NodeId),
    /// Takes away an object's late properties, so that the rest of its cycle can be deleted.
    Detach(ObjectId),
    Delete(ObjectId),
    /// The action that the record names.
    Act,
    /// Does nothing. It stands for many tasks, such as a batch of a rolling change.
    Gate,
}

/// The first tasks are the graph's nodes, under the same numbers.
pub struct Tasks {
    pub tasks: Vec<Task>,
    pub needs: Vec<Vec<usize>>,
}

/// Which edges give way first if there is a cycle. The graph's own edges have none among them.
#[derive(Clone, Copy, PartialEq)]
enum Strength {
    /// It only makes for a smoother change.
    Courtesy,
    /// It keeps the rest of a rolling group up.
    Rolling,
    /// It comes from the record, which runs that stopped half way can leave in a knot.
    Recorded,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Health {
    Down,
    /// Its `stop` or `start` was cut off, so it may be serving.
    InDoubt,
    /// It has started, and has yet to pass its `ready` check.
    Unchecked,
    Up,
}

struct Builder<'a> {
    run: &'a Execution,
    record: &'a Record,
    tasks: Vec<Task>,
    edges: Vec<(usize, usize, Strength)>,
    deletes: BTreeMap<&'a ObjectId, usize>,
    detaches: BTreeMap<&'a ObjectId, usize>,
}

impl Tasks {
    pub fn new(run: &Execution, record: &Record) -> Self {
        let tasks = (0..run.graph.nodes.len()).map(|id| Task::Node(NodeId(id))).collect();
        let (edges, deletes, detaches) = Default::default();
        let mut builder = Builder { run, record, tasks, edges, deletes, detaches };
        builder.tasks.extend(record.errand.is_some().then_some(Task::Act));
        builder.teardown();
        builder.move_last();
        builder.make_room();
        builder.rollouts();
        builder.finish()
    }
}

impl<'a> Builder<'a> {
    fn add(&mut self, task: Task) -> usize {
        self.tasks.push(task);
        self.tasks.len() - 1
    }

    fn wait(&mut self, task: Option<usize>, until: Option<usize>, strength: Strength) {
        if let (Some(task), Some(until)) = (task, until) {
            self.edges.push((task, until, strength));
        }
    }

    /// The task that converges whatever is to be at the object's address.
    fn successor(&self, object: &Object) -> Option<usize> {
        self.run.graph.by_address.get(object.address()).map(|node| node.0)
    }

    /// An object goes once its successor is ready, and all that used it has gone or moved on.
    fn teardown(&mut self) {
        let objects = &self.record.objects;
        for object in self.run.doomed.iter().filter_map(|id| objects.get(id)) {
            let delete = self.add(Task::Delete(object.id.clone()));
            self.deletes.insert(&object.id, delete);
            self.wait(Some(delete), self.successor(object), Strength::Recorded);
            if !object.placement.late.is_empty() {
                let detach = self.add(Task::Detach(object.id.clone()));
                self.detaches.insert(&object.id, detach);
                self.wait(Some(delete), Some(detach), Strength::Recorded);
                self.wait(Some(detach), self.successor(object), Strength::Recorded);
            }
        }
        for user in objects.values() {
            let (moved, deleted) = (self.successor(user), self.deletes.get(&user.id).copied());
            for used in &user.placement.depends_on {
                for released in [moved, deleted] {
                    self.wait(self.deletes.get(used).copied(), released, Strength::Recorded);
                    self.wait(self.detaches.get(used).copied(), released, Strength::Courtesy);
                }
            }
            for used in &user.placement.late_on {
                let delete = self.deletes.get(used).copied();
                self.wait(delete, moved, Strength::Recorded);
                let detached = self.detaches.get(&user.id).copied().or(deleted);
                self.wait(delete, detached, Strength::Recorded);
            }
        }
    }

    /// In a move, nothing on the old target goes until all is ready on the new one. If that fails,
    /// the old deployment still serves, whole.
    fn move_last(&mut self) {
        let left: BTreeSet<_> =
            moves(self.record, &self.run.graph).into_iter().map(|(from, _)| from).collect();
        if left.is_empty() {
            return;
        }
        let ready = Some(self.add(Task::Gate));
        for node in 0..self.run.graph.nodes.len() {
            self.wait(ready, Some(node), Strength::Recorded);
        }
        for (id, task) in self.deletes.clone().into_iter().chain(self.detaches.clone()) {
            if left.contains(self.record.objects[id].target.as_str()) {
                self.wait(Some(task), ready, Strength::Recorded);
            }
        }
    }

    /// What is leaving a machine goes before anything new arrives there, which may want its port,
    /// and before anything attached to the machine goes, which may be the way in.
    fn make_room(&mut self) {
        let (graph, record) = (&self.run.graph, self.record);
        let mut leaving: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for object in self.deletes.keys().map(|id| &record.objects[*id]) {
            if let Some(machine) = &object.machine {
                leaving.entry(machine).or_default().push(object);
            }
        }
        let leaving = |machine: &ObjectId| leaving.get(machine).into_iter().flatten();
        for (id, member) in
            graph.members().filter(|(id, _)| self.run.actions[id.0] == Action::Create)
        {
            let staying =
                member.machine.filter(|machine| self.run.actions[machine.0] < Action::Replace);
            let machine = staying.and_then(|machine| record.current.get(&graph[machine].address));
            for tenant in machine.into_iter().flat_map(leaving) {
                if self.successor(tenant).is_none() {
                    self.wait(Some(id.0), Some(self.deletes[&tenant.id]), Strength::Courtesy);
                }
            }
        }
        for (id, delete) in self.deletes.clone() {
            let object = &record.objects[id];
            let machines = object.placement.depends_on.iter().filter(|_| object.machine.is_none());
            for tenant in machines.flat_map(leaving) {
                // A tenant that the object depends on goes after it, whatever that costs.
                if !object.placement.depends_on.contains(&tenant.id) {
                    self.wait(Some(delete), Some(self.deletes[&tenant.id]), Strength::Courtesy);
                }
            }
        }
    }

    /// Members that already serve change a batch at a time. A batch is over when its members are
    /// ready, and all that is on them.
    fn rollouts(&mut self) {
        let (graph, actions) = (&self.run.graph, &self.run.actions);
        let mut tenants: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, member) in graph.members() {
            member.machine.inspect(|machine| tenants.entry(machine.0).or_default().push(id.0));
        }
        let with_tenants = |nodes: &Range<usize>| -> Vec<usize> {
            let on_them = nodes.clone().filter_map(|node| tenants.get(&node)).flatten();
            nodes.clone().chain(on_them.copied()).collect()
        };
        for rollout in &graph.rollouts {
            let last = if rollout.batch.from_the_start { Action::Create } else { Action::Replace };
            let disturbs = |node: usize| (Action::Finish..=last).contains(&actions[node]);
            let (mut members, others): (Vec<_>, Vec<_>) =
                rollout.members.iter().partition(|it| (*it).clone().any(disturbs));
            let health = |nodes: &Range<usize>| {
                with_tenants(nodes).into_iter().map(|node| self.health(NodeId(node))).min()
            };
            // What is missing or broken is mended before anything else is taken down.
            members.sort_by_cached_key(|nodes| health(nodes));
            let missing = others.into_iter().filter(|nodes| health(nodes) < Some(Health::Up));
            let missing: Vec<_> = missing.flat_map(with_tenants).collect();
            let serving = members.iter().filter(|nodes| health(nodes) > Some(Health::Down));
            let serving: BTreeSet<_> = serving.flat_map(|nodes| (*nodes).clone()).collect();
            let mended = Some(self.add(Task::Gate));
            missing.into_iter().for_each(|node| self.wait(mended, Some(node), Strength::Courtesy));

            let (mut gate, mut restarted) = (None, BTreeSet::new());
            for batch in members.chunks(rollout.batch.size.max(1)) {
                let next = Some(self.add(Task::Gate));
                for node in batch.iter().flat_map(|nodes| (*nodes).clone()) {
                    // Restarting a member's machine takes the member down, so that waits too.
                    let machine = graph.member(NodeId(node)).and_then(|member| member.machine);
                    let restarting = machine.filter(|it| actions[it.0] == Action::Restart);
                    let first = restarting.filter(|machine| restarted.insert(*machine));
                    for task in [Some(node), first.map(|machine| machine.0)] {
                        self.wait(task, gate, Strength::Rolling);
                        let mended = mended.filter(|_| serving.contains(&node));
                        self.wait(task, mended, Strength::Courtesy);
                    }
                }
                for done in batch.iter().flat_map(|nodes| with_tenants(nodes)) {
                    self.wait(next, Some(done), Strength::Rolling);
                }
                gate = next;
            }
        }
    }

    /// Of a node's object and of the machine that it is on, whichever is worse.
    fn health(&self, node: NodeId) -> Health {
        let Some(member) = self.run.graph.member(node) else { return Health::Up };
        let own = match self.record.at(&self.run.graph[node].address) {
            None => Health::Down,
            Some(object) if object.gone || self.record.has_lost_its_machine(object) => Health::Down,
            Some(object) if matches!(object.open_step(), Some(Step::Stop | Step::Start)) => {
                Health::InDoubt
            }
            Some(object) if object.is_settled() => Health::Up,
            Some(object) if object.stage == Stage::Started => Health::Unchecked,
            Some(_) => Health::Down,
        };
        own.min(member.machine.map_or(Health::Up, |machine| self.health(machine)))
    }

    fn needs(&self) -> Vec<Vec<usize>> {
        let nodes = self.run.graph.nodes.iter();
        let mut needs: Vec<Vec<_>> =
            nodes.map(|node| node.needs.iter().map(|it| it.0).collect()).collect();
        needs.resize(self.tasks.len(), Vec::new());
        let edges: BTreeSet<_> =
            self.edges.iter().map(|(task, until, _)| (*task, *until)).collect();
        edges.into_iter().for_each(|(task, until)| needs[task].push(until));
        needs
    }

    fn finish(mut self) -> Tasks {
        for weakest in [Strength::Courtesy, Strength::Rolling, Strength::Recorded] {
            if self.edges.is_empty() {
                break;
            }
            let cycles = components(&self.needs());
            let cycle_of: BTreeMap<_, _> = cycles
                .iter()
                .enumerate()
                .flat_map(|(at, cycle)| cycle.iter().map(move |task| (*task, at)))
                .collect();
            self.edges.retain(|(task, until, strength)| {
                *strength != weakest
                    || cycle_of.get(task).is_none_or(|it| cycle_of.get(until) != Some(it))
            });
        }
        Tasks { needs: self.needs(), tasks: self.tasks }
    }
}
