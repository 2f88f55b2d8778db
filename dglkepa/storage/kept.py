"""Results that take long to work out, kept beside a run until it is next saved."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import safetensors.torch
from torch import Tensor

from dglkepa.storage.writing import write_atomically


def kept_path(folder: Path | None, stem: str, sources: Iterable[Tensor]) -> Path | None:
    """The file for what was worked out from these `sources`."""
    if folder is None or not folder.is_dir():
        return None
    digest = hashlib.sha256()
    for tensor in sources:
        digest.update(tensor.detach().cpu().contiguous().numpy().data)
    return folder / f"{stem}-{digest.hexdigest()[:16]}.safetensors"


def kept(path: Path | None, work: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
    """What `path` holds, or else what `work` gives, which is kept there if it can be."""
    if path is None:
        return work()
    with suppress(OSError, safetensors.SafetensorError):
        return safetensors.torch.load(path.read_bytes())
    tensors = work()
    with suppress(OSError):
        write_atomically(path, lambda file: file.write_bytes(safetensors.torch.save(tensors)))
    return tensors
