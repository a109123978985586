//! What Ansible's variables say about reaching a host.

use std::net::IpAddr;

use indexmap::IndexMap;
use mortise_model::inventory::{InventoryHost, KEY_VARIABLES};
use mortise_model::jump::{Jump, Jumps};
use mortise_model::{Diagnostic, Json, Severity, Span, Value};

use crate::fields::Report;

// Where a setting has several names, the first that is there wins, as it does for Ansible.
const ADDRESS: &[&str] = &["ansible_ssh_host", "ansible_host"];
const PORT: &[&str] = &["ansible_ssh_port", "ansible_port"];
const USER: &[&str] = &["ansible_ssh_user", "ansible_user"];
const PASSWORD: &[&str] = &["ansible_ssh_password", "ansible_ssh_pass", "ansible_password"];
const BECOME_PASSWORD: &[&str] =
    &["ansible_sudo_pass", "ansible_become_pass", "ansible_become_password"];
const SSH_ARGUMENTS: [&str; 3] =
    ["ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args"];

/// A `host` resource's `with` and `login`.
pub(super) struct Connection {
    pub with: IndexMap<String, Value>,
    pub login: IndexMap<String, Value>,
}

/// Such a variable is for logging in, so no expression or plugin sees it.
pub(super) fn is_credential(variable: &str) -> bool {
    PASSWORD.contains(&variable) || BECOME_PASSWORD.contains(&variable)
}

pub(super) fn address(name: &str, host: &InventoryHost) -> String {
    first(host, ADDRESS).map_or_else(|| name.to_owned(), |(_, address)| address)
}

/// Its address, and all else that tells it from another host there. None if it is the local one.
pub(crate) fn destination(name: &str, host: &InventoryHost) -> Option<(String, [String; 3])> {
    let text = |names: &[&'static str]| first(host, names).map(|(_, text)| text);
    let port = text(PORT).unwrap_or_else(|| "22".to_owned());
    let way = [port, text(USER).unwrap_or_default(), text(&SSH_ARGUMENTS).unwrap_or_default()];
    let (address, connection) = (address(name, host), text(&["ansible_connection"]));
    let is_remote = connection.is_none_or(|it| short_name(&it) != "local");
    (is_remote && !address.contains("{{")).then_some((address, way))
}

fn first(host: &InventoryHost, names: &[&'static str]) -> Option<(&'static str, String)> {
    names.iter().find_map(|name| match host.vars.get(*name)? {
        Json::Null => None,
        Json::String(text) => Some((*name, text.clone())),
        other => Some((*name, other.to_string())),
    })
}

impl Connection {
    pub fn of(name: &str, host: &InventoryHost, place: &Span, report: &mut Report) -> Self {
        let mut vars = Variables { name, host, place, report };
        let local = vars.is_local();
        let address = vars.text(ADDRESS).unwrap_or_else(|| name.to_owned());
        let mut with = vec![("address", Some(Value::String(address)))];
        let mut login = vec![("sudo", vars.becomes_root().then_some(Value::Bool(true)))];
        if local {
            with.push(("connection", Some(Value::String("local".into()))));
        } else {
            let secret = |text| Value::String(text).into_secret();
            let is_named = name.parse::<IpAddr>().is_err() && name != "localhost";
            with.push(("name", is_named.then(|| Value::String(name.to_owned()))));
            with.push(("port", vars.port().map(|port| Value::Number(port.into()))));
            with.push(("user", vars.text(USER).map(Value::String)));
            login.push(("password", vars.text(PASSWORD).map(secret)));
            login.push(("private_key", vars.private_key().map(secret)));
            login.push(("jump", vars.jumps().map(|jumps| Value::String(jumps.into()))));
        }
        let given = |entries: Vec<(&str, Option<Value>)>| {
            entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
        };
        Self { with: given(with), login: given(login) }
    }
}

struct Variables<'a> {
    name: &'a str,
    host: &'a InventoryHost,
    place: &'a Span,
    report: &'a mut Report,
}

impl Variables<'_> {
    /// No value is quoted, since any may hold a password.
    fn tell(&mut self, severity: Severity, code: &str, variable: &str, what: &str, help: &str) {
        let message = format!("`{variable}` of `{}` {what}", self.name);
        self.report.0.push(Diagnostic::new(severity, code, message).help(help).at(self.place));
    }

    fn text(&mut self, names: &[&'static str]) -> Option<String> {
        let (variable, text) = first(self.host, names)?;
        if text.contains("{{") {
            let what = "is a Jinja template, which is not evaluated";
            self.tell(Severity::Error, "unsupported", variable, what, "write its value out");
            return None;
        }
        Some(text)
    }

    fn is_local(&mut self) -> bool {
        match self.text(&["ansible_connection"]).as_deref().map(short_name) {
            Some("local") => return true,
            None | Some("ssh" | "smart" | "paramiko" | "paramiko_ssh") => {}
            Some(other) => {
                let (what, help) = (format!("is `{other}`"), "use `ssh` or `local`");
                self.tell(Severity::Error, "unsupported", "ansible_connection", &what, help);
            }
        }
        false
    }

    fn port(&mut self) -> Option<u16> {
        let port = self.text(PORT)?.parse().ok().filter(|port| *port > 0);
        if port.is_none() {
            let help = "write a number from 1 to 65535";
            self.tell(Severity::Error, "bad-value", "ansible_port", "is not a port", help);
        }
        port
    }

    fn private_key(&mut self) -> Option<String> {
        if let (None, Some((variable, _))) =
            (&self.host.private_key, first(self.host, KEY_VARIABLES))
        {
            let (what, help) = ("names a file on the client", "send its content as `private_key`");
            self.tell(Severity::Error, "bad-value", variable, what, help);
        }
        self.host.private_key.clone()
    }

    fn becomes_root(&mut self) -> bool {
        match self.text(&["ansible_become"]).map(|text| text.to_lowercase()).as_deref() {
            Some("true" | "yes" | "on" | "y" | "t" | "1") => {}
            None | Some("false" | "no" | "off" | "n" | "f" | "0") => return false,
            Some(_) => {
                let (what, help) = ("is not a boolean", "write `true` or `false`");
                self.tell(Severity::Error, "bad-value", "ansible_become", what, help);
            }
        }
        for (variable, only) in [("ansible_become_method", "sudo"), ("ansible_become_user", "root")]
        {
            if self.text(&[variable]).is_some_and(|given| short_name(&given) != only) {
                let (what, help) = (format!("is not `{only}`"), "only `sudo` to root is supported");
                self.tell(Severity::Error, "unsupported", variable, &what, help);
            }
        }
        if let Some((variable, _)) = first(self.host, BECOME_PASSWORD) {
            let help = "let the user run `sudo` without a password, or log in as root";
            self.tell(Severity::Warning, "ignored-property", variable, "is not used", help);
        }
        true
    }

    fn jumps(&mut self) -> Option<Jumps> {
        let mut found = None;
        for variable in SSH_ARGUMENTS {
            let Some(arguments) = self.text(&[variable]) else { continue };
            match read_arguments(&arguments) {
                Err(why) => {
                    let help = "name jump hosts with `-o ProxyJump=[USER@]HOST[:PORT]`";
                    self.tell(Severity::Error, "unsupported", variable, why, help);
                }
                Ok((jumps, unused)) => {
                    found = found.or(jumps);
                    if !unused.is_empty() {
                        let what = format!("has options that are not used: {}", unused.join(", "));
                        let help = "only jump hosts are taken from it";
                        self.tell(Severity::Warning, "ignored-property", variable, &what, help);
                    }
                }
            }
        }
        found
    }
}

fn short_name(plugin: &str) -> &str {
    plugin.strip_prefix("ansible.builtin.").unwrap_or(plugin)
}

/// The jump hosts among ssh's arguments, and the names of the other options.
fn read_arguments(text: &str) -> Result<(Option<Jumps>, Vec<String>), &'static str> {
    let (mut jumps, mut unused) = (None, Vec::new());
    for (flag, value) in options(text)? {
        let (name, value) = match flag.as_str() {
            "-o" => value.split_once(['=', ' ']).unwrap_or((&value, "")),
            flag => (flag, value.as_str()),
        };
        let found = match name.to_lowercase().as_str() {
            "proxyjump" | "proxycommand" if value == "none" => continue,
            _ if name == "-J" => Jumps::try_from(value.to_owned()).ok(),
            "proxyjump" => Jumps::try_from(value.to_owned()).ok(),
            "proxycommand" => proxy_command(value),
            _ => {
                unused.push(name.to_owned());
                continue;
            }
        };
        jumps.get_or_insert(found.ok_or("has a proxy that is not a plain jump host")?);
    }
    Ok((jumps, unused))
}

