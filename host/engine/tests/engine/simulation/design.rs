//! A random blueprint, the edits that a user makes to it, and what it should leave in the cloud.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use mortise_model::Json;
use mortise_model::blueprint::Given;
use mortise_model::files::Bundle;
use mortise_service::Submission;
use rand::RngExt;
use rand::rngs::SmallRng;
use serde_json::{Map, json};

use crate::fakes::SECRET;

pub const STEPS: [&str; 5] = ["create", "configure", "start", "stop", "delete"];
const FOLDERS: [&str; 4] = ["app0", "app1", "app2", "tier"];

/// A reference to something that is left out is left out too.
#[derive(Clone, Default)]
pub struct Design {
    pub firewalls: [Firewall; 3],
    pub hosts: [Host; 2],
    pub apps: [App; 3],
    /// The host that the address leads to.
    pub address: usize,
    pub tier: Tier,
    /// The labels of the resources that are in the blueprint, and of those with their other name.
    pub present: BTreeSet<String>,
    pub renamed: BTreeSet<String>,
    pub password: u32,
    pub scripts: Scripts,
}

#[derive(Clone, Default)]
pub struct Firewall {
    pub network: u32,
    pub port: u32,
    pub allow: BTreeSet<usize>,
}

#[derive(Clone, Default)]
pub struct Host {
    pub image: u32,
    pub broken: bool,
    pub size: u32,
    pub firewalls: BTreeSet<usize>,
}

#[derive(Clone, Default)]
pub struct App {
    pub host: usize,
    /// An earlier app, whose output and machine it is told of.
    pub uses: Option<usize>,
}

/// Machines with one service each, which change a batch at a time.
#[derive(Clone, Default)]
pub struct Tier {
    pub is_module: bool,
    pub count: usize,
    pub batch: usize,
    pub host: Host,
    pub uses: Option<usize>,
}

