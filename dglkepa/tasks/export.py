"""A model's vectors with their names, as files for other programs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dglkepa.data.facts import SPLITS, Facts
from dglkepa.errors import InputError
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.translational import Translational
from dglkepa.storage.writing import staged, write_atomically
from dglkepa.tasks.vector_files import FORMATS, Vectors
from dglkepa.text import table

_FLOATS_AT_ONCE = 2**21


@torch.no_grad()
def _entity_vectors(model: EdgeModel, rows: slice) -> np.ndarray:
    """Their embeddings, at length 1 if that is how the model reads them."""
    vectors = model.entities["embedding"].detach()[rows]
    return (model.rescaled(vectors) if isinstance(model, Translational) else vectors).numpy()


def _blocks(count: int, width: int) -> list[slice]:
    step = _FLOATS_AT_ONCE // width
    return [slice(first, first + step) for first in range(0, count, step)]


def _whole(names: dict[str, list[str]], vectors: np.ndarray) -> Vectors:
    return Vectors(names, lambda: (vectors[rows] for rows in _blocks(*vectors.shape)))


def _entities(model: EdgeModel, facts: Facts) -> Vectors:
    names = {"name": facts.entities.names}
    if facts.display_names:
        names["label"] = [facts.display_names.get(name, name) for name in facts.entities]
    blocks = _blocks(*model.entities["embedding"].shape)
    return Vectors(names, lambda: (_entity_vectors(model, rows) for rows in blocks))


def _relations(model: EdgeModel, facts: Facts) -> Vectors:
    return _whole(
        {"name": facts.relations.names}, model.relation.detach()[: len(facts.relations)].numpy()
    )


def _edges(model: EdgeModel, facts: Facts) -> Vectors:
    triples = facts.known()

    @torch.no_grad()
    def blocks() -> Iterator[np.ndarray]:
        for rows in _blocks(len(triples), model.dim):
            heads, relations, tails = torch.from_numpy(triples[rows]).T
            edges = model(model.lookup(heads), relations, model.lookup(tails))
            yield edges.get("edge_embedding", model.relation[relations]).numpy()

    columns = {"head": facts.entities, "relation": facts.relations, "tail": facts.entities}
    names = {
        column: [vocabulary.names[each] for each in ids]
        for (column, vocabulary), ids in zip(columns.items(), triples.T.tolist(), strict=True)
    }
    names["split"] = [split for split in SPLITS for _ in range(len(getattr(facts, split)))]
    return Vectors(names, blocks)


PARTS: dict[str, Callable[[EdgeModel, Facts], Vectors]] = {
    "entities": _entities,
    "relations": _relations,
    "edges": _edges,
}


@dataclass(frozen=True, repr=False)
class Export:
    files: dict[Path, int]
    """Each file written, and how many vectors it is about."""

    def to_dict(self) -> dict[str, Any]:
        return {"files": [{"path": str(path), "rows": rows} for path, rows in self.files.items()]}

    def __repr__(self) -> str:
        return table(["file", "rows"], self.files.items())


def export(
    model: EdgeModel,
    facts: Facts,
    path: str | PathLike[str],
    format: str | None = None,
    parts: str | Sequence[str] | None = None,
    overwrite: bool = False,
) -> Export:
    """Write every part into the folder `path`, or one part as the file `path`, if that ends as
    a format's files do. No file is put in place until all of them are whole."""
    target = Path(path).expanduser()
    format, stems = _plan(target, format, parts)
    folder = next(iter(stems.values())).parent
    endings = FORMATS[format]
    _check_places(
        folder, [f"{stem.name}{e}" for stem in stems.values() for e in endings], overwrite
    )
    written = {}
    with staged(folder) as scratch:
        for part, stem in stems.items():
            vectors = PARTS[part](model, facts)
            for ending, write in endings.items():
                name = stem.name + ending
                write_atomically(scratch / name, partial(write, vectors))
                written[folder / name] = len(vectors)
    return Export(written)


def _plan(
    target: Path, format: str | None, parts: str | Sequence[str] | None
) -> tuple[str, dict[str, Path]]:
    """The format, and where each part goes, less the files' endings."""
    if format is not None and format not in FORMATS:
        raise InputError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    chosen = [part.strip() for part in parts.split(",")] if isinstance(parts, str) else parts
    for part in chosen or ():
        if part not in PARTS:
            raise InputError(f"There is no part {part!r}. Choose from {', '.join(PARTS)}.")
    ending = "" if target.is_dir() else target.suffix.lower()
    implied = next((name for name, files in FORMATS.items() if ending in files), None)
    if implied is None:
        if ending in (".csv", ".npy", ".json", ".txt", ".xlsx", ".pt", ".gz"):
            raise InputError(
                f"Vectors cannot be written as {ending}. Name a folder, or a file that ends in "
                ".parquet, .npz or .tsv."
            )
        return format or "parquet", {part: target / part for part in chosen or PARTS}
    if format not in (None, implied):
        raise InputError(f"{target} does not end as a file of the format {format} does.")
    if chosen and len(chosen) > 1:
        raise InputError(f"{target} can hold one part. Name a folder for several.")
    return implied, {chosen[0] if chosen else "entities": target.with_suffix("")}


def _check_places(folder: Path, names: list[str], overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, where a folder is needed.")
    for name in names:
        if (folder / name).is_dir():
            raise InputError(f"{folder / name} is a folder. Choose another place.")
        if (folder / name).exists() and not overwrite:
            raise InputError(f"{folder / name} exists. Choose another place, or pass --overwrite.")
