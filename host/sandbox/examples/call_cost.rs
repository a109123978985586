//! Prints what a start and a call cost: `call_cost COMPONENT TYPE CONFIG_JSON`.
//!
//! Under `ulimit -v`, it measures instances that are mapped on demand instead of pooled.

use std::error::Error;
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use mortise_model::files::Bundle;
use mortise_model::manifest::Step;
use mortise_model::plugin::{CapabilityCall, Observer, Outcome, Plugins, Reach, Request};
use mortise_model::target::{CloudRequest, Signer, Target};
use mortise_model::{Failure, FailureKind, Limits};
use mortise_sandbox::{Directory, Settings};

const CALLS: usize = 5000;

struct Nobody;

impl Observer for Nobody {
    fn log(&self, _: &str) {}
    fn used(&self, _: CapabilityCall) {}
}

#[async_trait]
impl Signer for Nobody {
    async fn sign(&self, _: &Target, _: &str, _: CloudRequest) -> Result<CloudRequest, Failure> {
        Err(Failure::new(FailureKind::Denied, "this program has no credentials"))
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [component, type_name, config] = &arguments[..] else {
        return Err("usage: call_cost COMPONENT TYPE CONFIG_JSON".into());
    };
    let home = tempfile::tempdir()?;
    std::fs::copy(component, home.path().join("plugin.wasm"))?;
    let request =
        Request { type_name: type_name.clone(), config: config.parse()?, ..Request::default() };
    let reach = Reach {
        files: Arc::new(Bundle::default()),
        target: Arc::default(),
        workplace: None,
        signals: None,
        observer: Arc::new(Nobody),
    };

    for cache in ["cold", "warm"] {
        let start = Instant::now();
        let directory = Directory::open(Settings {
            plugin_dir: home.path().into(),
            grants_file: home.path().join("grants.toml"),
            cache_dir: home.path().join("cache"),
            limits: Limits::default(),
            builtins: Vec::new(),
            signer: Arc::new(Nobody),
        })?;
        let (plugins, warnings) = directory.all().await;
        let plugin = plugins.first().ok_or_else(|| format!("{warnings:?}"))?;
        let listed = start.elapsed();
        plugin.validate(&request, &reach).await?;
        println!(
            "{cache}: listed after {listed:.1?}, first call done after {:.1?}",
            start.elapsed()
        );

        let mut times = Vec::new();
        for _ in 0..CALLS {
            let start = Instant::now();
            if let Outcome::Failed { failure, .. } =
                plugin.step(Step::Create, &request, &reach).await
            {
                return Err(failure.into());
            }
            times.push(start.elapsed());
        }
        times.sort();
        println!(
            "  create: median {:.1?}, 99th percentile {:.1?}",
            times[CALLS / 2],
            times[CALLS * 99 / 100]
        );
    }
    Ok(())
}
