//! Logging in over SSH, and each way in which that fails.

use std::fs;
use std::process::Stdio;
use std::sync::Arc;

use futures::future::join_all;
use mortise_model::FailureKind::{Denied, Transient};
use mortise_model::machine::Machines;
use mortise_model::store::Record;
use mortise_model::{Json, ObjectId};
use russh::Channel;
use russh::server::{self, Auth, Msg, Session};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::process::Command;

use crate::rig::{Rig, eventually, fails, home, with_variables};
use crate::sshd::{Sshd, Tools, make_key};

async fn rig() -> Rig {
    Rig::ssh(Tools::System, "").await
}

#[tokio::test]
async fn keys_of_every_type_log_in() {
    let mut rig = rig().await;
    for options in ["-t ecdsa -b 256", "-t ecdsa -b 521", "-t rsa -b 2048", "-t rsa -b 2048 -m PEM"]
    {
        make_key(&rig.path("key"), &options.split(' ').collect::<Vec<_>>());
        fs::copy(rig.path("key.pub"), rig.path("authorized_keys")).unwrap();
        rig.restart_host();
        assert_eq!(rig.output("echo in").await, "in");
    }
}

#[tokio::test]
async fn a_locked_key_under_the_home_folder_needs_its_passphrase() {
    if !with_variables(&[("RIGHT", "open sesame"), ("WRONG", "open barley")]).await {
        return;
    }
    let mut rig = rig().await;
    make_key(&home().join("locked"), &["-t", "ed25519", "-a", "1", "-N", "open sesame"]);
    fs::copy(home().join("locked.pub"), rig.path("authorized_keys")).unwrap();
    rig.target.ssh.key_file = Some("~/locked".into());
    fails(&rig, Denied, "needs a passphrase").await;
    for (variable, words) in [("UNSET", "is not set"), ("WRONG", "does not unlock")] {
        rig.target.ssh.passphrase_env = Some(variable.into());
        fails(&rig, Denied, words).await;
    }
    rig.target.ssh.passphrase_env = Some("RIGHT".into());
    rig.place().connect().await.unwrap();
}

#[tokio::test]
async fn by_default_the_agent_and_the_usual_key_files_are_tried() {
    if !with_variables(&[("SSH_AUTH_SOCK", "~/agent")]).await {
        return;
    }
    let mut rig = rig().await;
    rig.target.ssh.key_file = None;
    let looked = fails(&rig, Denied, "no SSH key or password").await.detail.unwrap();
    assert!(looked.contains("agent") && looked.contains("id_rsa"), "{looked}");
    assert_eq!(rig.sshd().connections(), 0);

    let mut agent = Command::new("ssh-agent");
    agent.args(["-D", "-a"]).arg(home().join("agent")).stdout(Stdio::null()).kill_on_drop(true);
    let _agent = agent.spawn().unwrap();
    eventually("the agent listens", || home().join("agent").exists()).await;
    let add =
        async |key| assert!(Command::new("ssh-add").arg(key).status().await.unwrap().success());
    add(rig.path("host_key")).await;
    fs::create_dir(home().join(".ssh")).unwrap();
    fs::copy(rig.path("key"), home().join(".ssh/id_ed25519")).unwrap();
    rig.place().connect().await.unwrap();

    fs::remove_dir_all(home().join(".ssh")).unwrap();
    rig.disconnect().await;
    fails(&rig, Denied, "rejected").await;
    add(rig.path("key")).await;
    rig.place().connect().await.unwrap();
}

/// Takes one password, so that no account of this machine needs one.
struct PasswordServer;

impl server::Handler for PasswordServer {
    type Error = russh::Error;

    async fn auth_password(&mut self, _: &str, password: &str) -> Result<Auth, Self::Error> {
        Ok(if password == "open sesame" { Auth::Accept } else { Auth::reject() })
    }

    async fn channel_open_session(
        &mut self,
        mut channel: Channel<Msg>,
        reply: server::ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<(), Self::Error> {
        reply.accept().await;
        tokio::spawn(async move {
            let Some(russh::ChannelMsg::Exec { command, .. }) = channel.wait().await else {
                return;
            };
            let mut child = Command::new("sh");
            child.arg("-c").arg(String::from_utf8(command).unwrap()).stdin(Stdio::piped());
            let mut child = child.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
            let (mut stdin, mut stderr) =
                (child.stdin.take().unwrap(), child.stderr.take().unwrap());
            let (mut to_client, mut from_client) =
                (channel.make_writer_ext(Some(1)), channel.make_reader());
            let _ = tokio::join!(
                tokio::io::copy(&mut from_client, &mut stdin),
                tokio::io::copy(&mut stderr, &mut to_client),
                child.wait(),
            );
        });
        Ok(())
    }
}

#[tokio::test]
async fn a_password_logs_in() {
    if !with_variables(&[("RIGHT", "open sesame"), ("WRONG", "open barley")]).await {
        return;
    }
    let mut rig = rig().await;
    let keys = vec![russh::keys::load_secret_key(rig.path("host_key"), None).unwrap()];
    let config = Arc::new(server::Config { keys, ..Default::default() });
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    rig.login.port = Some(port);
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            server::run_stream(config.clone(), stream, PasswordServer).await.unwrap();
        }
    });
    rig.target.ssh.key_file = None;
    rig.target.ssh.password_env = Some("RIGHT".into());
    rig.place().connect().await.unwrap();

    rig.disconnect().await;
    rig.target.ssh.password_env = Some("WRONG".into());
    assert!(!format!("{:?}", fails(&rig, Denied, "or its password").await).contains("barley"));
    rig.login.port = Some(rig.sshd().port);
    assert!(fails(&rig, Denied, "rejected").await.hint.unwrap().contains("takes no passwords"));

    rig.login.port = Some(port);
    rig.login.access.password = Some("open sesame".into());
    rig.place().connect().await.unwrap();
    rig.login.access.password = Some("open rye".into());
    assert!(fails(&rig, Denied, "or its password").await.hint.unwrap().contains("login.password"));
}

