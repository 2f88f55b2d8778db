"""Whole jobs, as commands: how they end when all is well, and when it is not."""

import json
import signal
import socket
import subprocess
import time
from pathlib import Path

import psutil
import pytest
import torch

import dglkepa
from benchmarks.namespaces import WIRE, addresses
from dglkepa import Run
from dglkepa.distributed.hosts import LOOPBACK, Host, free_port
from dglkepa.distributed.rendezvous import Rendezvous
from tests.graphs import VILLAGE

ENDLESS = "--dim", 8, "--epochs", 10**6, "--set", "checks=1000000", "--timeout", 10


def test_two_workers_listen_on_nothing_stop_cleanly_and_resume_exactly(launch, tmp_path):
    settings = {"model": "transe-pa", "dim": 16, "epochs": 30, "warm_start": 0.2, "checks": 10}
    settings |= {"batch_size": 512, "average": 0.9, "linked": 1}
    options = [f"--set={name}={value}" for name, value in settings.items()]
    job = launch(VILLAGE, "--out", tmp_path / "run", "--workers", 2, *options)
    job.wait_for(tmp_path / "run" / "run.json")
    job.processes()[1].suspend()  # or it might finish while it is looked at
    assert job.listening() == set()
    memory = job.shared_memory()
    assert {path.stat().st_mode & 0o777 for path in memory} == {0o600}
    time.sleep(0.5)
    job.popen.send_signal(signal.SIGINT)
    time.sleep(0.5)
    job.processes()[1].resume()
    assert job.finish()[0] == 130
    assert memory
    assert not any(path.exists() for path in memory)
    stopped = Run.load(tmp_path / "run")
    assert stopped.summary()["ending"] == "stopped"

    stopped.save(tmp_path / "alone")
    alone = dglkepa.fit(VILLAGE, out=tmp_path / "alone", resume=True)
    resumed = dglkepa.fit(VILLAGE, out=tmp_path / "run", resume=True, workers=2, threads=1)
    unbroken = dglkepa.fit(VILLAGE, workers=2, threads=1, **settings)
    torch.testing.assert_close(
        resumed.model.state_dict(), unbroken.model.state_dict(), rtol=0, atol=0
    )
    for run in alone, resumed:
        assert (run.summary()["epochs"], run.summary()["kept_stage"]) == (30, "with readout")
        assert run.evaluate().filtered["mrr"] > 0.4  # chance is 0.02


def test_two_hosts_train_one_run_and_listen_where_they_were_told(
    launch, hosts, hosts_file, tmp_path
):
    """The village as format 1 cut it, less the files in DGL's format, which nothing reads."""
    parts = Path(__file__).with_name("v1-parts")
    arguments = parts, "--hosts", hosts_file, "--out", tmp_path / "run", "--json"
    jobs = [launch(*arguments, "--dim", 32, "--epochs", 40, prefix=host) for host in hosts]
    jobs[0].wait_for(tmp_path / "run" / "run.json")
    jobs[0].processes()[1].suspend()
    for host, address in zip(hosts, addresses(2), strict=True):
        sockets = subprocess.run([*host, "ss", "-Hltn"], capture_output=True, text=True).stdout
        assert {line.split()[3].rpartition(":")[0] for line in sockets.splitlines()} == {address}
    jobs[0].processes()[1].resume()
    assert [job.finish()[0] for job in jobs] == [0, 0]
    found = json.loads(jobs[0].out)
    alone = dglkepa.fit(parts, dim=32, epochs=40).evaluate().filtered["mrr"]
    assert found["filtered"]["mrr"] == pytest.approx(alone, abs=0.05)
    assert Run.load(tmp_path / "run").evaluate().filtered == found["filtered"]


@pytest.mark.parametrize(
    ("victim", "harm", "cause"),
    [
        (1, signal.SIGKILL, "The worker 1 was killed by SIGKILL"),
        (0, signal.SIGSTOP, "The worker 0 is stuck"),
    ],
    ids=["dead worker", "stuck worker"],
)
def test_a_fault_ends_the_job_with_its_cause(victim, harm, cause, launch, tmp_path):
    job = launch(VILLAGE, "--out", tmp_path / "run", "--workers", 2, *ENDLESS)
    job.wait_for(tmp_path / "run" / "run.json")
    memory = job.shared_memory()
    job.processes()[victim].send_signal(harm)
    code, said = job.finish()
    assert (code, cause in said, "Traceback" in said) == (1, True, False), said
    assert not any(path.exists() for path in memory)
    assert Run.load(tmp_path / "run").evaluate().ranked


