//! Going through the graph in order, and deciding for each resource.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use mortise_model::manifest::{Hook, Step};
use mortise_model::value::Marked;
use mortise_model::{Address, Diagnostic, Failure, ObjectId, Value, files};
use mortise_service::{Action, PlannedChange};

use super::decide::{Decision, Host, Wish, decide};
use super::describe;
use crate::Found;
use crate::check::{configure, probe};
use crate::context::{Context, diagnose, published};
use crate::graph::{Graph, Member, NodeId, Role};
use crate::record::{Entry, Object, Placement, Record, Spec, Stage, Unsettled};

pub struct Walk<'a> {
    pub cx: &'a Arc<Context>,
    pub graph: &'a Graph,
    pub record: &'a mut Record,
    pub imports: &'a IndexMap<Address, String>,
    /// It goes back to an earlier revision, which cannot know of the renames since.
    pub undoing: bool,
    pub errors: &'a mut Vec<Diagnostic>,
    /// Each node's value once the run is over, as far as that is known.
    pub values: Vec<Value>,
    pub actions: Vec<Action>,
    pub changes: Vec<PlannedChange>,
    /// The objects that others have taken the place of, and that are yet to be deleted.
    pub superseded: BTreeMap<Address, Vec<ObjectId>>,
}

impl Walk<'_> {
    pub async fn through_graph(&mut self) {
        let renamed = self.rename();
        for object in self.record.objects.values().filter(|it| !self.record.is_current(it)) {
            self.superseded.entry(object.address().clone()).or_default().push(object.id.clone());
        }
        let graph = self.graph;
        for address in self.imports.keys().filter(|it| !graph.by_address.contains_key(*it)) {
            let found = Diagnostic::error(
                "cannot-import",
                format!("the blueprint has no resource `{address}`"),
            );
            let known = graph.members().map(|(id, _)| graph[id].address.as_str());
            self.errors.push(found.suggest(address.as_str(), known));
        }
        for id in graph.order.iter().copied() {
            let planned = match &graph[id].role {
                Role::Variable(variable) => {
                    self.values[id.0] = graph.compute(id, variable, &self.values, self.errors);
                    Ok(())
                }
                Role::Early(whole) => self.early(*whole).await,
                Role::Resource(member) => self.resource(id, member, renamed.get(&id)).await,
            };
            self.errors.extend(planned.err().map(|found| *found));
        }
    }

    /// Moves objects from the addresses that their resources have left.
    fn rename(&mut self) -> BTreeMap<NodeId, Address> {
        let (mut renamed, mut moves) = (BTreeMap::new(), BTreeMap::new());
        let mut later: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for object in self.record.objects.values().filter(|_| self.undoing) {
            for former in &object.formerly {
                later.entry(former.clone()).or_default().push(object.address().clone());
            }
        }
        for (id, member) in self.graph.members() {
            let address = &self.graph[id].address;
            let others = member.former.iter().chain(later.get(address).into_iter().flatten());
            let left = others.filter(|it| !self.graph.by_address.contains_key(*it));
            let object = left.filter_map(|former| self.record.at(former)).next();
            if let Some(object) = object.filter(|_| self.record.at(address).is_none()) {
                renamed.insert(id, object.address().clone());
                moves.insert(object.address().clone(), address);
                let placement = Placement { address: address.clone(), ..object.placement.clone() };
                self.record.revise(Entry::Placed(object.id.clone(), Box::new(placement)));
            }
        }
        // What they replaced goes along, so that it is not deleted before they are ready.
        for placement in self.record.objects.values_mut().map(|object| &mut object.placement) {
            if let Some(address) = moves.get(&placement.address) {
                placement.address.clone_from(address);
            }
        }
        renamed
    }

    fn wish<'g>(&mut self, id: NodeId, member: &'g Member) -> Option<Wish<'g>> {
        let before = self.errors.len();
        let spec = configure(self.graph, id, &self.values, self.errors);
        probe(self.graph, id, &self.values, self.errors);
        self.cx.secrets.learn(&spec.config);
        let machine = member.machine.map_or(Host::None, |machine| {
            let staying = self.actions[machine.0] < Action::Replace;
            let object = self.record.at(&self.graph[machine].address).filter(|_| staying);
            object.map_or(Host::Future, |object| Host::Existing(object.id.clone()))
        });
        (self.errors.len() == before).then(|| Wish { binding: member.bound(), spec, machine })
    }

    /// Settles the outputs that the rest of a cycle reads, which its late properties cannot alter.
    async fn early(&mut self, id: NodeId) -> Found<()> {
        let Some(member) = self.graph.member(id) else { return Ok(()) };
        let Some(mut wish) = self.wish(id, member) else { return Ok(()) };
        self.adopt(id, member, &wish).await?;
        wish.spec = wish.spec.keeping(&member.late, self.record.at(&self.graph[id].address));
        self.settle(id, member, &wish).await.map(drop)
    }

    async fn settle(&mut self, id: NodeId, member: &Member, wish: &Wish<'_>) -> Found<Decision> {
        let address = &self.graph[id].address;
        let mut decision = self.choose(address, member, wish).await.map_err(|failure| {
            diagnose(&format!("`{address}` could not be planned"), failure, &member.declared.span)
        })?;
        let object = self.record.at(address);
        if member.machine.is_some_and(|machine| self.actions[machine.0] == Action::Restart) {
            decision.restart("its machine restarts");
        }
        let kind = &wish.binding.kind;
        self.actions[id.0] = decision.action;
        self.values[id.0] = match object.filter(|_| decision.action < Action::Replace) {
            None => kind.shape.clone(),
            Some(object) => {
                let mut outputs = published(kind, object);
                self.cx.secrets.mark(&mut outputs, &wish.spec.config);
                let mut unsettled = decision.unsettles.clone();
                unsettled.add(&object.unsettled);
                blur(outputs, &unsettled, &kind.shape)
            }
        };
        Ok(decision)
    }

    /// Goes back to an object that an unfinished replacement has left, rather than make a third.
    /// It still has its data, which is what undoing the replacement is for.
    async fn choose(
        &mut self,
        address: &Address,
        member: &Member,
        wish: &Wish<'_>,
    ) -> Result<Decision, Failure> {
        let current = self.record.at(address);
        let decision = decide(self.cx, current, wish).await?;
        let guarded = member.protect && current.is_some_and(Object::is_worth_protecting);
        if decision.action < Action::Replace || guarded {
            return Ok(decision);
        }
        for id in self.superseded.get(address).into_iter().flatten() {
            let earlier = &self.record.objects[id];
            let mut decision = decide(self.cx, Some(earlier), wish).await?;
            if decision.action < Action::Replace {
                decision.reason.get_or_insert("its earlier object is taken back".into());
                self.record.revise(Entry::Placed(id.clone(), Box::new(earlier.placement.clone())));
                return Ok(decision);
            }
        }
        Ok(decision)
    }

    /// A `stop` that has failed would fail again, and hold up the very change that mends it.
    fn mend_teardown(&mut self, address: &Address, wish: &Wish<'_>) {
        let stuck = |it: &&Object| it.troubled && it.intent.is_none() && it.stage != Stage::New;
        let Some(object) = self.record.at(address).filter(stuck) else { return };
        if object.type_name != wish.binding.kind.name || object.spec.folder != wish.spec.folder {
            return;
        }
        let mut spec = object.spec.clone();
        let Value::Map(config) = &mut spec.config else { return };
        for name in [Step::Stop, Step::Delete].map(Step::as_str) {
            let Some(value) = wish.spec.config.field(name) else {
                config.shift_remove(name);
                continue;
            };
            let path = value.as_str().and_then(|path| files::join(&spec.folder, path).ok());
            let file = path.and_then(|path| wish.spec.files.get_key_value(&path));
            spec.files.extend(file.map(|(path, digest)| (path.clone(), digest.clone())));
            if !value.has_unknown() {
                config.insert(name.to_owned(), value);
            }
        }
        let (id, outputs) = (object.id.clone(), object.outputs.clone());
        self.record.revise(Entry::Amended { id, spec, outputs });
    }

    async fn resource(&mut self, id: NodeId, member: &Member, was: Option<&Address>) -> Found<()> {
        let Some(wish) = self.wish(id, member) else { return Ok(()) };
        if member.late.is_empty() {
            self.adopt(id, member, &wish).await?;
        }
        let decision = self.settle(id, member, &wish).await?;
        let address = &self.graph[id].address;
        let object = self.record.at(address);
        let import = self.imports.get(address);
        if decision.action == Action::Replace {
            let why = describe::cause(&decision);
            if import.is_some() {
                let message =
                    format!("`{address}` would be replaced as soon as it was imported: {why}");
                let found = Diagnostic::error("cannot-import", message).at(&member.declared.span);
                return Err(found.help("make the blueprint describe it as it is").into());
            }
            if member.protect && object.is_some_and(Object::is_worth_protecting) {
                let message = format!("`{address}` is protected, and this would replace it: {why}");
                let found = Diagnostic::error("protected", message).at(&member.declared.span);
                return Err(found.help("undo that change, or remove `protect`").into());
            }
        }
        if let Some(mut change) = describe::change(address, member, object, &wish, &decision) {
            (change.renamed_from, change.import) = (was.cloned(), import.cloned());
            self.changes.push(change);
        } else if was.is_some() || import.is_some() {
            let change = describe::bare(address, &wish.binding.kind.name, Action::Keep, None);
            self.changes.push(PlannedChange {
                renamed_from: was.cloned(),
                import: import.cloned(),
                ..change
            });
        }
        if decision.action >= Action::Restart {
            self.mend_teardown(address, &wish);
        }
        Ok(())
    }

    /// The resource that already has what was read. Two would undo each other's changes for ever.
    fn owner(&self, new: &Object, seen: &Entry) -> Option<&Address> {
        let Entry::Observed { state, outputs, .. } = seen else { return None };
        let same = |it: &&Object| {
            (&it.plugin, &it.type_name, &it.target) == (&new.plugin, &new.type_name, &new.target)
                && (&it.state, &it.outputs) == (state, outputs)
        };
        self.record.objects.values().find(same).map(Object::address)
    }

    /// Reads the existing object that was named for this resource into the record.
    async fn adopt(&mut self, id: NodeId, member: &Member, wish: &Wish<'_>) -> Found<()> {
        let address = &self.graph[id].address;
        let Some(name) = self.imports.get(address) else { return Ok(()) };
        let span = &member.declared.span;
        let refuse = |why: String, help: &str| {
            let message = format!("`{name}` cannot be imported as `{address}`: {why}");
            Err(Diagnostic::error("cannot-import", message).help(help).at(span).into())
        };
        if self.record.at(address).is_some() {
            return refuse(
                "the deployment already has that resource".into(),
                "import it under another name",
            );
        }
        if !wish.binding.kind.has_hook(Hook::Read) || wish.machine != Host::None {
            return refuse(
                format!("the type `{}` cannot read what exists", wish.binding.kind.name),
                "let `up` create it",
            );
        }
        let placement =
            Placement { address: address.clone(), span: span.clone(), ..Placement::default() };
        let spec = Spec {
            config: Marked { unknown: Vec::new(), ..wish.spec.config.marked() }.into(),
            ..wish.spec.clone()
        };
        let id = ObjectId::new(self.cx.engine.fresh_id());
        let new = Object::new(id, wish.binding, None, placement, spec);
        let object = Object {
            stage: Stage::Ready,
            running: true,
            unsettled: Unsettled::NONE,
            imported: true,
            ..new
        };
        let read = async {
            let mut call = self.cx.call(
                wish.binding,
                address,
                &wish.spec,
                Arc::new(mortise_model::files::Bundle::default()),
                None,
            );
            (call.request.id, call.request.import) = (object.id.clone(), Some(name.clone()));
            self.cx.observe(wish.binding, &object, &call).await
        };
        match read
            .await
            .map_err(|failure| diagnose(&format!("`{name}` could not be read"), failure, span))?
        {
            Entry::Vanished(_) => {
                refuse("it does not exist".into(), "check its ID, and the target's region")
            }
            seen => {
                if let Some(owner) = self.owner(&object, &seen) {
                    return refuse(format!("it is already `{owner}`"), "to rename that, use `was`");
                }
                self.record.revise(Entry::Added(Box::new(object)));
                self.record.revise(seen);
                Ok(())
            }
        }
    }
}

/// Makes unknown the outputs that are still to change.
fn blur(mut outputs: Value, unsettled: &Unsettled, shape: &Value) -> Value {
    match (unsettled, &mut outputs) {
        (Unsettled::Named(names), _) if names.is_empty() => outputs,
        (Unsettled::Named(names), Value::Map(entries)) => {
            for name in names {
                entries.insert(name.clone(), shape.field(name).unwrap_or(Value::Unknown));
            }
            outputs
        }
        _ => shape.clone(),
    }
}
