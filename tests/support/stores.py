"""Real PostgreSQL, Redis and SeaweedFS on loopback, for the tests of several machines."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import redis

from tests.support.servers import until
from tests.support.tables import need

KEYS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}


def _program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = str(debian[-1]) if debian else shutil.which(name) or shutil.which(f"/usr/sbin/{name}")
    need(found, f"needs the program {name}, which .ci/run installs")
    return found


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def _answers(call):
    with suppress(psycopg.OperationalError, redis.ConnectionError, httpx.TransportError):
        return call()


class ExternalStores:
    def __enter__(self):
        programs = {name: _program(name) for name in ("initdb", "postgres", "redis-server", "weed")}
        self.folder, self.running, self.used = Path(tempfile.mkdtemp()), {}, 0
        self.postgres, self.redis, self.s3, *others = free_ports(10)
        self.user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to be root.
        if self.user:
            shutil.chown(self.folder, self.user)
        initdb = [programs["initdb"], "-D", "records", "-U", "test", "-A", "trust", "-E", "UTF8"]
        subprocess.run(
            [*initdb, "-N"], cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL
        )
        names = [f"{p}.port{g}" for p in ("master", "volume", "filer") for g in ("", ".grpc")]
        ports = [
            f"-{name}={port}" for name, port in zip([*names, "s3.port.grpc"], others, strict=True)
        ]
        weed = "server -ip=127.0.0.1 -ip.bind=127.0.0.1 -dir=. -s3"
        weed += " -s3.port.iceberg=0 -master.volumeSizeLimitMB=200 -volume.minFreeSpace=10MiB"
        self.commands = {
            "postgres": [
                programs["postgres"],
                *f"-D records -k . -h 127.0.0.1 -p {self.postgres}".split(),
            ],
            "redis": [
                programs["redis-server"],
                *f"--bind 127.0.0.1 --port {self.redis} --databases 999 --save".split(),
                "",
            ],
            "s3": [programs["weed"], *weed.split(), f"-s3.port={self.s3}", *ports],
        }
        self.filer = f"http://127.0.0.1:{others[4]}"
        for name in self.commands:
            self.start(name)
        httpx.post(f"{self.filer}/buckets/plainfit/").raise_for_status()
        return self

    def __exit__(self, *exception):
        for name in list(self.running):
            self.stop(name)
        shutil.rmtree(self.folder)

    def _connect(self):
        address = {"host": "127.0.0.1", "port": self.postgres, "user": "test"}
        return psycopg.connect(dbname="postgres", autocommit=True, **address)

    def start(self, name):
        with (self.folder / f"{name}.log").open("a") as log:
            user = self.user if name == "postgres" else None
            self.running[name] = subprocess.Popen(
                self.commands[name],
                cwd=self.folder,
                env=os.environ | KEYS,
                user=user,
                stdout=log,
                stderr=log,
            )
        probes = {
            "postgres": lambda: self._connect().close() or True,
            "redis": redis.Redis("127.0.0.1", self.redis).ping,
            "s3": lambda: httpx.get(f"http://127.0.0.1:{self.s3}/status").is_success,
        }
        until(lambda: _answers(probes[name]))

    def stop(self, name):
        """Without a chance to save anything."""
        process = self.running.pop(name)
        process.send_signal(signal.SIGQUIT if name == "postgres" else signal.SIGKILL)
        process.wait()

    @contextmanager
    def frozen(self, name):
        """Its connections stay open, and get no answer."""
        parent = psutil.Process(self.running[name].pid)
        parent.suspend()
        family = [parent, *parent.children(recursive=True)]
        try:
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            yield
        finally:
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    @contextmanager
    def read_only(self, server):
        """As after a failover. Connections made meanwhile stay read-only, as a standby's would."""
        name = server.settings["database_url"].rpartition("/")[2]
        with self._connect() as connection:
            connection.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
            connection.execute(
                "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = %s",
                [name],
            )
            try:
                yield
            finally:
                connection.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")

    @contextmanager
    def pooled(self, url):
        """The address of a PgBouncer in transaction mode, with two sessions to share."""
        [port], name = free_ports(1), url.rpartition("/")[2]
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n{name} = host=127.0.0.1 port={self.postgres} user=test\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )
        command = [_program("pgbouncer"), "-q", "pgbouncer.ini"]
        pooled_url = f"postgresql://test@127.0.0.1:{port}/{name}"
        with subprocess.Popen(command, cwd=self.folder, user=self.user) as process:
            try:
                until(lambda: _answers(lambda: psycopg.connect(pooled_url).close() or True))
                yield pooled_url
            finally:
                process.kill()

    def connect(self, server):
        return psycopg.connect(server.settings["database_url"], autocommit=True)

    def sql(self, server, query):
        """The first row of the result."""
        with self.connect(server) as connection:
            return connection.execute(query).fetchone()

    def fresh(self):
        """The settings of a service that holds nothing yet."""
        name, self.used = f"t{uuid.uuid4().hex}", self.used + 1
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return {
            "database_url": f"postgresql://test@127.0.0.1:{self.postgres}/{name}",
            "queue_url": f"redis://127.0.0.1:{self.redis}/{self.used}",
            "storage_url": f"s3://plainfit/{name}",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.s3}",
            "AWS_ALLOW_HTTP": "true",
            **KEYS,
        }
