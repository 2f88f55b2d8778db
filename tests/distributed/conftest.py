"""Hosts as network namespaces, and jobs as commands whose processes can be looked at."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

import dglkepa
from benchmarks.namespaces import addresses, simulated_hosts
from tests.graphs import VILLAGE


class Command:
    """`dglkepa train`, with a folder of its own for temporary files."""

    def __init__(self, scratch, arguments, prefix=()):
        scratch.mkdir()
        self.scratch, self.log = scratch, scratch.with_suffix(".log")
        line = [*prefix, sys.executable, "-m", "dglkepa", "train", "--threads", 1, *arguments]
        with self.log.open("w") as log:
            self.popen = subprocess.Popen(
                list(map(str, line)),
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=os.environ | {"TMPDIR": str(scratch)},
            )

    def wait_for(self, path):
        while not path.exists():
            assert self.popen.poll() is None, self.log.read_text()
            time.sleep(0.05)

    def processes(self):
        """The server if there is one, and then the workers."""
        found = []
        for process in psutil.process_iter(["cmdline"]):
            if any(
                word.startswith(f"{self.scratch}/dglkepa-")
                for word in process.info["cmdline"] or ()
            ):
                found.append(process)
        return sorted(found, key=lambda p: ("server" not in p.cmdline()[-3], p.cmdline()[-1]))

    def shared_memory(self):
        maps = (each.path for each in self.processes()[0].memory_maps())
        return [Path(path) for path in maps if path.startswith("/dev/shm/") and "dglkepa" in path]

    def listening(self):
        everyone = [psutil.Process(self.popen.pid), *self.processes()]
        sockets = (each for process in everyone for each in process.net_connections("inet"))
        return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}

    def finish(self):
        """The exit code and standard error, once nothing of the job is left."""
        self.out, _ = self.popen.communicate(timeout=240)
        assert not self.processes()
        assert not list(self.scratch.glob("dglkepa-*"))
        return self.popen.returncode, self.log.read_text()


@pytest.fixture
def launch(tmp_path):
    started = []

    def start(*arguments, prefix=()):
        started.append(Command(tmp_path / f"job{len(started)}", arguments, prefix))
        return started[-1]

    yield start
    for command in started:
        for process in [command.popen, *command.processes()]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


@pytest.fixture(scope="session")
def two_parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    dglkepa.partition(VILLAGE, 2, folder)
    return folder


@pytest.fixture
def hosts_file(tmp_path):
    path = tmp_path / "hosts.txt"
    path.write_text("\n".join(addresses(2)))
    return path


@pytest.fixture
def hosts():
    with ExitStack() as stack:
        try:
            prefixes = stack.enter_context(simulated_hosts(2))
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("making network namespaces needs root and iproute2")
        yield prefixes
