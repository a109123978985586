//! Offers identities to a machine, and explains a rejection.

use std::ops::ControlFlow::{self, Break, Continue};

use mortise_model::target::Target;
use mortise_model::{Failure, FailureKind};
use russh::client::{AuthResult, KeyboardInteractiveAuthResponse as Interactive};
use russh::keys::agent::AgentIdentity;
use russh::keys::{HashAlg, PrivateKeyWithHashAlg, PublicKey};
use russh::{AgentAuthError, MethodKind};

use super::endpoint::{Endpoint, Role};
use super::handshake::Handle;
use super::identities::{Agent, Identities, Key};

pub(super) enum Verdict {
    Accepted,
    Rejected(Rejection),
    HungUp,
}

#[derive(Default)]
pub(super) struct Rejection {
    tried: Vec<String>,
    /// The methods that the server last said it takes.
    methods: Vec<MethodKind>,
    /// The server hung up before every identity was offered.
    cut_short: bool,
}

pub(super) async fn log_in(handle: &mut Handle, user: &str, identities: Identities) -> Verdict {
    let mut login = Login { handle, user, rejection: Rejection::default() };
    match login.offer_all(identities).await {
        Break(verdict) => verdict,
        Continue(()) => Verdict::Rejected(login.rejection),
    }
}

struct Login<'a> {
    handle: &'a mut Handle,
    user: &'a str,
    rejection: Rejection,
}

impl Login<'_> {
    async fn offer_all(&mut self, identities: Identities) -> ControlFlow<Verdict> {
        for key in identities.keys {
            self.offer_key(key).await?;
        }
        if let Some((mut agent, keys)) = identities.agent {
            for key in keys {
                self.offer_from_agent(&mut agent, key).await?;
            }
        }
        for key in identities.default_keys {
            self.offer_key(key).await?;
        }
        match identities.password {
            Some(password) => self.offer_password(password).await,
            None => Continue(()),
        }
    }

    async fn offer_key(&mut self, Key { name, key }: Key) -> ControlFlow<Verdict> {
        let what = format!("key {name} ({})", key.fingerprint(HashAlg::Sha256));
        let hash = self.hash_for(key.public_key()).await;
        let key = PrivateKeyWithHashAlg::new(key, hash);
        let answer = self.handle.authenticate_publickey(self.user, key).await;
        self.note(what, answer.ok())
    }

    async fn offer_from_agent(
        &mut self,
        agent: &mut Agent,
        identity: AgentIdentity,
    ) -> ControlFlow<Verdict> {
        let key = identity.public_key().into_owned();
        let what = format!("the agent's key {}", key.fingerprint(HashAlg::Sha256));
        let (user, hash) = (self.user, self.hash_for(&key).await);
        let answer = match identity {
            AgentIdentity::PublicKey { .. } => {
                self.handle.authenticate_publickey_with(user, key, hash, agent).await
            }
            AgentIdentity::Certificate { certificate, .. } => {
                self.handle.authenticate_certificate_with(user, certificate, hash, agent).await
            }
        };
        if let Err(AgentAuthError::Key(error)) = &answer {
            // The session now waits for a signature, and can offer nothing else.
            self.rejection.tried.push(format!("{what}, with which it would not sign: {error}"));
            return Break(Verdict::Rejected(std::mem::take(&mut self.rejection)));
        }
        self.note(what, answer.ok())
    }

    async fn offer_password(&mut self, password: String) -> ControlFlow<Verdict> {
        let answer = self.handle.authenticate_password(self.user, &password).await;
        self.note("the password".to_owned(), answer.ok())?;
        // Some servers take a password only as the answer to PAM's prompt.
        let takes = |method| self.rejection.methods.contains(&method);
        if takes(MethodKind::Password) || !takes(MethodKind::KeyboardInteractive) {
            return Continue(());
        }
        let mut step = self.handle.authenticate_keyboard_interactive_start(self.user, None).await;
        let mut password = Some(password);
        while let Ok(Interactive::InfoRequest { prompts, .. }) = &step {
            let answers = match prompts.as_slice() {
                [] => Vec::new(),
                [prompt] if !prompt.echo && password.is_some() => Vec::from_iter(password.take()),
                _ => break,
            };
            step = self.handle.authenticate_keyboard_interactive_respond(answers).await;
        }
        match step {
            Ok(Interactive::Success) => Break(Verdict::Accepted),
            _ => Continue(()),
        }
    }

    async fn hash_for(&mut self, key: &PublicKey) -> Option<HashAlg> {
        if !key.algorithm().is_rsa() {
            return None;
        }
        let offered = self.handle.best_supported_rsa_hash().await.ok().flatten();
        offered.unwrap_or(Some(HashAlg::Sha256))
    }

    fn note(&mut self, what: String, answer: Option<AuthResult>) -> ControlFlow<Verdict> {
        match answer {
            Some(AuthResult::Success) => Break(Verdict::Accepted),
            // russh reports a closed connection as a failure that leaves no methods.
            Some(AuthResult::Failure { remaining_methods, .. })
                if !remaining_methods.is_empty() =>
            {
                self.rejection.tried.push(what);
                self.rejection.methods = remaining_methods.to_vec();
                Continue(())
            }
            _ if self.rejection.tried.is_empty() => Break(Verdict::HungUp),
            _ => {
                self.rejection.cut_short = true;
                Break(Verdict::Rejected(std::mem::take(&mut self.rejection)))
            }
        }
    }
}

