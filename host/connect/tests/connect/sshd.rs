//! A real sshd on loopback, with a home folder of its own, behind a link that tests can break.

use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::broadcast;

pub enum Tools {
    System,
    /// Nothing but busybox is on the `PATH`.
    Busybox,
    /// `sh` is bash, and the user is not root and has a stand-in for sudo.
    BashAndSudo,
}

/// Logs its command line and resets the environment, as sudo does.
const SUDO: &str = r#"#!/bin/sh
echo "$*" >>"$HOME/sudo.log"
[ ! -e "$HOME/no-sudo" ] || { echo 'sudo: a password is required' >&2; exit 1; }
shift
exec env -i PATH="$PATH" SUDO_USER=tester "$@"
"#;

#[derive(Clone, Copy)]
pub enum Fault {
    Cut,
    Silence,
}

pub struct Sshd {
    pub port: u16,
    connections: Arc<AtomicUsize>,
    faults: broadcast::Sender<Fault>,
}

impl Sshd {
    pub async fn start(root: &Path, tools: Tools, options: &str) -> Self {
        if rustix::process::geteuid().is_root() {
            fs::create_dir_all("/run/sshd").unwrap();
        }
        make_key(&root.join("host_key"), &["-t", "ed25519"]);
        make_key(&root.join("key"), &["-t", "ed25519"]);
        fs::copy(root.join("key.pub"), root.join("authorized_keys")).unwrap();
        let (path, dir) = (install(&root.join("bin"), tools), root.display());
        let config = format!(
            "{options}\nHostKey {dir}/host_key\nAuthorizedKeysFile {dir}/authorized_keys\n\
             SetEnv HOME={dir} PATH={path}\nStrictModes no\nUsePAM no\nPermitUserRC no\n\
             PasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        );
        fs::write(root.join("sshd_config"), config).unwrap();
        fs::write(root.join(".bashrc"), "echo chatter; printf more; printf noise >&2\n").unwrap();

        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let sshd = Self { port, connections: Arc::default(), faults: broadcast::channel(1).0 };
        let (connections, faults) = (sshd.connections.clone(), sshd.faults.clone());
        let config = root.join("sshd_config");
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                connections.fetch_add(1, Ordering::Relaxed);
                tokio::spawn(serve(client, config.clone(), faults.subscribe()));
            }
        });
        sshd
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::Relaxed)
    }

    /// Befalls the connections that are open now.
    pub fn inflict(&self, fault: Fault) {
        assert!(self.faults.send(fault).is_ok(), "no connection is open");
    }
}

async fn serve(mut client: TcpStream, config: PathBuf, mut faults: broadcast::Receiver<Fault>) {
    client.set_nodelay(true).unwrap();
    let (ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    let mut sshd = tokio::process::Command::new("/usr/sbin/sshd")
        .args(["-i", "-e", "-f"])
        .arg(config)
        .stdin(OwnedFd::from(theirs.try_clone().unwrap()))
        .stdout(OwnedFd::from(theirs))
        .stderr(Stdio::null())
        .spawn()
        .expect("install openssh-server");
    ours.set_nonblocking(true).unwrap();
    let mut server = UnixStream::from_std(ours).unwrap();
    tokio::select! {
        _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}
        Ok(fault) = faults.recv() => if let Fault::Silence = fault {
            std::future::pending::<()>().await;
        }
    }
    drop((client, server));
    sshd.wait().await.unwrap();
}

/// Gives the machine's `PATH`.
fn install(bin: &Path, tools: Tools) -> String {
    fs::create_dir(bin).unwrap();
    match tools {
        Tools::System => {}
        Tools::Busybox => {
            let installed =
                Command::new("/bin/busybox").args(["--install", "-s"]).arg(bin).status();
            assert!(installed.expect("install busybox").success());
            return bin.display().to_string();
        }
        Tools::BashAndSudo => {
            symlink("/bin/bash", bin.join("sh")).unwrap();
            for (name, script) in [("sudo", SUDO), ("id", "#!/bin/sh\necho 1000\n")] {
                fs::write(bin.join(name), script).unwrap();
                fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755)).unwrap();
            }
        }
    }
    format!("{}:/usr/bin:/bin", bin.display())
}

pub fn make_key(path: &Path, options: &[&str]) {
    let _ = fs::remove_file(path);
    let mut keygen = Command::new("ssh-keygen");
    assert!(
        keygen.args(["-q", "-N", ""]).args(options).arg("-f").arg(path).status().unwrap().success()
    );
}
