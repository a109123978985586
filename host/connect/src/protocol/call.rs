//! One request and its reply, over any transport.

use memchr::memmem;
use mortise_model::{Failure, FailureKind};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufWriter};

use super::{OUTPUTS_BYTES, RUN_OUTPUT_BYTES, Reply, Request};
use crate::transport::{Shell, Stream};

/// Room for the largest reply, and for what a login script prints before it.
const REPLY_BYTES: usize = 2 * RUN_OUTPUT_BYTES + OUTPUTS_BYTES + CHATTER_BYTES;
const CHATTER_BYTES: usize = 1 << 20;

/// Dropping a call closes the shell's stdin, which ends whatever it was only watching.
pub(crate) struct Call {
    place: String,
    shell: Shell,
    /// What stdout held before the program's greeting, until that has come.
    chatter: Option<Vec<u8>>,
    token: String,
    /// What stderr held after the last reply.
    unread: Vec<u8>,
}

type Sink<'a> = &'a mut (dyn FnMut(&[u8]) + Send);

impl Call {
    pub fn new(place: &str, shell: Shell) -> Self {
        let (place, chatter) = (place.to_owned(), Some(Vec::new()));
        Self { place, shell, chatter, token: String::new(), unread: Vec::new() }
    }

    /// Returns as soon as the reply is whole, even if the request is not: a job that is already
    /// there does not need its uploads again.
    pub async fn exchange(&mut self, request: Request, sink: Sink<'_>) -> Result<Reply, Failure> {
        let Request { token, chunks } = request;
        self.token.clone_from(&token);
        let end = format!("\n{token}.\n");
        let mut reply = std::mem::take(&mut self.unread);
        let Self { shell: Shell { stdin, stdout, stderr, .. }, chatter, .. } = self;

        let send = async {
            let mut stdin = BufWriter::with_capacity(32 << 10, stdin);
            for chunk in chunks {
                stdin.write_all(&chunk).await?;
            }
            stdin.flush().await
        };
        let receive = async {
            let mut buffer = vec![0; 32 << 10];
            let (mut stdout_open, mut stderr_open) = (true, true);
            let mut searched = 0;
            while (stdout_open || stderr_open) && searched < REPLY_BYTES {
                if let Some(at) = memmem::find(&reply[searched..], end.as_bytes()) {
                    return Some(searched + at);
                }
                searched = reply.len().saturating_sub(end.len());
                tokio::select! {
                    read = stdout.read(&mut buffer), if stdout_open => match read {
                        Ok(0) | Err(_) => stdout_open = false,
                        Ok(length) => pass_on(chatter, &token, &buffer[..length], sink),
                    },
                    read = stderr.read_buf(&mut reply), if stderr_open => {
                        stderr_open = read.is_ok_and(|length| length > 0);
                    }
                }
            }
            None
        };
        // A failed write means that the shell has ended, and its reply or its silence says why.
        let length = tokio::select! {
            length = receive => length,
            never = async { drop(send.await); std::future::pending().await } => never,
        };
        let length = length.ok_or_else(|| self.no_reply(&reply))?;
        self.unread = reply.split_off(length + end.len());
        Reply::parse(&self.place, &token, &reply[..length])
    }

    /// For a program that answers twice.
    pub async fn next_reply(&mut self) -> Result<Reply, Failure> {
        self.exchange(Request { token: self.token.clone(), chunks: Vec::new() }, &mut |_| {}).await
    }

    /// Closes stdin, and returns once the shell has gone and its session is free for another.
    pub async fn hang_up(mut self) {
        self.shell.stdin = Box::new(tokio::io::sink());
        self.drain(&mut |_| {}).await;
    }

    /// Passes on the rest of stdout, which the reply may have overtaken.
    pub async fn drain(&mut self, sink: Sink<'_>) {
        let mut buffer = vec![0; 32 << 10];
        while let Ok(length @ 1..) = self.shell.stdout.read(&mut buffer).await {
            pass_on(&mut self.chatter, &self.token, &buffer[..length], sink);
        }
    }

    /// Stdin and stdout as one stream, for a program that relays them.
    pub async fn into_stream(mut self) -> Stream {
        while self.chatter.is_some() {
            let Ok(byte) = self.shell.stdout.read_u8().await else { break };
            pass_on(&mut self.chatter, &self.token, &[byte], &mut |_| {});
        }
        Box::new(tokio::io::join(self.shell.stdout, self.shell.stdin))
    }

    fn no_reply(&self, stderr: &[u8]) -> Failure {
        let place = &self.place;
        let Some(chatter) = self.chatter.as_ref().filter(|_| self.shell.has_exited()) else {
            let message = format!("the connection to {place} broke before it had answered");
            return Failure::new(FailureKind::Transient, message)
                .hint("the machine may be restarting; a job that had started carries on");
        };
        let said = [chatter, &stderr[..stderr.len().min(4096)]].concat();
        let said = String::from_utf8_lossy(&said).trim().to_owned();
        let failure = if said.contains("System is booting up") {
            Failure::new(FailureKind::Transient, format!("{place} allows no logins while it boots"))
        } else if let Some(user) = said.split("login as the user \"").nth(1) {
            let user = user.split('"').next().unwrap_or(user);
            let hint =
                format!("set `ssh.user = \"{user}\"` in the target, or an existing host's `user`");
            Failure::new(FailureKind::Denied, format!("{place} wants the user `{user}`"))
                .coded("ssh-wrong-user")
                .hint(hint)
        } else {
            Failure::new(FailureKind::Denied, format!("{place} let Mortise in but ran no shell"))
                .hint("the user needs a login shell, no forced command and an unexpired password")
        };
        if said.is_empty() { failure } else { failure.detail(said) }
    }
}

fn pass_on(chatter: &mut Option<Vec<u8>>, token: &str, bytes: &[u8], sink: Sink<'_>) {
    let Some(seen) = chatter else { return sink(bytes) };
    seen.extend_from_slice(bytes);
    let greeting = format!("{token}\n");
    if let Some(at) = memmem::find(seen, greeting.as_bytes()) {
        sink(&seen[at + greeting.len()..]);
        *chatter = None;
    } else if seen.len() > CHATTER_BYTES {
        seen.drain(..CHATTER_BYTES / 2);
    }
}
