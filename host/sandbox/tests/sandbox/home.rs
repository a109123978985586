//! A temporary installation, and the world that its plugins can reach.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use bytes::Bytes;
use mortise_model::files::Bundle;
use mortise_model::manifest::Step;
use mortise_model::plugin::{CapabilityCall, Observer, Outcome, Plugin, Plugins, Reach, Request};
use mortise_model::target::Target;
use mortise_model::{Digest, Failure, FailureKind, Json, Limits};
use mortise_sandbox::{Builtin, Directory, Settings};
use tempfile::TempDir;

use crate::mock::FakeSigner;

/// Set for a test that another one runs.
pub const KEEP_CACHE: &str = "MORTISE_TEST_KEEP_CACHE";

/// Most tests share a cache, so that each component is compiled once in a run.
static SHARED_CACHE: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("sandbox-cache");
    if std::env::var_os(KEEP_CACHE).is_none() {
        _ = fs::remove_dir_all(&folder);
    }
    folder
});

pub fn built(file: &str) -> Bytes {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/test-components");
    fs::read(folder.join(file)).expect("run scripts/build-test-plugins.sh first").into()
}

/// The component with one text put in place of another of the same length.
pub fn patched(component: &[u8], old: &str, new: &str) -> Bytes {
    let mut bytes = component.to_vec();
    let places: Vec<_> = memchr::memmem::find_iter(component, old).collect();
    assert!(!places.is_empty(), "`{old}` is not in the component");
    for at in places {
        bytes[at..at + old.len()].copy_from_slice(new.as_bytes());
    }
    bytes.into()
}

pub fn hostile_v2() -> Bytes {
    patched(&built("hostile.wasm"), r#""version": "1.0.0""#, r#""version": "2.0.0""#)
}

pub struct Home {
    pub root: TempDir,
    pub cache: PathBuf,
    pub limits: Limits,
    pub builtins: Vec<(&'static str, Bytes)>,
    pub signer: Arc<FakeSigner>,
    pub heard: Arc<Heard>,
    pub reach: Reach,
}

impl Home {
    pub fn new() -> Self {
        let heard = Arc::new(Heard::default());
        let target = Target { name: "test".into(), provider: "aws".into(), ..Target::default() };
        Self {
            root: TempDir::new().unwrap(),
            cache: SHARED_CACHE.clone(),
            limits: Limits::default(),
            builtins: Vec::new(),
            signer: Arc::default(),
            reach: Reach {
                files: Arc::new(Bundle::from_iter([("web/install.sh", "echo hello")])),
                target: Arc::new(target),
                workplace: None,
                signals: None,
                observer: heard.clone(),
            },
            heard,
        }
    }

    pub fn with_own_cache() -> Self {
        let home = Self::new();
        Self { cache: home.path("cache"), ..home }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// As a new process would.
    pub fn open(&self) -> Arc<Directory> {
        let builtins = self.builtins.iter().map(|(name, bytes)| Builtin {
            name,
            component: bytes.to_vec().leak(),
            digest: Digest::of(bytes).to_string().leak(),
        });
        Directory::open(Settings {
            plugin_dir: self.path("plugins"),
            grants_file: self.path("grants.toml"),
            cache_dir: self.cache.clone(),
            limits: self.limits.clone(),
            builtins: builtins.collect(),
            signer: self.signer.clone(),
        })
        .unwrap()
    }

    /// Overwrites in place, as `cp` does.
    pub fn drop_in(&self, file: &str, content: &[u8]) {
        fs::create_dir_all(self.path("plugins")).unwrap();
        fs::write(self.path("plugins").join(file), content).unwrap();
    }

    /// The hostile plugin, with these capabilities.
    pub async fn hostile(&self, granted: Json) -> Arc<dyn Plugin> {
        self.drop_in("hostile.wasm", &built("hostile.wasm"));
        let directory = self.open();
        directory.grant("hostile", serde_json::from_value(granted).unwrap(), vec![]).await.unwrap();
        directory.named("hostile").await.unwrap()
    }

    /// Has the hostile plugin act in the call that `during` names, and gives what it saw.
    pub async fn act(&self, plugin: &Arc<dyn Plugin>, config: Json) -> Result<Json, Failure> {
        let (request, reach) = (&request("mischief", config), &self.reach);
        let reported = |findings: Vec<mortise_model::plugin::Finding>| {
            findings.first().map_or(Json::Null, |found| found.message.parse().unwrap())
        };
        match request.config["during"].as_str().unwrap_or("create") {
            "validate" => plugin.validate(request, reach).await.map(reported),
            "preflight" => plugin.preflight(request, reach).await.map(reported),
            "diff" => plugin.diff(request, reach).await.map(|_| Json::Null),
            "migrate" => Ok(plugin.migrate(request, "0.9.0", reach).await?["seen"].take()),
            "read" => Ok(plugin.read(request, reach).await?.unwrap().outputs["seen"].take()),
            _ => Ok(outputs(plugin.step(Step::Create, request, reach).await)?["seen"].take()),
        }
    }

    pub async fn greet(&self, plugin: &Arc<dyn Plugin>) {
        let request = request("greeting", serde_json::json!({ "name": "world" }));
        let outcome = plugin.step(Step::Create, &request, &self.reach).await;
        assert_eq!(outputs(outcome).unwrap()["text"], "Hello, world");
    }
}

pub fn request(type_name: &str, config: Json) -> Request {
    Request { type_name: type_name.into(), config, ..Request::default() }
}

fn outputs(outcome: Outcome) -> Result<Json, Failure> {
    match outcome {
        Outcome::Done { outputs, .. } => Ok(outputs.unwrap()),
        Outcome::Failed { failure, .. } => Err(failure),
        Outcome::Pending { why, .. } => panic!("it waits for {why}"),
    }
}

#[track_caller]
pub fn fails<T: std::fmt::Debug>(
    result: Result<T, Failure>,
    kind: FailureKind,
    words: &str,
) -> Failure {
    let failure = result.unwrap_err();
    assert!(failure.kind == kind && failure.message.contains(words), "{failure:?}");
    failure
}

/// Waits for something that happens beside the test. The time only keeps a fault from hanging it.
pub async fn eventually(happened: impl Fn() -> bool) {
    let wait = async {
        while !happened() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), wait).await.expect("it never happened");
}

#[derive(Default)]
pub struct Heard {
    pub lines: Mutex<Vec<String>>,
    uses: Mutex<Vec<CapabilityCall>>,
}

impl Heard {
    /// Each use as one line.
    pub fn audit(&self) -> Vec<String> {
        let line = |CapabilityCall { capability, action, place, allowed, outcome }: &_| {
            let verdict = if *allowed { "allowed" } else { "refused" };
            format!("{verdict} {capability} {action} {place}: {outcome}")
        };
        self.uses.lock().unwrap().iter().map(line).collect()
    }
}

impl Observer for Heard {
    fn log(&self, line: &str) {
        self.lines.lock().unwrap().push(line.into());
    }

    fn used(&self, call: CapabilityCall) {
        self.uses.lock().unwrap().push(call);
    }
}
