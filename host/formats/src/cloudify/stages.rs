//! Puts a node's scripts in Cloudify's order, and cuts them up where the machine changes.
//!
//! A resource runs commands on one machine only, and a relationship's `target_interfaces` run on
//! the target's. So each run of scripts on one machine is a stage: a resource that follows the
//! one before it. Resources go down in reverse, so a script that uninstalls is placed in the same
//! sequence, beside what it undoes.

use std::collections::HashSet;

use super::operations::Operation;
use super::topology::{NodeId, Reach, Role, Topology};

pub(super) const LIFECYCLE: &str = "cloudify.interfaces.lifecycle";
const MONITORING: &str = "cloudify.interfaces.monitoring";
const RELATIONSHIP: &str = "cloudify.interfaces.relationship_lifecycle";

/// The step that runs each operation. Those of `stop` and `delete` run from the bottom up.
const ORDER: [(&str, &str, &str); 15] = [
    ("delete", LIFECYCLE, "postdelete"),
    ("delete", LIFECYCLE, "delete"),
    ("create", LIFECYCLE, "precreate"),
    ("create", LIFECYCLE, "create"),
    ("configure", RELATIONSHIP, "preconfigure"),
    ("configure", LIFECYCLE, "configure"),
    ("configure", RELATIONSHIP, "postconfigure"),
    ("stop", RELATIONSHIP, "unlink"),
    ("stop", LIFECYCLE, "stop"),
    ("stop", LIFECYCLE, "prestop"),
    ("stop", MONITORING, "stop"),
    ("start", LIFECYCLE, "start"),
    ("start", LIFECYCLE, "poststart"),
    ("start", MONITORING, "start"),
    ("start", RELATIONSHIP, "establish"),
];

pub(super) struct Plan<'a> {
    /// Each node's, in order. A node with no script has none.
    pub stages: Vec<Vec<Stage<'a>>>,
    /// The names of the resources that stand in for a manager, and for its way in to machines.
    pub manager: String,
    pub access: String,
}

pub(super) struct Stage<'a> {
    /// That of its resource.
    pub name: String,
    pub place: Place,
    pub tasks: Vec<Task<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Manager,
    /// The node's own host.
    Host,
    /// The host of each target of the relationship at this position.
    Target(usize),
}

pub(super) struct Task<'a> {
    pub step: &'static str,
    pub name: &'a str,
    pub operation: &'a Operation,
    /// Its relationship's position, and whether it is the target's.
    pub relationship: Option<(usize, bool)>,
}

/// Whether installing or uninstalling runs the operation with this full name.
pub(super) fn is_run(name: &str, of_relationship: bool) -> bool {
    let is_it = |(_, interface, short): &(&str, &str, &str)| {
        name.rsplit_once('.') == Some((*interface, *short))
            && (*interface == RELATIONSHIP) == of_relationship
    };
    ORDER.iter().any(is_it)
}

pub(super) fn plan(topology: &Topology) -> Plan<'_> {
    let mut taken: HashSet<_> = topology.nodes.keys().cloned().collect();
    let mut fresh = |wanted: String| {
        let mut name = wanted.clone();
        for number in 2.. {
            if taken.insert(name.clone()) {
                break;
            }
            name = format!("{wanted}_{number}");
        }
        name
    };
    let stages = topology.ids().map(|id| stages(topology, id, &mut fresh)).collect();
    Plan { stages, manager: fresh("cloudify_manager".into()), access: fresh("cloudify_ssh".into()) }
}

pub(super) fn own_place(topology: &Topology, id: NodeId) -> Place {
    topology.host(id).map_or(Place::Manager, |_| Place::Host)
}

fn stages<'a>(
    topology: &'a Topology,
    id: NodeId,
    fresh: &mut impl FnMut(String) -> String,
) -> Vec<Stage<'a>> {
    let (node, own) = (&topology[id], own_place(topology, id));
    let mut stages: Vec<Stage> = Vec::new();
    for task in tasks(topology, id) {
        let place = match task.relationship {
            _ if task.operation.is_central => Place::Manager,
            Some((at, true)) => target_place(topology, id, at),
            _ => own,
        };
        match stages.last_mut().filter(|last| last.place == place) {
            Some(last) => last.tasks.push(task),
            None => stages.push(Stage { name: String::new(), place, tasks: vec![task] }),
        }
    }
    // The stage that starts the software is the node to those who list it or wait for it.
    let is_software = matches!(node.role, Role::Software);
    let is_own = |stage: &Stage| is_software && stage.place == own;
    let starts = |stage: &Stage| stage.tasks.iter().any(|it| it.step == "start");
    let main =
        stages.iter().position(|it| is_own(it) && starts(it)).or(stages.iter().rposition(is_own));
    for (at, stage) in stages.iter_mut().enumerate() {
        let first = stage.tasks.iter().find(|it| it.step != "delete").unwrap_or(&stage.tasks[0]);
        let operation = first.name.rsplit('.').next().unwrap_or_default();
        stage.name = if main == Some(at) {
            node.name.clone()
        } else {
            fresh(format!("{}_{operation}", node.name))
        };
    }
    stages
}

fn tasks(topology: &Topology, id: NodeId) -> Vec<Task<'_>> {
    let (node, mut tasks) = (&topology[id], Vec::new());
    for (step, interface, short) in ORDER {
        let name = format!("{interface}.{short}");
        let mut owners = vec![(&node.operations, None)];
        if interface == RELATIONSHIP {
            let relationships = node.relationships.iter().enumerate();
            let ends = relationships.flat_map(|(at, it)| {
                [(&it.operations[0], Some((at, false))), (&it.operations[1], Some((at, true)))]
            });
            owners = ends.collect();
        }
        for (operations, relationship) in owners {
            if let Some((name, operation)) = operations.get_key_value(&name)
                && operation.script().is_some()
            {
                tasks.push(Task { step, name, operation, relationship });
            }
        }
    }
    tasks
}

fn target_place(topology: &Topology, id: NodeId, at: usize) -> Place {
    let relationship = &topology[id].relationships[at];
    let Some(host) = topology.host(relationship.target) else { return Place::Manager };
    let is_shared = topology.host(id) == Some(host)
        && (relationship.reach == Reach::Container || !topology.is_repeated(host));
    if is_shared { Place::Host } else { Place::Target(at) }
}
