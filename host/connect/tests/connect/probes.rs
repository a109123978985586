//! `ready` checks.

use std::process::{Command, Stdio};
use std::sync::Arc;

use mortise_model::FailureKind;
use mortise_model::machine::Probe;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket};
use tokio_rustls::TlsAcceptor;

use crate::rig::Rig;
use crate::sshd::Tools;

crate::on_every_machine!(probes_say_what_they_saw);

#[tokio::test]
async fn probes_work_through_bash_where_forwarding_is_off() {
    probes_say_what_they_saw(Rig::ssh(Tools::System, "AllowTcpForwarding no").await).await;
}

#[tokio::test]
async fn probes_work_through_nc_where_forwarding_is_off() {
    probes_say_what_they_saw(Rig::ssh(Tools::Busybox, "AllowTcpForwarding no").await).await;
}

#[tokio::test]
async fn a_failure_holds_the_start_of_a_body_or_the_end_of_the_output() {
    let rig = Rig::ssh(Tools::System, "").await;
    let long = "x".repeat(5000);
    for (response, detail) in [
        ("Content-Length: 7\r\n\r\nSYNCING", "SYNCING"),
        ("Transfer-Encoding: chunked\r\n\r\n4\r\nSYNC\r\n3;a\r\nING\r\n0\r\n\r\n", "SYNCING"),
        ("\r\nnever ends", "never ends"),
        (&format!("\r\n{long}"), &long[..2048]),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let probe = Probe::Http(format!("http://:{}", listener.local_addr().unwrap().port()));
        let serve = async {
            let (mut stream, _) = listener.accept().await.unwrap();
            stream.write_all(format!("HTTP/1.1 503 No\r\n{response}").as_bytes()).await.unwrap();
            stream
        };
        let place = rig.place();
        let (verdict, _still_open) = tokio::join!(place.probe(&probe), serve);
        assert_eq!(verdict.unwrap_err().detail.unwrap(), detail);
    }
    let probe = Probe::Command("seq 9000 >&2; echo FAILED; exit 1".into());
    let detail = rig.place().probe(&probe).await.unwrap_err().detail.unwrap();
    assert!(detail.ends_with("9000\nFAILED") && detail.len() <= 2048, "{detail}");
}

#[tokio::test]
async fn a_server_that_never_answers_fails_the_probe() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let probe = Probe::Http(format!("http://:{}", silent.local_addr().unwrap().port()));
    let failure = Rig::local().place().probe(&probe).await.unwrap_err();
    assert!(failure.kind.may_pass() && failure.message.contains("no answer"), "{failure}");
}

async fn probes_say_what_they_saw(rig: Rig) {
    let (plain, secure) = (web_server(None).await, web_server(Some(self_signed(&rig))).await);
    let unheard = TcpSocket::new_v4().unwrap();
    unheard.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let closed = unheard.local_addr().unwrap().port();

    for probe in [
        Probe::Tcp(plain),
        Probe::Http(format!("http://:{plain}/302?a=b")),
        Probe::Http(format!("http://127.0.0.1:{plain}/200")),
        Probe::Http(format!("https://:{secure}/204")),
        Probe::Command("test $MORTISE_ADDRESS = 127.0.0.1".into()),
    ] {
        rig.place().probe(&probe).await.unwrap();
    }
    for (probe, seen) in [
        (Probe::Tcp(closed), "refused"),
        (Probe::Http(format!("http://:{closed}")), "refused"),
        (Probe::Http(format!("http://:{plain}/503?token=a")), "/503 answered 503"),
        (Probe::Command("exit 2".into()), "exited with 2"),
    ] {
        let failure = rig.place().probe(&probe).await.unwrap_err();
        assert!(failure.kind.may_pass() && failure.message.contains(seen), "{failure}");
    }
    for url in [":80/health", "ftp://:21", "http://:port"] {
        let failure = rig.place().probe(&Probe::Http(url.into())).await.unwrap_err();
        assert_eq!(failure.kind, FailureKind::Invalid);
    }
}

/// Answers `GET /404` with 404, and so on.
async fn web_server(tls: Option<TlsAcceptor>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let tls = tls.clone();
            tokio::spawn(async move {
                match tls {
                    Some(tls) => answer(tls.accept(stream).await?).await,
                    None => answer(stream).await,
                }
            });
        }
    });
    port
}

async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin) -> std::io::Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).await? > 2 {}
    if let Some(status) = head.get(5..8) {
        stream.write_all(format!("HTTP/1.1 {status} So\r\n\r\n").as_bytes()).await?;
    }
    stream.shutdown().await
}

fn self_signed(rig: &Rig) -> TlsAcceptor {
    let options = "req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout tls.key -out tls.crt";
    let mut openssl = Command::new("openssl");
    openssl.args(options.split(' ')).current_dir(rig.root.path()).stderr(Stdio::null());
    assert!(openssl.status().expect("install openssl").success());
    let certificate = CertificateDer::from_pem_file(rig.path("tls.crt")).unwrap();
    let key = PrivateKeyDer::from_pem_file(rig.path("tls.key")).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider);
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    Arc::new(config.with_single_cert(vec![certificate], key).unwrap()).into()
}
