//! The groups and hosts that the sources have listed, and the variables that each host ends with.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use mortise_model::inventory::{ALL, Inventory, InventoryGroup, InventoryHost};
use mortise_model::{Diagnostic, Json, Limits, Span};

use super::pattern::{self, Hosts};
use super::variable_files::VariableFiles;
use super::variables::Variables;
use super::{UNGROUPED, shown};
use crate::document::past_limit;
use crate::fields::Report;

const PRIORITY: &str = "ansible_group_priority";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct GroupId(usize);

impl GroupId {
    const ALL: Self = Self(0);
    const UNGROUPED: Self = Self(1);
}

pub(super) struct Graph<'a> {
    pub limits: &'a Limits,
    groups: IndexMap<String, Group>,
    hosts: IndexMap<String, Host>,
    /// How many names the ranges have added.
    expanded: usize,
    /// A limit has been reported, and no more hosts are taken.
    is_full: bool,
}

#[derive(Default)]
struct Group {
    hosts: IndexSet<usize>,
    children: IndexSet<GroupId>,
    /// Each with the place that makes it a parent.
    parents: IndexMap<GroupId, Span>,
    variables: Variables,
    priority: Option<i64>,
    /// The longest way down from `all`, once it is known.
    depth: Option<usize>,
}

struct Host {
    groups: Vec<GroupId>,
    /// From each time that it is listed. The hosts of a range share theirs.
    variables: Vec<Rc<Variables>>,
    port: Option<u16>,
    place: Option<Span>,
}

impl<'a> Graph<'a> {
    pub fn new(limits: &'a Limits) -> Self {
        let groups = [ALL, UNGROUPED].map(|name| (name.to_owned(), Group::default())).into();
        let mut graph =
            Self { limits, groups, hosts: IndexMap::new(), expanded: 0, is_full: false };
        graph.link(GroupId::ALL, GroupId::UNGROUPED, Span::default());
        graph.groups[GroupId::ALL.0].depth = Some(0);
        graph
    }

    pub fn group(&self, name: &str) -> Option<GroupId> {
        self.groups.get_index_of(name).map(GroupId)
    }

    pub fn group_names(&self) -> impl Iterator<Item = &str> {
        self.groups.keys().map(String::as_str)
    }

    pub fn add_group(&mut self, name: &str) -> GroupId {
        let entry = self.groups.entry(name.to_owned());
        let id = GroupId(entry.index());
        entry.or_default();
        id
    }

    pub fn add_child(&mut self, parent: GroupId, child: GroupId, at: &Span, report: &mut Report) {
        if child == GroupId::ALL || (child == GroupId::UNGROUPED && parent != GroupId::ALL) {
            let message = format!("`{}` cannot be a child of another group", self.name(child));
            return report.error("bad-group", message, at, "list the groups that you mean");
        }
        self.link(parent, child, at.clone());
    }

    pub fn add_variables(
        &mut self,
        id: GroupId,
        mut more: Variables,
        at: &Span,
        report: &mut Report,
    ) {
        let group = &mut self.groups[id.0];
        if let Some(priority) = more.values.shift_remove(PRIORITY) {
            group.priority = match priority {
                Json::String(text) => text.trim().parse().ok(),
                Json::Bool(flag) => Some(flag.into()),
                other => other.as_f64().map(|number| number as i64),
            };
            if group.priority.is_none() {
                let message = format!("`{PRIORITY}` must be a whole number");
                report.error("wrong-type", message, at, "the default is 1, and a higher one wins");
            }
        }
        group.variables.extend(more);
    }

    pub fn add_pattern(
        &mut self,
        group: GroupId,
        pattern: &str,
        variables: Variables,
        at: &Span,
        report: &mut Report,
    ) {
        if self.is_full {
            return;
        }
        match pattern::expand(pattern, self.limits) {
            Ok(hosts) => self.add_hosts(group, hosts, variables, Some(at), report),
            Err(mistake) => report.0.push(mistake.at(at)),
        }
    }

    pub fn add_hosts(
        &mut self,
        group: GroupId,
        Hosts { names, port }: Hosts,
        variables: Variables,
        at: Option<&Span>,
        report: &mut Report,
    ) {
        self.expanded += names.len() - 1;
        let variables = Rc::new(variables);
        for name in names {
            let namesake = self.group(&name).zip(at).filter(|_| !variables.values.is_empty());
            let entry = self.hosts.entry(name);
            let index = entry.index();
            // As in Ansible, a port counts only where the host is first listed.
            let new =
                || Host { groups: Vec::new(), variables: Vec::new(), port, place: at.cloned() };
            let host = entry.or_insert_with(new);
            if self.groups[group.0].hosts.insert(index) {
                host.groups.push(group);
            }
            match namesake {
                Some((namesake, at)) => self.give_to_namesake(namesake, &variables, at, report),
                None => host.variables.push(variables.clone()),
            }
        }
        let Limits { resources, alias_nodes, .. } = *self.limits;
        let refusal = if self.hosts.len() > resources {
            past_limit(format!("there are more than {resources} hosts"), "list fewer", "resources")
        } else if self.expanded > alias_nodes {
            let what = format!("ranges add more than {alias_nodes} names");
            past_limit(what, "list each once, and use child groups", "alias_nodes")
        } else {
            return;
        };
        self.is_full = true;
        report.0.push(placed(refusal, at));
    }

    /// Ansible sets a variable by its owner's name, and looks among the groups first.
    fn give_to_namesake(
        &mut self,
        group: GroupId,
        given: &Variables,
        at: &Span,
        report: &mut Report,
    ) {
        let name = shown(self.name(group));
        let message = format!("{name} is a group too, so that whole group gets these variables");
        let warning = Diagnostic::warning("same-name", message).at(at);
        report.0.push(warning.help("rename the host or the group"));
        self.add_variables(group, given.clone(), at, report);
    }

