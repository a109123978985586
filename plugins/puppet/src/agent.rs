//! The type `puppet-agent`, which makes a machine a client of a Puppet server.

use std::collections::BTreeMap;

use mortise_sdk::exec::{Command, Exit};
use mortise_sdk::{
    Failure, Finding, Json, Observed, Outcome, Request, ResourceType, Result, Wake, done, gone,
    json, log, pending,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::classes::Data;
use crate::drift::{self, Drift};
use crate::enrolment::Enrolment;
use crate::machine::{self, PRIVATE};
use crate::{names, node, report};

/// A machine's Puppet agent, enrolled with a server and run once.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Config {
    /// The server's host name, as its certificate has it.
    server: String,
    /// The server's port.
    #[serde(default = "default_port")]
    #[schemars(range(min = 1))]
    port: u16,
    /// The output of a `puppet-node`, which gives the certname, certificate and environment.
    enrolment: Option<String>,
    /// Without `enrolment`: the name to ask the server to sign, in lower case.
    #[schemars(extend("x-effect" = "replace"))]
    certname: Option<String>,
    /// Without `enrolment`: the environment, by default `production`.
    environment: Option<String>,
    /// Without `enrolment`: trusted facts to ask for in the certificate, such as `pp_role`.
    #[serde(default)]
    #[schemars(extend("x-effect" = "replace"))]
    extensions: BTreeMap<String, String>,
    /// Without `enrolment`: put in the request, for the server's autosign policy.
    challenge_password: Option<String>,
    /// Without `enrolment`: the SHA-256 of the authority's certificate file, to trust no other.
    ca_fingerprint: Option<String>,
    /// Facts, beside the machine's own.
    #[serde(default)]
    facts: Data,
    /// Whether `plan` and `drift` run the agent with `--noop`, to find what differs.
    #[serde(default, skip_serializing)]
    #[schemars(extend("default" = true))]
    drift: Drift,
}

