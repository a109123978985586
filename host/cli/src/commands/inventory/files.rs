//! Reads inventories, and the private keys that they name, on the client.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use mortise_formats::inventory;
use mortise_model::inventory::{Inventory, InventoryHost, KEY_VARIABLES};
use mortise_model::machine::exposed_key;
use mortise_model::{Diagnostic, Json};

use crate::context::Context;
use crate::problem::{Problem, Result};

const KEY_BYTES: u64 = 64 << 10;

/// Every place has an absolute path. So none is taken for a file of the blueprint, whose lines the
/// engine quotes: a line of an inventory may hold a password.
pub fn read(context: &Context, sources: &[PathBuf]) -> Result<(Inventory, Vec<Diagnostic>)> {
    let absolute = |source: &PathBuf| match inventory::host_list(source) {
        Some(_) => Ok(source.clone()),
        None => path::absolute(source).map_err(Problem::cannot("read", source)),
    };
    let sources = sources.iter().map(absolute).collect::<Result<Vec<_>>>()?;
    Ok(inventory::read(&sources, &context.config()?.limits))
}

/// With each host's private key. A key that cannot be read is reported once.
pub fn read_for_login(
    context: &Context,
    sources: &[PathBuf],
) -> Result<(Inventory, Vec<Diagnostic>)> {
    let (mut inventory, mut found) = read(context, sources)?;
    let mut keys = HashMap::new();
    for (name, host) in &mut inventory.hosts {
        if let Some((variable, path)) = key_file(host) {
            let read = || {
                let mut report = |mut mistake: Diagnostic| {
                    mistake.message = format!("`{variable}` of `{name}`: {}", mistake.message);
                    found.push(host.place.iter().fold(mistake, Diagnostic::at));
                };
                let (key, exposure) = read_key(path).map_err(|it| report(*it)).ok()?;
                exposure.into_iter().for_each(report);
                Some(key)
            };
            host.private_key = keys.entry(path.to_string()).or_insert_with(read).clone();
        }
        // The engine would report a path that comes without its key.
        if host.private_key.is_none() {
            host.vars.retain(|name, _| !KEY_VARIABLES.contains(&name.as_str()));
        }
    }
    Ok((inventory, found))
}

fn key_file(host: &InventoryHost) -> Option<(&'static str, &Json)> {
    if host.vars.get("ansible_connection").is_some_and(|connection| connection == "local") {
        return None;
    }
    let mut named = KEY_VARIABLES.iter().filter_map(|name| Some((*name, host.vars.get(*name)?)));
    named.find(|(_, path)| !path.is_null()).filter(|(_, path)| *path != "")
}

/// With a warning if others can read it too.
fn read_key(path: &Json) -> std::result::Result<(String, Option<Diagnostic>), Box<Diagnostic>> {
    let refuse =
        |code, message: &str, help: &str| Box::new(Diagnostic::error(code, message).help(help));
    let path = match path.as_str() {
        Some(text) if text.contains("{{") => {
            return Err(refuse(
                "unsupported",
                "Mortise fills in no template",
                "write the path out",
            ));
        }
        Some(text) if !text.contains("PRIVATE KEY") => Path::new(text),
        _ => return Err(refuse("wrong-type", "this is not a path", "name the key's file")),
    };
    let path = match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(inside), Some(home)) => home.join(inside),
        _ => path.to_owned(),
    };
    let mut content = Vec::new();
    File::open(&path).and_then(|file| file.take(KEY_BYTES).read_to_end(&mut content)).map_err(
        |error| {
            let help = "check the path; a relative one starts from the working directory";
            refuse("unreadable-file", &Problem::cannot("read", &path)(error).message, help)
        },
    )?;
    // What is read goes to the server, so an inventory must not be able to name just any file.
    let is_key = |text: &String| text.contains("PRIVATE KEY-----") || text.starts_with("PuTTY-");
    let key = String::from_utf8(content).ok().filter(is_key).ok_or_else(|| {
        let message = format!("{} is not a private key", path.display());
        refuse("bad-key", &message, "name the key's file, and not the `.pub` beside it")
    })?;
    Ok((
        key,
        path.metadata()
            .ok()
            .and_then(|it| exposed_key(&path.to_string_lossy(), it.permissions().mode())),
    ))
}
