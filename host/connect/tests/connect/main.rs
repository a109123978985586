//! These tests need OpenSSH's server and client tools, busybox, and leave to make user namespaces.
//! They use only loopback.

mod access;
mod aws;
mod aws_roles;
mod boot;
mod clouds_yaml;
mod jobs;
mod jumps;
mod keystone;
mod known_hosts;
mod local;
mod logins;
mod probes;
mod rig;
mod sshd;
mod web;

/// Runs each test on the host itself, and over SSH to a machine with each kind of `sh`.
macro_rules! on_every_machine {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use crate::rig::Rig;
            use crate::sshd::Tools;

            #[tokio::test]
            async fn local() {
                super::$test(Rig::local()).await;
            }

            #[tokio::test]
            async fn ssh() {
                super::$test(Rig::ssh(Tools::System, "").await).await;
            }

            #[tokio::test]
            async fn ssh_busybox() {
                super::$test(Rig::ssh(Tools::Busybox, "").await).await;
            }

            #[tokio::test]
            async fn ssh_bash_with_sudo() {
                super::$test(Rig::ssh(Tools::BashAndSudo, "").await).await;
            }
        }
    )+};
}
pub(crate) use on_every_machine;
