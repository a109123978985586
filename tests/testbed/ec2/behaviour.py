"""The switches for what real EC2 does and moto does not."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Behaviour:
    """A test may change these at any moment. Times are in seconds, and 0 turns one off."""

    verify_signatures: bool = True
    honour_client_tokens: bool = True
    # A group, subnet, network or gateway that something depends on, and an address in use.
    refuse_in_use: bool = True
    # Resizing a running instance, starting a stopping one, giving a pending one an address.
    refuse_wrong_state: bool = True
    # An unknown image, key pair or profile, parts that do not fit, and too much user data.
    refuse_bad_launch: bool = True
    # The actions that IAM does not allow, dry runs included.
    denied: set[str] = field(default_factory=set)
    # The instance profiles that IAM has told EC2 of.
    instance_profiles: set[str] = field(default_factory=set)
    # Volumes that their instance has mounted. Only force detaches one.
    mounted: set[str] = field(default_factory=set)

    # How far EC2's clock is ahead of this computer's.
    clock_ahead: float = 0

    # How long each call takes to arrive.
    latency: float = 0
    pending: float = 0.1
    stopping: float = 0.1
    shutting_down: float = 0.1
    # Each of creating, attaching, detaching and modifying a volume.
    volume_change: float = 0.05
    # Each of creating and deleting a NAT gateway.
    nat_change: float = 0.1
    # How long IAM takes to tell EC2 of an instance profile.
    profile_lag: float = 0.1
    # How long a new resource is "not found" by ID and missing from lists.
    lag: float = 0

    # The most items in one page of a list.
    page_size: int = 1000
    # EC2 may return no items and a token, which a client must not take for the end.
    empty_first_page: bool = False
