//! A look at an existing machine, before anything is put on it.

use mortise_model::Failure;
use mortise_model::machine::{Sudo, Survey};

use crate::protocol::Request;
use crate::transport::Stay;
use crate::workplace::Folder;

pub(crate) async fn take(
    folder: &Folder,
    sudo: bool,
    programs: &[String],
) -> Result<Survey, Failure> {
    let request = Request::survey(&folder.path, sudo, &programs.join("\n"));
    let reply = folder.ask(Stay::Command, request).await?;
    let mut survey = Survey::default();
    for line in String::from_utf8_lossy(reply.body()).lines() {
        match line.split_once(' ').unwrap_or_default() {
            ("name", name) => name.clone_into(&mut survey.name),
            ("sudo", "missing") => survey.sudo = Sudo::Missing,
            ("sudo", _) => survey.sudo = Sudo::Refused,
            ("lacks", program) => survey.lacking.push(program.to_owned()),
            ("free", rest) => {
                let (free, place) = rest.split_once(' ').unwrap_or_default();
                survey.free_kib.extend(free.parse().ok().map(|free| (place.to_owned(), free)));
            }
            _ => {}
        }
    }
    Ok(survey)
}
