"""Fixtures for tests of the API. A test module asks for them with

pytest_plugins = ["testbed.server_fixtures"]
"""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from testbed.gate import Gate
from testbed.postgres import Postgres, Team
from testbed.product import Mortise
from testbed.server import Server


@pytest.fixture
def new_server(mortise: Mortise) -> Server:
    """A server that has yet to be configured and started."""
    return Server(mortise)


@pytest.fixture
def server(new_server: Server) -> Server:
    """A running server, on which target `local` is allowed."""
    return new_server.start()


@pytest.fixture
def postgres() -> Iterator[Postgres]:
    with closing(Postgres()) as database:
        yield database


@pytest.fixture
def team(mortise: Mortise, postgres: Postgres) -> Iterator[Team]:
    """It has no server until the test adds one."""
    with closing(Team(mortise, postgres)) as servers:
        yield servers


@pytest.fixture
def gate(tmp_path: Path) -> Gate:
    return Gate(tmp_path / "gate")
