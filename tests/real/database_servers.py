"""Throw-away PostgreSQL and MariaDB servers on loopback ports, with an account that may do anything."""

import os
import pwd
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from tests.real.components import installed
from tests.support.project import wait_until

USER, PASSWORD = "erp_owner", "kiln-7Qx/ore@密"


@dataclass
class DatabaseServer:
    scheme: str
    driver: str
    database: str
    port: int

    def url(self, **changes):
        url = sa.URL.create(self.scheme, USER, PASSWORD, "127.0.0.1", self.port, self.database)
        return url.set(**changes).render_as_string(hide_password=False)

    def execute(self, *statements):
        """Runs and commits them without the product. Gives the last one's rows."""
        engine = sa.create_engine(
            self.url(drivername=f"{self.scheme}+{self.driver}"),
            poolclass=sa.NullPool,
            connect_args={"password": PASSWORD.encode()} if self.driver == "pymysql" else {},
        )
        with engine.begin() as connection:
            for statement in statements:
                result = connection.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None

    def answers(self):
        try:
            return bool(self.execute("SELECT 1"))
        except sa.exc.OperationalError:
            return False


@contextmanager
def postgresql():
    programs = installed("postgresql", "bin").resolve()
    server = DatabaseServer("postgresql", "psycopg", "postgres", _free_port())
    with _home() as (home, options):
        (home / "password").write_text(PASSWORD, encoding="utf-8")
        initialise = [programs / "initdb", "-D", "data", "-U", USER, "--pwfile=password", "--no-sync"]
        _run([*initialise, "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"], home, options)
        serve = [
            programs / "postgres",
            "-D",
            "data",
            "-F",
            "-h",
            "127.0.0.1",
            "-p",
            str(server.port),
            "-k",
            "",
        ]
        with _serving(server, serve, signal.SIGQUIT, home, options):
            yield server


@contextmanager
def mariadb():
    programs = installed("mariadb", "bin")
    server = DatabaseServer("mysql", "pymysql", "erp", _free_port())
    with _home() as (home, options):
        (home / "init.sql").write_text(
            "SET NAMES utf8mb4;\nCREATE DATABASE erp CHARACTER SET utf8mb4;\n"
            f"CREATE USER {USER} IDENTIFIED BY '{PASSWORD}';\nGRANT ALL ON *.* TO {USER};\n",
            encoding="utf-8",
        )
        small = ["--no-defaults", f"--datadir={home}/data", f"--tmpdir={home}", "--innodb-log-file-size=4M"]
        _run(
            [(programs / "mariadb-install-db").resolve(), *small, "--skip-test-db", "--force"], home, options
        )
        address = ["--bind-address=127.0.0.1", f"--port={server.port}", f"--socket={home}/socket"]
        # Without TLS, so that a relay can tell when a query goes by.
        serve = [
            (programs / "mariadbd").resolve(),
            *small,
            *address,
            "--skip-ssl",
            f"--init-file={home}/init.sql",
        ]
        with _serving(server, serve, signal.SIGKILL, home, options):
            yield server


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _home():
    """A folder, and the options that run a program in it. Neither server will run as root."""
    with tempfile.TemporaryDirectory() as home, Path(home, "log").open("wb") as log:
        options = {"cwd": home, "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(home, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": [], "umask": 0o077}
        yield Path(home), options


def _run(command, home, options):
    assert subprocess.run(command, **options).returncode == 0, (home / "log").read_text()


@contextmanager
def _serving(server, command, stop_signal, home, options):
    with subprocess.Popen(command, **options) as process:
        try:
            wait_until(lambda: process.poll() is not None or server.answers())
            assert process.poll() is None, (home / "log").read_text()
            yield
        finally:
            process.send_signal(stop_signal)
