//! The commands that run a blueprint from disk, or a saved plan.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use mortise_model::Address;
use mortise_service::{Order, Plan, Work};

use super::source::Deploy;
use crate::context::Context;
use crate::problem::{Problem, Result};
use crate::run;

#[derive(clap::Args)]
pub struct Up {
    /// The blueprint, or its folder
    #[arg(required_unless_present = "plan")]
    file: Option<PathBuf>,
    #[command(flatten)]
    deploy: Deploy,
    /// Apply a plan that `mortise plan --out` saved, unless it has gone stale
    #[arg(long, value_name = "FILE", conflicts_with_all = ["file", "name"])]
    #[arg(conflicts_with_all = Deploy::NEED_BLUEPRINT)]
    plan: Option<PathBuf>,
    /// Undo the run if it fails
    #[arg(long)]
    rollback: bool,
}

impl Up {
    pub async fn run(self, context: &Context) -> Result {
        context.require_consent()?;
        if let Some(path) = &self.plan {
            return apply_saved(context, path, self.rollback).await;
        }
        let file = self.file.unwrap_or_default();
        let (name, goal) = self.deploy.goal(context, &file, IndexMap::new())?;
        run::reach(context, &name, goal, self.rollback).await
    }
}

async fn apply_saved(context: &Context, path: &Path, rollback: bool) -> Result {
    let refuse = |why: &str| {
        Problem::invalid(format!("{} {why}", path.display()))
            .help("save one with `mortise plan FILE --out PLAN`")
    };
    let bytes = std::fs::read(path).map_err(Problem::cannot("read", path))?;
    let written = serde_json::from_slice::<Plan>(&bytes).map_err(|_| refuse("is not a plan"))?;
    let id = written.id.clone().ok_or_else(|| refuse("is a plan that was not saved"))?;
    // What runs is the stored plan, so a file that says anything else would mislead its reviewer.
    let plan = context.service()?.saved_plan(&id).await?;
    if serde_json::json!(plan) != serde_json::json!(written) {
        return Err(refuse("has been edited since it was saved"));
    }
    run::approve(context, &plan)?;
    run::carry_out(context, &plan.deployment, Order { work: Work::Saved(id), rollback }).await
}

#[derive(clap::Args)]
pub struct Import {
    /// The blueprint that declares the resources, or its folder
    file: PathBuf,
    /// A resource, and the provider's own name for the object that it adopts
    #[arg(required = true, value_name = "RESOURCE=ID", value_parser = adoption)]
    imports: Vec<(Address, String)>,
    #[command(flatten)]
    deploy: Deploy,
}

impl Import {
    pub async fn run(self, context: &Context) -> Result {
        context.require_consent()?;
        let mut imports = IndexMap::new();
        for (resource, id) in self.imports {
            if imports.insert(resource.clone(), id).is_some() {
                return Err(Problem::usage(format!("`{resource}` is named twice"))
                    .help("a resource adopts one object"));
            }
        }
        let (name, goal) = self.deploy.goal(context, &self.file, imports)?;
        run::reach(context, &name, goal, false).await
    }
}

/// Splits at the first `=` outside quotes, since both `web["a=b"]` and an ID may hold one.
fn adoption(text: &str) -> std::result::Result<(Address, String), &'static str> {
    let outside_quotes = |at: &usize| text[..*at].matches('"').count().is_multiple_of(2);
    match text.match_indices('=').map(|(at, _)| at).find(outside_quotes) {
        Some(at) if at > 0 && at + 1 < text.len() => {
            Ok((Address::new(&text[..at]), text[at + 1..].to_owned()))
        }
        _ => Err("write it like `web_host=i-0123`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_adoption_splits_after_the_whole_address() {
        assert_eq!(adoption(r#"w["a=b"]=c=d"#), Ok((Address::new(r#"w["a=b"]"#), "c=d".into())));
        for text in ["web", "web=", "=i-1"] {
            assert!(adoption(text).is_err());
        }
    }
}
