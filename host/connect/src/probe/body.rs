//! The start of an HTTP body, which often says why a service is not ready.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use super::DETAIL_BYTES;

/// The status is known by now, and a body that is slow to come must not hide it.
const PATIENCE: Duration = Duration::from_secs(1);
const MOST_READ: u64 = 64 << 10;

/// `response` has been read to the end of its status line.
pub(super) async fn start(response: impl AsyncBufRead + Unpin) -> Vec<u8> {
    let mut body = Vec::new();
    // However the reading ends, what has come is kept.
    let _ = tokio::time::timeout(PATIENCE, read(response.take(MOST_READ), &mut body)).await;
    body
}

async fn read(mut response: impl AsyncBufRead + Unpin, body: &mut Vec<u8>) -> io::Result<()> {
    let (mut chunked, mut length) = (false, usize::MAX);
    while let Some((name, value)) = line(&mut response).await?.split_once(':') {
        match name {
            "transfer-encoding" => chunked = value.contains("chunked"),
            "content-length" => length = value.trim().parse().unwrap_or(length),
            _ => {}
        }
    }
    if !chunked {
        return append(&mut response, length, body).await;
    }
    while body.len() < DETAIL_BYTES {
        let size = line(&mut response).await?;
        let size = size.split(';').next().unwrap_or_default();
        let Ok(size @ 1..) = usize::from_str_radix(size, 16) else { break };
        append(&mut response, size, body).await?;
        line(&mut response).await?;
    }
    Ok(())
}

async fn append(
    response: impl AsyncBufRead + Unpin,
    length: usize,
    body: &mut Vec<u8>,
) -> io::Result<()> {
    let wanted = length.min(DETAIL_BYTES - body.len());
    response.take(wanted as u64).read_to_end(body).await.map(drop)
}

/// In lower case, and empty at the end of the headers or of the response.
async fn line(mut response: impl AsyncBufRead + Unpin) -> io::Result<String> {
    let mut line = Vec::new();
    response.read_until(b'\n', &mut line).await?;
    Ok(String::from_utf8_lossy(&line).trim().to_lowercase())
}