#[tokio::test]
async fn an_unusable_key_file_is_denied_before_any_connection() {
    let mut rig = rig().await;
    for (file, words) in [("missing", "no such file"), ("key.pub", "not a private SSH key")] {
        rig.target.ssh.key_file = Some(rig.path(file));
        fails(&rig, Denied, words).await;
    }
    assert_eq!(rig.sshd().connections(), 0);
}

#[tokio::test]
async fn a_rejection_may_pass_only_on_a_new_machine_and_not_for_long() {
    let mut rig = rig().await;
    fs::write(rig.path("authorized_keys"), "").unwrap();
    fails(&rig, Transient, "rejected").await;

    let key = rig.machine.to_string();
    let pin = rig.store.get("host-keys", &key).await.unwrap().unwrap();
    let mut aged: Json = serde_json::from_slice(&pin).unwrap();
    aged["first_seen"] = (aged["first_seen"].as_u64().unwrap() - 600).into();
    rig.store.put("host-keys", Record { key, value: aged.to_string().into() }).await.unwrap();
    fails(&rig, Denied, "rejected").await;

    rig.machine = ObjectId::new("another");
    fs::copy(rig.path("key.pub"), rig.path("authorized_keys")).unwrap();
    rig.place().connect().await.unwrap();
    rig.restart_host();
    rig.target.ssh.user = Some("no-such-user".into());
    fails(&rig, Denied, "rejected user `no-such-user`").await;
}

#[tokio::test]
async fn an_image_that_names_another_user_is_quoted() {
    let option = r#"ForceCommand echo 'Please login as the user "admin" rather than "root".'"#;
    fails(&Rig::ssh(Tools::System, option).await, Denied, "wants the user `admin`").await;
    fails(&Rig::ssh(Tools::System, "ForceCommand false").await, Denied, "ran no shell").await;
}

#[tokio::test]
async fn a_new_host_key_is_accepted_only_from_a_new_machine() {
    let mut rig = rig().await;
    rig.place().connect().await.unwrap();
    make_key(&rig.path("host_key"), &["-t", "ed25519"]);
    rig.restart_host();
    fails(&rig, Denied, "host key").await;

    let old = std::mem::replace(&mut rig.machine, ObjectId::new("replacement"));
    rig.place().connect().await.unwrap();
    rig.pool.forget(&old).await.unwrap();
    assert_eq!(rig.store.get("host-keys", old.as_str()).await.unwrap(), None);
}

#[tokio::test]
async fn a_machine_that_gains_a_better_host_key_is_still_known() {
    let mut rig = rig().await;
    make_key(&rig.path("host_key"), &["-t", "rsa", "-b", "2048"]);
    rig.place().connect().await.unwrap();
    let config = fs::read_to_string(rig.path("sshd_config")).unwrap();
    let config = format!("HostKey {}\n{config}", rig.path("key").display());
    fs::write(rig.path("sshd_config"), config).unwrap();
    rig.restart_host();
    rig.place().connect().await.unwrap();
}

#[tokio::test]
async fn callers_share_one_connection_until_the_machine_moves() {
    let mut rig = rig().await;
    let connects = (0..20).map(async |n| rig.place_of(&n.to_string()).connect().await.unwrap());
    join_all(connects).await;
    assert_eq!(rig.sshd().connections(), 1);

    let elsewhere = tempfile::tempdir().unwrap();
    let moved = Sshd::start(elsewhere.path(), Tools::System, "").await;
    for file in ["host_key", "host_key.pub", "authorized_keys"] {
        fs::copy(rig.path(file), elsewhere.path().join(file)).unwrap();
    }
    rig.login.port = Some(moved.port);
    assert!(rig.folder().await.starts_with(elsewhere.path()));
}

#[tokio::test]
async fn a_booting_machine_is_told_apart_by_what_it_does() {
    let mut rig = rig().await;
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    rig.login.port = Some(address.port());
    fails(&rig, Transient, "refused").await;

    let listener = socket.listen(0).unwrap();
    let hang_up = async { drop(listener.accept().await) };
    tokio::join!(hang_up, fails(&rig, Transient, "closed the SSH connection"));

    // With its queue full, a listener drops new connections as a firewall does.
    let _queued = TcpStream::connect(address).await.unwrap();
    fails(&rig, Transient, "no answer").await;
}