def test_a_worker_that_hangs_without_being_suspended_is_named(launch, tmp_path):
    job = launch(VILLAGE, "--out", tmp_path / "run", "--workers", 2, *ENDLESS)
    job.wait_for(tmp_path / "run" / "run.json")
    # The leader will block on opening this pipe, as it would on a dead disk.
    (folder,) = job.scratch.glob("dglkepa-*")
    while subprocess.run(["mkfifo", folder / "status.partial"]).returncode:
        pass
    code, said = job.finish()
    assert (code, "Nothing has moved for 10 s. The worker 0 is stuck." in said) == (1, True), said


@pytest.mark.parametrize("everyone", [False, True], ids=["SIGKILL to it", "SIGTERM to all"])
def test_nothing_outlives_the_supervisor(everyone, launch, tmp_path):
    job = launch(VILLAGE, "--out", tmp_path / "run", "--workers", 2, *ENDLESS)
    job.wait_for(tmp_path / "run" / "run.json")
    memory, processes = job.shared_memory(), job.processes()
    for process in [job.popen, *processes] if everyone else [job.popen]:
        process.send_signal(signal.SIGTERM if everyone else signal.SIGKILL)
    psutil.wait_procs(processes, timeout=5)
    job.finish()
    assert not any(path.exists() for path in memory)


@pytest.mark.parametrize("fault", ["dead worker", "dead server", "stuck server", "cut wire"])
def test_a_fault_on_one_host_ends_both(fault, launch, hosts, hosts_file, two_parts, tmp_path):
    arguments = two_parts, "--hosts", hosts_file, "--out", tmp_path / "run", *ENDLESS
    jobs = [launch(*arguments, "--timeout", 15, prefix=host) for host in hosts]
    jobs[0].wait_for(tmp_path / "run" / "run.json")
    if fault == "dead worker":
        jobs[1].processes()[1].kill()
        causes = [f"The worker 0 of host 1 ({addresses(2)[1]}) was killed"] * 2
    elif "server" in fault:
        jobs[1].processes()[0].send_signal(signal.SIGKILL if "dead" in fault else signal.SIGSTOP)
        harm = "was killed" if "dead" in fault else "is stuck"
        causes = [f"The server of host 1 ({addresses(2)[1]}) {harm}"] * 2
    else:
        subprocess.run([*hosts[1], "ip", "link", "set", WIRE, "down"], check=True)
        causes = [f"({address}) has been silent" for address in addresses(2)[::-1]]
    for job, cause in zip(jobs, causes, strict=True):
        code, said = job.finish()
        assert (code, cause in said) == (1, True), said
    assert Run.load(tmp_path / "run").evaluate().ranked


@pytest.mark.parametrize("present", [0, 1])
def test_a_host_that_never_comes(present, launch, hosts, hosts_file, two_parts, tmp_path):
    arguments = two_parts, "--hosts", hosts_file, "--out", tmp_path / "run", "--timeout", 10
    code, said = launch(*arguments, prefix=hosts[present]).finish()
    assert (code, f"({addresses(2)[1 - present]}) has not come" in said) == (1, True), said


def test_every_host_hears_why_the_first_gave_up(launch, hosts, hosts_file, two_parts, tmp_path):
    (tmp_path / "run").write_text("mine")
    arguments = two_parts, "--hosts", hosts_file, "--out", tmp_path / "run"
    (first, _), (second, said) = (
        job.finish() for job in [launch(*arguments, prefix=h) for h in hosts]
    )
    assert (first, second, "is a file" in said) == (2, 1, True), said


def test_a_second_job_on_the_same_hosts_leaves_the_first_alone():
    listed = [Host(LOOPBACK, free_port(LOOPBACK) - 1), Host(LOOPBACK, 1)]
    running = [Rendezvous(listed, place, "terms", 30) for place in (0, 1)]
    assert running[0].meet() == running[1].meet()
    second = Rendezvous(listed, 1, "other terms", 30)
    with pytest.raises(dglkepa.InputError, match="already has this host"):
        second.meet()
    second.close("It gave up.")
    time.sleep(0.6)
    for rendezvous in running[::-1]:
        rendezvous.check()
        rendezvous.close(None)


def test_a_busy_port(cli, tmp_path):
    dglkepa.partition(VILLAGE, 1, tmp_path / "part")
    with socket.create_server((LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        (tmp_path / "hosts").write_text(f"{LOOPBACK} {port}")
        outcome = cli(
            "train", tmp_path / "part", "--hosts", tmp_path / "hosts", "--out", tmp_path / "run"
        )
    assert (outcome.code, f"port {port} on {LOOPBACK} is busy" in outcome.err) == (2, True)
    assert not psutil.Process().children()
