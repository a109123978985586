//! Progress lines, and the standard streams, whose last lines explain a crash.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use tokio::io::AsyncWrite;
use wasmtime::component::{HasSelf, Linker};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError};

use crate::bindings::log;
use crate::call::Call;
use crate::limit::{Breach, LOG_LINES};
use crate::scope::{Scope, printable};

const KEPT_BYTES: usize = 8 << 10;

pub(super) fn link(linker: &mut Linker<Call>) -> wasmtime::Result<()> {
    log::add_to_linker::<_, HasSelf<_>>(linker, |call| call)
}

/// All that one call has logged or printed.
#[derive(Default)]
pub(crate) struct Printed {
    bytes: u64,
    lines: usize,
    tail: VecDeque<u8>,
}

impl Printed {
    /// Whole lines only, since half of a secret would not be masked.
    pub fn last_lines(&mut self) -> Option<String> {
        let cut = self.bytes > self.tail.len() as u64;
        let text = String::from_utf8_lossy(self.tail.make_contiguous());
        let whole = if cut { text.split_once('\n')?.1 } else { &text };
        Some(printable(whole.trim())).filter(|lines| !lines.is_empty())
    }
}

fn print(scope: &Scope, bytes: &[u8]) -> Result<(), Breach> {
    let printed = &mut scope.notes().printed;
    printed.bytes += bytes.len() as u64;
    if printed.bytes > scope.host.limits.plugin_output_bytes {
        return Err(Breach::Printed);
    }
    printed.tail.extend(&bytes[bytes.len().saturating_sub(KEPT_BYTES)..]);
    printed.tail.drain(..printed.tail.len().saturating_sub(KEPT_BYTES));
    Ok(())
}

impl log::Host for Call {
    fn line(&mut self, text: String) -> wasmtime::Result<()> {
        print(&self.scope, text.as_bytes())?;
        print(&self.scope, b"\n")?;
        let lines = {
            let printed = &mut self.scope.notes().printed;
            printed.lines += 1;
            printed.lines
        };
        if lines > LOG_LINES {
            return Err(Breach::LogLines.into());
        }
        if let Some(subject) = self.scope.subject() {
            subject.reach.observer.log(&printable(&text));
        }
        Ok(())
    }
}

/// A plugin's standard output or error.
#[derive(Clone)]
pub(super) struct Console(pub Arc<Scope>);

impl IsTerminal for Console {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Console {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }
}

#[async_trait::async_trait]
impl Pollable for Console {
    async fn ready(&mut self) {}
}

impl OutputStream for Console {
    fn write(&mut self, bytes: Bytes) -> Result<(), StreamError> {
        print(&self.0, &bytes).map_err(|breach| StreamError::Trap(breach.into()))
    }

    fn flush(&mut self) -> Result<(), StreamError> {
        Ok(())
    }

    fn check_write(&mut self) -> Result<usize, StreamError> {
        Ok(64 << 10)
    }
}

impl AsyncWrite for Console {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(print(&self.0, bytes).map(|()| bytes.len()).map_err(io::Error::other))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
