"""Real PostgreSQL, Redis and S3 servers, each with a password and a loopback port of its own.

with PostgreSQL(folder) as server:
    server.kill()
    server.start()  # The same `url` and the same data.
"""

import itertools
import json
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

import httpx
import psutil
import psycopg
import pytest
import redis

from tests.support.commands import are_gone, eventually

# Below the ports of outgoing connections, one of which could take a stopped server's.
_PORTS = range(12000, 32000)


class MissingProgram(Exception):
    """The message says how to get it."""


class Server:
    """Entering starts it and leaving ends it. What it prints goes to `folder/log`."""

    stop_signal = signal.SIGTERM

    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.password = secrets.token_hex(12)
        self.process = None
        self._identity = {}

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_error):
        self.stop()

    def start(self):
        """Returns when it answers."""
        assert self.process is None, "It is already running."
        self.process = self._run(self._command())

        def answers():
            assert self.process.poll() is None, (self.folder / "log").read_text()
            return self._answers()

        eventually(answers)

    def stop(self):
        """In good order. Clients are cut off."""
        if self.process:
            self.process.send_signal(self.stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(30)
            self.kill()

    def kill(self):
        """As in a crash: all its processes at once."""
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGSTOP)  # So that it starts no more.
            children = psutil.Process(self.process.pid).children(recursive=True)
            for process in (self.process, *children):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.wait()
            eventually(lambda: are_gone(children))
        self.process = None

    def _run(self, command):
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **{"cwd": self.folder} | self._identity,
            )


