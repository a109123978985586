//! Each thing that `do` can name.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value as Json, json};
use wasip2::cli::{environment, exit, stderr, stdin, stdout};
use wasip2::clocks::monotonic_clock;
use wasip2::filesystem::preopens;
use wasip2::http::types::Fields;
use wasip2::sockets::network::{IpAddressFamily, IpSocketAddress, Ipv4SocketAddress};
use wasip2::sockets::{instance_network, ip_name_lookup, tcp_create_socket, udp_create_socket};

use crate::fetch::fetch;
use crate::mortise::plugin::{exec, files, log, signals};

static CALLS: AtomicU32 = AtomicU32::new(0);

pub fn commit(request: &Json) -> Result<Json, String> {
    let config = &request["config"];
    let text = config["text"].as_str().unwrap_or_default();
    let size = config["size"].as_u64().map(|size| size as usize);
    let command = || exec::Command {
        arguments: vec!["sh".into(), "-c".into(), text.into()],
        environment: Vec::new(),
        uploads: Vec::new(),
        sudo: false,
    };
    Ok(match config["do"].as_str().unwrap_or_default() {
        "nothing" => Json::Null,
        "loop" => forever(|| black_box(())),
        "sleep" => {
            let milliseconds = size.unwrap_or(u32::MAX as usize) as u64;
            monotonic_clock::subscribe_duration(milliseconds * 1_000_000).block();
            json!("rested")
        }
        "eat-memory" => forever(|| std::mem::forget(black_box(vec![1u8; 1 << 20]))),
        "recurse" => json!(recurse(0)),
        "trap" => std::process::abort(),
        "panic" => {
            std::panic::set_hook(Box::new(|panic| {
                _ = stderr::get_stderr().blocking_write_and_flush(panic.to_string().as_bytes());
            }));
            panic!("{text}")
        }
        "exit" => {
            exit::exit(Err(()));
            Json::Null
        }
        "huge-answer" => json!("x".repeat(size.unwrap_or(17 << 20))),
        "flood-log" => {
            let line = "x".repeat(size.unwrap_or(1));
            forever(|| log::line(&line))
        }
        "flood-stdout" => {
            let out = stdout::get_stdout();
            forever(|| _ = out.blocking_write_and_flush(&[b'x'; 4096]))
        }
        "flood-files" => forever(|| _ = files::read("absent")),
        "hoard-handles" => forever(|| std::mem::forget(Fields::new())),
        "log" => {
            log::line(text);
            Json::Null
        }
        fault @ ("bad-outputs" | "bad-json") => json!(fault),
        "count-calls" => json!(CALLS.fetch_add(1, Ordering::Relaxed) + 1),
        "look-around" => json!({
            "environment": environment::get_environment(),
            "arguments": environment::get_arguments(),
            "folder": environment::initial_cwd(),
            "folders": Vec::from_iter(preopens::get_directories().into_iter().map(|(_, path)| path)),
            "input": stdin::get_stdin().read(1024).unwrap_or_default(),
            "request": request,
        }),
        "read-file" => json!(String::from_utf8_lossy(&files::read(text).map_err(|f| f.message)?)),
        "open-socket" => open_socket(config["port"].as_u64().ok_or("no port")? as u16),
        "fetch" => fetch(config)?,
        "run" => json!(exec::run(&command()).map_err(|f| f.message)?.status),
        "spawn" => json!(format!("{:?}", exec::spawn("job", &command()).map_err(|f| f.message)?)),
        "issue" => json!(signals::issue(60).map_err(|f| f.message)?),
        "received" => json!(signals::received(text).map_err(|f| f.message)?),
        other => return Err(format!("there is no mischief `{other}`")),
    })
}

fn forever(mut again: impl FnMut()) -> ! {
    loop {
        again();
    }
}

fn recurse(depth: u32) -> u32 {
    if black_box(true) { black_box(recurse(depth + 1)) ^ depth } else { depth }
}

/// Says which attempts got anywhere. It aims only at the test's own listener.
fn open_socket(port: u16) -> Json {
    let network = instance_network::instance_network();
    let listener = IpSocketAddress::Ipv4(Ipv4SocketAddress { port, address: (127, 0, 0, 1) });
    let tcp = tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4).and_then(|socket| {
        socket.start_connect(&network, listener)?;
        socket.subscribe().block();
        socket.finish_connect().map(drop)
    });
    let udp = udp_create_socket::create_udp_socket(IpAddressFamily::Ipv4);
    let lookup = ip_name_lookup::resolve_addresses(&network, "localhost").and_then(|names| {
        names.subscribe().block();
        names.resolve_next_address()
    });
    json!({ "tcp": tcp.is_ok(), "udp": udp.is_ok(), "lookup": lookup.is_ok() })
}
