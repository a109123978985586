//! `ssh`, which needs no key, address or jump host from its user: the engine has them all.

use std::io::{self, IsTerminal, Read, Write};

use futures::channel::mpsc;
use futures::{SinkExt, StreamExt, stream};
use mortise_model::shell::{Input, Inputs, Output, Shell, Size, Terminal};
use mortise_model::{Address, DeploymentName};
use rustix::termios::{self, OptionalActions, Termios};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use crate::context::Context;
use crate::problem::{Exit, Problem, Result};

#[derive(clap::Args)]
pub struct Ssh {
    /// The deployment
    name: DeploymentName,
    /// A machine, or a resource on one, in whose folder the shell then starts
    resource: String,
    /// Give the command a terminal, as a login has
    #[arg(long, short)]
    tty: bool,
    /// What to run in place of a login. Its exit status becomes this command's
    #[arg(last = true)]
    command: Vec<String>,
}

impl Ssh {
    pub async fn run(self, context: &Context) -> Result {
        let command = (!self.command.is_empty()).then(|| self.command.join(" "));
        let is_json = context.screen.json;
        let wants_terminal = self.tty || command.is_none() && io::stdin().is_terminal() && !is_json;
        let kind = std::env::var("TERM").unwrap_or_else(|_| "xterm".to_owned());
        let shell =
            Shell { command, terminal: wants_terminal.then(|| Terminal { kind, size: size() }) };
        let (resource, inputs) = (Address::new(self.resource), inputs());
        let mut outputs = context
            .service()?
            .attach(&context.caller, &self.name, &resource, shell, inputs)
            .await?;

        let (mut _raw, mut printed) = (None, [Vec::new(), Vec::new()]);
        while let Some(output) = outputs.next().await {
            let shown = match output {
                Output::Terminal => {
                    _raw = Raw::enter();
                    continue;
                }
                Output::Stdout(bytes) if is_json => printed[0].write_all(&bytes),
                Output::Stderr(bytes) if is_json => printed[1].write_all(&bytes),
                Output::Stdout(bytes) => {
                    io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush())
                }
                Output::Stderr(bytes) => io::stderr().write_all(&bytes),
                Output::Exit(status) => {
                    let [stdout, stderr] = printed.each_ref().map(|it| String::from_utf8_lossy(it));
                    context.screen.answer(
                        &json!({ "status": status, "stdout": stdout, "stderr": stderr }),
                        |_| Vec::new(),
                    );
                    return Ok(Exit::Of(status));
                }
            };
            if shown.is_err() {
                return Ok(Exit::Failure);
            }
        }
        Err(Problem::unavailable(format!("the connection to `{resource}` broke"))
            .help("the machine or the server may have restarted, or the token has ended"))
    }
}

fn size() -> Size {
    let size = termios::tcgetwinsize(io::stdout()).ok().filter(|it| it.ws_col > 0);
    size.map_or(Size { columns: 80, rows: 24 }, |it| Size { columns: it.ws_col, rows: it.ws_row })
}

fn inputs() -> Inputs {
    let (mut keyboard, typed) = mpsc::channel(4);
    // A read of stdin cannot be given up, so it has a thread that nothing waits for.
    std::thread::spawn(move || {
        let mut send = |input| futures::executor::block_on(keyboard.send(input)).is_ok();
        let mut buffer = vec![0; 32 << 10];
        while let Ok(length @ 1..) = io::stdin().read(&mut buffer) {
            if !send(Input::Typed(buffer[..length].to_vec().into())) {
                return;
            }
        }
        send(Input::End);
    });
    let resized = stream::unfold(signal(SignalKind::window_change()).ok(), async |mut changes| {
        changes.as_mut()?.recv().await.map(|()| (Input::Resized(size()), changes))
    });
    stream::select(typed, resized).boxed()
}

/// Passes every key on, Ctrl-C included, until it is dropped.
struct Raw(Termios);

impl Raw {
    fn enter() -> Option<Self> {
        let before = termios::tcgetattr(io::stdin()).ok()?;
        let mut raw = before.clone();
        raw.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw).ok().map(|()| Self(before))
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        termios::tcsetattr(io::stdin(), OptionalActions::Drain, &self.0).ok();
    }
}