impl Rejection {
    /// SSH answers an unknown user and a wrong key alike, so both are named, unless the user is known.
    pub fn explain(self, at: &Endpoint, target: &Target, may_be_booting: bool) -> Failure {
        let user = &at.user;
        let own = at.has_own_credentials();
        let has_password =
            if own { at.password.is_some() } else { target.ssh.password_env.is_some() };
        let offers_deployments = !own && at.deployment_key.is_some();
        let only_password = has_password && self.tried.len() == 1 + usize::from(offers_deployments);
        let credential = if only_password { "password" } else { "key" };
        let takes_keys = self.methods.contains(&MethodKind::PublicKey);
        let takes_only_keys = self.methods.iter().all(|method| *method == MethodKind::PublicKey);

        let of_target = |setting| format!("`ssh.{setting}` of target `{}`", target.name);
        let (key, password) = match own {
            true => ("its `login.private_key`".to_owned(), "its `login.password`".to_owned()),
            false => (of_target("key_file"), of_target("password_env")),
        };
        let offered = if only_password { &password } else { &key };
        let mut code = "ssh-rejected";
        let hint = if self.cut_short {
            format!("it hung up after too many keys; name the right one in {key}")
        } else if only_password && takes_only_keys {
            format!("it takes no passwords; set {key}")
        } else if !only_password && !takes_keys && !self.methods.is_empty() {
            format!("it takes no keys; set {password}")
        } else if at.role != Role::Made {
            format!("check the user in {}, and {offered}", at.role.source())
        } else if only_password {
            format!("check {} and {password}", of_target("user"))
        } else if at.image_user.is_some() {
            code = "ssh-wrong-key";
            format!(
                "the image's own user is refused, so the machine was most likely made with \
                 another key: set {key} to the private half of its key pair"
            )
        } else {
            format!(
                "either the image has no user `{user}` (set {}; images use admin, ubuntu, \
                 ec2-user and the like), or the machine was made with another key (set {key})",
                of_target("user")
            )
        };
        let message = format!("{at} rejected user `{user}` or its {credential}");
        let failure = if may_be_booting {
            Failure::new(FailureKind::Transient, message + "; it may still be setting up logins")
        } else {
            Failure::new(FailureKind::Denied, message)
        };
        let tried: Vec<_> = self.tried.iter().map(|what| format!("tried {what}")).collect();
        failure.coded(code).hint(hint).detail(tried.join("\n"))
    }
}
