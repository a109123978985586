//! Where a machine is reached, through which jump hosts, and as whom.

use std::fmt;

use mortise_model::jump::Jump;
use mortise_model::machine::{DeploymentKey, Login};
use mortise_model::target::Target;

use crate::{host_and_port, variable};

/// One SSH server. A connection serves for as long as none of this changes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Endpoint {
    pub host: String,
    pub port: u16,
    pub user: String,
    /// Whom the provider says that its image lets in.
    pub image_user: Option<String>,
    pub role: Role,
    /// The machine's own credentials, which take the place of the target's.
    pub password: Option<String>,
    pub private_key: Option<String>,
    /// Offered beside the target's credentials, to what the deployment may have made.
    pub deployment_key: Option<DeploymentKey>,
    /// The last jump host on the way to it.
    pub via: Option<Box<Endpoint>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// A machine that a provider made.
    Made,
    /// A `host` resource, or a host of an inventory.
    Existing,
    /// A jump host in the target's `ssh.jump`.
    TargetJump,
    /// A jump host in a machine's `login.jump`. It may be as new as the machine, if that is.
    OwnJump { for_made: bool },
}

impl Role {
    pub fn is_jump(self) -> bool {
        matches!(self, Self::TargetJump | Self::OwnJump { .. })
    }

    /// Whether it can still be booting.
    pub fn may_be_new(self) -> bool {
        matches!(self, Self::Made | Self::OwnJump { for_made: true })
    }

    /// Where the user has said what its address and port are.
    pub fn source(self) -> &'static str {
        match self {
            Self::Made => "the target's `ssh` settings",
            Self::Existing => "the `host` resource or the inventory",
            Self::TargetJump => "the target's `ssh.jump`",
            Self::OwnJump { .. } => "the machine's `login.jump`",
        }
    }
}

impl Endpoint {
    pub fn of_machine(login: &Login, target: &Target) -> Self {
        let (settings, access) = (&target.ssh, &login.access);
        let (jumps, jump_role) = match &access.jump {
            Some(jumps) => (Some(jumps), Role::OwnJump { for_made: !login.existing }),
            None => (settings.jump.as_ref(), Role::TargetJump),
        };
        let hop = |via, jump| Some(Box::new(Self::of_jump(jump, jump_role, via, login, target)));
        let via = jumps.iter().flat_map(|jumps| &jumps.0).fold(None, hop);

        // A provider's user is a guess from the image, and an existing host's is the user's word.
        let (role, user) = match login.existing {
            true => (Role::Existing, login.user.as_ref().or(settings.user.as_ref())),
            false => (Role::Made, settings.user.as_ref().or(login.user.as_ref())),
        };
        let public = login.public_address.as_ref().filter(|_| !settings.private && via.is_none());
        Self {
            host: public.unwrap_or(&login.private_address).clone(),
            port: login.port.or(settings.port).unwrap_or(22),
            user: user.cloned().unwrap_or_else(own_name),
            image_user: login.user.clone().filter(|_| !login.existing),
            role,
            password: access.password.clone(),
            private_key: access.private_key.clone(),
            deployment_key: login.deployment_key.clone().filter(|_| role.may_be_new()),
            via,
        }
    }

    fn of_jump(
        jump: &Jump,
        role: Role,
        via: Option<Box<Self>>,
        login: &Login,
        target: &Target,
    ) -> Self {
        Self {
            host: jump.host.clone(),
            port: jump.port.unwrap_or(22),
            user: jump.user.clone().or_else(|| target.ssh.user.clone()).unwrap_or_else(own_name),
            image_user: None,
            role,
            password: None,
            private_key: None,
            deployment_key: login.deployment_key.clone().filter(|_| role.may_be_new()),
            via,
        }
    }

    pub fn address(&self) -> String {
        match self.port {
            22 => self.host.clone(),
            port => host_and_port(&self.host, port),
        }
    }

    /// The jump hosts on the way to it, last first.
    pub fn jumps(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(self.via.as_deref(), |jump| jump.via.as_deref())
    }

    pub fn has_own_credentials(&self) -> bool {
        self.password.is_some() || self.private_key.is_some()
    }
}

fn own_name() -> String {
    variable("USER").unwrap_or_else(|| "root".to_owned())
}

/// Says which hop it is, since any of them can fail.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let role = if self.role.is_jump() { "jump host " } else { "" };
        write!(f, "{role}{}", self.address())?;
        self.via.as_ref().map_or(Ok(()), |jump| write!(f, " (behind {})", jump.address()))
    }
}
