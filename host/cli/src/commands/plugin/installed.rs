//! Finding a plugin by its name.

use mortise_model::diagnostic::nearest;
use mortise_service::{Error, ErrorKind, PluginInfo};

use crate::context::Context;
use crate::problem::Result;

pub async fn all(context: &Context) -> Result<Vec<PluginInfo>> {
    Ok(context.backend()?.plugins.list().await?.plugins)
}

pub async fn named(context: &Context, name: &str) -> Result<PluginInfo> {
    among(&all(context).await?, name).cloned()
}

pub fn among<'a>(plugins: &'a [PluginInfo], name: &str) -> Result<&'a PluginInfo> {
    plugins.iter().find(|plugin| plugin.manifest.name == name).ok_or_else(|| {
        let help = match nearest(name, plugins.iter().map(|plugin| plugin.manifest.name.as_str())) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "`mortise plugin list` shows what is installed".to_owned(),
        };
        Error::new(ErrorKind::NotFound, format!("there is no plugin `{name}`")).help(help).into()
    })
}
