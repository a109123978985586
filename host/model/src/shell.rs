//! A person's shell on a machine.

use bytes::Bytes;
use futures::stream::BoxStream;

#[derive(Clone, Debug, Default)]
pub struct Shell {
    /// For the user's own shell to run. None gives a login.
    pub command: Option<String>,
    pub terminal: Option<Terminal>,
}

#[derive(Clone, Debug)]
pub struct Terminal {
    /// The value of `TERM`.
    pub kind: String,
    pub size: Size,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub columns: u16,
    pub rows: u16,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Typed(Bytes),
    Resized(Size),
    /// Nothing more will be typed.
    End,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// The machine has given it a terminal, which echoes and edits lines itself.
    Terminal,
    Stdout(Bytes),
    Stderr(Bytes),
    /// It comes last, unless the connection breaks.
    Exit(u8),
}

pub type Inputs = BoxStream<'static, Input>;

/// Dropping it ends the shell.
pub type Outputs = BoxStream<'static, Output>;
