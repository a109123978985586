//! The types `puppet`, `puppet-agent` and `puppet-node`.

mod agent;
mod apply;
mod classes;
mod code;
mod drift;
mod enrolment;
mod git;
mod machine;
mod names;
mod node;
mod report;
#[cfg(test)]
mod tests;

mortise_sdk::export! {
    name: "puppet",
    types: [apply::PUPPET, agent::AGENT, node::NODE],
    capabilities: { exec: true, exec_while_planning: true },
}
