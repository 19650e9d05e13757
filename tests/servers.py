"""PostgreSQL, an S3 server and an MLflow server, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from examples import commands, pointed_at

DATABASE_PASSWORD, BUCKET_SECRET = "pg-hunter2-secret", "s3-hunter2-secret"


class Server:
    """A program that listens on `port`, with its children, which can be killed and started again."""

    def __init__(self, command, port, log, **options):
        self.command, self.port, self.log, self.options = command, port, log, options

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, start_new_session=True, **self.options
            )
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            if self._listens():
                return self
            time.sleep(0.1)
        self.kill()
        raise RuntimeError(f"{self.command} did not start:\n{self.log.read_text()}")

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        while self._listens():  # its children take a moment longer
            time.sleep(0.05)

    def _listens(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1):
            return True
        return False

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def postgres(*databases):
    """Yields the address, to which a database's name is added. PostgreSQL refuses to run as root."""
    pytest.importorskip("psycopg2", reason="needs the extra `team`")
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        pytest.skip("needs PostgreSQL's server programs (Debian: postgresql)")
    programs, port = Path(found).resolve().parent, str(free_port())
    with tempfile.TemporaryDirectory() as scratch:
        folder, options = Path(scratch), {"cwd": scratch, "env": {**os.environ, "PGPASSWORD": DATABASE_PASSWORD}}
        (folder / "password").write_text(DATABASE_PASSWORD)
        if os.geteuid() == 0:
            options["user"] = "nobody"
            shutil.chown(folder, "nobody")

        def run(program, *arguments):
            subprocess.run([programs / program, *arguments], check=True, capture_output=True, **options)

        run("initdb", "-D", "data", "-U", "radstudy", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "-N")
        run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            for name in databases:
                run("createdb", "-h", "127.0.0.1", "-p", port, "-U", "radstudy", name)
            yield f"postgresql+psycopg2://radstudy:{DATABASE_PASSWORD}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


@contextmanager
def bucket(folder):
    """Yields a client of the bucket `mlflow`, and the environment that reaches it."""
    boto3 = pytest.importorskip("boto3", reason="needs the extra `team`")
    pytest.importorskip("moto", reason="needs moto, an S3 server")
    port = free_port()
    environment = {
        "MLFLOW_S3_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "radstudy",
        "AWS_SECRET_ACCESS_KEY": BUCKET_SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with Server(command, port, folder / "s3.log", env=os.environ | environment), pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        client = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=environment["MLFLOW_S3_ENDPOINT_URL"],
            aws_access_key_id="radstudy",
            aws_secret_access_key=BUCKET_SECRET,
        )
        client.create_bucket(Bucket="mlflow")
        yield client, environment


def mlflow_server(database, environment, folder):
    """Started by the commands of docs/team.md."""
    port, settings = free_port(), dict(environment, PGPASSWORD=DATABASE_PASSWORD)
    addresses = {"@db/": f"@{database.rpartition('@')[2]}/", "--port 5000": f"--port {port}"}
    addresses["https://s3.example.org"] = settings.pop("MLFLOW_S3_ENDPOINT_URL")
    script = pointed_at(commands("team.md")[0], addresses)
    assert f"--host 127.0.0.1 --port {port}" in script and "export MLFLOW_S3_ENDPOINT_URL=" in script
    settings["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return Server(["sh", "-c", script], port, folder / "mlflow.log", env=os.environ | settings, cwd=folder)


@contextmanager
def team_servers(folder):
    with (
        postgres("mlflow", "optuna") as database,
        bucket(folder) as (s3, environment),
        mlflow_server(database, environment, folder) as mlflow,
    ):
        yield SimpleNamespace(database=database, s3=s3, mlflow=mlflow)
