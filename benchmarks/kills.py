"""Kills `dglkepa train` at random moments, half of them during a save, and checks what is left.

python benchmarks/kills.py
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

import dglkepa

VILLAGE = Path(__file__).parent.parent / "data" / "village.tsv"
SETTINGS = {"dim": 32, "epochs": 20, "checks": 20, "threads": 1}


def start(folder: Path) -> subprocess.Popen:
    """A training process, once it has made its folder."""
    options = [f"--set={name}={value}" for name, value in SETTINGS.items() if name != "threads"]
    command = [sys.executable, "-m", "dglkepa", "train", VILLAGE, "--out", folder, "--threads=1"]
    process = subprocess.Popen(
        command + options, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while not folder.exists() and process.poll() is None:
        time.sleep(0.001)
    return process


def is_saving(folder: Path) -> bool:
    return any(folder.glob(".partial-*"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    kills, chance = parser.parse_args().kills, random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        process, started = start(Path(scratch) / "unbroken"), time.perf_counter()
        process.wait()
        seconds = time.perf_counter() - started
        unbroken = dglkepa.Run.load(Path(scratch) / "unbroken").model.state_dict()
        for kill in range(kills):
            folder = Path(scratch) / str(kill)
            process = start(folder)
            time.sleep(chance.uniform(0, 0.6 * seconds))
            while kill % 2 and not is_saving(folder) and process.poll() is None:
                pass
            process.kill()
            process.wait()
            try:
                found = f"opens at step {dglkepa.Run.load(folder).progress.step}"
            except dglkepa.InputError as error:
                if "no checkpoint yet" not in str(error):
                    raise
                found = "has no checkpoint yet"
            moment = "during a save" if is_saving(folder) else "between writes"
            resumed = dglkepa.fit(VILLAGE, out=folder, resume=True, **SETTINGS)
            torch.testing.assert_close(resumed.model.state_dict(), unbroken, rtol=0, atol=0)
            print(f"Killed {moment}: {found}, and resumes to the unbroken weights.", flush=True)


if __name__ == "__main__":
    main()
