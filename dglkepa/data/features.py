"""Node features, as a float32 row for each entity."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dglkepa.data.facts import Facts
from dglkepa.data.io.objects import is_instance
from dglkepa.errors import InputError


class NodeFeatures(NamedTuple):
    """Rows in the order of the entities, or with a name for each."""

    rows: np.ndarray
    names: list[str] | None = None

    def for_entities(self, facts: Facts) -> np.ndarray:
        entities = facts.entities
        if self.names is None:
            if len(self.rows) != len(entities):
                raise InputError(
                    f"The features have {len(self.rows):,} rows, and the graph has "
                    f"{len(entities):,} entities."
                )
            return self.rows
        places = np.full(len(entities), -1)
        for place, name in enumerate(self.names):
            if (entity := entities.find(name)) is not None:
                if places[entity] >= 0:
                    raise InputError(f"The features have two rows for {name!r}.")
                places[entity] = place
        if len(lacking := np.flatnonzero(places < 0)):
            raise InputError(
                f"Entities with no features: {len(lacking):,}, such as {entities[lacking[0]]!r}. "
                "Every entity needs them."
            )
        return self.rows[places]


def read_features(
    source: Any, data: Any, facts: Facts, of_texts: Callable[[], np.ndarray]
) -> NodeFeatures:
    """From an array, a dict by entity name or by node type, a data frame indexed by name, a file
    such as `export` writes, the name of a feature in the `ndata` of `data`, or "text"."""
    graph = data[0] if is_instance(data, "dgl.data", "DGLDataset") else data
    if isinstance(source, str) and is_instance(graph, "dgl", "DGLHeteroGraph"):
        stored = {name: graph.nodes[name].data for name in graph.ntypes}
        if found := {name: each[source] for name, each in stored.items() if source in each}:
            source = found if len(stored) > 1 else next(iter(found.values()))
    if isinstance(source, str | PathLike):
        if str(source) == "text":
            return NodeFeatures(of_texts())
        return _read_file(Path(source).expanduser())
    if is_instance(source, "pandas", "DataFrame"):
        return NodeFeatures(_matrix(source.to_numpy()), list(map(str, source.index)))
    if not isinstance(source, Mapping):
        return NodeFeatures(_matrix(source))
    types = facts.schema.node_counts if facts.schema else {}
    if types and source.keys() <= types.keys():
        return NodeFeatures(_side_by_side(source, types))
    return NodeFeatures(_matrix(list(map(_plain, source.values()))), list(map(str, source)))


def _side_by_side(by_type: Mapping[str, Any], counts: Mapping[str, int]) -> np.ndarray:
    """Each node type gets columns of its own, so the types may differ in width and meaning."""
    from scipy.linalg import block_diag

    for name, count in counts.items():
        if name not in by_type or len(by_type[name]) != count:
            raise InputError(f"Node type {name!r} needs a row of features for each of its nodes.")
    return block_diag(*(_matrix(by_type[name]) for name in counts))


def _read_file(path: Path) -> NodeFeatures:
    if not path.is_file():
        raise InputError(f"The features {str(path)!r} are neither a file nor in the graph's ndata.")
    try:
        if path.suffix.lower() == ".npz":
            with np.load(path) as arrays:
                names, rows = arrays["name"].tolist(), arrays["embedding"]
        else:
            table = pq.read_table(path)
            names, rows = table["name"].to_pylist(), table["embedding"].to_numpy().tolist()
    except (pa.ArrowException, BadZipFile, EOFError, KeyError, TypeError, ValueError):
        names = None
    if names is None or len(names) != len(rows):
        raise InputError(
            f"{path} must be a Parquet or .npz file with the columns 'name' and 'embedding'."
        )
    return NodeFeatures(_matrix(rows), list(map(str, names)))


def _plain(values: Any) -> Any:
    return (
        values.detach().cpu().float().numpy() if is_instance(values, "torch", "Tensor") else values
    )


def _matrix(values: Any) -> np.ndarray:
    try:
        rows = np.array(_plain(values), dtype=np.float32)
    except (TypeError, ValueError):
        raise InputError("Features must be numbers, and as many for each entity.") from None
    rows = rows[:, None] if rows.ndim == 1 else rows
    if rows.ndim != 2 or not rows.size:
        raise InputError(f"Features must have a row for each entity. Their shape is {rows.shape}.")
    if not np.isfinite(rows).all():
        row = np.flatnonzero(~np.isfinite(rows).all(1))[0]
        raise InputError(f"Row {row + 1:,} of the features has a missing or infinite value.")
    return rows