    pub fn resolve(mut self, files: &mut VariableFiles, report: &mut Report) -> Inventory {
        self.adopt_strays();
        for group in (0..self.groups.len()).map(GroupId) {
            self.measure(group, &mut Vec::new(), report);
        }
        let describe = |(name, group): (&String, &Group)| {
            let hosts = group.hosts.iter().map(|host| self.hosts.keys()[*host].clone()).collect();
            let children = group.children.iter().map(|it| self.name(*it).to_owned()).collect();
            (name.clone(), InventoryGroup { hosts, children })
        };
        let groups = self.groups.iter().map(describe).collect();
        Inventory { hosts: self.merge_variables(files, report), groups }
    }

    fn name(&self, group: GroupId) -> &str {
        self.groups.get_index(group.0).map_or("", |(name, _)| name)
    }

    fn link(&mut self, parent: GroupId, child: GroupId, at: Span) {
        self.groups[parent.0].children.insert(child);
        self.groups[child.0].parents.entry(parent).or_insert(at);
    }

    /// Puts in `all` each group that is in no other, and in `ungrouped` just such hosts.
    fn adopt_strays(&mut self) {
        for group in (0..self.groups.len()).map(GroupId).filter(|it| *it != GroupId::ALL) {
            if self.groups[group.0].parents.is_empty() {
                self.link(GroupId::ALL, group, Span::default());
            }
        }
        let ungrouped = &mut self.groups[GroupId::UNGROUPED.0].hosts;
        for (index, host) in self.hosts.values_mut().enumerate() {
            host.groups.retain(|group| ![GroupId::ALL, GroupId::UNGROUPED].contains(group));
            if host.groups.is_empty() {
                host.groups.push(GroupId::UNGROUPED);
                ungrouped.insert(index);
            }
        }
        ungrouped.retain(|host| self.hosts[*host].groups == [GroupId::UNGROUPED]);
    }

    /// Finds a group's depth. `below` is the chain of children that led up to it.
    fn measure(&mut self, group: GroupId, below: &mut Vec<GroupId>, report: &mut Report) -> usize {
        if let Some(depth) = self.groups[group.0].depth {
            return depth;
        }
        let (mut depth, most) = (1, self.limits.nesting);
        below.push(group);
        for (parent, at) in self.groups[group.0].parents.clone() {
            if let Some(start) = below.iter().position(|it| *it == parent) {
                let cycle = [&parent].into_iter().chain(below[start..].iter().rev());
                let names: Vec<_> = cycle.map(|it| shown(self.name(*it))).collect();
                let message = format!("a group is inside itself: {}", names.join(" has "));
                report.error("group-cycle", message, &at, "take one of them out of its parent");
                continue;
            }
            let above = if below.len() > most { most } else { self.measure(parent, below, report) };
            if above == most {
                let what = format!("groups are nested more than {most} deep");
                let place = Some(&at).filter(|_| parent != GroupId::ALL);
                report.0.push(placed(past_limit(what, "flatten them", "nesting"), place));
            }
            depth = depth.max(above + 1);
        }
        below.pop();
        *self.groups[group.0].depth.insert(depth)
    }

    /// Every group but `all` that the host is in at any depth, weakest first.
    fn ranked(&self, host: &Host) -> Vec<GroupId> {
        let mut found: IndexSet<_> = host.groups.iter().copied().collect();
        let mut next = 0;
        while let Some(group) = found.get_index(next) {
            found.extend(self.groups[group.0].parents.keys().filter(|it| **it != GroupId::ALL));
            next += 1;
        }
        let mut ranked = Vec::from_iter(found);
        ranked.sort_unstable_by_key(|id| {
            let group = &self.groups[id.0];
            (group.depth, group.priority.unwrap_or(1), self.name(*id))
        });
        ranked
    }

    fn merge_variables(
        &self,
        files: &mut VariableFiles,
        report: &mut Report,
    ) -> IndexMap<String, InventoryHost> {
        let (mut hosts, mut bytes) = (IndexMap::with_capacity(self.hosts.len()), 0);
        for (name, host) in &self.hosts {
            let groups = self.ranked(host);
            let names: Vec<_> = groups.iter().map(|group| self.name(*group)).collect();
            let mut group_files = files.of_groups(&[ALL], report);
            group_files.extend(files.of_groups(&names, report));
            let (mut port, host_files) = (Variables::default(), files.of_host(name, report));
            if let Some(number) = host.port {
                port.insert("ansible_port", number.into());
            }

            // The order of precedence, weakest first.
            let layers: Vec<&Variables> = ([&GroupId::ALL].into_iter().chain(&groups))
                .map(|group| &self.groups[group.0].variables)
                .chain(group_files.iter().map(Rc::as_ref))
                .chain([&port])
                .chain(host.variables.iter().chain(&host_files).map(Rc::as_ref))
                .collect();

            bytes += layers.iter().map(|layer| 1 + layer.bytes).sum::<u64>();
            if bytes > self.limits.bundle_bytes {
                let most = self.limits.bundle_bytes;
                let what = format!("the variables of all the hosts take more than {most} bytes");
                let refusal = past_limit(what, "give large groups fewer", "bundle_bytes");
                report.0.push(placed(refusal, host.place.as_ref()));
                break;
            }
            let vars = layers.iter().flat_map(|layer| layer.values.clone()).collect();
            let place = host.place.clone();
            hosts.insert(name.clone(), InventoryHost { vars, private_key: None, place });
        }
        hosts
    }
}

fn placed(found: Diagnostic, at: Option<&Span>) -> Diagnostic {
    match at {
        Some(at) => found.at(at),
        None => found,
    }
}