/// Each script's version and flaw, by its path.
#[derive(Clone, Default)]
pub struct Scripts(BTreeMap<String, (u32, &'static str)>);

impl Scripts {
    pub fn text(&self, folder: &str, step: &str) -> String {
        let (version, flaw) = self.0.get(&format!("{folder}/{step}")).copied().unwrap_or_default();
        format!("v{version}{flaw}")
    }

    fn rewrite(&mut self, path: String, flaw: &'static str) {
        let script = self.0.entry(path).or_default();
        *script = (script.0 + 1, flaw);
    }
}

impl Host {
    pub fn image(&self) -> String {
        if self.broken { "broken".into() } else { self.image.to_string() }
    }
}

fn toggle<T: Ord>(set: &mut BTreeSet<T>, item: T) {
    if !set.remove(&item) {
        set.insert(item);
    }
}

impl Design {
    const LABELS: [&str; 9] =
        ["wall0", "wall1", "wall2", "host0", "host1", "app0", "app1", "app2", "address"];

    pub fn random(random: &mut SmallRng) -> Self {
        let mut design = Self::default();
        let density = random.random_range(0.3..0.9);
        design.present.extend(Self::LABELS.map(String::from));
        design.present.retain(|_| random.random_bool(density));
        design.tier.is_module = random.random();
        design.tier.count = random.random_range(0..4);
        design.tier.batch = random.random_range(1..3);
        for _ in 0..12 {
            design.rewire(random);
        }
        design
    }

    fn host(&mut self, random: &mut SmallRng) -> &mut Host {
        self.hosts.get_mut(random.random_range(0..3)).unwrap_or(&mut self.tier.host)
    }

    fn rewire(&mut self, random: &mut SmallRng) {
        let (one, other) = (random.random_range(0..3), random.random_range(0..3));
        match random.random_range(0..9) {
            0 | 1 => toggle(&mut self.firewalls[one].allow, other),
            2 => {
                self.firewalls[one].allow.insert(other);
                self.firewalls[other].allow.insert(one);
            }
            3 | 4 => toggle(&mut self.host(random).firewalls, one),
            5 => self.apps[one].host = other % 2,
            6 => self.apps[one].uses = (other < one).then_some(other),
            7 => self.tier.uses = random.random::<bool>().then_some(one),
            _ => self.address = one,
        }
    }

    pub fn edit(&mut self, random: &mut SmallRng) {
        let label = Self::LABELS[random.random_range(0..9)].to_owned();
        let (folder, step) = (FOLDERS[random.random_range(0..4)], STEPS[random.random_range(0..5)]);
        match random.random_range(0..22) {
            0..3 => self.rewire(random),
            3..6 => toggle(&mut self.present, label),
            6 => toggle(&mut self.renamed, label),
            7 => toggle(&mut self.renamed, "tier".into()),
            8 => self.firewalls[random.random_range(0..3)].port ^= 1,
            9 => self.firewalls[random.random_range(0..3)].network ^= 1,
            10 | 11 => self.host(random).size ^= 1,
            12 | 13 => self.host(random).image ^= 1,
            14 | 15 => self.tier.count = random.random_range(0..5),
            16 => self.password += 1,
            17 | 18 => self.scripts.rewrite(format!("{folder}/{step}"), ""),
            19 | 20 => self.scripts.rewrite(format!("{folder}/{step}"), " broken"),
            _ if random.random() => self.scripts.rewrite(format!("{folder}/start"), " sick"),
            _ => self.host(random).broken = true,
        }
    }

    pub fn mend(&mut self) {
        self.hosts.iter_mut().chain([&mut self.tier.host]).for_each(|host| host.broken = false);
        let flawed = self.scripts.0.values_mut().filter(|(_, flaw)| !flaw.is_empty());
        flawed.for_each(|script| *script = (script.0 + 1, ""));
    }

    pub fn has(&self, kind: &str, index: usize) -> bool {
        self.present.contains(&format!("{kind}{index}"))
            && (kind != "app" || self.has("host", self.apps[index].host))
    }

    pub fn walls(&self, indexes: &BTreeSet<usize>) -> Vec<String> {
        let present = indexes.iter().filter(|index| self.has("wall", **index));
        present.map(|index| format!("wall{index}")).collect()
    }

    pub fn password(&self) -> String {
        format!("{SECRET}-{}", self.password)
    }

    /// Its name, and the other that it may have had.
    fn names(&self, label: &str, suffix: &str) -> (String, String) {
        let (plain, other) = (format!("{label}{suffix}"), format!("new_{label}{suffix}"));
        if self.renamed.contains(label) { (other, plain) } else { (plain, other) }
    }

    fn name(&self, label: &str) -> String {
        self.names(label, "").0
    }

    fn output(&self, label: &str, output: &str) -> String {
        format!("${{{{ {}.{output} }}}}", self.name(label))
    }

    fn ids(&self, walls: &BTreeSet<usize>) -> Json {
        self.walls(walls).iter().map(|wall| self.output(wall, "id")).collect()
    }

    fn peer(&self, uses: Option<usize>) -> String {
        uses.filter(|app| self.has("app", *app)).map_or("none".into(), |app| {
            let host = self.output(&format!("host{}", self.apps[app].host), "id");
            format!("{host} {}", self.output(&format!("app{app}"), "stamp"))
        })
    }

    fn resources(&self) -> Map<String, Json> {
        let mut resources = Map::new();
        let mut add = |label: &str, suffix: &str, mut resource: Json| {
            let (name, was) = self.names(label, suffix);
            resource["was"] = was.into();
            resources.insert(name, resource);
        };
        for (index, wall) in self.firewalls.iter().enumerate().filter(|it| self.has("wall", it.0)) {
            let (label, allow) = (format!("wall{index}"), self.ids(&wall.allow));
            let with = json!({ "label": label, "network": wall.network, "port": wall.port, "allow": allow });
            add(&label, "", json!({ "type": "firewall", "with": with }));
        }
        for (index, host) in self.hosts.iter().enumerate().filter(|it| self.has("host", it.0)) {
            let label = format!("host{index}");
            add(&label, "", instance(&label, host, self.ids(&host.firewalls)));
        }
        for (index, app) in self.apps.iter().enumerate().filter(|it| self.has("app", it.0)) {
            let (label, on) = (format!("app{index}"), self.name(&format!("host{}", app.host)));
            add(&label, "", script(&label, &format!("{label}/"), &on, &self.peer(app.uses)));
        }
        if self.present.contains("address") {
            let mut address = json!({ "type": "address", "with": { "label": "address" } });
            if self.has("host", self.address) {
                address["with"]["instance"] =
                    self.output(&format!("host{}", self.address), "id").into();
            }
            add("address", "", address);
        }
        let Tier { is_module, count, batch, host, uses } = &self.tier;
        let rolling = |mut resource: Json| {
            (resource["count"], resource["rolling"]) = (json!(count), json!({ "batch": batch }));
            resource
        };
        let (walls, peer) = (self.ids(&host.firewalls), self.peer(*uses));
        if *is_module {
            let (number, password) = ("${{ index }}", "${{ inputs.password }}");
            let with =
                json!({ "number": number, "walls": walls, "peer": peer, "password": password });
            add("tier", "", rolling(json!({ "blueprint": "tier", "with": with })));
        } else {
            let on = format!("{}[index]", self.name("tier"));
            add("tier", "", rolling(instance("node${{ index }}", host, walls)));
            add("tier", "_web", rolling(script("web${{ index }}", "tier/", &on, &peer)));
        }
        resources
    }

    pub fn files(&self) -> Arc<Bundle> {
        let top = json!({
            "mortise": 1,
            "inputs": { "password": { "secret": true } },
            "resources": self.resources(),
            "outputs": { "login": "admin:${{ inputs.password }}" },
        });
        let module = json!({
            "mortise": 1,
            "inputs": { "number": {}, "walls": {}, "peer": {}, "password": {} },
            "resources": {
                "node": instance("node${{ inputs.number }}", &self.tier.host, "${{ inputs.walls }}".into()),
                "web": script("web${{ inputs.number }}", "", "node", "${{ inputs.peer }}"),
            },
        });
        let blueprints = [("blueprint.json", top), ("tier/blueprint.json", module)];
        let blueprints = blueprints.map(|(path, json)| (path.to_owned(), json.to_string()));
        let scripts = FOLDERS.into_iter().flat_map(|folder| {
            STEPS.map(|step| (format!("{folder}/{step}"), self.scripts.text(folder, step)))
        });
        Arc::new(scripts.chain(blueprints).collect())
    }

    pub fn submission(&self) -> Box<Submission> {
        let password = Given { value: self.password().into(), span: None };
        Box::new(Submission {
            entry: "blueprint.json".into(),
            files: self.files(),
            inputs: [("password".to_owned(), password)].into(),
            inventory: None,
            target: None,
            origin: None,
        })
    }
}

fn instance(label: &str, host: &Host, walls: Json) -> Json {
    let with =
        json!({ "label": label, "image": host.image(), "size": host.size, "firewalls": walls });
    json!({ "type": "instance", "with": with })
}

fn script(label: &str, folder: &str, on: &str, peer: &str) -> Json {
    let mut with: Json = STEPS.into_iter().map(|step| (step, format!("{folder}{step}"))).collect();
    with["env"] = json!({ "LABEL": label, "PEER": peer, "PASSWORD": "${{ inputs.password }}" });
    json!({ "type": "script", "on": on, "with": with, "ready": { "tcp": 80, "timeout": "3s" } })
}
