"""What a machine should be, in terms that belong to no one cloud."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rule:
    """Traffic to let through. `None` stands for every protocol or every port."""

    protocol: str | None
    ports: tuple[int, int] | None
    peer: str
    # A rule that names a group does not cover traffic sent to a public address.
    by_group: bool = False


@dataclass(frozen=True)
class Firewall:
    ingress: tuple[Rule, ...]
    egress: tuple[Rule, ...]


@dataclass(frozen=True)
class MachineSpec:
    id: str
    private_ip: str
    public_ip: str | None = None
    # Machines of different clouds cannot reach each other's private addresses.
    cloud: str = "aws"
    running: bool = True
    # A machine boots again whenever this number changes.
    reboots: int = 0
    user: str = "admin"
    # Every machine has the user `admin`. This gives it the key as well.
    admin_logs_in: bool = True
    authorized_key: str = ""
    password: str | None = None
    user_data: bytes = b""
    # None for a machine outside any cloud, which is open to all.
    firewall: Firewall | None = None
