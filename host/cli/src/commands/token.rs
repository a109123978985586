//! `token`, on this machine's store or on a server.

use jiff::SpanRelativeTo;
use mortise_api::{Name, NamePattern, Role, TokenRequest};
use mortise_service::Time;

use crate::context::Context;
use crate::problem::{Exit, Result};
use crate::render::table::table;
use crate::render::text::{Line, bold, dim, red};

#[derive(clap::Subcommand)]
pub enum Token {
    /// Issue a token, and print it this once
    Create(Create),
    /// Show the tokens
    List,
    /// End a token for good
    Revoke { name: Name },
}

#[derive(clap::Args)]
pub struct Create {
    /// How the audit will know it
    name: Name,
    /// viewer, deployer or administrator
    #[arg(long, default_value = "viewer")]
    role: Role,
    /// Limit it to this target. Repeat for more
    #[arg(long = "target", value_name = "TARGET")]
    targets: Option<Vec<String>>,
    /// Limit it to deployments and blueprints of this name, which may end in `*`. Repeat for more
    #[arg(long = "deployment", value_name = "NAME")]
    deployments: Option<Vec<NamePattern>>,
    /// How long it lasts, such as `12h` or `30d` [default: 90d]
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    expires_in: Option<u32>,
}

impl Token {
    pub async fn run(self, context: &Context) -> Result {
        let (admin, screen) = (&context.backend()?.tokens, &context.screen);
        match self {
            Self::Create(Create { name, role, targets, deployments, expires_in }) => {
                context.require_consent()?;
                let request = TokenRequest { name, role, targets, deployments, expires_in };
                let issued = admin.create_token(request).await?;
                // The token is alone on stdout, for a script to take.
                screen.answer(&issued, |issued| vec![spans![&issued.secret]]);
                let expires = issued.token.expires;
                screen.tell(&[dim(format!(
                    "It is good until {expires}, and cannot be shown again."
                ))]);
            }
            Self::List => screen.answer(&admin.tokens().await?, |tokens| listing(tokens)),
            Self::Revoke { name } => {
                context.confirm(&format!("Revoke the token `{name}`?"))?;
                let revoked = admin.revoke_token(&name).await?;
                screen.answer(&revoked, |_| vec![spans![format!("Revoked the token `{name}`.")]]);
            }
        }
        Ok(Exit::Success)
    }
}

fn seconds(text: &str) -> std::result::Result<u32, &'static str> {
    let span = text.parse::<jiff::Span>().ok();
    span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok())
        .and_then(|duration| duration.as_secs().try_into().ok())
        .ok_or("write a number and a unit from seconds to weeks, such as `12h` or `30d`")
}

fn listing(tokens: &[mortise_api::Token]) -> Vec<Line> {
    if tokens.is_empty() {
        return vec![spans!["No tokens. Make one with `mortise token create NAME`."]];
    }
    let limit =
        |names: Option<Vec<&str>>| names.map_or_else(|| dim("all"), |it| spans![it.join(", ")]);
    let rows = tokens.iter().map(|token| {
        [
            bold(token.name.as_str()),
            spans![token.role.as_str()],
            limit(token.targets.as_ref().map(|all| all.iter().map(String::as_str).collect())),
            limit(
                token.deployments.as_ref().map(|all| all.iter().map(NamePattern::as_str).collect()),
            ),
            match token.revoked {
                Some(_) => red("revoked"),
                None if token.expires <= Time::now() => red("expired"),
                None => spans![token.expires.to_string()],
            },
        ]
    });
    table(["NAME", "ROLE", "TARGETS", "DEPLOYMENTS", "GOOD UNTIL"], rows)
}
