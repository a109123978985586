//! The hosts through which an SSH connection is made.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Written as for `ssh -J`: `[USER@]HOST[:PORT]`, with commas between them, nearest first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Jumps(pub Vec<Jump>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Jump {
    pub user: Option<String>,
    pub host: String,
    pub port: Option<u16>,
}

impl FromStr for Jump {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || format!("`{text}` is no jump host, expected `[USER@]HOST[:PORT]`");
        let (user, place) = match text.rsplit_once('@') {
            Some((user, place)) => (Some(user), place),
            None => (None, text),
        };
        let (host, port) = match place.strip_prefix('[') {
            Some(rest) => rest.split_once(']').ok_or_else(wrong)?,
            None => place.split_at(place.find(':').unwrap_or(place.len())),
        };
        let number = |port: &str| port.strip_prefix(':')?.parse().ok().filter(|it| *it > 0);
        let port = if port.is_empty() { None } else { Some(number(port).ok_or_else(wrong)?) };
        if host.is_empty() || user == Some("") || text.contains(char::is_whitespace) {
            return Err(wrong());
        }
        Ok(Self { user: user.map(str::to_owned), host: host.to_owned(), port })
    }
}

impl fmt::Display for Jump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(user) = &self.user {
            write!(f, "{user}@")?;
        }
        match self.host.contains(':') {
            true => write!(f, "[{}]", self.host)?,
            false => f.write_str(&self.host)?,
        }
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl TryFrom<String> for Jumps {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.split(',').map(|jump| jump.trim().parse()).collect::<Result<_, _>>().map(Self)
    }
}

impl From<Jumps> for String {
    fn from(jumps: Jumps) -> Self {
        jumps.0.iter().map(Jump::to_string).collect::<Vec<_>>().join(",")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jump_hosts_are_written_back_as_they_were_read() {
        for text in ["a", "me@a:2222", "a,me@corp@b", "[::1]:22"] {
            assert_eq!(String::from(Jumps::try_from(text.to_owned()).unwrap()), text);
        }
        for text in ["", "@a", "a:", "a:0", "a:x", "a b", "a,", "[::1", "::1"] {
            assert!(Jumps::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
