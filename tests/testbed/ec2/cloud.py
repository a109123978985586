"""A test's handle on the simulated EC2."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import boto3
from botocore.config import Config

from testbed.ec2.behaviour import Behaviour
from testbed.ec2.census import Census
from testbed.ec2.proxy import INSPECTOR_KEY, Proxy
from testbed.ec2.query import Call, Ec2Error
from testbed.ec2.server import Server
from testbed.ec2.specs import machine_specs
from testbed.faults import BaseCloud
from testbed.machines.spec import MachineSpec


class Cloud(BaseCloud[Call, Ec2Error]):
    throttling = ("RequestLimitExceeded", 503)
    region = "us-east-1"
    access_key = "AKIATESTBEDDUMMYKEY0"
    secret_key = "testbed-dummy-secret-that-opens-nothing0"

    def __init__(self) -> None:
        self.behaviour = Behaviour()
        # Access key to secret key, for every identity that may sign a call.
        self.secrets = {self.access_key: self.secret_key, INSPECTOR_KEY: INSPECTOR_KEY}
        self._proxy = Proxy(self.behaviour)
        self._server = Server(self._proxy, self.secrets)
        self.url = self._server.url
        super().__init__(self._proxy)

    @property
    def env(self) -> dict[str, str]:
        return {
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_REGION": self.region,
            "AWS_DEFAULT_REGION": self.region,
            "AWS_ENDPOINT_URL": self.url,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    @cached_property
    def ec2(self) -> Any:
        """boto3 for the test's own use: it sees the truth at once, and is not counted."""
        return self.client(INSPECTOR_KEY, INSPECTOR_KEY)

    @cached_property
    def iam(self) -> Any:
        """As `ec2`."""
        return self.client(INSPECTOR_KEY, INSPECTOR_KEY, "iam")

    def client(
        self, access_key: str = access_key, secret_key: str = secret_key, service: str = "ec2"
    ) -> Any:
        """boto3, treated as the product is. It never retries."""
        return _session().client(
            service,
            region_name=self.region,
            endpoint_url=self.url,
            aws_access_key_id=access_key,
            aws_secret_access_key=secret_key,
            config=Config(retries={"total_max_attempts": 1}),
        )

    def census(self) -> Census:
        return Census.take(self.ec2, self.iam if self._proxy.simulator.has_iam else None)

    @property
    def dry_runs(self) -> list[Call]:
        """They meet no scheduled fault: only `behaviour.denied` and what is wrong in them."""
        return self._proxy.dry_runs

    def watch(self, listener: Callable[[list[MachineSpec]], None]) -> None:
        """Tells `listener` of every live instance after each change, before the client hears."""
        self._proxy.listeners.append(lambda: listener(machine_specs(self._proxy)))

    def close(self) -> None:
        self.clear_faults()
        self._server.close()

    def _error(self, code: str, message: str, status: int) -> Ec2Error:
        return Ec2Error(code, message, status)


@cache
def _session() -> Any:
    """One session for all clients, since each would parse EC2's large model again."""
    return boto3.Session()
