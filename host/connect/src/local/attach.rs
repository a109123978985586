//! A person's shell on a local machine. It has pipes and no terminal.

use std::path::Path;

use futures::{StreamExt, stream};
use mortise_model::Failure;
use mortise_model::shell::{Input, Inputs, Output, Outputs, Shell};
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio_util::io::ReaderStream;

pub(super) fn attach(folder: &str, shell: &Shell, mut inputs: Inputs) -> Result<Outputs, Failure> {
    let mut command = super::bare(Path::new("/bin/sh"));
    match (&shell.command, &shell.terminal) {
        (Some(line), _) => command.args(["-c", line]),
        (None, Some(_)) => command.args(["+m", "-i"]),
        (None, None) => &mut command,
    };
    // A machine's own folder is made with that of the first resource on it.
    if let Some(folder) = Path::new(folder).ancestors().take(2).find(|it| it.is_dir()) {
        command.current_dir(folder);
    }
    let mut child = super::spawn(command.kill_on_drop(true))?;
    let mut stdin = child.stdin.take().expect("stdin is piped");
    tokio::spawn(async move {
        while let Some(input) = inputs.next().await.filter(|it| *it != Input::End) {
            if let Input::Typed(bytes) = input
                && stdin.write_all(&bytes).await.is_err()
            {
                return;
            }
        }
    });
    let printed = stream::select(
        chunks(child.stdout.take().expect("stdout is piped"), Output::Stdout),
        chunks(child.stderr.take().expect("stderr is piped"), Output::Stderr),
    );
    let exit = async move {
        let code = child.wait().await.ok().and_then(|status| status.code()?.try_into().ok());
        Output::Exit(code.unwrap_or(u8::MAX))
    };
    Ok(printed.chain(stream::once(exit)).boxed())
}

fn chunks(pipe: impl AsyncRead + Send + 'static, wrap: fn(bytes::Bytes) -> Output) -> Outputs {
    ReaderStream::new(pipe).filter_map(move |chunk| async move { chunk.ok().map(wrap) }).boxed()
}
