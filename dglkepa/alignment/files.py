"""An alignment's folder on disk."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dglkepa.alignment import exchange
from dglkepa.alignment.review import Proposal, to_review
from dglkepa.lexical.model import TextModel
from dglkepa.lexical.texts import Texts
from dglkepa.storage.folder import (
    MANIFEST,
    claimed,
    commit,
    damaged,
    read_manifest,
    read_tensors,
    write_tensors,
)
from dglkepa.storage.writing import staged, write_atomically
from dglkepa.tasks.sheets import write_sheet

KIND = "alignment"
_ROWS_AT_ONCE = 100_000
_VECTORS = "text_vectors"
_PROBE = Texts.one_each(["The vector of this text tells one model from another."])
FILES = {"spreadsheet": "matches.csv", "table": "matches.parquet", "relations": "relations.csv"}
FILES["review"] = "review.json"
FILES |= {key: name for key, (name, _) in exchange.WRITERS.items()}


def claimed_for_alignment(
    folder: str | PathLike[str] | None, overwrite: bool
) -> AbstractContextManager[None]:
    """Lock the folder, if there is one. It is refused if something in it could be lost."""
    if folder is None:
        return nullcontext()
    refusal = "an alignment. Choose another folder, or pass --overwrite."
    return claimed(Path(folder).expanduser(), KIND, None if overwrite else refusal)


def write_alignment(
    folder: Path,
    matches: pa.Table,
    relations: pa.Table,
    mappings: Sequence[exchange.Mapping],
    proposals: Sequence[Proposal],
    details: Mapping[str, Any],
    model: TextModel | None,
) -> None:
    """Nothing in `folder` changes until all the files are whole on disk."""
    with staged(folder, last=MANIFEST) as scratch:
        for key, table in {
            "spreadsheet": matches,
            "table": matches,
            "relations": relations,
        }.items():
            blocks = range(0, max(1, len(table)), _ROWS_AT_ONCE)
            write_sheet(
                scratch / FILES[key], (table.slice(at, _ROWS_AT_ONCE).to_pydict() for at in blocks)
            )
        for name, write in exchange.WRITERS.values():
            write_atomically(scratch / name, partial(_write_text, write, mappings))
        review = json.dumps(list(map(vars, proposals)))
        write_atomically(scratch / FILES["review"], lambda path: path.write_text(review))
        kept = {_VECTORS: write_tensors(scratch, _VECTORS, model.to_tensors())} if model else {}
        commit(scratch, KIND, FILES | kept, details)
    for path in folder.glob(f"{_VECTORS}-{'[0-9a-f]' * 16}.safetensors"):
        if path.name not in kept.values():
            path.unlink()


def read_review(folder: Path) -> tuple[dict[str, Any], list[Proposal]]:
    """An alignment's figures, and its pairs to review. Format 1 kept no evidence for them."""
    manifest = read_manifest(folder, KIND)
    try:
        if "review" not in manifest["files"]:
            return manifest["results"], to_review(pq.read_table(folder / FILES["table"]))
        rows = json.loads((folder / FILES["review"]).read_bytes())
        return manifest["results"], [Proposal(**row) for row in rows]
    except (ValueError, LookupError, TypeError):
        raise damaged(folder, "its matches cannot be read") from None


def text_model_for(name: str, folder: str | PathLike[str] | None) -> TextModel:
    """Loaded now, so that an error comes first. It knows the vectors of an earlier run in `folder`,
    if they are this model's."""
    model = TextModel.load(name)
    probe = model.vectors(_PROBE)[0]
    path = None if folder is None else Path(folder).expanduser()
    if path and (path / MANIFEST).exists():
        file = read_manifest(path, KIND)["files"].get(_VECTORS)
        if file and (path / file).exists():
            earlier = TextModel(model.name, read_tensors(path, file))
            known = earlier.vectors(_PROBE)[0]
            if known.shape == probe.shape and np.allclose(known, probe, atol=1e-3):
                return earlier
    return model


def _write_text(write: Any, mappings: Sequence[exchange.Mapping], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        write(file, mappings)
