"""A real PostgreSQL and a real MariaDB on loopback, which all tests of one process share.

If KGLAKE_TEST_MYSQLD has the path of MySQL's own `mysqld`, that takes MariaDB's place.
"""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import pytest

from tests.programs import free_port, program, running

PASSWORD = "s3cr@t/w:rd#1"  # of the administrator `boss`, in both
MYSQLD = os.environ.get("KGLAKE_TEST_MYSQLD")
_NUMBERS = count(1)


def _is_listening(port):
    time.sleep(0.02)
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class _Server:
    def url(self, database, user="boss", password=PASSWORD):
        return f"{self.scheme}://{user}{f':{password}' if password else ''}@127.0.0.1:{self.port}/{database}"

    def create(self, script="", stem="shop"):
        """A new database with what the script makes. Gives its name."""
        self.run(None, f"CREATE DATABASE {(name := f'{stem}{next(_NUMBERS)}')}")
        if script:
            self.run(name, script)
        return name


class Postgres(_Server):
    scheme = "postgresql"

    def __init__(self, port):
        self.port = port

    def connect(self, database):
        import psycopg

        return psycopg.connect(
            host="127.0.0.1",
            port=self.port,
            user="boss",
            password=PASSWORD,
            dbname=database or "postgres",
            autocommit=True,
        )

    def run(self, database, script):
        with self.connect(database) as connection:
            cursor = connection.execute(script)
            return cursor.fetchall() if cursor.description else None

    def load(self, database, script):
        """Through psql, which a dump needs."""
        command = [
            _postgres_program("psql"),
            "-qX",
            "-h127.0.0.1",
            f"-p{self.port}",
            "-Uboss",
            "-vON_ERROR_STOP=1",
            database,
        ]
        done = subprocess.run(command, input=script, text=True, capture_output=True, env={"PGPASSWORD": PASSWORD})
        assert done.returncode == 0, done.stderr

    def is_ready(self):
        import psycopg

        with suppress(psycopg.OperationalError):
            return _is_listening(self.port) and self.run(None, "SELECT 1")
        return False


class MariaDb(_Server):
    scheme = "mysql" if MYSQLD else "mariadb"

    def __init__(self, port):
        self.port = port

    def run(self, database, script):
        import pymysql

        flags = {"client_flag": pymysql.constants.CLIENT.MULTI_STATEMENTS, "autocommit": True, "ssl_disabled": True}
        place = {"host": "127.0.0.1", "port": self.port, "user": "boss", "password": PASSWORD, "database": database}
        with pymysql.connect(**place, **flags) as connection, connection.cursor() as cursor:
            cursor.execute(script)
            rows = cursor.fetchall()
            while cursor.nextset():
                pass
            return list(rows)


def _postgres_program(name):
    """Debian keeps them off the path."""
    return program(
        "PostgreSQL", *sorted(map(str, Path("/usr/lib/postgresql").glob(f"*/bin/{name}")), reverse=True), name
    )


@contextmanager
def postgres_server():
    """It refuses to run as root, and so gets a folder that another user can reach."""
    user = "nobody" if os.getuid() == 0 else None
    with tempfile.TemporaryDirectory() as name:
        folder, server = Path(name), Postgres(free_port())
        (folder / "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
            shutil.chown(folder / "password", user)
        making = [_postgres_program("initdb"), "-Ddata", "-Uboss", "--pwfile=password", "-Apassword", "-EUTF8"]
        subprocess.run([*making, "--locale=C", "--no-sync"], cwd=folder, user=user, check=True, capture_output=True)
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off", "shared_buffers=32MB"]
        command = [_postgres_program("postgres"), "-Ddata", f"-p{server.port}", *(f"-c{each}" for each in settings)]
        with running(command, folder, server.is_ready, user=user) as process:
            try:
                yield server
            finally:
                process.send_signal(signal.SIGQUIT)  # which also ends its children and frees its shared memory
                process.wait()


@contextmanager
def mariadb_server():
    with tempfile.TemporaryDirectory() as name:
        folder, server = Path(name), MariaDb(free_port())
        options = [f"--datadir={folder}/data", "--innodb-flush-method=nosync", f"--tmpdir={folder}"]
        options += ["--user=root"] * (os.getuid() == 0)
        if MYSQLD:
            making, own = [MYSQLD, "--no-defaults", "--initialize-insecure"], ["--mysqlx=OFF"]
        else:
            making, own = [program("MariaDB", "mariadb-install-db"), "--no-defaults", "--skip-test-db", "--force"], []
            options += ["--innodb-log-file-size=8M"]
        subprocess.run([*making, *options], check=True, capture_output=True)
        (folder / "start.sql").write_text(
            f"CREATE USER boss IDENTIFIED BY '{PASSWORD}';\nGRANT ALL ON *.* TO boss WITH GRANT OPTION;\n"
        )
        options += ["--bind-address=127.0.0.1", f"--port={server.port}", f"--socket={folder}/socket"]
        options += ["--skip-name-resolve", "--character-set-server=utf8mb4", f"--init-file={folder}/start.sql"]
        command = [MYSQLD or program("MariaDB", "mariadbd", "/usr/sbin/mariadbd"), "--no-defaults", *options, *own]
        # It listens before it has run the first statements, and answers only afterwards.
        with running(command, folder, lambda: _is_listening(server.port)):
            yield server


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with mariadb_server() as server:
        yield server
