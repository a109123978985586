"""A test's handle on the simulated EC2."""

import threading
from collections import Counter
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import boto3
from botocore.config import Config

from testbed.ec2.behaviour import Behaviour
from testbed.ec2.census import Census
from testbed.ec2.faults import ANY, ANY_CHANGE, Hold
from testbed.ec2.proxy import INSPECTOR_KEY, Proxy
from testbed.ec2.query import Call, Ec2Error
from testbed.ec2.server import Server
from testbed.ec2.specs import machine_specs
from testbed.machines.spec import MachineSpec


class Cloud:
    region = "us-east-1"
    access_key = "AKIATESTBEDDUMMYKEY0"
    secret_key = "testbed-dummy-secret-that-opens-nothing0"

    def __init__(self) -> None:
        self.behaviour = Behaviour()
        # Access key to secret key, for every identity that may sign a call.
        self.secrets = {self.access_key: self.secret_key, INSPECTOR_KEY: INSPECTOR_KEY}
        self._proxy = Proxy(self.behaviour)
        self._server = Server(self._proxy, self.secrets)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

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

    def client(self, access_key: str = access_key, secret_key: str = secret_key) -> Any:
        """boto3, treated as the product is. It never retries."""
        return _session().client(
            "ec2",
            region_name=self.region,
            endpoint_url=self.url,
            aws_access_key_id=access_key,
            aws_secret_access_key=secret_key,
            config=Config(retries={"total_max_attempts": 1}),
        )

    def census(self) -> Census:
        return Census.take(self.ec2)

    @property
    def log(self) -> list[Call]:
        """Every signed call so far, refused ones too. Clear it to count afresh."""
        return self._proxy.log

    @property
    def calls(self) -> Counter[str]:
        return Counter(call.action for call in self.log)

    @property
    def changes(self) -> Counter[str]:
        return Counter(call.action for call in self.log if call.mutates)

    def fail(
        self, action: str, code: str, *, status: int = 400, times: int = 1, skip: int = 0
    ) -> None:
        """Answers the next calls of `action` with an error, without acting on them."""
        self._proxy.errors.add(Ec2Error(code, f"{code} (injected)", status), action, skip, times)

    def throttle(self, action: str = ANY, *, times: int = 1, skip: int = 0) -> None:
        self.fail(action, "RequestLimitExceeded", status=503, times=times, skip=skip)

    def hold(self, action: str = ANY_CHANGE, *, skip: int = 0) -> Hold:
        """Acts on the next successful call of `action`, and keeps the reply back."""
        hold = Hold()
        self._proxy.holds.add(hold, action, skip, 1)
        return hold

    def lose_reply(self, action: str = ANY_CHANGE, *, skip: int = 0) -> None:
        self.hold(action, skip=skip).drop()

    def clear_faults(self) -> None:
        with self._proxy.lock:
            self._proxy.errors.clear()
            for hold in self._proxy.holds.clear():
                hold.drop()

    def watch(self, listener: Callable[[list[MachineSpec]], None]) -> None:
        """Tells `listener` of every live instance after each change, before the client hears."""
        self._proxy.listeners.append(lambda: listener(machine_specs(self._proxy)))

    def close(self) -> None:
        self.clear_faults()
        self._server.shutdown()
        self._server.server_close()
        if self._server.crashes:
            raise RuntimeError("the simulated cloud crashed:\n" + "\n".join(self._server.crashes))


@cache
def _session() -> Any:
    """One session for all clients, since each would parse EC2's large model again."""
    return boto3.Session()
