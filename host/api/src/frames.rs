//! A shell's traffic as WebSocket messages. Each is binary, and its first byte says what it is.

use bytes::Bytes;
use mortise_model::shell::{Input, Output, Shell, Size, Terminal};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const TYPED: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const EXIT: u8 = 3;
const RESIZED: u8 = 4;
const END: u8 = 5;
const TERMINAL: u8 = 6;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ShellQuery {
    /// A machine, or a resource that is on one.
    pub resource: mortise_model::Address,
    /// By default, a login.
    command: Option<String>,
    /// The value of `TERM`. Without it there is no terminal.
    terminal: Option<String>,
    columns: Option<u16>,
    rows: Option<u16>,
}

impl ShellQuery {
    pub fn new(resource: mortise_model::Address, Shell { command, terminal }: Shell) -> Self {
        let (columns, rows) = terminal.as_ref().map(|it| (it.size.columns, it.size.rows)).unzip();
        Self { resource, command, terminal: terminal.map(|it| it.kind), columns, rows }
    }

    pub fn shell(&self) -> Shell {
        let size = Size { columns: self.columns.unwrap_or(80), rows: self.rows.unwrap_or(24) };
        Shell {
            command: self.command.clone(),
            terminal: self.terminal.clone().map(|kind| Terminal { kind, size }),
        }
    }
}

fn frame(kind: u8, content: &[u8]) -> Bytes {
    [&[kind], content].concat().into()
}

pub fn of_input(input: Input) -> Bytes {
    match input {
        Input::Typed(bytes) => frame(TYPED, &bytes),
        Input::Resized(to) => {
            frame(RESIZED, [to.columns, to.rows].map(u16::to_be_bytes).as_flattened())
        }
        Input::End => frame(END, &[]),
    }
}

pub fn of_output(output: Output) -> Bytes {
    match output {
        Output::Terminal => frame(TERMINAL, &[]),
        Output::Stdout(bytes) => frame(STDOUT, &bytes),
        Output::Stderr(bytes) => frame(STDERR, &bytes),
        Output::Exit(status) => frame(EXIT, &[status]),
    }
}

/// None for a kind that a later release added.
pub fn to_input(frame: Bytes) -> Option<Input> {
    match frame[..] {
        [TYPED, ..] => Some(Input::Typed(frame.slice(1..))),
        [RESIZED, a, b, c, d] => Some(Input::Resized(Size {
            columns: u16::from_be_bytes([a, b]),
            rows: u16::from_be_bytes([c, d]),
        })),
        [END] => Some(Input::End),
        _ => None,
    }
}

pub fn to_output(frame: Bytes) -> Option<Output> {
    match frame[..] {
        [TERMINAL] => Some(Output::Terminal),
        [STDOUT, ..] => Some(Output::Stdout(frame.slice(1..))),
        [STDERR, ..] => Some(Output::Stderr(frame.slice(1..))),
        [EXIT, status] => Some(Output::Exit(status)),
        _ => None,
    }
}