class PostgreSQL(Server):
    """`url` names an empty database. `settings` are the server's, such as `max_connections=300`.

    Unless it is `durable` it never waits for the disk, which still survives `kill`.
    """

    stop_signal = signal.SIGINT

    def __init__(self, folder, durable=False, **settings):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._programs = find_program("initdb", "apt install postgresql", *debian).resolve().parent
        super().__init__(folder)
        self.url = self.url_of("postgres")
        self._settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "fsync": "on" if durable else "off",
        } | settings
        self._names = (f"database_{number}" for number in itertools.count())
        self._home = None

    def __exit__(self, *_error):
        self.stop()
        if self._identity:
            shutil.rmtree(self._home)

    def url_of(self, database):
        return f"postgresql://postgres:{self.password}@127.0.0.1:{self.port}/{database}"

    def create_database(self, like=None):
        """Its URL. It is empty, or a copy of the database at `like`, which nobody may be using."""
        name = next(self._names)
        self._execute(f"CREATE DATABASE {name} TEMPLATE {_last_part(like or 'template0')}")
        return self.url_of(name)

    def drop_database(self, url):
        self._execute(f"DROP DATABASE {_last_part(url)} WITH (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement)

    def _command(self):
        if self._home is None:
            self._initialize()
        options = (f"--{name}={value}" for name, value in self._settings.items())
        return [self._programs / "postgres", "-D", self._home / "data", *options]

    def _initialize(self):
        self._home = self.folder
        if os.geteuid() == 0:
            # It refuses to run as root, and another user cannot enter root's folders.
            nobody = pwd.getpwnam("nobody")
            self._home = Path(tempfile.mkdtemp(prefix="pgdl-postgresql-", dir="/tmp"))
            os.chown(self._home, nobody.pw_uid, nobody.pw_gid)
            self._identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            self._identity["cwd"] = self._home
        password = self._home / "password"
        password.write_text(self.password)
        password.chmod(0o644)
        options = ["--username=postgres", "--auth=password", f"--pwfile={password}", "--no-sync"]
        options += ["--encoding=UTF8", "--no-locale"]
        initdb = self._run([self._programs / "initdb", self._home / "data", *options])
        assert initdb.wait() == 0, (self.folder / "log").read_text()

    def _answers(self):
        with suppress(psycopg.OperationalError):
            self._execute("SELECT 1")
            return True
        return False


class Redis(Server):
    """Set up as a site's broker must be: it keeps a log, and never drops a key."""

    def __init__(self, folder, options=()):
        self._options = options
        self._program = find_program("redis-server", "apt install redis-server")
        super().__init__(folder)
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def empty(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()

    def _command(self):
        return [
            *(self._program, "--bind", "127.0.0.1", "--port", self.port),
            *("--requirepass", self.password, "--save", ""),
            *("--appendonly", "yes", "--maxmemory-policy", "noeviction"),
            *self._options,
        ]

    def _answers(self):
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return client.ping()
        return False


class S3(Server):
    """seaweedfs. `url` names a bucket, with the endpoint and the keys."""

    stop_signal = signal.SIGKILL  # It would wait ten seconds for other servers to notice.

    def __init__(self, folder):
        remedy = "micromamba create -p DIR -c conda-forge seaweedfs, and add DIR/bin to PATH"
        self._program = find_program("weed", remedy)
        super().__init__(folder)
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.url = self.url_of("files")
        self._ports = {
            f"{part}.{kind}": free_port()
            for part in ("master", "volume", "filer", "s3")
            for kind in ("port", "port.grpc")
        } | {"s3.port": self.port, "s3.port.iceberg": 0}

    def kill(self):
        super().kill()
        for port in self._ports.values():
            for path in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                path.unlink()

    def url_of(self, prefix):
        """A store of its own, in the same bucket."""
        query = urlencode({"endpoint": self.endpoint}, safe=":/")
        return f"s3://tests:{self.password}@pgdl/{prefix}?{query}"

    def _command(self):
        keys = {"accessKey": "tests", "secretKey": self.password}
        identity = {"name": "tests", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        # A second volume would come only after 15 s, and writes would wait for it.
        (self.folder / "master.toml").write_text("[master.volume_growth]\ncopy_1 = 1\n")
        return [
            *(self._program, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-master.raftHashicorp"),
            *("-master.heartbeatInterval=100ms", "-master.electionTimeout=300ms"),
            *("-master.volumeSizeLimitMB=8000", "-volume.max=32", "-volume.minFreeSpace=0"),
            *("-s3", "-s3.config=s3.json", "-s3.iam=false"),
            *("-filer.localSocket=filer.socket", "-s3.localSocket=s3.socket"),
            *(f"-{name}={port}" for name, port in self._ports.items()),
        ]

    def _answers(self):
        """Writing through the filer makes the bucket, and proves that a volume is ready."""
        filer = f"http://127.0.0.1:{self._ports['filer.port']}"
        with suppress(httpx.TransportError), httpx.Client(trust_env=False) as client:
            client.get(f"{self.endpoint}/healthz")
            return client.put(f"{filer}/buckets/pgdl/ready", content=b"ready").is_success
        return False


_given = set()


class Nginx(Server):
    """A proxy that serves `upstream`'s port under /pgdl, as docs/deployment.md sets it up."""

    def __init__(self, folder, upstream):
        self._program = find_program("nginx", "apt install nginx-light", "/usr/sbin")
        super().__init__(folder)
        self.url = f"http://127.0.0.1:{self.port}/pgdl"
        temporary = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (self.folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                access_log access.log; {"".join(f"{each}_temp_path .;" for each in temporary)}
                server {{
                    listen 127.0.0.1:{self.port};
                    proxy_http_version 1.1;
                    proxy_set_header Host $http_host;
                    proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
                    proxy_set_header X-Forwarded-Proto $scheme;
                    client_max_body_size 0;
                    proxy_request_buffering off;
                    location /pgdl/ {{ proxy_pass http://127.0.0.1:{upstream}; }}
                    location / {{ return 418; }}
                }}
            }}
        """)

    def _command(self):
        return [self._program, "-p", self.folder, "-e", "stderr", "-c", "nginx.conf"]

    def _answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False


def free_port():
    while True:
        port = secrets.choice(_PORTS)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            if port not in _given:
                _given.add(port)
                return port


def started(kind, folder, **options):
    """For a fixture to `yield from`. Skips where the program is missing."""
    try:
        server = kind(folder, **options)
    except MissingProgram as error:
        pytest.skip(str(error))
    with server:
        yield server


@pytest.fixture(scope="session")
def postgresql_server(tmp_path_factory):
    yield from started(PostgreSQL, tmp_path_factory.mktemp("postgresql"))


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    yield from started(Redis, tmp_path_factory.mktemp("redis"))


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    yield from started(S3, tmp_path_factory.mktemp("s3"))


def find_program(program, remedy, *folders):
    path = os.pathsep.join(map(str, [*os.get_exec_path(), *folders]))
    if found := shutil.which(program, path=path):
        return Path(found)
    raise MissingProgram(f"There is no {program} here. Get it: {remedy}")


def _last_part(url):
    return url.rpartition("/")[2]
