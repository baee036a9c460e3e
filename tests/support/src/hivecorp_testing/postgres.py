"""A real PostgreSQL server on loopback, in a temporary folder."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg

from hivecorp_testing.checks import eventually
from hivecorp_testing.processes import frozen
from hivecorp_testing.programs import free_port, program


def _status(pid):
    """A process's state and its parent's id."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return None, None


class Postgres:
    def __init__(self, parent=None, standby_of=None, fsync=True):
        self._primary, self._fsync = standby_of, fsync
        self.bin = Path(program("initdb")).resolve().parent
        self.folder = Path(tempfile.mkdtemp(prefix="hive-pg-", dir=parent))
        self.port = free_port()
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None

    def __enter__(self):
        if self._user:
            shutil.chown(self.folder, self._user)
        if self._primary:
            source = f"--dbname={self._primary.url()}"
            self._run("pg_basebackup", source, "--write-recovery-conf", "-cfast", "--no-sync")
        else:
            self._run("initdb", "--username=hive", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data/postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -N 200 -c fsync={self._fsync}"
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", options)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def promote(self):
        self._run("pg_ctl", "promote", "--wait")

    @contextmanager
    def frozen(self):
        """Stops all of the server's processes, as when its machine hangs."""
        postmaster = int((self.folder / "data/postmaster.pid").read_text().split()[0])
        with frozen(postmaster):
            eventually(lambda: _status(postmaster)[0] == "T")  # and so starts no more children
            pids = [int(each.name) for each in Path("/proc").glob("[0-9]*")]
            with frozen(*(pid for pid in pids if _status(pid)[1] == str(postmaster))):
                yield

    def url(self, name="postgres"):
        return f"postgresql://hive@127.0.0.1:{self.port}/{name}"

    @contextmanager
    def database(self):
        """The URL of a new, empty database."""
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        yield self.url(name)
        self.execute(f"DROP DATABASE {name} WITH (FORCE)")

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as conn:
            cursor = conn.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def _run(self, name, *arguments):
        # Not subprocess's `user`: that takes a real fork, whose child gRPC's threads can crash.
        switch = [program("setpriv"), "--reuid", self._user] if self._user else []
        result = subprocess.run(
            [*switch, self.bin / name, *arguments, "--pgdata", self.folder / "data"],
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
