//! Capabilities, for the person who must consent to them.

use std::collections::BTreeSet;

use mortise_model::manifest::{Capabilities, CloudAccess};

use super::Route;

/// One phrase for each, completing "it may ...".
pub fn plain_words(capabilities: &Capabilities) -> Vec<String> {
    let Capabilities {
        hosts,
        clouds,
        exec,
        exec_while_planning,
        ssh_machines,
        local_machines,
        signals,
    } = capabilities;
    let mut words: Vec<String> = hosts
        .iter()
        .map(|host| match host.strip_prefix('*') {
            None => format!("send requests to {host}"),
            Some(rest) => match rest.strip_prefix('.') {
                Some(domain) => format!("send requests to any host under {domain}"),
                None => format!("send requests to any host on the internet ({host})"),
            },
        })
        .collect();
    for CloudAccess { cloud, service, read, write } in clouds {
        let purposes =
            [("to look, during plans too", read, false), ("to make changes", write, true)];
        for (purpose, actions, changes) in purposes {
            if !actions.is_empty() {
                let actions = described(actions, changes);
                words.push(format!(
                    "use your {cloud} credentials for {service}, {purpose}: {actions}"
                ));
            }
        }
    }
    let flags = [
        (exec, "run any command, as root too, on the machine that a resource is `on`"),
        (exec_while_planning, "run commands during plans, where they could change things unseen"),
        (ssh_machines, "name machines that Mortise will log in to with your SSH credentials"),
        (local_machines, "have commands run on this computer, as the user who runs Mortise"),
        (signals, "issue callback URLs and read what is sent to them"),
    ];
    words.extend(flags.into_iter().filter(|(on, _)| **on).map(|(_, phrase)| phrase.to_owned()));
    words
}

/// A name such as `RunInstances` speaks for itself. Routes are summed up before they are listed.
fn described(actions: &[String], changes: bool) -> String {
    let exact = actions.join(", ");
    let routes: Option<Vec<_>> = actions.iter().map(|action| Route::parse(action)).collect();
    let Some(routes) = routes else { return exact };
    let phrases = ["read", "create", "change", "delete"].into_iter().filter_map(|verb| {
        let meanings =
            routes.iter().map(|route| route.meaning(changes)).filter(|(own, _)| *own == verb);
        let kinds = Vec::from_iter(meanings.map(|(_, kind)| kind).collect::<BTreeSet<_>>());
        (!kinds.is_empty()).then(|| format!("{verb} {}", kinds.join(", ").replace(['-', '_'], " ")))
    });
    format!("{} ({exact})", phrases.collect::<Vec<_>>().join("; "))
}
