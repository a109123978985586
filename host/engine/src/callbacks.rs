//! Seeing to it that signals can arrive, before anything is made that would send one.

use std::collections::BTreeMap;

use mortise_model::{Diagnostic, Failure};
use mortise_service::Result;

use crate::context::{Context, diagnose};
use crate::graph::Member;
use crate::plan::{Proposal, changing};

/// One resource that uses signals for each target that has any.
fn listeners<'a>(members: impl Iterator<Item = &'a Member>) -> Vec<&'a Member> {
    let mut first = BTreeMap::new();
    for member in members.filter(|member| member.bound().kind.uses_signals()) {
        first.entry(&member.bound().target.name).or_insert(member);
    }
    first.into_values().collect()
}

fn deaf(member: &Member, failure: Failure) -> Diagnostic {
    let found = diagnose("no signal could arrive", failure, &member.declared.span);
    Diagnostic { code: "no-callback-address".to_owned(), ..*found }
}

pub fn check<'a>(cx: &Context, members: impl Iterator<Item = &'a Member>) -> Vec<Diagnostic> {
    let refused = |member: &Member| {
        cx.engine.inbox.check(&member.bound().target).err().map(|failure| deaf(member, failure))
    };
    listeners(members).into_iter().filter_map(refused).collect()
}

pub async fn listen(Proposal { cx, graph, actions, files, .. }: &Proposal) -> Result<()> {
    let listeners = listeners(changing(graph, actions));
    for member in listeners {
        let listening = cx.engine.inbox.listen(&member.bound().target).await;
        listening.map_err(|failure| cx.refusal(vec![deaf(member, failure)], files))?;
    }
    Ok(())
}
