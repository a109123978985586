//! The other objects that a config refers to, as a subnet does to its network.

use mortise_model::Json;
use mortise_model::manifest::example_reference;

use crate::Kit;
use crate::cut::Cut;
use crate::life;
use crate::report::{Fault, LeftBehind};
use crate::subject::Subject;

/// One object of each type that was referred to, made from that type's first example.
pub struct Needs<'a> {
    kit: &'a Kit,
    /// In the order in which they were made. The outputs are null until it is up.
    made: Vec<(Subject<'a>, Json)>,
}

impl<'a> Needs<'a> {
    pub fn new(kit: &'a Kit) -> Self {
        Self { kit, made: Vec::new() }
    }

    /// The configs, with a real value for each `${{ TYPE.OUTPUT }}`.
    pub async fn fill(&mut self, configs: &[Json]) -> Result<Vec<Json>, Fault> {
        let mut configs = configs.to_vec();
        for config in &mut configs {
            self.fill_in(config, &[]).await?;
        }
        Ok(configs)
    }

    /// `wanting` holds the types that are waiting for this value.
    async fn fill_in(&mut self, value: &mut Json, wanting: &[&str]) -> Result<(), Fault> {
        let parts: Vec<_> = match value {
            Json::Array(items) => items.iter_mut().collect(),
            Json::Object(entries) => entries.values_mut().collect(),
            _ => {
                if let Some((name, output)) = value.as_str().and_then(example_reference)
                    && let Some(outputs) = self.outputs_of(name, wanting).await?
                {
                    *value = outputs[output].clone();
                }
                return Ok(());
            }
        };
        for part in parts {
            Box::pin(self.fill_in(part, wanting)).await?;
        }
        Ok(())
    }

    /// None if the plugin has no such type.
    async fn outputs_of(&mut self, name: &str, wanting: &[&str]) -> Result<Option<Json>, Fault> {
        let types = &self.kit.plugin.manifest().types;
        let Some((name, spec)) = types.get_key_value(name) else { return Ok(None) };
        let is_it =
            |(subject, outputs): &&(Subject, Json)| subject.name == name && !outputs.is_null();
        if let Some((_, outputs)) = self.made.iter().find(is_it) {
            return Ok(Some(outputs.clone()));
        }
        if wanting.contains(&name.as_str()) {
            let message = format!("the first example of `{name}` needs another `{name}`");
            return Err(Fault::new(message, "put one that stands alone first"));
        }
        let subject = Subject::new(self.kit, name, spec, None);
        let mut config = subject.configs[0].clone();
        Box::pin(self.fill_in(&mut config, &[wanting, &[name]].concat())).await?;

        // It is listed first, so that it is deleted even if this is interrupted.
        let (subject, outputs) = self.made.push_mut((subject, Json::Null));
        let object = life::up(subject, &config, Cut::Never).await;
        *outputs =
            object.map_err(|it| it.when(&format!("making the `{name}` that it needs")))?.outputs;
        Ok(Some(outputs.clone()))
    }

    pub async fn sweep(self) -> Vec<LeftBehind> {
        let mut left = Vec::new();
        for (subject, _) in self.made.iter().rev() {
            left.extend(subject.sweep(false).await);
        }
        left
    }
}
