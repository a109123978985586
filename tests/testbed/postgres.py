"""A real PostgreSQL on loopback, which takes only TLS and a password, and servers that share it."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from testbed.loopback import free_port
from testbed.product import Mortise
from testbed.server import Server
from testbed.tls import certify_loopback

PASSWORD = "the-database-password"
# Nothing is there. A test sends each signal to a server of its own choice.
BALANCER = "https://balancer.invalid"


class Postgres:
    def __init__(self) -> None:
        # Its user cannot enter a test's own folder.
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self.authority = certify_loopback(self._folder)
        self.port = free_port()
        self.bare_url = f"postgres://mortise@127.0.0.1:{self.port}/postgres"
        self.url = f"{self.bare_url}?sslrootcert={self.authority}"
        (self._folder / "password").write_text(PASSWORD)
        for path in (self._folder, *self._folder.iterdir()):
            shutil.chown(path, "postgres")
        self._run("initdb", "--username=mortise", "--pwfile=password", "--no-sync", "-EUTF8")
        (self._folder / "data/pg_hba.conf").write_text(
            "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n"
        )
        with (self._folder / "data/postgresql.conf").open("a") as settings:
            settings.write(
                f"listen_addresses = '127.0.0.1'\nport = {self.port}\n"
                f"unix_socket_directories = '{self._folder}'\nssl = on\n"
                f"ssl_cert_file = '{self._folder}/server.pem'\n"
                f"ssl_key_file = '{self._folder}/server.key'\n"
            )
        self._control("start")

    def restart(self) -> None:
        """As after a crash, with no word to its clients."""
        self._control("restart", "--mode=immediate")

    def sql(self, statement: str) -> str:
        return self._run("psql", *self._login, "--no-psqlrc", "-At", "-c", statement).strip()

    def dump(self) -> str:
        return self._run("pg_dump", *self._login, "--schema=mortise")

    def restore(self, dump: str) -> None:
        self._run("psql", *self._login, "--no-psqlrc", "-v", "ON_ERROR_STOP=1", stdin=dump)

    def close(self) -> None:
        self._control("stop", "--mode=immediate")
        shutil.rmtree(self._folder)

    @property
    def _login(self) -> list[str]:
        return [f"--host={self._folder}", f"--port={self.port}", "-Umortise", "-dpostgres"]

    def _control(self, *args: str) -> None:
        self._run("pg_ctl", *args, "--wait", "--log=log")

    def _run(self, program: str, *args: str, stdin: str = "") -> str:
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
        assert versions, "PostgreSQL is missing: run scripts/setup-tests.sh"
        done = subprocess.run(
            [versions[-1] / program, *args],
            cwd=self._folder,
            env={"PGDATA": str(self._folder / "data")},
            user="postgres",
            group="postgres",
            extra_groups=[],
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


class Team:
    """Servers on one database, each with a home of its own, as on separate machines."""

    def __init__(self, first: Mortise, postgres: Postgres) -> None:
        self.settings = ""
        self.servers: list[Server] = []
        self._first = first
        self._postgres = postgres
        first.env["PGPASSWORD"] = PASSWORD

    def add(self) -> Server:
        """Starts one more, with a copy of the first one's key."""
        mortise = first = self._first
        if self.servers:
            home = first.home.with_name(f"home-{len(self.servers)}")
            home.mkdir()
            shutil.copy(first.home / "key", home)
            # Every server reaches the same machines, as it would on a cloud.
            (first.home / "machines").mkdir(exist_ok=True)
            (home / "machines").symlink_to(first.home / "machines")
            mortise = Mortise(first.binary, home, Path(first.env["MORTISE_CACHE"]), first.folder)
            mortise.env["PGPASSWORD"] = PASSWORD
        server = Server(mortise)
        self.servers.append(server)
        server.configure(f'[targets.local]\ncallback_url = "{BALANCER}"\n{self.settings}')
        server.admin.token = self.servers[0].admin.token
        return server.start("--store", self._postgres.url)

    def close(self) -> None:
        for server in self.servers:
            server.mortise.close()
