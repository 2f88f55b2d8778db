"""Second writers, kills, full disks, closed streams and missing files."""

import errno
import itertools
import os
import resource
import shutil
import subprocess
import sys

import pytest
import torch

import dglkepa
from dglkepa import InputError, Run
from dglkepa.api.destination import REPLACEMENT
from dglkepa.storage.writing import locked, staged
from tests.graphs import VILLAGE, random_facts

FACTS = random_facts(0)
SMALL = {"dim": 4, "circles": 0, "checks": 3}
TWINS = VILLAGE.parent / "twins"


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def assert_same_weights(left, right):
    torch.testing.assert_close(left.model.state_dict(), right.model.state_dict(), rtol=0, atol=0)


def has_a_checkpoint(status):
    """Whether the check before the present one has been saved."""
    return len(status.progress.history) > 1


def crash(status):
    if has_a_checkpoint(status):
        raise MemoryError


@pytest.fixture
def saved(tmp_path):
    return dglkepa.fit(FACTS, epochs=2, out=tmp_path / "run", **SMALL)


def test_a_second_writer_is_refused_and_the_first_is_unharmed(cli, saved, tmp_path):
    out, refusals = tmp_path / "busy", []
    commands = [
        ("train", VILLAGE),
        ("train", VILLAGE, "--overwrite"),
        ("train", VILLAGE, "--resume"),
        ("align", TWINS, "--overwrite"),
        ("partition", VILLAGE),
        ("compare", VILLAGE, "--models", "transe"),
    ]

    def others(status):
        is_first = status.progress.step == 1 and status.stage != "last fit"
        if is_first or (status.progress.ending and status.stage == "last fit"):
            refusals.extend(cli(*command, "--out", out) for command in commands)
            with pytest.raises(InputError, match="in use"):
                saved.save(out, overwrite=True)

    dglkepa.fit(FACTS, epochs=4, out=out, on_step=others, **SMALL)
    assert [(each.code, "in use" in each.err) for each in refusals] == [(2, True)] * 12
    assert_same_weights(Run.load(out), dglkepa.fit(FACTS, epochs=4, **SMALL))
    assert not list(out.glob(".*"))


def test_align_compare_and_tune_hold_their_place_while_they_work(tmp_path):
    refusals = []

    def second(call):
        def hook(_):
            with pytest.raises(InputError, match="in use"):
                call()
            refusals.append(call)

        return hook

    train = second(lambda: dglkepa.fit(FACTS, out=tmp_path / "out"))
    dglkepa.compare(FACTS, "transe", seeds=1, epochs=1, out=tmp_path / "out", on_run=train, **SMALL)
    shutil.rmtree(tmp_path / "out")
    tuning = {"out": tmp_path / "tuned.json", "trials": 1, "epochs": 1, "overwrite": True}
    dglkepa.tune(FACTS, on_trial=second(lambda: dglkepa.tune(FACTS, **tuning)), **tuning)
    assert len(refusals) == 2
    chain = [(str(n), "next", str(n + 1)) for n in range(5)]
    dglkepa.align(chain, chain, [("0", "0")], model="none", out=tmp_path / "out", progress=train)
    assert len(refusals) > 2


@pytest.mark.parametrize("command", ["train", "align", "partition", "tune"])
def test_a_place_that_cannot_be_written_is_refused_before_the_data_is_read(command, cli, tmp_path):
    (tmp_path / "file").touch()
    outcome = cli(command, "absent.tsv", "--out", tmp_path / "file" / "a" / "out.json")
    assert f"Cannot write to {tmp_path}/file/a/out.json" in outcome.err


@pytest.mark.parametrize("stop", ["crash", "interrupt", "diverge"])
def test_overwrite_keeps_the_run_until_the_new_one_has_finished(stop, saved):
    out, before = saved.folder, files(saved.folder)
    new = SMALL | {"dim": 6, "epochs": 6, "out": out}

    def spoil(status):
        if has_a_checkpoint(status):
            status.progress.ending = "diverged"

    if stop == "crash":
        with pytest.raises(MemoryError):
            dglkepa.fit(FACTS, overwrite=True, on_step=crash, **new)
    else:
        on_step = spoil if stop == "diverge" else has_a_checkpoint
        assert dglkepa.fit(FACTS, overwrite=True, on_step=on_step, **new).folder != out
    assert files(out) == before
    assert Run.load(out / REPLACEMENT).recipe.dim == 6

    going_on = {"overwrite": True} if stop == "diverge" else {"resume": True}
    assert dglkepa.fit(FACTS, **going_on, **new).folder == out
    assert_same_weights(Run.load(out), dglkepa.fit(FACTS, **new | {"out": None}))
    assert not (out / REPLACEMENT).exists()


def test_a_time_limit_finishes_a_replacement(saved):
    dglkepa.fit(FACTS, out=saved.folder, overwrite=True, dim=6, circles=0, max_seconds=1e-9)
    assert Run.load(saved.folder).recipe.dim == 6


