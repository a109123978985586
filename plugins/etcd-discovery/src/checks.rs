//! Whether a cluster can form around a token.

use std::collections::BTreeSet;

use mortise_sdk::review::{Resource, Review};
use mortise_sdk::{FailureKind, Finding, Json, Result, http};

/// A cluster waits for as many members as its token says, and makes proxies of any more.
pub fn review(review: &Review) -> Vec<Finding> {
    review.of_type("etcd-discovery").filter_map(wrong_size).collect()
}

fn wrong_size(token: &Resource) -> Option<Finding> {
    let (size, spread) =
        (usize::try_from(token.at("/size").as_u64()?).ok()?, token.spread.as_ref()?);
    let machines = spread.users.iter().map(|it| &it.machine).collect::<BTreeSet<_>>().len();
    let is_certain = spread.users.iter().all(|it| it.certain);
    if machines == 0 || !is_certain || [machines, spread.users.len()].contains(&size) {
        return None;
    }
    let effect = match size > machines {
        true => "the cluster would wait for the others for ever",
        false => "the rest would be no members",
    };
    let message =
        format!("the token is for a cluster of {size}, and {machines} machines get it: {effect}");
    // Members may be started by hand from an output, or several by one script.
    let is_hopeless =
        size > spread.users.len() && machines > 1 && !spread.output && !spread.elsewhere;
    let finding = if is_hopeless { Finding::error } else { Finding::warning };
    let help = "take `size` and the members' `count` from one input";
    Some(finding("discovery-size", message).help(help).about(&token.name).at("/size"))
}

/// For a token that was made elsewhere, which lists the members that have used it.
pub fn spent(token: &str) -> Result<Option<Finding>> {
    let get = |url: &str| http::Request::new("GET", url).send()?.success()?.json::<Json>();
    let fresh = "get a fresh one for each new cluster; an `etcd-discovery` resource does that";
    let size = match get(&format!("{token}/_config/size")) {
        Err(failure) if failure.kind == FailureKind::NotFound => {
            let message = "the discovery service does not know this token";
            return Ok(Some(Finding::error("discovery-unknown", message).help(fresh)));
        }
        answer => answer?["node"]["value"].as_str().and_then(|it| it.parse::<usize>().ok()),
    };
    let members = get(token)?["node"]["nodes"].as_array().map_or(0, Vec::len);
    Ok(size.filter(|size| members >= *size).map(|size| {
        let message =
            format!("this discovery token is used up: it has {members} of {size} members");
        Finding::error("discovery-spent", message).help(fresh)
    }))
}
