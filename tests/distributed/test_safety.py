"""What a host's server does with a message that no job would send. Each test starts its own."""

import subprocess
import sys
from textwrap import dedent

import pytest

from dglkepa.distributed.hosts import LOOPBACK, Host, free_port
from dglkepa.distributed.job import Job
from dglkepa.errors import InputError
from dglkepa.storage.folder import content_path

CLIENT = """
import os, sys
from pathlib import Path
from dglkepa import dgl
from dglkepa.distributed.job import Job
from dglkepa.distributed.server import connect

job, kvstore = Job.read(Path(sys.argv[1])), dgl.distributed.kvstore
connect(job)

class Marker:
    def __reduce__(self):
        return os.mkdir, (str(job.folder / "marker"),)

dgl.distributed.send_request(0, {request})
sys.stdin.read()
"""


@pytest.mark.parametrize(
    ("sent", "refusal"),
    [
        ("kvstore.BarrierRequest(Marker())", "since it names posix.mkdir"),
        ("kvstore.DeleteDataRequest('table')", "since it is a DeleteDataRequest"),
    ],
    ids=["code", "another kind of request"],
)
def test_a_server_admits_only_a_jobs_requests_and_plain_data(sent, refusal, tmp_path):
    hosts = [Host(LOOPBACK, free_port(LOOPBACK))]
    plan = {"devices": ["cpu"], "threads": 1, "partition": None, "row_starts": [0, 4]}
    (folder := tmp_path / "job").mkdir()
    job = Job(folder=folder, name=f"dglkepa{hosts[0].port}test", hosts=hosts, host=0, **plan)
    job.write()
    commands = ["-m", "dglkepa.distributed.server"], ["-c", dedent(CLIENT).format(request=sent)]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    server, client = (
        subprocess.Popen([sys.executable, *each, folder, "0"], text=True, **pipes)
        for each in commands
    )
    try:
        assert server.wait(100) == 1
        assert refusal in server.stderr.read()
        assert not (folder / "marker").exists()
    finally:
        for process in server, client:
            process.kill()
            process.communicate()
        job.remove()


def test_a_shards_name_cannot_lead_out_of_the_runs_folder(tmp_path):
    with pytest.raises(InputError):
        content_path(tmp_path, "../weights-0123456789abcdef.safetensors")