fn default_port() -> u16 {
    8140
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {}

/// The first run is a step of its own, so that its failure never costs the certificate.
pub const AGENT: ResourceType<Config, Outputs> = ResourceType::new("puppet-agent", enrol)
    .configure(|request| converge(request, machine::agent("converge").args([&request.id])))
    .update(|request| converge(request, enrolling("enrol_and_converge", request)?))
    .delete(leave)
    .read(read)
    .validate(|request| {
        Ok([request.config.findings(), vec![Finding::needs_sudo("Puppet")]].concat())
    })
    .examples(examples)
    .needs_machine()
    .delete_first();

impl Config {
    fn enrolment(&self) -> Result<Option<Enrolment>> {
        self.enrolment.as_deref().map(Enrolment::decode).transpose()
    }

    fn certname(&self) -> Result<String> {
        let name = self.enrolment()?.map(|it| it.certname).or_else(|| self.certname.clone());
        name.ok_or_else(|| {
            Failure::invalid("the agent has no name")
                .hint("give a `certname`, or the `enrolment` of a `puppet-node`")
        })
    }

    fn findings(&self) -> Vec<Finding> {
        let mut findings: Vec<_> = names::facts(self.facts.keys()).collect();
        findings.extend(self.certname().err().map(|why| Finding::of("bad-enrolment", why)));
        findings.extend(self.certname.as_deref().and_then(names::certname));
        findings.extend(self.environment.as_deref().and_then(names::environment));
        let is_host = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_');
        if self.server.is_empty() || !self.server.chars().all(is_host) {
            let finding =
                Finding::error("bad-server", format!("`{}` is no host name", self.server));
            findings
                .push(finding.help("give the name alone, and the port as `port`").at("/server"));
        }
        let digits = self.ca_fingerprint.as_ref().map(|it| it.replace(':', ""));
        if digits.is_some_and(|it| it.len() != 64 || !it.chars().all(|c| c.is_ascii_hexdigit())) {
            let finding = Finding::error("bad-fingerprint", "this is not a SHA-256 digest");
            findings.push(finding.help("give its 64 hex digits").at("/ca_fingerprint"));
        }
        let for_a_request = [
            ("certname", self.certname.is_some()),
            ("environment", self.environment.is_some()),
            ("extensions", !self.extensions.is_empty()),
            ("challenge_password", self.challenge_password.is_some()),
            ("ca_fingerprint", self.ca_fingerprint.is_some()),
        ];
        for (name, _) in for_a_request.iter().filter(|it| it.1 && self.enrolment.is_some()) {
            let message = format!("`{name}` cannot go with `enrolment`");
            let help = "remove it: the `puppet-node` settles the certificate and the environment";
            let finding = Finding::error("bad-enrolment", message).help(help);
            findings.push(finding.at(format!("/{name}")).whatever_the_value());
        }
        findings
    }

    fn csr_attributes(&self) -> Json {
        let challenge = self.challenge_password.iter().map(|it| ("challengePassword", it.as_str()));
        json!({
            "custom_attributes": challenge.collect::<Json>(),
            "extension_requests": self.extensions,
        })
    }
}

fn enrolling(action: &str, request: &Request<Config>) -> Result<Command> {
    let config = &request.config;
    names::require(config.findings())?;
    let mut command = machine::agent(action).args([request.id.clone(), config.certname()?]);
    let mut files = vec![("facts.json", json!(config.facts).to_string())];
    let environment = match config.enrolment()? {
        Some(Enrolment { environment, identity, .. }) => {
            files.push(("key.pem", identity.key));
            files.push(("certificate.pem", identity.certificate));
            files.push(("authority.pem", identity.authority));
            environment
        }
        None => {
            files.push(("csr_attributes.yaml", config.csr_attributes().to_string()));
            config.environment.clone().unwrap_or_else(node::production)
        }
    };
    for (path, text) in files {
        command = command.upload(path, text.into_bytes(), PRIVATE);
    }
    let fingerprint = config.ca_fingerprint.as_deref().unwrap_or_default().replace(':', "");
    Ok(command.env("CA_FINGERPRINT", fingerprint).args([
        format!("server={}", config.server),
        format!("serverport={}", config.port),
        format!("environment={environment}"),
    ]))
}

fn enrol(request: &Request<Config>) -> Outcome<Outputs> {
    let judge = |exit| machine::succeeded("enrolling the agent", exit).map(drop);
    job(request, enrolling("enrol", request)?, "the agent's certificate", judge)
}

fn converge(request: &Request<Config>, command: Command) -> Outcome<Outputs> {
    job(request, command, "the Puppet agent", report::converged)
}

fn job(
    request: &Request<Config>,
    command: Command,
    why: &str,
    judge: fn(Exit) -> Result<()>,
) -> Outcome<Outputs> {
    match command.spawn(&request.key)?.ended("the agent's job")? {
        Some(exit) => judge(exit).and_then(|()| done((), Outputs {})),
        None => pending((), why, Wake::Job(request.key.clone())),
    }
}

fn leave(request: &Request<Config>) -> Outcome<Outputs> {
    machine::succeeded(
        "unenrolling the agent",
        machine::agent("leave").args([&request.id]).run()?,
    )?;
    if let Some(certname) = &request.config.certname {
        log(format!(
            "to free the name, run `puppetserver ca clean --certname {certname}` on the server"
        ));
    }
    gone()
}

fn read(request: &Request<Config>) -> Result<Option<Observed<Outputs>>> {
    let config = &request.config;
    let mut found = Vec::new();
    if config.drift.is_wanted() {
        let command = machine::agent("compare").args([request.id.clone(), config.certname()?]);
        let exit = command.run()?;
        if exit.output("gone").is_some() {
            return Ok(None);
        }
        found = drift::mask(request, &json!(config), report::differences(exit)?);
    }
    Ok(Some(config.drift.record(Observed::new((), Outputs {}), found)))
}

fn examples() -> Vec<Json> {
    let agent = |tier| json!({ "server": "puppet", "certname": "web1.example.test", "facts": { "tier": tier } });
    vec![agent("front"), agent("back")]
}