def test_more_epochs_keep_the_last_fit_at_every_moment(tmp_path):
    first = dglkepa.fit(FACTS, epochs=2, refit=True, out=tmp_path, **SMALL)
    longer = {"epochs": 8, "resume": True, "out": tmp_path}
    dglkepa.fit(FACTS, on_step=lambda _: True, **longer)
    assert_same_weights(Run.load(tmp_path), first)
    dglkepa.fit(FACTS, max_seconds=1e-9, **longer)
    assert_same_weights(Run.load(tmp_path), first)
    dglkepa.fit(FACTS, **longer)
    assert Run.load(tmp_path).summary().items() >= {"epochs": 8, "refitted": True}.items()


def test_a_run_without_its_optimiser_file_answers_but_does_not_resume(saved, tmp_path):
    next(saved.folder.glob("optimiser-*")).unlink()
    run = Run.load(saved.folder)
    assert run.predict(head="e0", relation="r0") == saved.predict(head="e0", relation="r0")
    assert dglkepa.fit(FACTS, init_from=run, epochs=1).progress.ending == "finished"
    run.save(tmp_path / "copy")
    for folder in saved.folder, tmp_path / "copy":
        with pytest.raises(InputError, match="no optimiser file"):
            dglkepa.fit(FACTS, out=folder, resume=True, epochs=5)


def test_the_next_export_removes_what_a_killed_one_left_and_no_more(saved, tmp_path):
    out = tmp_path / "vectors"
    killed = (
        "import os, pathlib, sys; from dglkepa.storage.writing import staged\n"
        "with staged(pathlib.Path(sys.argv[1])) as scratch:\n"
        "    (scratch / 'edges.parquet').touch(); os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", killed, out])
    assert list(out.glob(".partial-*/edges.parquet"))
    (out / ".partial-mine").touch()
    with staged(out) as under_way:
        saved.export(out, parts="entities")
        (under_way / "other").touch()
    assert {path.name for path in out.iterdir()} == {".partial-mine", "entities.parquet", "other"}


def test_a_killed_command_leaves_no_lock_in_the_way(tmp_path):
    holder = (
        "import pathlib, sys; from dglkepa.storage.writing import locked\n"
        "with locked(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holder, tmp_path], **pipes) as process:
        process.stdout.readline()
        with pytest.raises(InputError, match="in use"), locked(tmp_path):
            pass
        process.kill()
    assert dglkepa.fit(FACTS, epochs=1, out=tmp_path, **SMALL).folder == tmp_path


@pytest.mark.parametrize(
    ("command", "out", "file"),
    [
        (f"train {VILLAGE} --epochs 1 --dim 4", "new", "new/names-"),
        ("export run", "vectors", "vectors/entities.parquet"),
        ("predict run --head e0 --relation r0", "answers.csv", "answers.csv"),
    ],
)
def test_a_disk_error_names_its_file(command, out, file, saved, cli, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.fsync", full)
    outcome = cli(*command.split(), "--out", out)
    last = outcome.err.splitlines()[-1].replace(f"{tmp_path}/", "")
    assert outcome.code == 2
    assert last.startswith(f"Error: {file}")
    assert last.endswith("No space left on device.")
    assert not list(tmp_path.rglob(".*"))


def test_training_outlives_its_standard_error(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = sys.executable, "-m", "dglkepa", "train", VILLAGE, "--out", tmp_path
    small = "--dim=4", "--epochs=2", "--set=circles=0"
    done = subprocess.run([*command, *small], stdout=subprocess.PIPE, stderr=writer, text=True)
    os.close(writer)
    assert (done.returncode, "MRR" in done.stdout) == (0, True)


def test_escape_codes_never_reach_the_terminal(cli, tmp_path):
    code = "\x1b]0;x\x07\x9b2J\u202e"
    data, header, run = tmp_path / "facts.tsv", tmp_path / f"{code}.csv", tmp_path / "run"
    pairs = itertools.permutations(range(5), 2)
    data.write_text("".join(f"{code}{a}\t{code}\t{code}{b}\n" for a, b in pairs if a + b != 4))
    header.write_text(f"a{code},b,c,d,e\n1,2,3,4,5\n")
    cli("train", data, "--out", run, "--dim", 4, "--epochs", 1, "--set", "circles=0")
    for command in [
        ("info", data),
        ("info", header),
        ("analyze", data),
        ("evaluate", run, "--by-relation"),
        ("predict", run, "--head", f"{code}0", "--relation", code, "--explain"),
        ("predict", run, "--head", code, "--relation", code),
        ("neighbours", run, f"{code}0"),
    ]:
        outcome = cli(*command)
        text = outcome.out + outcome.err
        assert "]0;x" in text, command
        assert text.replace("\n", "").isprintable(), command


def test_a_part_that_cannot_be_written_is_a_disk_error(tmp_path):
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limit[1]))
    try:
        with pytest.raises(OSError, match="File too large") as error:
            dglkepa.partition(VILLAGE, 2, tmp_path / "parts")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert error.value.filename.startswith(str(tmp_path / "parts"))
