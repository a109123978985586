use mortise_model::DeploymentName;
use mortise_service::{DiagnosticPage, ErrorKind};

use crate::context::Context;
use crate::problem::{Exit, Problem, Result};
use crate::render::explanation;

#[derive(clap::Args)]
pub struct Explain {
    /// A deployment, or a diagnostic's code such as `port-closed`
    #[arg(value_name = "NAME|CODE")]
    subject: String,
    /// Take it for a code, even if a deployment has that name
    #[arg(long)]
    code: bool,
}

impl Explain {
    pub async fn run(self, context: &Context) -> Result {
        let (screen, page) = (&context.screen, DiagnosticPage::of(&self.subject));
        if let Some(name) = self.subject.parse::<DeploymentName>().ok().filter(|_| !self.code) {
            let service = context.service()?;
            match service.explain(&context.caller, &name, true).await {
                Ok(found) => {
                    screen.blueprint_is_in(service.status(&name).await?.origin);
                    screen.answer(&found, |found| explanation::of_run(found, &screen.places()));
                    return Ok(Exit::Success);
                }
                Err(_) if page.is_ok() => {}
                Err(error) if error.kind != ErrorKind::NotFound => return Err(error.into()),
                Err(error) => {
                    let near = page.err().and_then(|it| it.help).filter(|it| it.ends_with('?'));
                    let message =
                        format!("`{name}` is neither a deployment nor a diagnostic's code");
                    let help = near.or(error.help.clone());
                    return Err(Problem { message, help, ..error.into() });
                }
            }
        }
        screen.answer(&page?, explanation::of_code);
        Ok(Exit::Success)
    }
}
