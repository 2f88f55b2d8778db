"""The devices that training and ranking can use."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.util import find_spec
from typing import Any

import torch

from dglkepa.errors import InputError


def usable_device(name: str | torch.device | None) -> torch.device:
    """`cpu` (also for None), `cuda` or `cuda:N`, if this machine and this torch have it."""
    name = str(name or "cpu")
    if name == "cpu":
        return torch.device(name)
    if not (match := re.fullmatch(r"cuda(?::(\d+))?", name)):
        raise InputError(f"The device must be cpu, cuda or cuda:N, not {name!r}.")
    number, count = int(match[1] or 0), torch.cuda.device_count()
    if not count:
        cause = "finds no GPU" if torch.version.cuda else "is a build for the CPU alone"
        raise InputError(f"The device {name} cannot be used: torch {torch.__version__} {cause}.")
    if number >= count:
        raise InputError(f"There is no device {name}: the GPUs are cuda:0 to cuda:{count - 1}.")
    if find_spec("triton") is None:
        raise InputError("A GPU needs the `cuda` extra, which brings Triton.")
    return torch.device("cuda", number)


def own_random_state(device: torch.device) -> AbstractContextManager[None]:
    """After it, torch's random numbers go on from where they were, on the CPU and on `device`."""
    return torch.random.fork_rng(devices=[device] if device.type == "cuda" else [])


@contextmanager
def full_precision() -> Iterator[None]:
    """No TF32 or bfloat16 in products, whatever the program allows them: ranks would change."""
    backends: Any = torch.backends
    owners = [backends.cuda.matmul, backends.cudnn]
    switches: list[tuple[Any, str, Any]] = [(owner, "allow_tf32", False) for owner in owners]
    if hasattr(backends, "fp32_precision"):  # from torch 2.9 on
        owners = [backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul]
        switches = [(owner, "fp32_precision", "ieee") for owner in owners]
    before = [(owner, name, getattr(owner, name)) for owner, name, _ in switches]
    try:
        for switch in switches:
            setattr(*switch)
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            yield
    finally:
        for switch in before:
            setattr(*switch)


def worker_devices(name: str | torch.device | None, workers: int) -> list[torch.device]:
    """A device for each worker of one host. On GPUs each has its own, from `name` upward."""
    first = usable_device(name)
    if first.type == "cpu":
        return [first] * workers
    if first.index + workers > torch.cuda.device_count():
        raise InputError(
            f"{workers} workers need a GPU each. From {first} on, this machine has "
            f"{torch.cuda.device_count() - first.index}."
        )
    return [torch.device("cuda", first.index + worker) for worker in range(workers)]