/// The older way to name a jump host: `ssh -W %h:%p [-q] [-p PORT] [-l USER] [USER@]HOST`.
fn proxy_command(command: &str) -> Option<Jumps> {
    let (mut jump, mut port, mut user, mut forwards) = (None::<Jump>, None, None, false);
    for (flag, value) in options(command.strip_prefix("ssh ")?).ok()? {
        match flag.as_str() {
            "" if jump.is_none() => jump = Some(value.parse().ok()?),
            "-W" => forwards = true,
            "-p" => port = Some(value.parse().ok()?),
            "-l" => user = Some(value),
            "-q" => {}
            _ => return None,
        }
    }
    let jump = jump.filter(|_| forwards)?;
    Some(Jumps(vec![Jump { user: jump.user.or(user), port, ..jump }]))
}

/// Each of ssh's flags with its value. A word that belongs to none has an empty flag.
fn options(text: &str) -> Result<Vec<(String, String)>, &'static str> {
    const TAKE_A_VALUE: &str = "BbcDEeFIiJLlmOopQRSWw";
    let mut words = shlex::split(text).ok_or("has a quote that is not closed")?.into_iter();
    let mut options = Vec::new();
    while let Some(word) = words.next() {
        options.push(match word.split_at_checked(2).filter(|_| word.starts_with('-')) {
            Some((flag, "")) if TAKE_A_VALUE.contains(&flag[1..]) => {
                (flag.to_owned(), words.next().unwrap_or_default())
            }
            Some((flag, rest)) => (flag.to_owned(), rest.to_owned()),
            None => (String::new(), word),
        });
    }
    Ok(options)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jump_hosts_are_found_however_ssh_is_told_of_them() {
        for (arguments, jumps, unused) in [
            ("-J me@gate:2222,inner", Some("me@gate:2222,inner"), ""),
            ("-oProxyJump=gate -C", Some("gate"), "-C"),
            ("-o 'proxyjump gate' -o Compression=yes", Some("gate"), "Compression"),
            (r#"-o ProxyCommand="ssh -W %h:%p -q -p 23 me@gate""#, Some("me@gate:23"), ""),
            ("-o ProxyJump=none", None, ""),
        ] {
            let (found, others) = read_arguments(arguments).unwrap();
            assert_eq!((found.map(String::from).as_deref(), &*others.join(",")), (jumps, unused));
        }
        for arguments in ["-o 'ProxyCommand=nc %h %p'", "-o 'ProxyCommand=ssh gate nc %h %p'", "'"]
        {
            assert!(read_arguments(arguments).is_err(), "{arguments}");
        }
    }
}
