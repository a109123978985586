//! `ready` checks, made from the machine's side so that no firewall has to be opened for them.

mod body;
mod tls;

use std::time::Duration;

use mortise_model::machine::{Command, Probe, Workplace};
use mortise_model::{Failure, FailureKind};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use url::{Position, Url};

use crate::transport::Stream;
use crate::workplace::Folder;
use crate::{describe, host_and_port};

const TCP_LIMIT: Duration = Duration::from_secs(3);
const HTTP_LIMIT: Duration = Duration::from_secs(5);
const COMMAND_LIMIT: Duration = Duration::from_secs(15);
/// How much of a body or of a command's output a failure holds.
const DETAIL_BYTES: usize = 2048;

pub(crate) async fn probe(folder: &Folder, probe: &Probe) -> Result<(), Failure> {
    // Logging in has its own limits and its own words, and is no part of the check's time.
    folder.connect().await?;
    let address = &folder.private_address;
    match probe {
        Probe::Tcp(port) => {
            let subject = host_and_port(address, *port);
            within(TCP_LIMIT, &subject, async { dial(folder, address, *port).await.map(drop) })
                .await
        }
        Probe::Http(text) => {
            let url = parse_url(text, address)?;
            // The query may hold a secret.
            let subject = format!("{}{}", url.origin().ascii_serialization(), url.path());
            within(HTTP_LIMIT, &subject, http(folder, &url, &subject)).await
        }
        Probe::Command(script) => {
            within(COMMAND_LIMIT, "the `ready` command", command(folder, script)).await
        }
    }
}

async fn within(
    limit: Duration,
    subject: &str,
    check: impl Future<Output = Result<(), Failure>>,
) -> Result<(), Failure> {
    let late = |_| Err(not_yet(format!("{subject} gave no answer in {} s", limit.as_secs())));
    tokio::time::timeout(limit, check).await.unwrap_or_else(late)
}

fn not_yet(seen: String) -> Failure {
    Failure::new(FailureKind::Transient, seen)
}

fn showing(failure: Failure, output: &[u8]) -> Failure {
    match String::from_utf8_lossy(output).trim() {
        "" => failure,
        output => failure.detail(output),
    }
}

async fn dial(folder: &Folder, host: &str, port: u16) -> Result<Stream, Failure> {
    folder.dial(host, port).await?.map_err(|seen| {
        not_yet(format!("{} accepts no connection: {seen}", host_and_port(host, port)))
            .hint("the service must listen on that address, and not only on 127.0.0.1")
    })
}

fn parse_url(text: &str, address: &str) -> Result<Url, Failure> {
    let invalid = |why: String| {
        Failure::new(FailureKind::Invalid, format!("the `ready` URL {why}"))
            .hint("write it like `http://:8080/health`, where an empty host is the machine")
    };
    let Some((scheme @ ("http" | "https"), rest)) = text.split_once("://") else {
        return Err(invalid("must start with http:// or https://".into()));
    };
    let host = match rest.chars().next() {
        None | Some(':' | '/' | '?') if address.contains(':') => &format!("[{address}]"),
        None | Some(':' | '/' | '?') => address,
        Some(_) => "",
    };
    let url = Url::parse(&format!("{scheme}://{host}{rest}"))
        .map_err(|error| invalid(format!("is malformed: {error}")))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(invalid("cannot hold a user or a password".into())
            .hint("use `ready.command` for a check that must log in"));
    }
    Ok(url)
}

async fn http(folder: &Folder, url: &Url, subject: &str) -> Result<(), Failure> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let mut stream = dial(folder, host, url.port_or_known_default().unwrap_or(80)).await?;
    let exchange = async {
        if url.scheme() == "https" {
            stream = tls::connect(host, stream).await?;
        }
        let request = format!(
            "GET {} HTTP/1.1\r\nHost: {}\r\nUser-Agent: mortise\r\nAccept: */*\r\nConnection: close\r\n\r\n",
            &url[Position::BeforePath..Position::AfterQuery],
            &url[Position::BeforeHost..Position::AfterPort],
        );
        stream.write_all(request.as_bytes()).await?;
        stream.flush().await?;
        let mut reader = BufReader::new(stream);
        let mut line = Vec::new();
        (&mut reader).take(256).read_until(b'\n', &mut line).await?;
        Ok((String::from_utf8_lossy(&line).trim().to_owned(), reader))
    };
    let (line, mut rest) =
        exchange.await.map_err(|e| not_yet(format!("{subject}: {}", describe(&e))))?;
    let status = line.strip_prefix("HTTP/").and_then(|rest| Some(rest.split_once(' ')?.1));
    let verdict = match status.and_then(|it| Some((it.get(..3)?.parse::<u16>().ok()?, it))) {
        Some((..400, _)) => Ok(()),
        Some((_, status)) => {
            let failure = not_yet(format!("{subject} answered {}", status.escape_debug()));
            Err(showing(failure, &body::start(&mut rest).await))
        }
        None if line.is_empty() => Err(not_yet(format!("{subject} hung up with no answer"))),
        None => Err(not_yet(format!("{subject} answered {line:?}, which is not HTTP"))),
    };
    // Hanging up on a server that is still writing would put an error in its log.
    tokio::spawn(tokio::time::timeout(Duration::from_secs(1), async move {
        tokio::io::copy(&mut rest.take(1 << 20), &mut tokio::io::sink()).await
    }));
    verdict
}

async fn command(folder: &Folder, script: &str) -> Result<(), Failure> {
    // The script may hold a secret, so it stays out of the command line.
    let run = Command {
        arguments: ["sh", "-c", r#"exec 2>&1; eval "$MORTISE_READY""#].map(String::from).into(),
        environment: vec![("MORTISE_READY".into(), script.into())],
        ..Command::default()
    };
    let exit = folder.run(run).await?;
    if exit.status == 0 {
        return Ok(());
    }
    let failure = not_yet(format!("the `ready` command exited with {}", exit.status));
    let output = [exit.stdout, exit.stderr].concat();
    Err(showing(failure, &output[output.len().saturating_sub(DETAIL_BYTES)..]))
}
