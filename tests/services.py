"""PostgreSQL and Redis servers of a test's own, on loopback."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

from marrowmap.core.store.cache import connect_redis, redis_problem
from support import require


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=120):
    """What `check` gives, once that is true."""
    end = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < end, "This never happened."
        time.sleep(0.05)
    return found


class Redis:
    def __init__(self, folder, command=None, password="redis-password"):
        require(shutil.which("redis-server"), "redis-server")
        self.port = free_port()
        self.url = f"redis://:{password}@127.0.0.1:{self.port}/0"
        self.command = command or ["redis-server", "--save", "", "--requirepass", password]
        self.command += ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", folder]

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL)
        eventually(lambda: not redis_problem(self.url))
        return self

    def stop(self, *_):
        self.process.kill()
        self.process.wait()

    __enter__, __exit__ = start, stop

    def client(self):
        return connect_redis(self.url)


class Postgres:
    def __init__(self, url):
        self.url = url
        """Of the database that is named for its user."""

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        self.create(name)
        return f"{self.url.rpartition('/')[0]}/{name}"

    def create(self, name):
        with psycopg.connect(self.url, dbname="postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")

    def answers(self):
        try:
            psycopg.connect(self.url, dbname="postgres").close()
        except psycopg.OperationalError:
            return False
        return True


@contextmanager
def running_postgres(options=(), user="marrowmap", password="postgres-password"):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    require(initdb, "PostgreSQL's server")
    owner = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:  # pytest's folders are closed to that user.
        Path(folder, "password").write_text(password)
        if owner:
            shutil.chown(folder, owner)
        quietly = {"user": owner, "cwd": folder, "stdout": subprocess.DEVNULL}
        settings = ["--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale"]
        subprocess.run([initdb, "-U", user, *settings, "--no-sync", "data"], check=True, **quietly)
        port = free_port()
        command = [Path(initdb).with_name("postgres"), *options, "-D", "data", "-F", "-k", ""]
        command += ["-h", "127.0.0.1", "-p", str(port)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, **quietly) as process:
            try:
                server = Postgres(f"postgresql://{user}:{password}@127.0.0.1:{port}/{user}")
                eventually(server.answers)
                server.create(user)
                yield server
            finally:
                process.send_signal(signal.SIGQUIT)
