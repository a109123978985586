//! `plugin grant`, `revoke` and `audit`.

use mortise_service::{Consent, SecretHeader};

use super::installed;
use crate::context::Context;
use crate::problem::{Exit, Problem, Result};
use crate::render::plugin;

#[derive(clap::Args)]
pub struct Grant {
    name: String,
    /// Have Mortise add a secret header to requests for one host, such as
    /// api.example.com/Authorization=env:DNS_AUTH. The value is `env:NAME` or `file:PATH`
    #[arg(long = "header", value_name = "HOST/HEADER=FROM")]
    headers: Vec<String>,
}

impl Grant {
    pub async fn run(self, context: &Context) -> Result {
        let headers: Vec<_> =
            self.headers.iter().map(|text| header(text)).collect::<Result<_>>()?;
        let plugin = installed::named(context, &self.name).await?;
        context.screen.tell(&plugin::request(&plugin, &headers));
        context.confirm("Allow this?")?;
        let consent = Consent { digest: plugin.digest, headers };
        let granted = context.backend()?.plugins.grant(&self.name, consent).await?;
        context.screen.answer(&granted, |_| {
            vec![spans![format!("Plugin `{}` has all that it asks for.", self.name)]]
        });
        Ok(Exit::Success)
    }
}

fn header(text: &str) -> Result<SecretHeader> {
    let parse = || {
        let (place, from) = text.split_once('=')?;
        let (host, name) = place.split_once('/').filter(|(_, name)| !name.contains('/'))?;
        let (env, file) = match from.split_once(':').filter(|(_, name)| !name.is_empty())? {
            ("env", variable) => (Some(variable.to_owned()), None),
            ("file", path) => (None, Some(path.to_owned())),
            _ => return None,
        };
        Some(SecretHeader { host: host.to_owned(), name: name.to_owned(), env, file })
    };
    // The text is not repeated, since it may be the secret itself.
    parse().ok_or_else(|| {
        Problem::usage("`--header` takes HOST/HEADER=env:NAME or HOST/HEADER=file:PATH")
            .help("say where the value is kept, as in api.example.com/Authorization=env:DNS_AUTH")
    })
}

#[derive(clap::Args)]
pub struct Revoke {
    name: String,
}

impl Revoke {
    pub async fn run(self, context: &Context) -> Result {
        let name = &self.name;
        context
            .confirm(&format!("Take every capability from `{name}`, in live deployments too?"))?;
        let revoked = context.backend()?.plugins.revoke(name).await?;
        context.screen.answer(&revoked, |_| {
            vec![spans![format!("No version of `{name}` has any capability now.")]]
        });
        Ok(Exit::Success)
    }
}

#[derive(clap::Args)]
pub struct Audit {
    name: String,
    /// How many of the latest calls to show
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..=1000))]
    limit: u16,
}

impl Audit {
    pub async fn run(self, context: &Context) -> Result {
        let calls = context.service()?.plugin_calls(&self.name, self.limit.into()).await?;
        if calls.is_empty() {
            // A misspelt name must not pass for a clean record.
            installed::named(context, &self.name).await?;
        }
        context.screen.answer(&calls, |calls| plugin::calls(calls));
        Ok(Exit::Success)
    }
}
